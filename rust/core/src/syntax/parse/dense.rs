//! Dense elements: lists, hex strings and resources. Hex is checked, and left in the input.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::Parser;
use super::cursor::Literal;
use crate::constants::Data;
use crate::error::{Error, Result};
use crate::ir::{Attr, Blob, Elements, Form, Type, TypeKind};

/// A list of more elements is written back in hex, which streams.
const LONGEST_KEPT_LIST: usize = 1 << 16;

/// The bytes of a tensor, unless that overflows.
fn byte_count(shape: &[usize], width: usize) -> Option<usize> {
    let start = if shape.contains(&0) { 0 } else { width };
    shape.iter().try_fold(start, |count, &extent| count.checked_mul(extent))
}

/// Offsets must fit even where an extent of 0 makes the count small.
fn is_too_large(shape: &[usize], width: usize) -> bool {
    let bytes =
        shape.iter().try_fold(width.max(1), |count, &extent| count.checked_mul(extent.max(1)));
    bytes.is_none_or(|bytes| isize::try_from(bytes).is_err())
}

impl Parser<'_> {
    /// The `: type` after dense elements, and its shape.
    fn dense_type(&mut self) -> Result<(Type, Vec<usize>)> {
        self.expect(":")?;
        let (start, ty) = (self.at, self.ty()?);
        match ty.extents().filter(|_| ty.as_shaped().is_some()) {
            Some(shape) if is_too_large(&shape, ty.width()) => {
                self.at = start;
                Err(self.limit(format!("the size of {ty} is past the limit of 2^63 bytes")))
            }
            Some(shape) => Ok((ty, shape)),
            None => {
                Err(self.error_at(start, format!("dense elements need a static shape, not {ty}")))
            }
        }
    }

    pub fn dense(&mut self) -> Result<Attr> {
        self.expect("dense")?;
        let open = self.at;
        self.expect("<")?;
        // The type comes last, and says how to read the rest.
        let start = self.at;
        let digits = self.hex_string_if_whole();
        if digits.is_none() {
            self.at = open;
            self.skip_balanced()?;
        }
        let (close, (ty, shape)) = (self.end, self.dense_type()?);
        let (after, element) = (self.end, ty.element());
        if !element.is_number() {
            return Ok(Attr::Opaque(
                format!("dense{}", self.cleaned(open..close)?).into(),
                Some(ty),
            ));
        }
        let is_long = byte_count(&shape, 1).is_none_or(|count| count > LONGEST_KEPT_LIST);
        let form = if digits.is_some() || is_long { Form::Hex } else { Form::List };
        let data = if let Some(digits) = digits {
            self.hex_elements(&ty, &shape, digits)
        } else {
            self.at = start;
            self.listed_elements(&ty, &shape)
        };
        let data = data.map_err(|error| self.located(error, start))?;
        self.advance(after);
        Ok(Attr::Elements(Elements::new(ty, form, data).into()))
    }

    /// The digits of `"0x..." >`, if that is what comes next.
    fn hex_string_if_whole(&mut self) -> Option<Range<usize>> {
        self.sees("\"0x").then(|| self.hex_string().ok().filter(|_| self.eat(">")))?
    }

    fn located(&self, error: Error, at: usize) -> Error {
        if error.location.is_some() { error } else { error.at(self.file.source.locate(at)) }
    }

    fn hex_elements(&self, ty: &Type, shape: &[usize], digits: Range<usize>) -> Result<Data> {
        let (width, given, wanted) = (ty.width(), digits.len() / 2, byte_count(shape, ty.width()));
        let decoded = || const_hex::decode(&self.text[digits.clone()]).unwrap_or_default();
        match wanted {
            // Up to MLIR 22, a boolean takes one bit.
            Some(count) if ty.bits() == 1 && count > 1 && given == count.div_ceil(8) => {
                let packed = decoded();
                Data::from_bytes(
                    shape,
                    1,
                    (0..count).map(|i| packed[i / 8] >> (i % 8) & 1).collect(),
                )
            }
            _ if given == width && ty.bits() == 1 => Data::splat(shape, &[decoded()[0] & 1]),
            _ if given == width => Data::splat(shape, &decoded()),
            Some(count) if given == count => Data::from_hex(shape, width, self.span(digits)),
            _ => {
                Err(self
                    .error_at(digits.start - 3, wrong_size("the hex string", given, ty, wanted)))
            }
        }
    }

    fn listed_elements(&mut self, ty: &Type, shape: &[usize]) -> Result<Data> {
        let (mut bytes, element, width) = (Vec::new(), ty.element(), ty.width());
        match self.peek() {
            b'"' => return Err(self.hex_string().err().unwrap_or_else(|| self.expected("'>'"))),
            b'>' if shape.contains(&0) => {}
            b'(' => {
                let start = self.at;
                self.pairs(element.part(), &mut bytes)?;
                if bytes.len() != width && Some(bytes.len()) != byte_count(shape, width) {
                    return Err(self.error_at(start, format!("the numbers do not fill {ty}")));
                }
            }
            b'[' => self.rows(ty, shape, &mut bytes)?,
            _ => self.element(element, &mut bytes)?,
        }
        self.expect(">")?;
        match bytes.get(..width) {
            Some(first) if bytes.chunks(width).all(|other| other == first) => {
                Data::splat(shape, first)
            }
            _ => Data::from_bytes(shape, width, bytes),
        }
    }

    /// MLIR reads nested pairs in parentheses as a flat list of numbers, whatever the shape.
    fn pairs(&mut self, ty: &Type, bytes: &mut Vec<u8>) -> Result<()> {
        if !self.eat("(") {
            return self.element(ty, bytes);
        }
        self.nested(|p| p.pairs(ty, bytes))?;
        self.expect(",")?;
        self.nested(|p| p.pairs(ty, bytes))?;
        self.expect(")")
    }

    fn rows(&mut self, ty: &Type, shape: &[usize], bytes: &mut Vec<u8>) -> Result<()> {
        let start = self.at;
        let misfit =
            |p: &Self| p.error_at(start, format!("the list does not have the shape of {ty}"));
        let Some((&extent, inner)) = shape.split_first() else {
            return if self.sees("[") {
                Err(misfit(self))
            } else {
                self.element(ty.element(), bytes)
            };
        };
        if !self.eat("[") || self.list("]", |p| p.rows(ty, inner, bytes))?.len() != extent {
            return Err(misfit(self));
        }
        Ok(())
    }

    fn element(&mut self, ty: &Type, bytes: &mut Vec<u8>) -> Result<()> {
        if bytes.len().is_multiple_of(1 << 16) {
            self.watch.check()?;
        }
        if let TypeKind::Complex(part) = ty.kind() {
            self.expect("(")?;
            self.element(part, bytes)?;
            self.expect(",")?;
            self.element(part, bytes)?;
            return self.expect(")");
        }
        let start = self.at;
        let literal = match self.peek_word() {
            word @ ("true" | "false") if ty.bits() == 1 => {
                self.expect(word)?;
                Literal::Int { negative: false, magnitude: (word == "true").into(), hex: false }
            }
            _ => self.literal()?,
        };
        ty.store(self.bits(literal, ty, start)?, bytes);
        Ok(())
    }

    pub fn dense_resource(&mut self) -> Result<Attr> {
        let start = self.at;
        self.expect("dense_resource")?;
        self.expect("<")?;
        let key: Arc<str> = self.identifier("a resource key")?.into();
        self.expect(">")?;
        let (ty, _) = self.dense_type()?;
        // The printer tells this file's resources from another's by the address of the key.
        self.file.keys.insert(key.clone());
        let key = self.file.keys.get(&key).cloned().unwrap_or(key);
        let (_, elements) = self.resources.entry((key.clone(), ty.clone())).or_insert_with(|| {
            (start, Arc::new(Elements { ty, form: Form::Resource(key), blob: OnceLock::new() }))
        });
        Ok(Attr::Elements(elements.clone()))
    }

    /// Gives a resource the blob with these digits. The first four bytes are the alignment.
    pub fn attach(&self, elements: &Elements, digits: &Range<usize>, at: usize) -> Result<bool> {
        let (ty, key) = (&elements.ty, elements.key().map_or("", |key| key));
        let shape = ty.extents().unwrap_or_default();
        // Reading through the mapping would make the pages around each blob resident again.
        let mut head = [0; 8];
        self.file.source.read_at(digits.start, &mut head[..digits.len().min(8)])?;
        let Ok(alignment) = const_hex::decode_to_array(head).map(u32::from_le_bytes) else {
            return Err(self.error_at(digits.start, "a blob starts with four bytes of alignment"));
        };
        let (given, wanted) = (digits.len() / 2 - 4, byte_count(&shape, ty.width()));
        // IREE packs narrow elements. Such a blob, or one with bytes to spare, is only passed on.
        let least = byte_count(&shape, ty.bits() as usize).map(|bits| bits.div_ceil(8));
        if least.is_none_or(|least| given < least) {
            return Err(
                self.error_at(at, wrong_size(&format!("the resource {key}"), given, ty, wanted))
            );
        }
        if wanted != Some(given) || !ty.element().is_number() {
            return Ok(false);
        }
        let data = Data::from_hex(&shape, ty.width(), self.span(digits.start + 8..digits.end));
        let data = data.map_err(|error| self.located(error, at))?;
        Ok(elements.blob.set(Blob { data, alignment }).is_ok())
    }
}

fn wrong_size(what: &str, given: usize, ty: &Type, wanted: Option<usize>) -> String {
    let wanted = wanted.map_or("more than fit in 64 bits".into(), |count| count.to_string());
    format!("{what} holds {given} bytes, but {ty} needs {wanted}")
}
