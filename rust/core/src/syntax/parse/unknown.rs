//! Unknown ops in custom form. Their text is kept, with the values and blocks that it names.
//!
//! Such an op cannot be delimited in general. This assumes the layout that printers use: the
//! next op starts on a new line, outside every bracket.

use std::sync::Arc;

use super::Parser;
use crate::error::Result;
use crate::ir::{Draft, Foreign, Name, OpKind, Piece, Type};

/// A token longer than this stays in the input, and is not copied into the IR.
const LONG: usize = 4096;
const ADVICE: &str = "print the input with --mlir-print-op-generic";

#[derive(Default)]
struct Kept {
    pieces: Vec<Piece>,
    text: Vec<u8>,
    locals: Vec<Name>,
    has_region: bool,
}

impl Kept {
    fn flush(&mut self) {
        let text = std::mem::take(&mut self.text);
        self.pieces.push(Piece::Text(String::from_utf8_lossy(&text).into()));
    }

    fn push(&mut self, piece: Piece) {
        self.flush();
        self.pieces.push(piece);
    }
}

impl Parser<'_> {
    pub fn unknown_op(
        &mut self,
        name: &str,
        start: usize,
        results: usize,
        draft: &mut Draft,
    ) -> Result<OpKind> {
        let (first, (end, has_region)) = (self.end, self.unknown_end(name, start)?);
        let indent = self.indent_before(start);
        let mut kept = Kept { has_region, ..Kept::default() };
        draft.types = vec![Type::unknown(); results].into();
        self.advance(first);
        while self.at < end {
            self.keep_gap(indent, &mut kept);
            self.keep_token(&mut kept, draft)?;
        }
        kept.flush();
        let Kept { pieces, locals, .. } = kept;
        self.file.has_local_names |= !locals.is_empty();
        let has_row = crate::dialects::row(name).is_some();
        let foreign =
            Foreign { name: name.into(), has_row, properties: None, pieces: Some(pieces), locals };
        Ok(OpKind::Foreign(Arc::new(foreign)))
    }

    /// Where the op's last token ends, before any `loc`, and whether it may have a region: a brace
    /// that spans lines, or holds a label or a definition.
    fn unknown_end(&mut self, name: &str, start: usize) -> Result<(usize, bool)> {
        let (mut open, mut angles, mut has_region) = (Vec::new(), 0_usize, false);
        loop {
            if open.is_empty()
                && (self.is_done() || self.sees("}") || angles == 0 && self.sees_op_end())
            {
                return Ok((self.end, has_region));
            }
            let (at, byte) = (self.at, self.peek());
            let unsure = |p: &Self| {
                p.error_at(start, format!("cannot tell where the unknown op {name} ends; {ADVICE}"))
            };
            if self.is_done() {
                return Err(unsure(self));
            }
            has_region |=
                open.last() == Some(&b'}') && (matches!(byte, b'^' | b'=') || self.is_new_line());
            if self.sees_trailing_location() {
                self.location()?;
                continue;
            }
            if self.peek() == b'%' {
                self.advance(self.name_end(at));
            } else {
                self.pass_token()?;
            }
            match byte {
                _ if self.end > at + 1 => {}
                b'(' => open.push(b')'),
                b'[' => open.push(b']'),
                b'{' => open.push(b'}'),
                b')' | b']' | b'}' if open.pop() != Some(byte) => return Err(unsure(self)),
                b'<' if open.is_empty() => angles += 1,
                b'>' if open.is_empty() => angles = angles.saturating_sub(1),
                _ => {}
            }
            if at.is_multiple_of(1 << 12) {
                self.watch.check()?;
            }
        }
    }

    /// Whether the op's own location comes next, or the start of something else.
    fn sees_op_end(&mut self) -> bool {
        let resume = self.end;
        let continues = matches!(self.byte(resume - 1), b',' | b':' | b'=')
            || self.text[..resume].ends_with(b"->");
        let located = self.sees_trailing_location() && self.location().is_ok();
        let ends = located && (self.is_done() || self.sees("}"))
            || self.is_new_line() && !continues && self.sees_start();
        self.advance(resume);
        ends
    }

    /// Whether the location of an op or an argument comes next, which means nothing. An attribute
    /// that is a location, or a dialect's own word `loc`, is part of the op's text.
    fn sees_trailing_location(&self) -> bool {
        if !self.sees("loc") || b"=,([{<".contains(&self.byte(self.end - 1)) {
            return false;
        }
        let inside = self.text[self.at + 3..].trim_ascii_start().strip_prefix(b"(");
        let starts = ["\"", "#", "unknown", "callsite", "fused"].map(str::as_bytes);
        inside.is_some_and(|text| starts.iter().any(|it| text.trim_ascii_start().starts_with(it)))
    }

    /// Whether an op, a block, an alias or the resources start here. This moves the cursor.
    fn sees_start(&mut self) -> bool {
        match self.peek() {
            b'%' => {
                while self.value_name().is_ok()
                    && (!self.eat(":") || self.integer().is_ok())
                    && self.eat(",")
                {}
                self.sees("=") && !self.sees("=>")
            }
            b'#' | b'!' => self.name(self.peek(), "").is_ok() && self.sees("="),
            b'"' => self.string().is_ok() && self.sees("("),
            b'^' => true,
            _ => {
                let word = self.peek_word();
                let is_bare = ["module", "return", "call", "call_indirect"].contains(&word);
                self.sees("{-#") || word.contains('.') || is_bare
            }
        }
    }

    fn is_new_line(&self) -> bool {
        self.text[self.end..self.at].iter().any(|byte| matches!(byte, b'\n' | b'\r'))
    }

    fn indent_before(&self, offset: usize) -> usize {
        let before = &self.text[offset.saturating_sub(LONG)..offset];
        let line = memchr::memrchr2(b'\n', b'\r', before).map_or(before, |end| &before[end + 1..]);
        line.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count()
    }

    /// Keeps a space, or a line break with the indent relative to the op's first line.
    fn keep_gap(&self, indent: usize, kept: &mut Kept) {
        let gap = &self.text[self.end..self.at];
        if let Some(line_end) = memchr::memrchr2(b'\n', b'\r', gap) {
            kept.text.push(b'\n');
            kept.text
                .resize(kept.text.len() + (gap.len() - line_end - 1).saturating_sub(indent), b' ');
        } else if !gap.is_empty() && !self.sees_trailing_location() {
            kept.text.push(b' ');
        }
    }

    fn keep_token(&mut self, kept: &mut Kept, draft: &mut Draft) -> Result<()> {
        let start = self.at;
        match self.peek() {
            b'%' => {
                let mention = self.mention()?;
                let is_defined_here = kept.has_region || self.sees("=") && !self.sees("=>");
                if !self.visible(mention.name).is_empty() || !is_defined_here {
                    kept.push(Piece::Operand(draft.operands.len()));
                    draft.operands.push(self.resolve(mention, &Type::unknown())?);
                    return Ok(());
                }
                kept.locals.push(mention.name);
            }
            b'^' if !kept.has_region => {
                kept.push(Piece::Successor(draft.successors.len()));
                draft.successors.push(self.label(false)?);
                return Ok(());
            }
            _ if self.sees_trailing_location() => {
                let location = self.location()?;
                kept.push(Piece::Location(location));
                return Ok(());
            }
            _ => self.pass_token()?,
        }
        if self.end - start > LONG {
            kept.push(Piece::Long(self.span(start..self.end)));
        } else {
            kept.text.extend_from_slice(&self.text[start..self.end]);
        }
        Ok(())
    }
}
