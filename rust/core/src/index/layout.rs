//! Row-major layouts, and strided views of them.

use std::iter::zip;

use smallvec::SmallVec;

use super::Int;

/// One number for each dimension.
pub type Dims<T = isize> = SmallVec<[T; 6]>;

pub fn product<T: Int>(shape: &[T]) -> T {
    shape.iter().fold(T::of(1), |count, &extent| count * extent)
}

/// The bytes of `shape` with each empty extent counted as 1. Unlike the true size, this bounds
/// every stride and partial product, so checking it once rules out overflow in all of them.
pub fn footprint<T: Int>(shape: &[T], width: T) -> T {
    shape.iter().fold(width, |bytes, &extent| bytes * extent.larger(T::of(1)))
}

pub fn strides<T: Int>(shape: &[T]) -> Dims<T> {
    let mut strides = Dims::from_elem(T::of(1), shape.len());
    for dim in (1..shape.len()).rev() {
        strides[dim - 1] = strides[dim] * shape[dim];
    }
    strides
}

pub fn dot<T: Int>(index: &[T], strides: &[T]) -> T {
    zip(index, strides).fold(T::of(0), |offset, (&i, &stride)| offset + i * stride)
}

pub fn linearize<T: Int>(index: &[T], shape: &[T]) -> T {
    zip(index, shape).fold(T::of(0), |offset, (&i, &extent)| offset * extent + i)
}

/// The inverse of [`linearize`], for an offset below the product of `shape`.
pub fn delinearize<T: Int>(offset: T, shape: &[T]) -> Dims<T> {
    let mut index = Dims::from_elem(offset, shape.len());
    for dim in (1..shape.len()).rev() {
        (index[dim - 1], index[dim]) = (index[dim] / shape[dim], index[dim] % shape[dim]);
    }
    index
}

pub fn padded<T: Int>(shape: &[T], low: &[T], high: &[T]) -> Dims<T> {
    zip(shape, zip(low, high)).map(|(&extent, (&low, &high))| low + extent + high).collect()
}

/// Not negative exactly when every element of a view that has any lies in `0..len`.
pub fn within<T: Int>(view: &View<T>, len: T) -> T {
    let (mut first, mut last) = (view.offset, view.offset);
    for (&extent, &stride) in zip(&view.shape, &view.strides) {
        let reach = (extent - T::of(1)) * stride;
        first = first + reach.smaller(T::of(0));
        last = last + reach.larger(T::of(0));
    }
    first.smaller(len - T::of(1) - last)
}

/// Index `i` of `shape` stands for the element at `offset + dot(i, strides)`.
#[derive(Debug, Clone)]
pub struct View<T = isize> {
    pub shape: Dims<T>,
    pub offset: T,
    pub strides: Dims<T>,
}

impl<T: Int> View<T> {
    pub fn whole(shape: &[T]) -> Self {
        Self { shape: shape.into(), offset: T::of(0), strides: strides(shape) }
    }

    pub fn at(&self, index: &[T]) -> T {
        self.offset + dot(index, &self.strides)
    }

    /// Dimension `d` of the result is dimension `order[d]` of `self`.
    pub fn transposed(&self, order: &[usize]) -> Self {
        let permuted = |values: &[T]| order.iter().map(|&dim| values[dim]).collect();
        Self { shape: permuted(&self.shape), offset: self.offset, strides: permuted(&self.strides) }
    }

    pub fn sliced(&self, offsets: &[T], sizes: &[T], steps: &[T]) -> Self {
        let strides = zip(&self.strides, steps).map(|(&stride, &step)| stride * step).collect();
        Self { shape: sizes.into(), offset: self.at(offsets), strides }
    }
}
