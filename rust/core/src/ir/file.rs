//! What a file holds around its ops: aliases and resources.

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::{Attr, Spellings, Type};
use crate::io::{Source, Span};

pub enum Aliased {
    Attr(Attr),
    Type(Type),
    /// The text of `loc(...)`.
    Location(String),
}

pub struct Alias {
    pub value: Aliased,
    /// Text that passes through names it, so it is always written.
    pub pinned: bool,
    /// How long and how deep it is with the aliases in it expanded.
    pub size: usize,
    pub depth: usize,
}

/// One entry of `{-# section: { group: { key: value } } #-}`.
pub struct Resource {
    pub section: String,
    pub group: String,
    pub key: String,
    pub value: Span,
}

impl Resource {
    pub fn is_builtin(&self) -> bool {
        self.section == "dialect_resources" && self.group == "builtin"
    }
}

pub struct File {
    pub source: Arc<Source>,
    /// By name, with the `#` or `!`.
    pub aliases: IndexMap<String, Alias, FxBuildHasher>,
    pub resources: Vec<Resource>,
    /// Every key that a `dense_resource` names, with or without a blob.
    pub keys: FxHashSet<Arc<str>>,
    /// The keys that text which passes through names, so that their blobs stay.
    pub pinned_keys: FxHashSet<String>,
    /// The symbols that such text names.
    pub pinned_symbols: FxHashSet<String>,
    /// Whether text that passes through defines values of its own.
    pub has_local_names: bool,
    pub spellings: Spellings,
}

impl File {
    pub fn new(source: Arc<Source>) -> Self {
        Self {
            source,
            aliases: IndexMap::default(),
            resources: Vec::new(),
            keys: FxHashSet::default(),
            pinned_keys: FxHashSet::default(),
            pinned_symbols: FxHashSet::default(),
            has_local_names: false,
            spellings: Spellings::default(),
        }
    }
}
