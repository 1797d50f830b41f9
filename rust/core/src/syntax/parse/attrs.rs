//! Attributes, dense elements apart.

use std::ops::Range;
use std::sync::Arc;

use super::Parser;
use super::cursor::Literal;
use crate::error::Result;
use crate::ir::{Aliased, Attr, Attrs, Key, Type, TypeKind, text};

impl Parser<'_> {
    pub fn attr(&mut self) -> Result<Attr> {
        self.nested(Self::any_attr)
    }

    fn any_attr(&mut self) -> Result<Attr> {
        let start = self.at;
        Ok(match (self.peek(), self.peek_word()) {
            (b'[', _) => {
                self.expect("[")?;
                Attr::Array(self.list("]", Self::attr)?.into())
            }
            (b'{', _) => {
                let mut entries = Attrs::default();
                self.dictionary(&mut entries)?;
                Attr::Dict(entries.into())
            }
            (b'"', _) => {
                let string = Attr::Str(self.string()?.into());
                self.maybe_type()?
                    .map_or(string.clone(), |ty| Attr::Opaque(string.to_string().into(), Some(ty)))
            }
            (b'@', _) => self.symbol_path()?,
            (b'#', _) if self.sees_alias() => {
                if let Aliased::Attr(attr) = self.alias()? {
                    return Ok(attr.clone());
                }
                let name = self.slice(start..self.end)?;
                self.pin_alias(name);
                Attr::opaque(name)
            }
            (b'#', _) => Attr::Opaque(self.dialect_text()?.into(), self.maybe_type()?),
            (b'0'..=b'9' | b'-', _) => self.number()?,
            (_, word @ ("true" | "false" | "unit")) => {
                self.expect(word)?;
                if word == "unit" {
                    Attr::Unit
                } else {
                    Attr::Number((word == "true").into(), Type::bool())
                }
            }
            (_, "affine_map") => Attr::Map(self.affine_map()?),
            (_, "dense") => self.dense()?,
            (_, "dense_resource") => self.dense_resource()?,
            (_, "array") => self.dense_array()?,
            (_, word @ ("affine_set" | "strided" | "loc" | "sparse" | "distinct")) => {
                self.expect(word)?;
                let mut text = word.to_owned() + &self.balanced()?;
                if word == "distinct" {
                    text += &self.balanced()?;
                }
                Attr::Opaque(text.into(), if word == "sparse" { self.maybe_type()? } else { None })
            }
            (b'(' | b'!' | b'a'..=b'z', _) => Attr::Type(self.ty()?),
            _ => return Err(self.expected("an attribute")),
        })
    }

    pub fn maybe_type(&mut self) -> Result<Option<Type>> {
        self.eat(":").then(|| self.ty()).transpose()
    }

    /// Adds the entries of a `{...}`, if one comes next.
    pub fn dictionary(&mut self, attrs: &mut Attrs) -> Result<()> {
        let start = self.at;
        if self.sees("{-#") || !self.eat("{") {
            return Ok(());
        }
        let entries = self.list("}", Self::entry)?;
        self.add_entries(entries, attrs, start)
    }

    /// `key = value`, or a key alone for a unit attribute.
    pub fn entry(&mut self) -> Result<(Key, Attr)> {
        let key = Key::from(self.identifier("an attribute name")?);
        Ok((key, if self.eat("=") { self.attr()? } else { Attr::Unit }))
    }

    pub fn add_entries(
        &self,
        entries: Vec<(Key, Attr)>,
        attrs: &mut Attrs,
        start: usize,
    ) -> Result<()> {
        attrs
            .extend(entries)
            .map_err(|key| self.error_at(start, format!("the attribute {key} stands twice")))
    }

    /// Adds an attribute that the op's own syntax gives. A dictionary before it may only repeat it.
    pub fn spelled(&self, attrs: &mut Attrs, key: &'static str, attr: Attr) -> Result<()> {
        if attrs.get(key).is_some_and(|given| *given != attr) {
            return Err(self.error_at(self.end, format!("the attribute {key} stands twice")));
        }
        attrs.set(key, attr);
        Ok(())
    }

    /// `[1, 2]`, as `array<i64: 1, 2>`.
    pub fn integers(&mut self) -> Result<Attr> {
        self.expect("[")?;
        Ok(Attr::Ints(64, self.list("]", Self::integer)?.into()))
    }

    fn symbol_path(&mut self) -> Result<Attr> {
        let mut names = vec![self.symbol()?];
        while self.eat("::") {
            names.push(self.symbol()?);
        }
        if let [name] = names.as_slice() {
            return Ok(Attr::Symbol(name.as_str().into()));
        }
        let path: Vec<_> =
            names.iter().map(|name| Attr::Symbol(name.as_str().into()).to_string()).collect();
        self.file.pinned_symbols.extend(names);
        Ok(Attr::opaque(&path.join("::")))
    }

    fn number(&mut self) -> Result<Attr> {
        let (start, literal) = (self.at, self.literal()?);
        let end = self.end;
        let implied = if let Literal::Float(_) = literal { Type::f64 } else { Type::i64 };
        let ty = self.maybe_type()?.unwrap_or_else(implied);
        if matches!(ty.kind(), TypeKind::Int(0 | 129.., _)) {
            return Ok(Attr::Opaque(self.slice(start..end)?.into(), Some(ty)));
        }
        Ok(Attr::Number(self.bits(literal, &ty, start)?, ty))
    }

    /// What a literal means as a number of type `ty`. MLIR reads every decimal by way of `f64`.
    pub fn bits(&self, literal: Literal, ty: &Type, at: usize) -> Result<u128> {
        let bits = match (literal, ty.kind()) {
            (Literal::Float(value), TypeKind::Float(format)) => Some(format.round(value)),
            (Literal::Int { negative: false, magnitude, hex: true }, TypeKind::Float(_)) => {
                ty.int_bits(false, magnitude)
            }
            (_, TypeKind::Float(_)) => {
                return Err(
                    self.error_at(at, format!("a number of type {ty} needs a decimal point"))
                );
            }
            (Literal::Int { negative, magnitude, .. }, TypeKind::Int(..) | TypeKind::Index) => {
                ty.int_bits(negative, magnitude)
            }
            _ => None,
        };
        bits.ok_or_else(|| self.error_at(at, format!("the number does not fit the type {ty}")))
    }

    fn dense_array(&mut self) -> Result<Attr> {
        self.expect("array")?;
        let start = self.at;
        self.expect("<")?;
        let ty = self.ty()?;
        let bits = u8::try_from(ty.bits()).ok().filter(|_| ["i32", "i64"].contains(&ty.text()));
        let Some(bits) = bits else {
            self.at = start;
            return Ok(Attr::opaque(&format!("array{}", self.balanced()?)));
        };
        self.eat(":");
        let entries = self.list(">", |p| {
            let (at, literal) = (p.at, p.literal()?);
            Ok(i64::try_from(ty.signed(p.bits(literal, &ty, at)?)).unwrap_or_default())
        })?;
        Ok(Attr::Ints(bits, entries.into()))
    }

    /// The text of a `loc(...)`, or nothing if none comes next.
    pub fn location(&mut self) -> Result<Range<usize>> {
        let start = self.at;
        if !self.eat("loc") {
            return Ok(0..0);
        }
        self.location_body()?;
        Ok(start..self.end)
    }

    /// `#dialect.name<...>` or `!dialect.name<...>`.
    pub fn dialect_text(&mut self) -> Result<String> {
        let name = self.name(self.peek(), "a name")?;
        Ok(if self.sees("<") && self.at == self.end {
            name.to_owned() + &self.balanced()?
        } else {
            name.into()
        })
    }

    /// Whether the `#` or `!` that comes next starts an alias.
    pub fn sees_alias(&self) -> bool {
        let end = self.name_end(self.at);
        self.byte(end) != b'<' && !self.text[self.at..end.min(self.text.len())].contains(&b'.')
    }

    /// An attribute of the form `#name<word>`.
    pub fn case(name: &str, word: &[u8]) -> Attr {
        let mut out = format!("#{name}<");
        text::identifier(&mut out, &String::from_utf8_lossy(word));
        Attr::Opaque(Arc::from(out + ">"), None)
    }
}
