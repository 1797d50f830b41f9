//! Executes a move between two buffers, with the fastest kernel that fits its shape.

pub mod hex;

use crate::index::Move;

/// Executes `elements`, whose offsets count elements of `width` bytes.
pub fn copy(elements: &Move, width: usize, source: &[u8], target: &mut [u8]) {
    let mut bytes = elements.in_bytes(width.cast_signed()).simplified();
    let run = match bytes.loops.last() {
        Some(&last) if (last.from, last.to) == (1, 1) => {
            bytes.loops.pop();
            last.extent.cast_unsigned()
        }
        _ => 1,
    };
    bytes.for_each(|from, to| target[to..][..run].copy_from_slice(&source[from..][..run]));
}
