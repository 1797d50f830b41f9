//! The offset functions, on checked integers for users and on symbols for the proofs.

use std::collections::HashMap;
use std::iter::zip;

use padfold_core::error::Error;
use padfold_core::index::{self, Dims, symbolic};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::lazy::{Size, Sizes};
use crate::errors::OrRaise;

fn outside<T>(what: &str, shape: &[usize]) -> PyResult<T> {
    Err(Error::argument(format!("{what} is outside shape {shape:?}"))).or_raise()
}

/// The elements from one index to the next along each dimension of a row-major `shape`.
#[pyfunction]
pub fn strides(py: Python<'_>, shape: Sizes) -> PyResult<Bound<'_, PyTuple>> {
    PyTuple::new(py, index::strides(&index::extents(&shape, 1).or_raise()?))
}

/// The offset of `index` in a row-major `shape`.
#[pyfunction]
pub fn linearize(index: Sizes, shape: Sizes) -> PyResult<isize> {
    let extents = index::extents(&shape, 1).or_raise()?;
    if index.len() != shape.len() || zip(&*index, &*shape).any(|(i, extent)| i >= extent) {
        return outside(&format!("index {:?}", *index), &shape);
    }
    let index: Dims = index.iter().map(|i| i.cast_signed()).collect();
    Ok(index::linearize(&index, &extents))
}

/// The index at `offset` in a row-major `shape`.
#[pyfunction]
pub fn delinearize(py: Python<'_>, offset: Size, shape: Sizes) -> PyResult<Bound<'_, PyTuple>> {
    let extents = index::extents(&shape, 1).or_raise()?;
    if *offset >= index::product(&extents).cast_unsigned() {
        return outside(&format!("offset {}", *offset), &shape);
    }
    PyTuple::new(py, index::delinearize(offset.cast_signed(), &extents))
}

/// Runs the offset function `name` on SMT-LIB terms. Returns its results and every step taken.
#[pyfunction]
#[pyo3(name = "_trace")]
pub fn trace(
    name: &str,
    terms: HashMap<String, Vec<String>>,
    positions: Vec<usize>,
) -> PyResult<(Vec<Vec<String>>, Vec<String>)> {
    symbolic::trace(name, &terms, &positions).or_raise()
}
