//! How the input spells the ops whose custom form differs between versions of MLIR.
//!
//! A file is written for one MLIR, so what one op shows holds for every op of its name, the ones
//! that passes build too. Where the input shows nothing, the generic form is written, which every
//! version reads.

use rustc_hash::{FxHashMap, FxHashSet};

use super::schema::Row;

/// How a custom form writes the attributes in `Family::versioned`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wording {
    /// Up to MLIR 22: in the attribute dictionary, or as `kind=#linalg.elementwise_kind<add>`.
    Older,
    /// After it: as a keyword, or in angle brackets, such as `<no_inline>` and `<add>`.
    Newer,
    /// After it, with braces too: `<{memory_space = 1}>`.
    Braced,
}

#[derive(Default)]
pub struct Spellings {
    /// By the number of the row.
    wordings: FxHashMap<usize, Wording>,
    /// Attributes that a row does not list, and that the input wrote as properties of its op.
    properties: FxHashSet<(usize, String)>,
    /// Whether the input has `tensor.pack` or `tensor.unpack`, which MLIR 21 moved to linalg.
    pub packs_in_tensor: bool,
}

impl Spellings {
    pub fn wording(&self, row: &Row) -> Option<Wording> {
        self.wordings.get(&row.number).copied()
    }

    pub fn note_wording(&mut self, row: &Row, wording: Wording) {
        self.wordings.insert(row.number, wording);
    }

    pub fn note_property(&mut self, row: &Row, key: &str) {
        if !row.family.is_property(key) {
            self.properties.insert((row.number, key.into()));
        }
    }

    /// Whether the input wrote `key` as a property, though the row does not list it.
    pub fn is_unlisted_property(&self, row: &Row, key: &str) -> bool {
        !self.properties.is_empty() && self.properties.contains(&(row.number, key.into()))
    }

    /// The name under which the input's MLIR knows the op.
    pub fn name<'a>(&self, name: &'a str) -> &'a str {
        match name {
            "linalg.pack" if self.packs_in_tensor => "tensor.pack",
            "linalg.unpack" if self.packs_in_tensor => "tensor.unpack",
            _ => name,
        }
    }
}
