//! The `padfold._core.data` module: lazy data, array kernels and files.
#![expect(clippy::needless_pass_by_value, reason = "PyO3 extracts arguments by value")]

use pyo3::prelude::*;

mod buffers;
mod files;
mod lazy;
mod offsets;
mod progress;

pub use lazy::PyData;
pub use progress::watched;

#[pymodule(submodule, module = "padfold._core")]
pub mod data {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::PyData;
    #[pymodule_export]
    use super::files::{PyDocument, PySource};
    #[pymodule_export]
    use super::offsets::{delinearize, linearize, strides, trace};

    /// The most threads that one call uses.
    #[pyfunction]
    fn threads() -> usize {
        padfold_core::io::threads()
    }

    /// Sets the most threads that one call uses. 0 restores the default.
    #[pyfunction]
    fn set_threads(count: super::lazy::Size) {
        padfold_core::io::set_threads(count.0);
    }
}
