//! Lets Python's signal handlers and a progress callback run during work in Rust.

use std::cell::RefCell;

use padfold_core::error::{Error, Kind};
use padfold_core::io::Watch;
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;

use super::abort::is_interrupted;
use crate::errors::OrRaise;

thread_local! {
    /// The exception that stopped this thread's work. A core error cannot carry it.
    static RAISED: RefCell<Option<PyErr>> = const { RefCell::new(None) };
}

/// A watch that checks for signals and calls `progress(done, total)`. It takes the GIL itself.
pub fn watch(progress: Option<Py<PyAny>>) -> Watch {
    Watch::new(move |done, total| {
        let polled = Python::attach(|py| {
            py.check_signals()?;
            if is_interrupted() {
                return Err(PyKeyboardInterrupt::new_err(()));
            }
            progress.as_ref().map_or(Ok(()), |call| call.call1(py, (done, total)).map(drop))
        });
        polled.map_err(|raised| {
            RAISED.set(Some(raised));
            Error::new(Kind::Interrupted, "interrupted")
        })
    })
}

/// Runs `work` with the GIL released. What a handler or `progress` raises comes out unchanged.
pub fn watched<T: Send>(
    py: Python<'_>,
    progress: Option<Py<PyAny>>,
    work: impl FnOnce(&Watch) -> Result<T, Error> + Send,
) -> PyResult<T> {
    let watch = watch(progress);
    RAISED.take();
    let result = py.detach(|| work(&watch));
    RAISED.take().map_or_else(|| result.or_raise(), Err)
}
