//! The `padfold._core.data` module: lazy data, array kernels and files.

use pyo3::prelude::*;

#[pymodule(submodule, module = "padfold._core")]
pub mod data {}
