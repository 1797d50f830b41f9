//! Offset arithmetic, written once for integers and for the symbols that the proofs pass in.

mod int;
mod layout;
mod moves;
mod pieces;
mod sizes;
pub mod symbolic;

pub use int::{Checked, Int};
pub use layout::{
    Dims, View, delinearize, dot, footprint, linearize, padded, product, strides, within,
};
pub use moves::{Loop, Move};
pub use pieces::{Aligned, Halves, Lattice, align};
pub use sizes::{checked, extents, too_large};
