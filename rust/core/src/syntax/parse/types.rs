//! Types.

use super::Parser;
use crate::error::Result;
use crate::floats::FloatFormat;
use crate::ir::text::is_word_part;
use crate::ir::{Aliased, Container, DYNAMIC, MAX_RANK, Shaped, Sign, Type, TypeKind};

/// MLIR's own limit.
const MAX_INT_BITS: u32 = (1 << 24) - 1;

fn int_type(word: &str) -> Option<Type> {
    let (prefix, digits) = word.split_once('i')?;
    let sign = match prefix {
        "" => Sign::Signless,
        "s" => Sign::Signed,
        "u" => Sign::Unsigned,
        _ => return None,
    };
    digits.parse().ok().filter(|&bits| bits <= MAX_INT_BITS).map(|bits| Type::int(bits, sign))
}

impl Parser<'_> {
    pub fn ty(&mut self) -> Result<Type> {
        // A file repeats a few simple types, which are known by their text.
        let start = self.at;
        let mut end = self.word_end();
        if self.byte(end) == b'<' {
            end = self.scan(end + 1, |byte| is_word_part(byte) || byte == b'?') + 1;
        }
        let key = self.text.get(start..end).unwrap_or_default();
        if let Some(known) = self.types.get(key).cloned() {
            self.advance(end);
            return Ok(known);
        }
        let ty = self.nested(Self::new_type)?;
        if self.end == end {
            self.types.insert(key, ty.clone());
        }
        Ok(ty)
    }

    /// One or more, with commas between.
    pub fn type_list(&mut self) -> Result<Vec<Type>> {
        let mut types = vec![self.ty()?];
        while self.eat(",") {
            types.push(self.ty()?);
        }
        Ok(types)
    }

    /// What follows an arrow.
    pub fn result_types(&mut self) -> Result<Vec<Type>> {
        if self.eat("(") { self.list(")", Self::ty) } else { Ok(vec![self.ty()?]) }
    }

    pub fn signature(&mut self) -> Result<(Vec<Type>, Vec<Type>)> {
        let start = self.at;
        if self.eat("(") {
            let inputs = self.list(")", Self::ty)?;
            self.expect("->")?;
            return Ok((inputs, self.result_types()?));
        }
        match self.ty()?.kind() {
            TypeKind::Function(inputs, results) => Ok((inputs.clone(), results.clone())),
            _ => Err(self.error_at(start, "expected a function type")),
        }
    }

    fn new_type(&mut self) -> Result<Type> {
        let start = self.at;
        match self.peek() {
            b'(' => {
                return self.signature().map(|(inputs, results)| Type::function(inputs, results));
            }
            b'!' if self.sees_alias() => {
                return match self.alias()? {
                    Aliased::Type(ty) => Ok(ty.clone()),
                    _ => Err(self.error_at(start, "expected a type")),
                };
            }
            b'!' => return self.dialect_text().map(|text| Type::other(&text)),
            _ => {}
        }
        Ok(match self.word("a type")? {
            "index" => Type::index(),
            "none" => Type::other("none"),
            "tensor" => self.shaped(Container::Tensor)?,
            "memref" => self.shaped(Container::Memref)?,
            "vector" => self.shaped(Container::Vector)?,
            "complex" => {
                self.expect("<")?;
                let part = self.ty()?;
                if !matches!(part.kind(), TypeKind::Int(..) | TypeKind::Float(_)) {
                    return Err(self.error_at(start, "a complex number holds integers or floats"));
                }
                self.expect(">")?;
                Type::complex(part)
            }
            "tuple" => {
                self.expect("<")?;
                let parts: Vec<_> = self.list(">", Self::ty)?.iter().map(Type::to_string).collect();
                Type::other(&format!("tuple<{}>", parts.join(", ")))
            }
            word => (int_type(word).or_else(|| FloatFormat::named(word).map(Type::float)))
                .ok_or_else(|| self.error_at(start, format!("unknown type {word:.40}")))?,
        })
    }

    fn shaped(&mut self, container: Container) -> Result<Type> {
        self.expect("<")?;
        let is_ranked = container == Container::Vector || !self.eat("*");
        let (mut shape, mut scalable) = (Vec::new(), Vec::new());
        if !is_ranked {
            self.times()?;
        }
        while is_ranked && matches!(self.peek(), b'0'..=b'9' | b'?' | b'[') {
            if shape.len() == MAX_RANK {
                return Err(self.limit(format!("the rank is above the limit of {MAX_RANK}")));
            }
            let is_scalable = container == Container::Vector && self.eat("[");
            shape.push(if self.eat("?") { DYNAMIC } else { self.extent()? });
            if is_scalable {
                scalable.push(shape.len() - 1);
                self.expect("]")?;
            }
            self.times()?;
        }
        let (start, element) = (self.at, self.ty()?);
        if element.container() == Some(Container::Tensor)
            || matches!(element.kind(), TypeKind::Function(..))
        {
            return Err(self.error_at(start, format!("{element} cannot be an element")));
        }
        let mut extras = Vec::new();
        while extras.len() < [1, 2, 0][container as usize] && self.eat(",") {
            extras.push(self.attr()?);
        }
        self.expect(">")?;
        Ok(Type::shaped(Shaped {
            container,
            shape: is_ranked.then_some(shape),
            scalable,
            element,
            extras,
        }))
    }

    /// Decimal digits only, since `0x4xf32` starts like a hex number.
    fn extent(&mut self) -> Result<i64> {
        let end = self.scan(self.at, |byte| byte.is_ascii_digit());
        let extent =
            self.slice(self.at..end)?.parse().map_err(|_| self.expected("an extent below 2^63"))?;
        self.advance(end);
        Ok(extent)
    }

    fn times(&mut self) -> Result<()> {
        if self.peek() != b'x' {
            return Err(self.expected("'x' after the extent"));
        }
        self.advance(self.at + 1);
        Ok(())
    }
}
