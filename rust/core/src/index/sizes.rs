//! The gate between sizes from outside and the unchecked offset code.

use super::{Checked, Dims, footprint};
use crate::error::{Error, Result};

/// Room above the size in bytes, for hex digits and for a stride one step past the end.
const HEADROOM: usize = 8;

/// `shape` as offset code takes it, if no offset inside it can overflow.
pub fn extents(shape: &[usize], width: usize) -> Result<Dims> {
    if width == 0 {
        return Err(Error::argument("an element must be at least one byte wide"));
    }
    let room = footprint(&checked(shape), Checked::size(width) * Checked::size(HEADROOM));
    if room.0.is_none() {
        return Err(too_large(shape));
    }
    Ok(shape.iter().map(|extent| extent.cast_signed()).collect())
}

pub fn checked(sizes: &[usize]) -> Dims<Checked> {
    sizes.iter().map(|&size| Checked::size(size)).collect()
}

pub fn too_large(shape: &[usize]) -> Error {
    Error::argument(format!("a tensor of shape {shape:?} is too large to address"))
}
