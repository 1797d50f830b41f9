//! Python buffers as byte slices, without a copy.
#![expect(unsafe_code)]

use padfold_core::error::Error;
use pyo3::buffer::PyUntypedBuffer;
use pyo3::prelude::*;

use crate::errors::OrRaise;

/// A contiguous buffer. While this exists, its exporter can neither free nor resize it.
pub struct Bytes(PyUntypedBuffer);

impl Bytes {
    pub fn of(object: &Bound<'_, PyAny>) -> PyResult<Self> {
        let buffer = PyUntypedBuffer::get(object)?;
        if !buffer.is_c_contiguous() {
            return Err(Error::argument("the buffer is not contiguous")).or_raise();
        }
        Ok(Self(buffer))
    }

    pub fn writable(&mut self) -> PyResult<&mut [u8]> {
        if self.0.readonly() {
            return Err(Error::argument("the buffer is read-only")).or_raise();
        } else if self.0.len_bytes() == 0 {
            return Ok(&mut []);
        }
        // SAFETY: as in `as_ref`, and the exporter allows writing. As with NumPy's `out=`, the
        // caller does not use the buffer elsewhere during the call.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.0.buf_ptr().cast(), self.0.len_bytes()) })
    }
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        if self.0.len_bytes() == 0 {
            return &[];
        }
        // SAFETY: the buffer is contiguous, not empty, and held for as long as `self`. Its bytes
        // are only copied and never decide an address, so a racing writer can only change them.
        unsafe { std::slice::from_raw_parts(self.0.buf_ptr().cast(), self.0.len_bytes()) }
    }
}
