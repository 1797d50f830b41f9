//! The IR's classes.

mod attribute;
mod editor;
mod handles;
mod module;
mod op;
mod types;

pub use attribute::Attribute;
pub use editor::Editor;
pub use handles::{Block, Value};
pub use module::{Module, load, load_parts, parse, print_parts};
pub use op::{Op, op_attributes, op_names, op_refusal, register_view};
pub use types::Type;

use padfold_core::error::Error;
use pyo3::prelude::*;

use crate::errors::OrRaise;

fn bad_argument<T>(message: impl Into<String>) -> PyResult<T> {
    Err(Error::argument(message)).or_raise()
}

fn stale(py: Python<'_>, message: &str) -> PyErr {
    let raised =
        py.import("padfold.errors").and_then(|m| m.call_method1("StaleHandleError", (message,)));
    raised.map_or_else(|error| error, PyErr::from_value)
}
