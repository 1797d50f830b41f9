//! MLIR's text, read and written.

mod parse;
mod print;

pub use parse::{parse, parse_attribute, parse_parts, parse_type};
pub use print::{Style, print, print_op};

/// The line between the parts of a file, for `--split-input-file`.
pub const DIVIDER: &str = "// -----";
