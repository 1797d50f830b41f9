//! The `padfold._core.data` module: lazy data, array kernels and files.
#![expect(clippy::needless_pass_by_value, reason = "PyO3 extracts arguments by value")]

use pyo3::prelude::*;

mod abort;
mod buffers;
mod contraction;
mod files;
mod lazy;
mod offsets;
mod progress;

pub use files::PyDocument;
pub use lazy::PyData;
pub use progress::watched;

#[pymodule(submodule, module = "padfold._core")]
pub mod data {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::PyData;
    #[pymodule_export]
    use super::abort::{abort_on_interrupt, cancel_abort, remove_on_abort};
    #[pymodule_export]
    use super::contraction::add_products;
    #[pymodule_export]
    use super::files::{PyDocument, PySource};
    #[pymodule_export]
    use super::offsets::{delinearize, linearize, strides, trace};

    /// Those features of this processor that decide the tiles of a packed matmul.
    #[pyfunction]
    fn cpu_features() -> Vec<&'static str> {
        padfold_core::kernels::cpu_features()
    }

    /// Starts to scan a large model that is soon to be loaded. The process must not fork after it.
    #[pyfunction]
    fn read_ahead(path: std::path::PathBuf) {
        padfold_core::io::Source::read_ahead(&path);
    }

    /// The name of the instructions that the kernels use.
    #[pyfunction]
    fn vectors() -> &'static str {
        padfold_core::kernels::vectors()
    }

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
