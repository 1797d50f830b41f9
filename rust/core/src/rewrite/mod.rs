//! Edits for the driver: one rewrite at a time, a worklist, and the bulk clean-ups.

mod cleanup;
mod copy;
mod editor;
mod elementwise;
mod folds;
mod worklist;

pub use cleanup::{captures, census, merge_equal_ops, remove_dead_code, symbol_uses};
pub use copy::{Mapping, copy_op};
pub use editor::{Editor, Point};
pub use elementwise::{convert_static, empty_init, plain_inputs, static_signature};
pub use folds::fold_small_constants;
