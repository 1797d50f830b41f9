//! The parser's state, and its entry points.

mod affine;
mod attrs;
mod control;
mod cursor;
mod dense;
mod file;
mod linalg;
mod ops;
mod scope;
mod steps;
mod types;
mod unknown;
mod verbatim;

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::DIVIDER;
use crate::error::{Error, Kind, Result};
use crate::io::{Source, Watch};
use crate::ir::{Attr, Elements, File, Module, Type, ValueId};

struct Parser<'s> {
    /// The input, up to the end of the part being read.
    text: &'s [u8],
    /// Where the next token starts.
    at: usize,
    /// Where the last token ended.
    end: usize,
    /// A stretch of the text that is known to be UTF-8, and where it starts.
    checked: Cell<(usize, &'s str)>,
    depth: usize,
    deepest: usize,
    /// The bytes that aliases have expanded to.
    expanded: usize,
    in_location: bool,
    watch: &'s Watch,
    /// Where in the text `watch` is next checked.
    next_watch: usize,
    file: File,
    module: Module,
    scopes: scope::Scopes,
    /// What each value that was used before its definition turned out to be.
    stand_ins: FxHashMap<ValueId, ValueId>,
    types: FxHashMap<&'s [u8], Type>,
    /// By key and type, with the place of the first use.
    resources: IndexMap<ResourceUse, (usize, Arc<Elements>), FxBuildHasher>,
}

type ResourceUse = (Arc<str>, Type);

impl<'s> Parser<'s> {
    fn new(source: &'s Arc<Source>, range: Range<usize>, watch: &'s Watch) -> Self {
        let mut parser = Self {
            text: &source.bytes()[..range.end],
            at: 0,
            end: 0,
            checked: Cell::default(),
            depth: 0,
            deepest: 0,
            expanded: 0,
            in_location: false,
            watch,
            next_watch: 0,
            file: File::new(source.clone()),
            module: Module::new(File::new(source.clone()).into()),
            scopes: scope::Scopes::default(),
            stand_ins: FxHashMap::default(),
            types: FxHashMap::default(),
            resources: IndexMap::default(),
        };
        parser.advance(range.start);
        parser
    }
}

/// The range of the text, after any byte-order mark, if `source` is text at all.
fn text_range(source: &Source) -> Result<Range<usize>> {
    let bytes = source.bytes();
    let cause = match bytes {
        [0xEF, 0xBB, 0xBF, ..] => return Ok(3..bytes.len()),
        [b'M', b'L', 0xEF, b'R', ..] => {
            "the file is MLIR bytecode; turn it into text with `mlir-opt FILE -o FILE.mlir`, or with the iree-opt or torch-mlir-opt that wrote it"
        }
        [0xFF, 0xFE, ..]
        | [0xFE, 0xFF, ..]
        | [1..=127, 0, 1..=127, 0, ..]
        | [0, 1..=127, 0, 1..=127, ..] => "the file is UTF-16; save it as UTF-8",
        [0x1F, 0x8B, ..] => "the file is compressed with gzip; unpack it first",
        _ => return Ok(0..bytes.len()),
    };
    let mut location = source.locate(0);
    location.excerpt.clear();
    Err(Error::new(Kind::Syntax, cause).at(location))
}

/// Reads and verifies a file.
pub fn parse(source: &Arc<Source>, watch: &Watch) -> Result<Module> {
    let module = Parser::new(source, text_range(source)?, watch).file();
    source.check_intact().and(module)
}

/// Reads each part of a file that `// -----` divides.
pub fn parse_parts(source: &Arc<Source>, watch: &Watch) -> Result<Vec<Module>> {
    let (bytes, whole) = (source.bytes(), text_range(source)?);
    let dividers = memchr::memmem::find_iter(bytes, DIVIDER).filter(|&at| {
        bytes.get(at + DIVIDER.len()).is_none_or(|&next| next != b'-' && next != b'/')
    });
    let mut start = whole.start;
    let parts = dividers.chain([whole.end]).map(|end| std::mem::replace(&mut start, end)..end);
    let modules = parts.map(|part| Parser::new(source, part, watch).file()).collect();
    source.check_intact().and(modules)
}

fn parse_alone<T>(
    text: &str,
    what: &str,
    read: impl FnOnce(&mut Parser<'_>) -> Result<T>,
) -> Result<T> {
    let (source, watch) = (Source::from_bytes(&format!("<{what}>"), text.into()), Watch::default());
    let mut parser = Parser::new(&source, 0..text.len(), &watch);
    let value = read(&mut parser)?;
    if parser.is_done() {
        Ok(value)
    } else {
        Err(parser.expected(&format!("the end of the {what}")))
    }
}

#[allow(clippy::redundant_closure_for_method_calls, reason = "the method has one lifetime")]
pub fn parse_type(text: &str) -> Result<Type> {
    parse_alone(text, "type", |parser| parser.ty())
}

#[allow(clippy::redundant_closure_for_method_calls, reason = "the method has one lifetime")]
pub fn parse_attribute(text: &str) -> Result<Attr> {
    parse_alone(text, "attribute", |parser| parser.attr())
}
