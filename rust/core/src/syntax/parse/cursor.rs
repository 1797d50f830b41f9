//! Tokens. The cursor always rests on the start of the next one.

use std::borrow::Cow;
use std::ops::Range;

use super::Parser;
use crate::error::{Error, Kind, Result};
use crate::io::Span;
use crate::ir::MAX_NESTING;
use crate::ir::text::{is_word_part, is_word_start};

const CHECKED_AHEAD: usize = 512;

/// A number as written. Its type may follow it, and decides what it means.
#[derive(Clone, Copy)]
pub enum Literal {
    Int {
        negative: bool,
        magnitude: u128,
        hex: bool,
    },
    Float(f64),
    /// An integer of more than 128 bits.
    Wide,
}

impl<'s> Parser<'s> {
    /// 0 at the end.
    pub fn peek(&self) -> u8 {
        self.byte(self.at)
    }

    pub fn byte(&self, offset: usize) -> u8 {
        self.text.get(offset).copied().unwrap_or(0)
    }

    pub fn is_done(&self) -> bool {
        self.at >= self.text.len()
    }

    /// The text of a token. Most tokens are short, so UTF-8 is checked for a stretch of them at once.
    #[inline]
    pub fn slice(&self, range: Range<usize>) -> Result<&'s str> {
        let (start, checked) = self.checked.get();
        let inside = range.start.checked_sub(start).map(|first| first..range.end - start);
        inside.and_then(|inside| checked.get(inside)).map_or_else(|| self.check_from(range), Ok)
    }

    fn check_from(&self, range: Range<usize>) -> Result<&'s str> {
        let ahead = &self.text[range.start..self.text.len().min(range.start + CHECKED_AHEAD)];
        self.checked.set((range.start, str::from_utf8(ahead).unwrap_or_default()));
        str::from_utf8(&self.text[range.clone()]).map_err(|error| {
            self.error_at(range.start + error.valid_up_to(), "the text is not UTF-8")
        })
    }

    pub fn span(&self, range: Range<usize>) -> Span {
        Span { source: self.file.source.clone(), range }
    }

    /// Ends a token at `end`, and moves past spaces and comments.
    pub fn advance(&mut self, end: usize) {
        (self.end, self.at) = (end, end);
        loop {
            match self.peek() {
                b' ' | b'\n' | b'\t' | b'\r' => self.at += 1,
                b'/' if self.byte(self.at + 1) == b'/' => {
                    let rest = &self.text[self.at..];
                    self.at += memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
                }
                _ => return,
            }
        }
    }

    pub fn scan(&self, start: usize, belongs: impl Fn(u8) -> bool) -> usize {
        let rest = self.text.get(start..).unwrap_or_default();
        start + rest.iter().position(|&byte| !belongs(byte)).unwrap_or(rest.len())
    }

    /// Whether this punctuation or keyword comes next.
    #[inline]
    pub fn sees(&self, token: &str) -> bool {
        let end = self.at + token.len();
        // Tokens are so short that a loop is quicker than a call to compare them.
        token.bytes().zip(self.at..).all(|(byte, at)| byte == self.byte(at))
            && !(token.bytes().next().is_some_and(is_word_start) && is_word_part(self.byte(end)))
    }

    #[inline]
    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.sees(token);
        if found {
            self.advance(self.at + token.len());
        }
        found
    }

    #[inline]
    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("'{token}'"))) }
    }

    /// Empty if no word comes next.
    pub fn peek_word(&self) -> &'s str {
        self.slice(self.at..self.word_end()).unwrap_or_default()
    }

    pub fn word_end(&self) -> usize {
        if is_word_start(self.peek()) { self.scan(self.at, is_word_part) } else { self.at }
    }

    pub fn word(&mut self, what: &str) -> Result<&'s str> {
        let word = self.peek_word();
        if word.is_empty() {
            return Err(self.expected(what));
        }
        self.advance(self.at + word.len());
        Ok(word)
    }

    /// Where the name after a `%`, `^`, `#` or `!` at `start` ends.
    pub fn name_end(&self, start: usize) -> usize {
        if self.byte(start + 1).is_ascii_digit() {
            return self.scan(start + 1, |byte| byte.is_ascii_digit());
        }
        let end = self.scan(start + 1, |byte| is_word_part(byte) || byte == b'-');
        // In `%a->b`, the dash belongs to the arrow.
        end - usize::from(self.byte(end) == b'>' && self.byte(end - 1) == b'-')
    }

    /// A name with its sigil.
    pub fn name(&mut self, sigil: u8, what: &str) -> Result<&'s str> {
        let (start, end) = (self.at, self.name_end(self.at));
        if self.peek() == sigil && !self.byte(end).is_ascii() {
            return Err(self.error_at(end, format!("{what} can only hold ASCII characters")));
        }
        if self.peek() != sigil || end == start + 1 {
            return Err(self.expected(what));
        }
        self.advance(end);
        self.slice(start..end)
    }

    /// Where the string that opens at `start` ends, after its quote.
    pub fn string_end(&self, start: usize) -> Result<usize> {
        let mut at = start + 1;
        if self.text[at..].starts_with(b"0x") {
            at = self.file.source.hex_end(at + 2, self.watch)?;
        }
        loop {
            let rest = self.text.get(at..).unwrap_or_default();
            at += memchr::memchr3(b'"', b'\\', b'\n', rest).unwrap_or(rest.len());
            match self.byte(at) {
                b'"' => return Ok(at + 1),
                b'\\' => at += 2,
                _ => {
                    return Err(self
                        .error_at(start, "the string has no closing quote; is the file cut off?"));
                }
            }
        }
    }

    pub fn string(&mut self) -> Result<Cow<'s, [u8]>> {
        if self.peek() != b'"' {
            return Err(self.expected("a string"));
        }
        let (start, end) = (self.at, self.string_end(self.at)?);
        self.advance(end);
        let mut rest = &self.text[start + 1..end - 1];
        let mut bytes = Vec::new();
        while let Some(escape) = memchr::memchr(b'\\', rest) {
            bytes.extend_from_slice(&rest[..escape]);
            let code =
                rest.get(escape + 1..escape + 3).and_then(|d| const_hex::decode_to_array(d).ok());
            let (byte, length) = match (rest[escape + 1], code) {
                (_, Some([byte])) => (byte, 3),
                (b'n', _) => (b'\n', 2),
                (b't', _) => (b'\t', 2),
                (byte @ (b'"' | b'\\'), _) => (byte, 2),
                _ => {
                    return Err(
                        self.error_at(end - 1 - rest.len() + escape, "unknown escape in a string")
                    );
                }
            };
            bytes.push(byte);
            rest = &rest[escape + length..];
        }
        Ok(if bytes.is_empty() { rest.into() } else { [&bytes, rest].concat().into() })
    }

    /// A bare word, or a string.
    pub fn identifier(&mut self, what: &str) -> Result<String> {
        let start = self.at;
        if self.peek() != b'"' {
            let word = self.word(what);
            if !self.peek().is_ascii() && (word.is_err() || self.at == self.end) {
                return Err(self.error(format!("{what} that is not ASCII must be in quotes")));
            }
            return word.map(str::to_owned);
        }
        String::from_utf8(self.string()?.into())
            .map_err(|_| self.error_at(start, "the name is not UTF-8"))
    }

    pub fn symbol(&mut self) -> Result<String> {
        self.expect("@")?;
        self.identifier("a symbol")
    }

    /// The digits of a `"0x..."` string.
    pub fn hex_string(&mut self) -> Result<Range<usize>> {
        if !self.sees("\"0x") {
            return Err(self.expected("a string of hex digits that starts with 0x"));
        }
        let start = self.at + 3;
        let end = self.file.source.hex_end(start, self.watch)?;
        match self.byte(end) {
            b'"' if (end - start).is_multiple_of(2) => self.advance(end + 1),
            b'"' => {
                return Err(self.error("the hex string has an odd length: half a byte is missing"));
            }
            0 => {
                return Err(self.error("the hex string has no closing quote; is the file cut off?"));
            }
            _ => return Err(self.error_at(end, "expected a hex digit or the closing quote")),
        }
        Ok(start..end)
    }

    pub fn literal(&mut self) -> Result<Literal> {
        let negative = self.eat("-");
        let start = self.at;
        let digits = |from| self.scan(from, |byte| byte.is_ascii_digit());
        let hex = self.sees("0x") && self.byte(start + 2).is_ascii_hexdigit();
        let mut end =
            if hex { self.scan(start + 2, |b| b.is_ascii_hexdigit()) } else { digits(start) };
        if end == start {
            return Err(self.expected("a number"));
        }
        if !hex && self.byte(end) == b'.' {
            end = digits(end + 1);
            let power = end + 1 + usize::from(matches!(self.byte(end + 1), b'+' | b'-'));
            if matches!(self.byte(end), b'e' | b'E') && digits(power) > power {
                end = digits(power);
            }
            let value: f64 =
                self.slice(start..end)?.parse().map_err(|_| self.expected("a number"))?;
            self.advance(end);
            return Ok(Literal::Float(if negative { -value } else { value }));
        }
        if !hex && matches!(self.byte(end), b'e' | b'E') {
            return Err(self.error("a float needs a decimal point, as in 1.0e-7"));
        }
        let (skip, radix) = if hex { (2, 16) } else { (0, 10) };
        let magnitude = u128::from_str_radix(self.slice(start + skip..end)?, radix);
        self.advance(end);
        Ok(magnitude.map_or(Literal::Wide, |magnitude| Literal::Int { negative, magnitude, hex }))
    }

    pub fn integer(&mut self) -> Result<i64> {
        let start = self.at;
        let value = match self.literal()? {
            Literal::Int { negative: true, magnitude, .. } => {
                0_i128.checked_sub_unsigned(magnitude)
            }
            Literal::Int { magnitude, .. } => i128::try_from(magnitude).ok(),
            _ => None,
        };
        let value = value.and_then(|value| i64::try_from(value).ok());
        value.ok_or_else(|| self.error_at(start, "expected an integer that fits in 64 bits"))
    }

    /// Items with commas between, up to and including `close`.
    pub fn list<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(",") {
                return Err(self.expected(&format!("',' or '{close}'")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.reach(1)?;
        self.depth += 1;
        let result = inner(self);
        self.depth -= 1;
        result
    }

    /// Notes that the text nests `levels` deeper here.
    pub fn reach(&mut self, levels: usize) -> Result<()> {
        self.deepest = self.deepest.max(self.depth + levels);
        if self.deepest > MAX_NESTING {
            return Err(self.limit(format!("nesting is deeper than the limit of {MAX_NESTING}")));
        }
        Ok(())
    }

    #[cold]
    pub fn error_at(&self, offset: usize, message: impl Into<String>) -> Error {
        Error::new(Kind::Syntax, message).at(self.file.source.locate(offset.min(self.text.len())))
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        self.error_at(self.at, message)
    }

    pub fn limit(&self, message: String) -> Error {
        Error { kind: Kind::Limit, ..self.error(message) }
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Error {
        if self.is_done() {
            return self.error_at(
                self.end,
                format!("expected {what}, but the input ends; is it cut off?"),
            );
        }
        let ahead = String::from_utf8_lossy(&self.text[self.at..self.text.len().min(self.at + 4)]);
        match ahead.chars().next().filter(|first| !first.is_ascii_graphic()) {
            Some(odd) => {
                self.error(format!("expected {what}, not the character U+{:04X}", u32::from(odd)))
            }
            None => self.error(format!("expected {what}")),
        }
    }
}
