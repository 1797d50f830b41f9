//! The interpreter's sums of products, on arrays with any strides.
#![expect(unsafe_code)]

use padfold_core::contraction::{self, Bf16, F16, F32, F64, Factor, Format};
use padfold_core::error::Error;
use pyo3::buffer::{Element, PyBuffer};
use pyo3::prelude::*;

use super::watched;
use crate::errors::OrRaise;

/// A buffer with any strides. While this exists, its exporter can neither free nor resize it.
struct Strided<T> {
    buffer: PyBuffer<T>,
    /// Per axis, the extent and the stride in elements.
    axes: Vec<(usize, isize)>,
}

impl<T: Element> Strided<T> {
    fn of(object: &Bound<'_, PyAny>, fewest_axes: usize) -> PyResult<Self> {
        // This checks the type of the elements, and that the first one is aligned.
        let buffer = PyBuffer::<T>::get(object)?;
        let width = size_of::<T>().cast_signed();
        let pairs = || buffer.shape().iter().zip(buffer.strides());
        if buffer.suboffsets().is_some()
            || buffer.dimensions() < fewest_axes
            || pairs().any(|(&extent, stride)| extent == 0 || stride % width != 0)
        {
            return Err(Error::argument("an array is empty, unaligned or lacks an axis"))
                .or_raise();
        }
        let axes = pairs().map(|(&extent, stride)| (extent, stride / width)).collect();
        Ok(Self { buffer, axes })
    }

    fn factor(&self, batch_axes: usize, term_axes: usize) -> Factor<'_, T> {
        let reach = |sign: isize| -> usize {
            let axes = self.axes.iter().filter(|(_, stride)| stride.signum() == sign);
            axes.map(|(extent, stride)| (extent - 1) * stride.unsigned_abs()).sum()
        };
        let (origin, first) = (reach(-1), self.buffer.buf_ptr().cast::<T>());
        // SAFETY: the slice runs from the lowest element of the buffer to its highest, which lie in
        // one allocation that `self` holds. No element decides an address.
        let elements =
            unsafe { std::slice::from_raw_parts(first.sub(origin), origin + reach(1) + 1) };
        let (batches, rest) = self.axes.split_at(batch_axes);
        let (lanes, terms) = rest.split_at(rest.len() - term_axes);
        Factor { elements, origin, batches, lanes, terms }
    }
}

fn add<F: Format<Stored: Element>, const COLUMNS: usize>(
    [total, left, right]: [&Bound<'_, PyAny>; 3],
    batch_axes: usize,
    term_axes: usize,
) -> PyResult<()> {
    let (py, fewest) = (total.py(), batch_axes.saturating_add(term_axes));
    let total = Strided::<F::Stored>::of(total, 0)?.buffer;
    let (left, right) = (Strided::of(left, fewest)?, Strided::of(right, fewest)?);
    if total.readonly() || !total.is_c_contiguous() {
        return Err(Error::argument("the result is read-only, or not contiguous")).or_raise();
    }
    // SAFETY: the buffer is contiguous, writable and held until the end. As with NumPy's `out=`,
    // the caller does not use it elsewhere during the call, nor as a factor.
    let sums =
        unsafe { std::slice::from_raw_parts_mut(total.buf_ptr().cast(), total.item_count()) };
    let (left, right) = (left.factor(batch_axes, term_axes), right.factor(batch_axes, term_axes));
    watched(py, None, |watch| contraction::add_products::<F, COLUMNS>(sums, &left, &right, watch))
}

/// Adds the products of `left` and `right` to `total`, in order, rounding each step to `format`.
#[pyfunction]
pub fn add_products(
    total: &Bound<'_, PyAny>,
    left: &Bound<'_, PyAny>,
    right: &Bound<'_, PyAny>,
    batch_axes: usize,
    term_axes: usize,
    format: &str,
) -> PyResult<()> {
    // A row of a tile is 64 bytes.
    let add = match format {
        "float64" => add::<F64, 8>,
        "float32" => add::<F32, 16>,
        "bfloat16" => add::<Bf16, 16>,
        "float16" => add::<F16, 16>,
        _ => return Err(Error::argument(format!("there is no kernel for {format}"))).or_raise(),
    };
    add([total, left, right], batch_axes, term_axes)
}
