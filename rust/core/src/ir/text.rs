//! The text of attributes and signatures.

use std::fmt::{self, Write};

use super::{Attr, Elements, Type, TypeKind};
use crate::constants::Data;

/// Where text goes. The printer overrides what depends on the file: aliases, blobs and long hex.
pub trait Sink {
    fn out(&mut self) -> &mut String;

    /// Writes the alias of `attr`, if it has one.
    fn alias(&mut self, _attr: &Attr) -> bool {
        false
    }

    fn resource(&mut self, _elements: &Elements, key: &str) {
        identifier(self.out(), key);
    }

    fn hex(&mut self, data: &Data) {
        self.out().push_str(&const_hex::encode_upper(data.to_vec().unwrap_or_default()));
    }
}

impl Sink for String {
    fn out(&mut self) -> &mut String {
        self
    }
}

impl fmt::Display for Attr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        attr(&mut text, self);
        f.write_str(&text)
    }
}

/// Writes each item, with commas between.
pub fn list<S: Sink, T>(
    sink: &mut S,
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(&mut S, T),
) {
    for (position, item) in items.into_iter().enumerate() {
        if position > 0 {
            sink.out().push_str(", ");
        }
        write(sink, item);
    }
}

pub fn types<'a>(out: &mut String, items: impl IntoIterator<Item = &'a Type>) {
    list(out, items, |out, ty| out.push_str(ty.text()));
}

pub fn integers(out: &mut String, items: &[i64]) {
    list(out, items, |out, value| out.push_str(itoa::Buffer::new().format(*value)));
}

/// What follows an arrow.
pub fn results<'a>(out: &mut String, items: impl IntoIterator<Item = &'a Type> + Clone) {
    let mut rest = items.clone().into_iter();
    match (rest.next(), rest.next()) {
        (Some(only), None) if !matches!(only.kind(), TypeKind::Function(..)) => {
            out.push_str(only.text());
        }
        _ => {
            out.push('(');
            types(out, items);
            out.push(')');
        }
    }
}

pub fn signature<'a>(
    out: &mut String,
    inputs: impl IntoIterator<Item = &'a Type>,
    outputs: impl IntoIterator<Item = &'a Type> + Clone,
) {
    out.push('(');
    types(out, inputs);
    out.push_str(") -> ");
    results(out, outputs);
}

pub fn quoted(out: &mut String, bytes: &[u8]) {
    out.push('"');
    for &byte in bytes {
        match byte {
            b'\\' => out.push_str("\\\\"),
            b' '..=b'~' if byte != b'"' => out.push(byte.into()),
            _ => drop(write!(out, "\\{byte:02X}")),
        }
    }
    out.push('"');
}

pub fn is_word_start(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || byte == b'_'
}

/// The parser asks this of most bytes of its input, so the answers are in a table.
pub fn is_word_part(byte: u8) -> bool {
    static TABLE: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0_u8);
        while byte.is_ascii() {
            table[byte as usize] =
                byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'.');
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

/// A key or a symbol: bare where that is allowed, and otherwise quoted.
pub fn identifier(out: &mut String, name: &str) {
    if name.bytes().next().is_some_and(is_word_start) && name.bytes().all(is_word_part) {
        out.push_str(name);
    } else {
        quoted(out, name.as_bytes());
    }
}

pub fn dictionary<'a>(sink: &mut impl Sink, items: impl Iterator<Item = (&'a str, &'a Attr)>) {
    sink.out().push('{');
    entries(sink, items);
    sink.out().push('}');
}

/// What stands between the braces of a dictionary.
pub fn entries<'a>(sink: &mut impl Sink, entries: impl Iterator<Item = (&'a str, &'a Attr)>) {
    list(sink, entries, |sink, (key, value)| {
        identifier(sink.out(), key);
        if !matches!(value, Attr::Unit) {
            sink.out().push_str(" = ");
            attr(sink, value);
        }
    });
}

/// An attribute inside an array or a type, where `i64` goes without saying.
pub fn nested(sink: &mut impl Sink, value: &Attr) {
    match value {
        Attr::Number(bits, ty) if ty.text() == "i64" => ty.write_number(sink.out(), *bits),
        _ => attr(sink, value),
    }
}

pub fn attr(sink: &mut impl Sink, value: &Attr) {
    if !sink.alias(value) {
        spelled_out(sink, value);
    }
}

/// The attribute itself, even if it has an alias.
pub fn spelled_out(sink: &mut impl Sink, value: &Attr) {
    let out = sink.out();
    match value {
        Attr::Unit => out.push_str("unit"),
        Attr::Number(bits, ty) => ty.write_number(out, *bits),
        Attr::Str(bytes) => quoted(out, bytes),
        Attr::Symbol(name) => {
            out.push('@');
            identifier(out, name);
        }
        Attr::Type(ty) => out.push_str(ty.text()),
        Attr::Array(items) => {
            out.push('[');
            list(sink, items.iter(), nested);
            sink.out().push(']');
        }
        Attr::Dict(entries) => dictionary(sink, entries.iter()),
        Attr::Ints(bits, values) => {
            let _ = write!(out, "array<i{bits}{}", if values.is_empty() { "" } else { ": " });
            integers(out, values);
            out.push('>');
        }
        Attr::Map(map) => out.push_str(map.text()),
        Attr::Elements(dense) => elements(sink, dense),
        Attr::Opaque(text, _) => out.push_str(text),
    }
    if let Some(ty) = value.ty()
        && !(matches!(value, Attr::Number(..)) && ty.text() == "i1")
    {
        sink.out().extend([" : ", ty.text()]);
    }
}

fn elements(sink: &mut impl Sink, dense: &Elements) {
    let element = dense.ty.element();
    if let Some(key) = dense.key() {
        sink.out().push_str("dense_resource<");
        sink.resource(dense, key);
    } else {
        sink.out().push_str("dense<");
        if let Some(data) = dense.data().filter(|data| !data.shape().contains(&0)) {
            // Versions of MLIR disagree on the hex of i1.
            let is_list = dense.form == super::Form::List || element.bits() == 1;
            if let Some(one) = data.as_splat() {
                scalar(sink.out(), element, one);
            } else if is_list && let Ok(bytes) = data.to_vec() {
                rows(sink.out(), element, data.shape(), &bytes);
            } else {
                // Data that could not be read comes here too, and fails the write with its cause.
                sink.out().push_str("\"0x");
                sink.hex(data);
                sink.out().push('"');
            }
        }
    }
    sink.out().push('>');
}

fn rows(out: &mut String, element: &Type, shape: &[usize], bytes: &[u8]) {
    let Some((&extent, inner)) = shape.split_first() else { return scalar(out, element, bytes) };
    out.push('[');
    list(out, bytes.chunks((bytes.len() / extent).max(1)), |out, row| {
        rows(out, element, inner, row);
    });
    out.push(']');
}

fn scalar(out: &mut String, element: &Type, bytes: &[u8]) {
    if let TypeKind::Complex(part) = element.kind() {
        out.push('(');
        list(out, bytes.chunks(part.width()), |out, half| scalar(out, part, half));
        out.push(')');
    } else {
        element.write_number(out, element.load(bytes));
    }
}
