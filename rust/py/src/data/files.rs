//! The `Source` and `Document` classes: files read by range and written from pieces.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use padfold_core::constants::{Data, Document};
use padfold_core::error::Error;
use padfold_core::io::{Source, Span};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::buffers::Bytes;
use super::lazy::{PyData, Size, Sizes, wrap};
use super::progress::watched;
use crate::errors::OrRaise;

/// An open input file.
#[pyclass(frozen, name = "Source", module = "padfold._core.data")]
pub struct PySource(pub Arc<Source>);

impl PySource {
    fn span(&self, start: usize, stop: usize) -> PyResult<Span> {
        let (name, size) = (self.0.name(), self.size());
        if start > stop || stop > size {
            let message = format!("bytes {start} to {stop} are not among the {size} of {name}");
            return Err(Error::argument(message)).or_raise();
        }
        Ok(Span { source: self.0.clone(), range: start..stop })
    }
}

#[pymethods]
impl PySource {
    #[new]
    fn new(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        py.detach(|| Source::open_ranges(&path)).map(Self).or_raise()
    }

    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    #[getter]
    fn size(&self) -> usize {
        self.0.size()
    }

    fn read<'py>(&self, py: Python<'py>, start: Size, stop: Size) -> PyResult<Bound<'py, PyBytes>> {
        let len = self.span(*start, *stop)?.range.len();
        PyBytes::new_with(py, len, |out| py.detach(|| self.0.read_at(*start, out)).or_raise())
    }

    fn data(&self, shape: Sizes, width: Size, start: Size, stop: Size) -> PyResult<PyData> {
        wrap(Data::from_raw(&shape, *width, self.span(*start, *stop)?))
    }

    fn hex_data(&self, shape: Sizes, width: Size, start: Size, stop: Size) -> PyResult<PyData> {
        let span = self.span(*start, *stop)?;
        let text = self.0.clone().for_scanning().or_raise()?;
        let end = Python::attach(|py| watched(py, None, |watch| text.hex_end(*start, watch)))?;
        text.check_intact().or_raise()?;
        if end < *stop {
            return Err(Error::argument("expected a hex digit").at(self.0.locate(end))).or_raise();
        }
        wrap(Data::from_hex(&shape, *width, span))
    }
}

/// An output file as a list of pieces. Nothing is computed until it is written.
#[pyclass(name = "Document", module = "padfold._core.data")]
#[derive(Default)]
pub struct PyDocument(pub Document);

#[pymethods]
impl PyDocument {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    #[getter]
    fn size(&self) -> u64 {
        self.0.len()
    }

    fn write(&mut self, buffer: &Bound<'_, PyAny>) -> PyResult<()> {
        let bytes = Bytes::of(buffer)?.as_ref().to_vec();
        self.0.raw(Data::from_bytes(&[bytes.len()], 1, bytes).or_raise()?);
        Ok(())
    }

    fn copy(&mut self, source: &PySource, start: Size, stop: Size) -> PyResult<()> {
        self.0.copy(source.span(*start, *stop)?);
        Ok(())
    }

    fn raw(&mut self, data: &PyData) {
        self.0.raw(data.0.clone());
    }

    fn hex(&mut self, data: &PyData) {
        self.0.hex(data.0.clone());
    }

    fn fill(
        &self,
        py: Python<'_>,
        path: PathBuf,
        name: PathBuf,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<()> {
        watched(py, progress, |watch| {
            let file = File::options().write(true).open(&path);
            self.0.fill(&file.map_err(|cause| Error::io("write", &name, &cause))?, &name, watch)
        })
    }

    fn stream(&self, py: Python<'_>, path: PathBuf, progress: Option<Py<PyAny>>) -> PyResult<()> {
        watched(py, progress, |watch| {
            if path.as_os_str() == "-" {
                return self.0.write_stdout(watch);
            }
            let file = File::options().append(true).open(&path);
            self.0.stream(
                &mut file.map_err(|cause| Error::io("write", &path, &cause))?,
                &path,
                watch,
            )
        })
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &py.detach(|| self.0.to_vec()).or_raise()?))
    }
}
