//! Text that the parser keeps unread, with the aliases and blobs that it names put in their place.

use rustc_hash::{FxHashMap, FxHashSet};

use super::encode::{Encoder, Encoding, numbered};
use crate::error::Result;
use crate::ir::text::{is_word_part, is_word_start};
use crate::ir::{Aliased, Attr};
use crate::syntax::parse_attribute;

/// An alias that expands to more bytes than this is replaced by its hash.
const LONGEST_ALIAS: usize = 4096;
/// No UTF-8 holds this byte, so what follows it cannot be mistaken for text.
const MARK: u8 = 0xFF;

/// Scans the pieces of one op, or a single type or attribute.
#[derive(Default)]
pub struct Scanner<'m> {
    /// The values that the text defines for itself, without their `%`.
    locals: FxHashSet<&'m str>,
    numbers: FxHashMap<&'m str, usize>,
    /// How many angle brackets are open.
    depth: usize,
}

fn run_end(bytes: &[u8], start: usize, belongs: impl Fn(u8) -> bool) -> usize {
    start + bytes[start..].iter().take_while(|&&byte| belongs(byte)).count()
}

/// Where the name after a sigil at `start` ends. One that starts with a digit holds only digits.
fn name_end(bytes: &[u8], start: usize) -> usize {
    if bytes.get(start + 1).is_some_and(u8::is_ascii_digit) {
        return run_end(bytes, start + 1, |byte| byte.is_ascii_digit());
    }
    let end = run_end(bytes, start + 1, |byte| is_word_part(byte) || byte == b'-');
    end - usize::from(bytes[end - 1..].starts_with(b"->"))
}

fn string_end(bytes: &[u8], start: usize) -> usize {
    let mut at = start + 1;
    while at < bytes.len() && bytes[at] != b'"' {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    bytes.len().min(at + 1)
}

/// The bare or quoted name that starts at `start`, and where it ends.
fn identifier(text: &str, start: usize) -> (String, usize) {
    let bytes = text.as_bytes();
    if bytes.get(start) != Some(&b'"') {
        let end = run_end(bytes, start, is_word_part);
        return (text[start..end].into(), end);
    }
    let end = string_end(bytes, start);
    let name = match parse_attribute(&text[start..end]) {
        Ok(Attr::Str(name)) => String::from_utf8_lossy(&name).into(),
        _ => text[start..end].into(),
    };
    (name, end)
}

fn holds_elements(attr: &Attr) -> bool {
    match attr {
        Attr::Array(items) => items.iter().any(holds_elements),
        Attr::Dict(entries) => entries.iter().any(|(_, item)| holds_elements(item)),
        _ => matches!(attr, Attr::Elements(_)),
    }
}

impl<'m> Scanner<'m> {
    pub fn with_locals(names: impl Iterator<Item = &'m str>) -> Self {
        Self { locals: names.collect(), ..Self::default() }
    }

    pub fn scan(&mut self, encoder: &mut Encoder<'_>, text: &str) -> Result<Encoding> {
        let (bytes, mut out, mut at) = (text.as_bytes(), Encoding::default(), 0);
        while let Some(&byte) = bytes.get(at) {
            let start = at;
            at = match byte {
                b'"' => string_end(bytes, start),
                b'%' | b'^' | b'#' | b'!' => name_end(bytes, start),
                b'-' if bytes[start..].starts_with(b"->") => start + 2,
                _ if byte.is_ascii_whitespace() => {
                    run_end(bytes, start, |next| next.is_ascii_whitespace())
                }
                _ if is_word_part(byte) => run_end(bytes, start, is_word_part),
                _ => start + 1,
            };
            let (token, next) = (&bytes[start..at], bytes.get(at).copied().unwrap_or_default());
            match byte {
                _ if byte.is_ascii_whitespace() => out.bytes.push(b' '),
                b'%' => {
                    self.local(&text[start + 1..at], &mut out);
                    // In `%x#1`, the number picks a result and is no alias.
                    let end = if next == b'#' { name_end(bytes, at) } else { at };
                    out.bytes.extend(&bytes[std::mem::replace(&mut at, end)..end]);
                }
                b'#' | b'!' if next != b'<' && encoder.alias(&text[start..at], &mut out)? => {}
                b'@' if next == b'"' || is_word_start(next) => {
                    let name;
                    (name, at) = identifier(text, at);
                    out.bytes.extend(&bytes[start..at]);
                    out.symbols.push(name.into());
                }
                b'd' if token == b"dense_resource" && text[at..].trim_start().starts_with('<') => {
                    let key = text[at..].trim_start()[1..].trim_start();
                    let name;
                    (name, at) = identifier(text, text.len() - key.len());
                    self.depth += 1;
                    encoder.blob(&name, &mut out);
                }
                _ => {
                    out.is_foreign |= matches!(byte, b'#' | b'!');
                    self.depth += usize::from(byte == b'<');
                    self.depth = self.depth.saturating_sub((byte == b'>').into());
                    out.bytes.extend(token);
                }
            }
        }
        Ok(out)
    }

    fn local(&mut self, name: &str, out: &mut Encoding) {
        let local = self.locals.get(name);
        if let Some(&local) = local {
            out.bytes.extend([MARK, b'%']);
            out.bytes.extend(numbered(&mut self.numbers, local).to_le_bytes());
        }
        // Between angle brackets it may be another dialect's word, which only looks like a value.
        if local.is_none() || self.depth > 0 {
            out.bytes.push(b'%');
            out.bytes.extend(name.as_bytes());
        }
    }
}

impl Encoder<'_> {
    /// Writes what the alias stands for, and returns whether there is one of that name.
    fn alias(&mut self, name: &str, out: &mut Encoding) -> Result<bool> {
        let Some((position, _, alias)) = self.module.file.aliases.get_full(name) else {
            return Ok(false);
        };
        if let Aliased::Location(text) = &alias.value {
            out.bytes.extend(text.as_bytes());
            return Ok(true);
        }
        // An alias names only earlier ones. Expanding them in order needs no recursion.
        while self.memo.aliases.len() <= position && !self.memo.is_expanding {
            self.memo.is_expanding = true;
            let expanded = self.expand(self.memo.aliases.len());
            self.memo.is_expanding = false;
            self.memo.aliases.push(expanded?);
        }
        match self.memo.aliases.get(position) {
            Some(Some(expanded)) => {
                out.bytes.extend(&expanded.bytes);
                out.inherit(expanded);
            }
            _ => out.is_incomparable = true,
        }
        Ok(true)
    }

    fn expand(&mut self, position: usize) -> Result<Option<Encoding>> {
        let (alias, mut out) = (&self.module.file.aliases[position], Encoding::default());
        let is_text = match &alias.value {
            _ if !alias.pinned => return Ok(None),
            Aliased::Location(_) => return Ok(None),
            Aliased::Attr(attr) if holds_elements(attr) => {
                self.attr(attr, &mut out).map(|()| false)?
            }
            Aliased::Attr(attr) => {
                out = Scanner::default().scan(self, &attr.to_string())?;
                true
            }
            Aliased::Type(ty) => {
                out = Scanner::default().scan(self, ty.text())?;
                true
            }
        };
        if !is_text || out.bytes.len() > LONGEST_ALIAS {
            let hash = blake3::hash(&out.bytes);
            out.bytes = [&[MARK, is_text.into()], &hash.as_bytes()[..]].concat();
        }
        out.symbols.sort();
        out.symbols.dedup();
        Ok(Some(out))
    }

    /// Writes a blob's hash. A key without data stands for the same weight in every file.
    fn blob(&mut self, key: &str, out: &mut Encoding) {
        let resources = &self.module.file.resources;
        let blobs = self.memo.blobs.get_or_insert_with(|| {
            let builtin = resources.iter().enumerate().filter(|(_, blob)| blob.is_builtin());
            builtin.map(|(position, blob)| (blob.key.clone(), (position, None))).collect()
        });
        let hash = blobs.get_mut(key).map(|(position, hash)| {
            *hash.get_or_insert_with(|| blake3::hash(resources[*position].value.bytes()))
        });
        out.is_incomparable |= key == "__elided__" && !self.memo.by_identity;
        out.bytes.extend([MARK, if hash.is_some() { b'b' } else { b'k' }]);
        out.bytes.extend(hash.unwrap_or_else(|| blake3::hash(key.as_bytes())).as_bytes());
    }
}
