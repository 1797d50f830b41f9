//! Core errors as the exceptions of `padfold.errors`.

use padfold_core::error::{Error, Kind, Location};
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;

pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for Result<T, Error> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| Python::attach(|py| exception(py, error).unwrap_or_else(|e| e)))
    }
}

pub fn location(py: Python<'_>, at: Location) -> PyResult<Bound<'_, PyAny>> {
    py.import("padfold.errors")?.call_method1("Location", (at.file, at.line, at.column, at.excerpt))
}

fn exception(py: Python<'_>, error: Error) -> PyResult<PyErr> {
    let class = match error.kind {
        Kind::Syntax => "ParseError",
        Kind::Verify => "VerifyError",
        Kind::Limit => "LimitError",
        Kind::Argument => "ArgumentError",
        Kind::Io(_) => "FileError",
        Kind::Interrupted => return Ok(PyKeyboardInterrupt::new_err(())),
    };
    let at = error.location.map(|at| location(py, *at)).transpose()?;
    let raised = py.import("padfold.errors")?.call_method1(class, (error.message, at))?;
    if let Kind::Io(number) = error.kind {
        raised.setattr("errno", number)?;
    }
    Ok(PyErr::from_value(raised))
}
