//! Ops, attributes and types as bytes that are equal only if they mean the same.
//!
//! Every list starts with its length and every variant with a tag, so no two structures run
//! together into the same bytes. Names of values, locations and aliases leave no trace.

use std::hash::Hash;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::text::Scanner;
use crate::constants::Data;
use crate::error::Result;
use crate::io::Watch;
use crate::ir::{Attr, Attrs, BlockId, Foreign, Module, OpId, OpKind, OpRef, Piece, Type, ValueId};

/// Weights are hashed in pieces of about this many bytes.
const CHUNK: usize = 1 << 20;

/// The hash of a constant's elements. A splat costs one element, however large it is.
pub fn data_digest(data: &Data, watch: &Watch) -> Result<blake3::Hash> {
    let mut hasher = blake3::Hasher::new();
    if let Some(element) = data.as_splat() {
        return Ok(hasher.update(b"splat").update(element).finalize());
    }
    hasher.update(b"dense");
    let step = CHUNK.div_ceil(data.width().max(1));
    let mut buffer = vec![0; step.min(data.len()) * data.width()];
    for first in (0..data.len()).step_by(step) {
        let piece = &mut buffer[..step.min(data.len() - first) * data.width()];
        data.read_watched(first, piece, watch)?;
        hasher.update(piece);
        watch.check()?;
    }
    Ok(hasher.finalize())
}

/// The bytes of something, and what else its meaning depends on.
#[derive(Default)]
pub struct Encoding {
    pub bytes: Vec<u8>,
    pub symbols: Vec<Arc<str>>,
    /// It holds data that the file leaves out, and so is not known to equal anything.
    pub is_incomparable: bool,
    /// It holds text of another dialect, which may name that dialect's resources.
    pub is_foreign: bool,
}

impl Encoding {
    fn number(&mut self, number: usize) {
        self.bytes.extend((number as u64).to_le_bytes());
    }

    fn word(&mut self, tag: u8, bytes: &[u8]) {
        self.bytes.push(tag);
        self.number(bytes.len());
        self.bytes.extend(bytes);
    }

    /// Takes on what `part` depends on, and none of its bytes.
    pub fn inherit(&mut self, part: &Self) {
        self.symbols.extend(part.symbols.iter().cloned());
        self.is_incomparable |= part.is_incomparable;
        self.is_foreign |= part.is_foreign;
    }

    fn nest(&mut self, tag: u8, part: &Self) {
        self.word(tag, &part.bytes);
        self.inherit(part);
    }
}

/// What is worked out once per module.
#[derive(Default)]
pub struct Memo {
    /// Weights count by their place in memory, which a module shares with its clones.
    pub by_identity: bool,
    types: FxHashMap<Type, Arc<Encoding>>,
    /// The first aliases of the file, in order. Those that no kept text names are None.
    pub aliases: Vec<Option<Encoding>>,
    pub is_expanding: bool,
    /// By key, each blob's position among the resources, and its hash once kept text names it.
    pub blobs: Option<FxHashMap<String, (usize, Option<blake3::Hash>)>>,
    /// Each weight is held with its hash, so that no other can take over its id.
    weights: FxHashMap<usize, (Data, blake3::Hash)>,
}

pub struct Encoder<'a> {
    pub module: &'a Module,
    pub memo: &'a mut Memo,
    pub watch: &'a Watch,
    /// If given, tensor constants are listed here in place of being read.
    pub holes: Option<Vec<ValueId>>,
    /// Each symbol that has been named, with the op in whose scope it is looked up.
    pub references: Vec<(OpId, Arc<str>)>,
    values: FxHashMap<ValueId, usize>,
    blocks: FxHashMap<BlockId, usize>,
}

/// Entities are numbered in the order in which they are met.
pub fn numbered<K: Eq + Hash>(numbers: &mut FxHashMap<K, usize>, key: K) -> usize {
    let next = numbers.len();
    *numbers.entry(key).or_insert(next)
}

impl<'a> Encoder<'a> {
    pub fn new(module: &'a Module, memo: &'a mut Memo, watch: &'a Watch) -> Self {
        let (values, blocks) = Default::default();
        Self { module, memo, watch, holes: None, references: Vec::new(), values, blocks }
    }

    /// Notes that the symbols which `out` has gathered are named by `op`.
    pub fn resolve_from(&mut self, op: OpId, out: &mut Encoding) {
        self.references.extend(out.symbols.drain(..).map(|symbol| (op, symbol)));
    }

    pub fn op(&mut self, op: OpRef<'_>, out: &mut Encoding) -> Result<()> {
        self.watch.check()?;
        self.values(op.operands(), out)?;
        self.values(op.results(), out)?;
        if let (Some(holes), &[result]) = (&mut self.holes, op.results())
            && let Some(Attr::Elements(elements)) = self.module.constant(result)
            && elements.data().is_some()
        {
            holes.push(result);
            out.bytes.push(b'?');
            self.resolve_from(op.id, out);
            return Ok(());
        }
        out.word(b'o', op.name().as_bytes());
        self.attrs(&op.attrs, out)?;
        self.optional(self.module.bound.get(&op.id), out)?;
        if let OpKind::Foreign(foreign) = &op.kind {
            self.foreign(foreign, out)?;
        }
        self.resolve_from(op.id, out);
        out.bytes.push(b'^');
        out.number(op.successors.len());
        for &successor in &op.successors {
            out.number(numbered(&mut self.blocks, successor));
        }
        out.number(op.regions().len());
        for region in op.regions() {
            out.number(region.len());
            for &block in region {
                out.number(numbered(&mut self.blocks, block));
                self.values(&self.module[block].arguments, out)?;
                out.number(self.module.ops_of(block).count());
                self.module.ops_of(block).try_for_each(|inner| self.op(inner, out))?;
            }
        }
        Ok(())
    }

    fn values(&mut self, values: &[ValueId], out: &mut Encoding) -> Result<()> {
        out.number(values.len());
        for &value in values {
            out.number(numbered(&mut self.values, value));
            self.ty(&self.module[value].ty, out)?;
        }
        Ok(())
    }

    fn foreign(&mut self, foreign: &Foreign, out: &mut Encoding) -> Result<()> {
        out.is_foreign = true;
        out.bytes.push(b'f');
        self.optional(foreign.properties.as_ref(), out)?;
        let names = foreign.locals.iter().map(|name| &*self.module.names[name.0]);
        let mut scanner = Scanner::with_locals(names);
        for piece in foreign.pieces.iter().flatten() {
            match piece {
                Piece::Text(text) => out.nest(b't', &scanner.scan(self, text)?),
                Piece::Long(span) => {
                    let text = String::from_utf8_lossy(span.bytes());
                    out.word(b'l', blake3::hash(span.bytes()).as_bytes());
                    // A long token is nearly always a string of data, which names nothing.
                    if !text.starts_with('"') {
                        out.nest(b't', &scanner.scan(self, &text)?);
                    }
                }
                Piece::Location(_) => {}
                Piece::Operand(position) => out.word(b'%', &position.to_le_bytes()),
                Piece::Successor(position) => out.word(b's', &position.to_le_bytes()),
            }
        }
        Ok(())
    }

    pub fn ty(&mut self, ty: &Type, out: &mut Encoding) -> Result<()> {
        if !self.memo.types.contains_key(ty) {
            let resolved = Scanner::default().scan(self, ty.text())?;
            self.memo.types.insert(ty.clone(), resolved.into());
        }
        out.nest(b'T', &self.memo.types[ty]);
        Ok(())
    }

    fn attrs(&mut self, attrs: &Attrs, out: &mut Encoding) -> Result<()> {
        out.bytes.push(b'{');
        out.number(attrs.iter().count());
        attrs.iter().try_for_each(|(key, attr)| {
            out.word(b'k', key.as_bytes());
            self.attr(attr, out)
        })
    }

    pub fn optional(&mut self, attr: Option<&Attr>, out: &mut Encoding) -> Result<()> {
        out.bytes.push(attr.is_some().into());
        attr.map_or(Ok(()), |attr| self.attr(attr, out))
    }

    pub fn attr(&mut self, attr: &Attr, out: &mut Encoding) -> Result<()> {
        match attr {
            Attr::Unit => out.bytes.push(b'u'),
            Attr::Number(bits, _) => out.word(b'n', &bits.to_le_bytes()),
            Attr::Str(bytes) => out.word(b'"', bytes),
            Attr::Symbol(name) => {
                out.word(b'@', name.as_bytes());
                out.symbols.push(name.clone());
            }
            Attr::Type(ty) => self.ty(ty, out)?,
            Attr::Array(items) => {
                out.word(b'[', &items.len().to_le_bytes());
                items.iter().try_for_each(|item| self.attr(item, out))?;
            }
            Attr::Dict(entries) => self.attrs(entries, out)?,
            Attr::Ints(bits, values) => {
                out.word(b'i', &[*bits]);
                out.number(values.len());
                out.bytes.extend(values.iter().flat_map(|value| value.to_le_bytes()));
            }
            Attr::Map(map) => out.word(b'm', map.text().as_bytes()),
            Attr::Elements(elements) => match (elements.data(), elements.key()) {
                (Some(data), _) if self.memo.by_identity && data.as_splat().is_none() => {
                    out.word(b'p', &data.id().to_le_bytes());
                }
                (Some(data), _) => out.word(b'd', self.weight(data)?.as_bytes()),
                (None, Some(key)) if &**key != "__elided__" => out.word(b'r', key.as_bytes()),
                (None, _) if self.memo.by_identity => {
                    out.word(b'e', &Arc::as_ptr(elements).addr().to_le_bytes());
                }
                (None, _) => out.is_incomparable = true,
            },
            Attr::Opaque(text, _) => out.nest(b'#', &Scanner::default().scan(self, text)?),
        }
        out.bytes.push(attr.ty().is_some().into());
        attr.ty().map_or(Ok(()), |ty| self.ty(ty, out))
    }

    fn weight(&mut self, data: &Data) -> Result<blake3::Hash> {
        if let Some(&(_, hash)) = self.memo.weights.get(&data.id()) {
            return Ok(hash);
        }
        let hash = data_digest(data, self.watch)?;
        self.memo.weights.insert(data.id(), (data.clone(), hash));
        Ok(hash)
    }
}
