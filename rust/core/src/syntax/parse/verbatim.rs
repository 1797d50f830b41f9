//! Text that passes through unread: the bodies of unknown types and attributes, and locations.

use std::ops::Range;

use super::Parser;
use crate::error::Result;
use crate::ir::text::{is_word_part, is_word_start};

impl Parser<'_> {
    /// Moves past one token, and keeps alive the alias, blob or symbol that it names.
    pub fn pass_token(&mut self) -> Result<()> {
        let start = self.at;
        let end = match self.peek() {
            _ if self.is_done() => return Err(self.expected("a closing bracket")),
            b'"' => self.string_end(start)?,
            b'#' | b'!' => {
                let end = self.name_end(start);
                self.pin_alias(self.slice(start..end)?);
                end
            }
            b'@' if self.byte(start + 1) == b'"' || is_word_start(self.byte(start + 1)) => {
                let name = self.symbol()?;
                self.file.pinned_symbols.insert(name);
                return Ok(());
            }
            b'd' if self.sees("dense_resource") && self.byte(start + 14) == b'<' => {
                self.advance(start + 15);
                let key = self.identifier("a resource key")?;
                self.file.keys.insert(key.as_str().into());
                self.file.pinned_keys.insert(key);
                return self.expect(">");
            }
            // These are not angle brackets.
            b'-' | b'=' if self.byte(start + 1) == b'>' => start + 2,
            b'<' | b'>' if self.byte(start + 1) == b'=' && self.end < start => start + 2,
            byte if is_word_part(byte) => self.scan(start, is_word_part),
            _ => start + 1,
        };
        self.advance(end);
        Ok(())
    }

    /// Moves past a bracket and all that it holds.
    pub fn skip_balanced(&mut self) -> Result<()> {
        let mut open = Vec::new();
        if !matches!(self.peek(), b'<' | b'(' | b'[') {
            return Err(self.expected("an opening bracket"));
        }
        loop {
            let (start, byte) = (self.at, self.peek());
            self.pass_token()?;
            match byte {
                _ if self.end > start + 1 => {}
                b'<' => open.push(b'>'),
                b'(' => open.push(b')'),
                b'[' => open.push(b']'),
                b'{' => open.push(b'}'),
                // A comparison, as in an affine set.
                b'>' if open.last() != Some(&b'>') => {}
                b'>' | b')' | b']' | b'}' => {
                    while byte != b'>' && open.len() > 1 && open.last() == Some(&b'>') {
                        open.pop();
                    }
                    if open.pop() != Some(byte) {
                        return Err(self.error_at(start, "the brackets do not match"));
                    }
                }
                _ => {}
            }
            if open.is_empty() {
                return Ok(());
            }
            if start.is_multiple_of(1 << 12) {
                self.watch.check()?;
            }
        }
    }

    pub fn balanced(&mut self) -> Result<String> {
        let start = self.at;
        self.skip_balanced()?;
        self.cleaned(start..self.end)
    }

    /// Text that was passed over, with one space for each gap, so without comments or line ends.
    pub fn cleaned(&mut self, range: Range<usize>) -> Result<String> {
        let (resume, mut text) = (self.end, String::new());
        self.at = range.start;
        while self.at < range.end {
            let start = self.at;
            self.pass_token()?;
            // One token at a time would cut a character of several bytes.
            while !self.peek().is_ascii() && self.at == self.end {
                self.advance(self.at + 1);
            }
            text.push_str(self.slice(start..self.end)?);
            text.push_str(if self.end < self.at && self.at < range.end { " " } else { "" });
        }
        self.advance(resume);
        Ok(text)
    }

    /// Moves past the parentheses of a `loc`. The aliases of other locations may follow it.
    pub fn location_body(&mut self) -> Result<()> {
        let start = self.at;
        self.in_location = true;
        let skipped = self.skip_balanced();
        self.in_location = false;
        skipped.and_then(|()| self.slice(start..self.end)).map(drop)
    }
}
