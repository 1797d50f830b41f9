//! The `Data` class: a lazy constant and its transforms.

use std::ops::Deref;

use padfold_core::constants::{Collector, Data};
use padfold_core::error::Error;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyTuple};

use super::buffers::Bytes;
use super::progress::watched;
use crate::errors::OrRaise;

/// A read of fewer bytes is over before releasing the GIL would pay.
const SHORT_READ: usize = 1 << 16;

/// An argument whose misfit is an `ArgumentError`, and not an `OverflowError` or a `TypeError`.
fn fitting<'py, T: FromPyObjectOwned<'py>>(object: &Bound<'py, PyAny>, what: &str) -> PyResult<T> {
    let misfit = |_| Error::argument(format!("expected {what}, not {object:?}"));
    object.extract().map_err(misfit).or_raise()
}

macro_rules! arguments {
    ($($name:ident($inner:ty) = $what:literal;)*) => {$(
        pub struct $name(pub $inner);

        impl<'py> FromPyObject<'_, 'py> for $name {
            type Error = PyErr;

            fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
                fitting(&object, $what).map(Self)
            }
        }

        impl Deref for $name {
            type Target = $inner;

            fn deref(&self) -> &$inner {
                &self.0
            }
        }
    )*};
}

arguments! {
    Size(usize) = "a 64-bit integer that is not negative";
    Sizes(Vec<usize>) = "a sequence of 64-bit integers that are not negative";
    Strides(Vec<isize>) = "a sequence of 64-bit integers";
}

/// A lazy constant: a shape and an element width. Transforms touch no element.
#[pyclass(frozen, name = "Data", module = "padfold._core.data")]
pub struct PyData(pub Data);

pub fn wrap(data: Result<Data, Error>) -> PyResult<PyData> {
    data.map(PyData).or_raise()
}

#[pymethods]
impl PyData {
    #[staticmethod]
    fn splat(shape: Sizes, element: &[u8]) -> PyResult<Self> {
        wrap(Data::splat(&shape, element))
    }

    #[staticmethod]
    fn from_bytes(shape: Sizes, width: Size, buffer: &Bound<'_, PyAny>) -> PyResult<Self> {
        wrap(Data::from_bytes(&shape, *width, Bytes::of(buffer)?.as_ref().to_vec()))
    }

    #[staticmethod]
    fn borrow(shape: Sizes, width: Size, buffer: &Bound<'_, PyAny>) -> PyResult<Self> {
        wrap(Data::from_memory(&shape, *width, Bytes::of(buffer)?))
    }

    #[staticmethod]
    fn concat(parts: Vec<Bound<'_, Self>>, dim: Size) -> PyResult<Self> {
        let parts: Vec<Data> = parts.iter().map(|part| part.get().0.clone()).collect();
        wrap(Data::concat(&parts, *dim))
    }

    #[staticmethod]
    fn collect(shape: Sizes, width: Size, chunks: &Bound<'_, PyAny>) -> PyResult<Self> {
        let mut collector = Collector::new(&shape, *width).or_raise()?;
        for chunk in chunks.try_iter()? {
            let chunk = Bytes::of(&chunk?)?;
            chunks.py().detach(|| collector.push(chunk.as_ref())).or_raise()?;
            chunks.py().check_signals()?;
        }
        wrap(collector.finish())
    }

    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.0.shape())
    }

    #[getter]
    fn width(&self) -> usize {
        self.0.width()
    }

    #[getter]
    fn size(&self) -> usize {
        self.0.len()
    }

    #[getter]
    fn nbytes(&self) -> usize {
        self.0.byte_len()
    }

    #[getter]
    fn splat_value(&self) -> Option<&[u8]> {
        self.0.as_splat()
    }

    #[getter]
    fn id(&self) -> usize {
        self.0.id()
    }

    fn pad(&self, low: Sizes, high: Sizes, value: &[u8]) -> PyResult<Self> {
        wrap(self.0.pad(&low, &high, value))
    }

    fn transpose(&self, order: Sizes) -> PyResult<Self> {
        wrap(self.0.transpose(&order))
    }

    fn slice(&self, offsets: Sizes, sizes: Sizes, strides: Strides) -> PyResult<Self> {
        wrap(self.0.slice(&offsets, &sizes, &strides))
    }

    fn insert(&self, part: &Self, offsets: Sizes, strides: Strides) -> PyResult<Self> {
        wrap(self.0.insert(&part.0, &offsets, &strides))
    }

    fn reshape(&self, shape: Sizes) -> PyResult<Self> {
        wrap(self.0.reshape(&shape))
    }

    fn broadcast(&self, shape: Sizes) -> PyResult<Self> {
        wrap(self.0.broadcast(&shape))
    }

    fn gather(&self, shape: Sizes, offset: Size, strides: Strides) -> PyResult<Self> {
        wrap(self.0.gather(&shape, *offset, &strides))
    }

    #[pyo3(signature = (inner_dims, inner_tiles, outer_order=None, value=None))]
    fn pack(
        &self,
        inner_dims: Sizes,
        inner_tiles: Sizes,
        outer_order: Option<Sizes>,
        value: Option<&[u8]>,
    ) -> PyResult<Self> {
        let outer_order = outer_order.map(|order| order.0).unwrap_or_default();
        wrap(self.0.pack(&inner_dims, &inner_tiles, &outer_order, value))
    }

    fn unpack(
        &self,
        inner_dims: Sizes,
        outer_order: Option<Sizes>,
        shape: Sizes,
    ) -> PyResult<Self> {
        let outer_order = outer_order.map(|order| order.0).unwrap_or_default();
        wrap(self.0.unpack(&inner_dims, &outer_order, &shape))
    }

    #[pyo3(signature = (first=Size(0), count=None), text_signature = "($self, first=0, count=None)")]
    fn read<'py>(
        &self,
        py: Python<'py>,
        first: Size,
        count: Option<Size>,
    ) -> PyResult<Bound<'py, PyBytes>> {
        let count = count.map_or(self.0.len().saturating_sub(*first), |count| *count);
        self.0.check_range(*first, count).or_raise()?;
        PyBytes::new_with(py, count * self.0.width(), |out| self.fill(py, *first, out))
    }

    #[pyo3(signature = (buffer, first=Size(0)), text_signature = "($self, buffer, first=0)")]
    fn read_into(&self, buffer: &Bound<'_, PyAny>, first: Size) -> PyResult<()> {
        self.fill(buffer.py(), *first, Bytes::of(buffer)?.writable()?)
    }

    fn halved(&self, format: &str, rounds_up: bool) -> PyResult<Self> {
        self.0.halved(format, rounds_up).map(Self).or_raise()
    }

    fn mean_row<'py>(&self, py: Python<'py>, format: &str) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &watched(py, None, |watch| self.0.mean_row(format, watch))?))
    }

    fn __repr__(&self) -> String {
        format!("{:?}", self.0)
    }
}

impl PyData {
    fn fill(&self, py: Python<'_>, first: usize, out: &mut [u8]) -> PyResult<()> {
        if out.len() < SHORT_READ {
            return self.0.read_into(first, out).or_raise();
        }
        watched(py, None, |watch| self.0.read_watched(first, out, watch))
    }
}
