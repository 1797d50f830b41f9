//! A lazy constant: a shape, an element width, and where the elements come from.

use std::fmt;
use std::sync::Arc;

use super::leaf::{Encoding, Leaf};
use crate::error::{Error, Kind, Result};
use crate::index::{Dims, Lattice, View, extents, product};
use crate::io::Span;

#[derive(Clone)]
pub struct Data(pub(super) Arc<Node>);

pub(super) struct Node {
    shape: Dims<usize>,
    /// The shape again, as offset code takes it.
    pub extents: Dims,
    width: usize,
    /// The number of ways down to a leaf, saturating.
    pub paths: usize,
    pub content: Content,
}

pub(super) enum Content {
    Leaf(Leaf),
    /// The elements of `source` that `view` picks, in row-major order.
    View {
        source: Data,
        view: View,
    },
    /// `base`, with the elements on `lattice` taken from `part`. They lie in `first..=last`.
    Insert {
        base: Data,
        part: Data,
        lattice: Box<Lattice>,
        first: isize,
        last: isize,
    },
    /// `parts[i]` begins at `starts[i]` along `dim`. None is empty.
    Concat {
        parts: Vec<Data>,
        starts: Vec<isize>,
        dim: usize,
    },
}

impl Content {
    fn take_children(&mut self, into: &mut Vec<Data>) {
        match std::mem::replace(self, Self::Leaf(Leaf::Splat(Box::default()))) {
            Self::Leaf(_) => {}
            Self::View { source, .. } => into.push(source),
            Self::Insert { base, part, .. } => into.extend([base, part]),
            Self::Concat { parts, .. } => into.extend(parts),
        }
    }
}

/// Frees a chain in a loop: it may be deeper than the stack.
impl Drop for Node {
    fn drop(&mut self) {
        let mut orphans = Vec::new();
        self.content.take_children(&mut orphans);
        while let Some(data) = orphans.pop() {
            if let Some(mut node) = Arc::into_inner(data.0) {
                node.content.take_children(&mut orphans);
            }
        }
    }
}

impl Data {
    pub(super) fn new(shape: &[usize], width: usize, content: Content) -> Result<Self> {
        let extents = extents(shape, width)?;
        let paths = match &content {
            Content::Leaf(_) => 1,
            Content::View { source, .. } => source.0.paths,
            Content::Insert { base, part, .. } => base.0.paths.saturating_add(part.0.paths),
            Content::Concat { parts, .. } => {
                parts.iter().map(|part| part.0.paths).fold(0, usize::saturating_add)
            }
        };
        Ok(Self(Arc::new(Node { shape: shape.into(), extents, width, paths, content })))
    }

    pub fn splat(shape: &[usize], element: &[u8]) -> Result<Self> {
        Self::new(shape, element.len(), Content::Leaf(Leaf::Splat(element.into())))
    }

    pub fn from_bytes(shape: &[usize], width: usize, bytes: Vec<u8>) -> Result<Self> {
        Self::from_memory(shape, width, bytes)
    }

    /// Borrows the bytes of `owner`, whose length must never change.
    pub fn from_memory(
        shape: &[usize],
        width: usize,
        owner: impl AsRef<[u8]> + Send + Sync + 'static,
    ) -> Result<Self> {
        let len = owner.as_ref().len();
        Self::stored(shape, width, Leaf::Memory(Box::new(owner)), Encoding::Raw, len)
    }

    /// `digits` holds two hex digits for each byte, without a prefix.
    pub fn from_hex(shape: &[usize], width: usize, digits: Span) -> Result<Self> {
        Self::from_span(shape, width, digits, Encoding::Hex)
    }

    pub fn from_raw(shape: &[usize], width: usize, bytes: Span) -> Result<Self> {
        Self::from_span(shape, width, bytes, Encoding::Raw)
    }

    fn from_span(shape: &[usize], width: usize, span: Span, encoding: Encoding) -> Result<Self> {
        if span.range.start > span.range.end || span.range.end > span.source.size() {
            let (range, name) = (&span.range, span.source.name());
            return Err(Error::argument(format!("bytes {range:?} are not inside {name}")));
        }
        let len = span.range.len();
        Self::stored(shape, width, Leaf::File(span, encoding), encoding, len)
    }

    fn stored(
        shape: &[usize],
        width: usize,
        leaf: Leaf,
        how: Encoding,
        len: usize,
    ) -> Result<Self> {
        let data = Self::new(shape, width, Content::Leaf(leaf))?;
        let needed = how.size(data.byte_len());
        if len != needed {
            let unit = if how == Encoding::Hex { "hex digits" } else { "bytes" };
            return Err(Error::argument(format!(
                "shape {shape:?} of {width}-byte elements takes {needed} {unit}, not {len}"
            )));
        }
        Ok(data)
    }

    pub fn shape(&self) -> &[usize] {
        &self.0.shape
    }

    pub fn width(&self) -> usize {
        self.0.width
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        product(&self.0.extents).cast_unsigned()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn byte_len(&self) -> usize {
        self.len() * self.width()
    }

    /// The one element of a constant that was built as a splat. No element is compared.
    pub fn as_splat(&self) -> Option<&[u8]> {
        match &self.0.content {
            Content::Leaf(Leaf::Splat(element)) => Some(element),
            _ => None,
        }
    }

    /// Equal for clones, and different for any two other constants that are alive together.
    pub fn id(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub fn to_vec(&self) -> Result<Vec<u8>> {
        let mut bytes = zeros(self.byte_len() as u64)?;
        self.read_into(0, &mut bytes)?;
        Ok(bytes)
    }
}

/// A buffer whose size comes from the input, so that running out of memory is an error.
pub(super) fn zeros(len: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let size = usize::try_from(len).ok().filter(|&size| bytes.try_reserve_exact(size).is_ok());
    let refused = || Error::new(Kind::Limit, format!("{len} bytes do not fit in memory"));
    bytes.resize(size.ok_or_else(refused)?, 0);
    Ok(bytes)
}

impl fmt::Debug for Data {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Data(shape={:?}, width={})", self.shape(), self.width())
    }
}
