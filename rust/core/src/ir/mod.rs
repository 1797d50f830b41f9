//! The IR: types and attributes, which belong to no module, and the arenas of a module.

mod affine;
mod attrs;
mod dominance;
mod file;
mod meaning;
mod module;
mod numbers;
pub mod schema;
mod spellings;
pub mod text;
mod types;
mod view;

pub use affine::{AffineMap, Expr, Operator};
pub use attrs::{Attr, Attrs, Blob, Elements, Form, Key};
pub use file::{Alias, Aliased, File, Resource};
pub use meaning::{FASTMATH, OPAQUE, OVERFLOW};
pub use module::{
    Block, BlockId, Draft, Foreign, Module, Name, Op, OpId, OpKind, Owner, Piece, Place, Spelling,
    Value, ValueId,
};
pub use spellings::{Spellings, Wording};
pub use types::{Container, DYNAMIC, Shaped, Sign, Type, TypeKind};
pub use view::OpRef;

/// Regions, types, attributes and expressions nest at most this deep, which bounds recursion.
pub const MAX_NESTING: usize = 200;
pub const MAX_RANK: usize = 64;
