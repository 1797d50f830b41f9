//! The index transforms of a constant. Each checks its arguments and touches no element.

use std::iter::zip;

use super::data::{Content, Data};
use crate::error::{Error, Result};
use crate::index::{Checked, Dims, Int, Lattice, Loop, Move, View, align, linearize};
use crate::index::{checked, extents, padded, product, strides, too_large, within};

/// Returns an argument error with the given message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::error::Error::argument(format!($($message)+)));
        }
    };
}
pub(super) use require;

impl Data {
    pub fn pad(&self, low: &[usize], high: &[usize], value: &[u8]) -> Result<Self> {
        self.one_per_dim("low amounts", low.len())?;
        self.one_per_dim("high amounts", high.len())?;
        let shape = padded(&checked(self.shape()), &checked(low), &checked(high));
        let shape: Option<Dims<usize>> = shape.into_iter().map(Checked::to_size).collect();
        let shape = shape.ok_or_else(|| Error::argument("the padding is too large to address"))?;
        Self::splat(&shape, value)?.insert(self, low, &Dims::from_elem(1, low.len()))
    }

    /// Dimension `d` of the result is dimension `order[d]` of `self`.
    pub fn transpose(&self, order: &[usize]) -> Result<Self> {
        let rank = self.shape().len();
        require!(is_permutation(order, rank), "{order:?} is not an order of {rank} dimensions");
        self.viewed(&View::whole(&self.0.extents).transposed(order))
    }

    pub fn slice(&self, offsets: &[usize], sizes: &[usize], strides: &[isize]) -> Result<Self> {
        let Some(Lattice { shape, offsets, steps }) = self.window(offsets, sizes, strides)? else {
            return self.without_elements(sizes);
        };
        self.viewed(&View::whole(&self.0.extents).sliced(&offsets, &shape, &steps))
    }

    /// `self`, with the slice at `offsets` and `strides` replaced by `part`.
    pub fn insert(&self, part: &Self, offsets: &[usize], strides: &[isize]) -> Result<Self> {
        self.same_width(part)?;
        let Some(mut lattice) = self.window(offsets, part.shape(), strides)? else {
            return Ok(self.clone());
        };
        require!(!lattice.steps.contains(&0), "a stride of 0 would write one element twice");
        if self.as_splat().is_some() && self.as_splat() == part.as_splat() {
            return Ok(self.clone());
        }
        // A backward stride is a forward one that takes the part mirrored.
        let signs: Dims = lattice.steps.iter().map(|step| step.signum()).collect();
        let mut corner = Dims::from_elem(0, signs.len());
        for dim in (0..signs.len()).filter(|&dim| signs[dim] < 0) {
            corner[dim] = part.shape()[dim] - 1;
            (lattice.offsets[dim], lattice.steps[dim]) = (lattice.last(dim), -lattice.steps[dim]);
        }
        let part = part.slice(&corner, part.shape(), &signs)?;
        if part.shape() == self.shape() {
            return Ok(part);
        }
        let end: Dims = (0..signs.len()).map(|dim| lattice.last(dim)).collect();
        let [first, last] = [&lattice.offsets, &end].map(|at| linearize(at, &self.0.extents));
        let (base, lattice) = (self.clone(), Box::new(lattice));
        Self::new(self.shape(), self.width(), Content::Insert { base, part, lattice, first, last })
    }

    pub fn concat(parts: &[Self], dim: usize) -> Result<Self> {
        let head = parts.first().ok_or_else(|| Error::argument("there is nothing to join"))?;
        let rank = head.shape().len();
        require!(dim < rank, "there is no dimension {dim} in a tensor of rank {rank}");
        let mut shape = Dims::from(head.shape());
        shape[dim] = 0;
        let (mut kept, mut starts) = (Vec::new(), Vec::new());
        for part in parts {
            head.same_width(part)?;
            let (ours, theirs) = (head.shape(), part.shape());
            let fits = theirs.len() == rank && (0..rank).all(|d| d == dim || ours[d] == theirs[d]);
            require!(fits, "shapes {ours:?} and {theirs:?} do not join along dimension {dim}");
            if !part.is_empty() {
                kept.push(part.clone());
                starts.push(shape[dim].cast_signed());
            }
            shape[dim] = shape[dim].checked_add(theirs[dim]).ok_or_else(|| too_large(&shape))?;
        }
        let Some((first, others)) = kept.split_first() else {
            return head.without_elements(&shape);
        };
        match first.as_splat() {
            _ if others.is_empty() => Ok(first.clone()),
            Some(value) if others.iter().all(|part| part.as_splat() == Some(value)) => {
                Self::splat(&shape, value)
            }
            _ => Self::new(&shape, head.width(), Content::Concat { parts: kept, starts, dim }),
        }
    }

    pub fn reshape(&self, shape: &[usize]) -> Result<Self> {
        let extents = extents(shape, self.width())?;
        let fits = product(&extents) == product(&self.0.extents);
        require!(fits, "shape {:?} cannot be reshaped to {shape:?}", self.shape());
        self.viewed(&View::whole(&extents))
    }

    /// Repeats the dimensions of extent 1 to fill `shape`.
    pub fn broadcast(&self, shape: &[usize]) -> Result<Self> {
        let ours = self.shape();
        let fits = ours.len() == shape.len() && zip(ours, shape).all(|(a, b)| a == b || *a == 1);
        require!(fits, "shape {ours:?} cannot be broadcast to {shape:?}");
        let steps: Dims = zip(ours, shape).map(|(a, b)| isize::from(a == b)).collect();
        self.slice(&Dims::from_elem(0, shape.len()), shape, &steps)
    }

    /// Index `i` of the result is the element at the linear offset `offset + sum(i * strides)`.
    pub fn gather(&self, shape: &[usize], offset: usize, strides: &[isize]) -> Result<Self> {
        require!(shape.len() == strides.len(), "shape {shape:?} does not fit strides {strides:?}");
        let extents = extents(shape, self.width())?;
        if shape.contains(&0) {
            return self.without_elements(shape);
        }
        let len = self.len();
        require!(stays_inside(shape, offset, strides, len), "the gather reads past {len} elements");
        self.viewed(&View { shape: extents, offset: offset.cast_signed(), strides: strides.into() })
    }

    /// A checked slice of `self`, or `None` if it is empty. Steps may still be 0 or negative.
    fn window(
        &self,
        offsets: &[usize],
        sizes: &[usize],
        steps: &[isize],
    ) -> Result<Option<Lattice>> {
        self.one_per_dim("offsets", offsets.len())?;
        self.one_per_dim("sizes", sizes.len())?;
        self.one_per_dim("strides", steps.len())?;
        let shape = extents(sizes, self.width())?;
        for (dim, &extent) in self.shape().iter().enumerate() {
            let (offset, size, step) = (offsets[dim], sizes[dim], steps[dim]);
            require!(
                size == 0 || stays_inside(&[size], offset, &[step], extent),
                "{size} elements from {offset} in steps of {step} leave dimension {dim}, \
                 whose extent is {extent}"
            );
        }
        Ok((!sizes.contains(&0)).then(|| Lattice {
            shape,
            offsets: offsets.iter().map(|offset| offset.cast_signed()).collect(),
            // A step that is never taken may be any number, and must not reach a product.
            steps: zip(sizes, steps)
                .map(|(&size, &step)| if size > 1 { step } else { 1 })
                .collect(),
        }))
    }

    /// The elements that `view` picks, which must all exist.
    fn viewed(&self, view: &View) -> Result<Self> {
        let shape: Dims<usize> = view.shape.iter().map(|extent| extent.cast_unsigned()).collect();
        if self.as_splat().is_some() || shape.contains(&0) {
            return self.without_elements(&shape);
        }
        let loops = zip(zip(&view.shape, &view.strides), strides(&view.shape))
            .map(|((&extent, &from), to)| Loop { extent, from, to });
        let (mut source, mut picks) =
            (self, Move { from: view.offset, to: 0, loops: loops.collect() });
        // A view of a view is one view, unless a reshape between them regroups the dimensions.
        if let Content::View { source: below, view: inner } = &self.0.content
            && let Ok(piece) = align(picks.clone(), &inner.shape)
        {
            (source, picks) = (below, piece.through(inner));
        }
        let Move { from: offset, loops, .. } = picks.simplified();
        if shape[..] == *source.shape() && offset == 0 && loops.iter().all(|l| l.from == l.to) {
            return Ok(source.clone());
        }
        let (extents, strides) = loops.iter().map(|each| (each.extent, each.from)).unzip();
        let view = View { shape: extents, offset, strides };
        Self::new(&shape, self.width(), Content::View { source: source.clone(), view })
    }

    /// A constant of `shape` that needs no stored element, as it is empty or `self` is a splat.
    fn without_elements(&self, shape: &[usize]) -> Result<Self> {
        match self.as_splat() {
            Some(element) => Self::splat(shape, element),
            None => Self::from_bytes(shape, self.width(), Vec::new()),
        }
    }

    fn one_per_dim(&self, what: &str, count: usize) -> Result<()> {
        let rank = self.shape().len();
        require!(count == rank, "a tensor of rank {rank} takes {rank} {what}, not {count}");
        Ok(())
    }

    fn same_width(&self, other: &Self) -> Result<()> {
        let (ours, theirs) = (self.width(), other.width());
        require!(ours == theirs, "elements of {ours} and of {theirs} bytes do not mix");
        Ok(())
    }
}

fn stays_inside(shape: &[usize], offset: usize, strides: &[isize], len: usize) -> bool {
    let strides = strides.iter().map(|&stride| Checked::of(stride)).collect();
    let view = View { shape: checked(shape), offset: Checked::size(offset), strides };
    within(&view, Checked::size(len)).to_size().is_some()
}

/// Whether `dims` are different dimensions of a tensor of rank `rank`.
pub(super) fn are_distinct(dims: &[usize], rank: usize) -> bool {
    let mut seen = vec![false; rank];
    dims.iter().all(|&dim| dim < rank && !std::mem::replace(&mut seen[dim], true))
}

pub(super) fn is_permutation(order: &[usize], rank: usize) -> bool {
    order.len() == rank && are_distinct(order, rank)
}
