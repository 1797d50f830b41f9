//! Packs the wide tiles of a weight, from a matrix whose rows run either way.
//!
//! More than 8 rows would not fit the registers, so the blocked transpose joins those.

use super::Vectors;
use crate::index::{Loop, Move};

/// Rows that are read side by side, each in order.
pub const ROWS: usize = 8;

/// One step: load a vector from each of [`ROWS`] rows, and store their elements in turns.
#[derive(Clone, Copy)]
pub struct Join {
    /// The bytes of an element.
    pub len: usize,
    /// The bytes from one row to the next.
    pub pitch: usize,
}

/// Executes `runs` if a panel of the target takes one element of `len` bytes from each of a few
/// long rows in turns, and says whether it did. That packs a `[N, K]` weight along N.
pub fn join(vectors: Vectors, runs: &Move, len: usize, source: &[u8], target: &mut [u8]) -> bool {
    let (Vectors::Native(level), [outer @ .., along, rows]) = (vectors, &runs.loops[..]) else {
        return false;
    };
    let [size, vector, count] = [len, level.vector_bytes(), ROWS].map(usize::cast_signed);
    let is_panel =
        (rows.extent, rows.to, along.from, along.to) == (count, size, size, count * size);
    if !is_panel || rows.from <= 0 || ![1, 2, 4, 8].contains(&len) || along.extent * size < vector {
        return false;
    }
    let step = Join { len, pitch: rows.from.cast_unsigned() };
    let lanes = vector / size;
    let columns = Move { loops: outer.iter().chain([along]).copied().collect(), ..*runs };
    let steps = |part: &Move| part.grouped(outer.len(), lanes)[0].rows().0;
    level.join(step, &steps(&columns), source, target);
    if along.extent % lanes != 0 {
        // The last step overlaps the one before it.
        let last = columns.narrowed(outer.len(), along.extent - lanes, lanes);
        level.join(step, &steps(&last), source, target);
    }
    true
}

/// Executes `runs` if it deals runs of one to a few whole vectors from each row to many panels,
/// and says whether it did. That packs a `[K, N]` weight along N.
pub fn deal(vectors: Vectors, runs: &Move, len: usize, source: &[u8], target: &mut [u8]) -> bool {
    let size = len.cast_signed();
    let across = runs.loops.iter().position(|each| each.from == size);
    let (Some(across), [.., Loop { to, .. }]) = (across, &runs.loops[..]) else { return false };
    let copy = match len {
        32 => copy_whole::<32>,
        64 => copy_whole::<64>,
        128 => copy_whole::<128>,
        256 => copy_whole::<256>,
        _ => return false,
    };
    if *to != size {
        return false;
    }
    let down = runs.loops.len() - 1;
    let [mut strips, rest] = runs.grouped(down, ROWS.cast_signed());
    strips.loops[across..=down].rotate_left(1);
    for part in [strips, rest].iter().filter(|part| part.count() > 0) {
        copy(vectors, part, source, target);
    }
    true
}

fn copy_whole<const N: usize>(vectors: Vectors, runs: &Move, source: &[u8], target: &mut [u8]) {
    vectors.widest(
        #[inline(always)]
        || {
            runs.for_each(
                #[inline(always)]
                |from, to| target[to..to + N].copy_from_slice(&source[from..from + N]),
            );
        },
    );
}
