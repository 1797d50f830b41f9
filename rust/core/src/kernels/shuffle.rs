//! Moves several short runs with one byte shuffle: 3x3 filters, RGB to RGBA, strided slices.

use super::{Vectors, copy_with};
use crate::index::{Loop, Move};

/// The bytes that a shuffle picks from: one vector of AVX-512, or four narrow ones.
const SOURCE: isize = 64;

/// What one shuffle does: target byte `i` is source byte `picks[i]`, if bit `i` of `writes` is set.
pub struct Shuffle {
    pub picks: [u8; 64],
    pub writes: u64,
    /// The source bytes from the first to the last that is picked.
    pub reads: u64,
}

/// Executes `runs` if at least two of its runs fit in a vector, and says whether it did.
pub fn copy(vectors: Vectors, runs: &Move, len: usize, source: &[u8], target: &mut [u8]) -> bool {
    let Vectors::Native(level) = vectors else { return false };
    let lanes = level.shuffle_lanes();
    let mut outer = runs.clone();
    let mut block = Move::run(0, len.cast_signed());
    let (mut read, mut written) = (len.cast_signed(), len.cast_signed());
    let fitting = |each: &Loop, read: isize, written: isize| {
        let by_source = if each.from == 0 { lanes } else { (SOURCE - read) / each.from };
        each.extent.min(1 + by_source.min((lanes - written) / each.to))
    };
    while let Some((which, count)) = (outer.loops.iter().enumerate())
        .filter(|(_, each)| each.from >= 0 && read <= SOURCE && written <= lanes)
        .min_by_key(|(_, each)| each.from.max(each.to))
        .map(|(which, each)| (which, fitting(each, read, written)))
        .filter(|&(_, count)| count > 1)
    {
        let [body, rest] = outer.grouped(which, count);
        if rest.count() > 0 {
            let loops = rest.loops.iter().chain(&block.loops).copied().collect();
            copy_with(vectors, &Move { loops, ..rest }, 1, source, target);
        }
        outer = body;
        block.loops.extend(outer.loops.pop());
        let taken = block.loops[block.loops.len() - 1];
        (read, written) = (read + (count - 1) * taken.from, written + (count - 1) * taken.to);
        outer.orient(|each| each.to);
    }
    if block.loops.len() == 1 {
        return false;
    }
    let mut shuffle = Shuffle { picks: [0; 64], writes: 0, reads: u64::MAX >> (64 - read) };
    block.for_each(|from, to| {
        shuffle.picks[to] = from.to_le_bytes()[0];
        shuffle.writes |= 1 << to;
    });
    level.shuffle(&shuffle, &outer.simplified(), source, target);
    true
}
