//! Transposes in blocks, so that each cache line is used whole while it is at hand.

use super::Vectors;
use super::runs::{by_length, copy_one};
use crate::index::{Loop, Move};

/// Elements on each side of a portable block.
const BLOCK: usize = 8;
/// Short loops are chained until a side has this many elements.
const LONG_SIDE: isize = 64;

/// Element `c` of the source row at `rows[r]` goes to element `r` of the target row at
/// `columns[c]`. Tables, not strides, let a side span several short loops, as 3x3 filters need.
pub struct Matrix {
    pub rows: Vec<usize>,
    pub columns: Vec<usize>,
}

/// Executes `runs` if it transposes runs of `len` bytes, and says whether it did.
pub fn copy(vectors: Vectors, runs: &Move, len: usize, source: &[u8], target: &mut [u8]) -> bool {
    if len >= 64 {
        return false;
    }
    let mut outer = runs.clone();
    let (mut down, mut across) = (Vec::new(), Vec::new());
    // Each side gets its fastest loop before either takes a second.
    while extend(&mut down, &mut outer, len, |each| (each.to, each.from))
        | extend(&mut across, &mut outer, len, |each| (each.from, each.to))
    {}
    let fewest = BLOCK.max(16 / len).cast_signed();
    if elements(&down) < fewest || elements(&across) < fewest {
        return false;
    }
    let (mut rows, mut columns) = (Vec::new(), Vec::new());
    nest(&down).for_each(|from, _| rows.push(from));
    nest(&across).for_each(|_, to| columns.push(to));
    let matrix = Matrix { rows, columns };
    match vectors {
        Vectors::Native(level) if level.transpose(&matrix, len, &outer, source, target) => {}
        _ => outer.for_each(|from, to| {
            by_length!(len, portable(&matrix, len, &source[from..], &mut target[to..]));
        }),
    }
    true
}

/// Takes from `outer` the loop that continues `side` without a gap. `strides` gives a loop's
/// stride on that side, then on the other.
fn extend(
    side: &mut Vec<Loop>,
    outer: &mut Move,
    len: usize,
    strides: fn(&Loop) -> (isize, isize),
) -> bool {
    let count = elements(side);
    let continues = |each: &Loop| {
        let (ours, theirs) = strides(each);
        count < LONG_SIDE && ours == count * len.cast_signed() && theirs >= 0
    };
    let next = outer.loops.iter().position(continues);
    side.extend(next.map(|which| outer.loops.remove(which)));
    next.is_some()
}

fn elements(side: &[Loop]) -> isize {
    side.iter().map(|each| each.extent).product()
}

fn nest(fastest_first: &[Loop]) -> Move {
    Move { from: 0, to: 0, loops: fastest_first.iter().rev().copied().collect() }
}

fn portable<const N: usize>(matrix: &Matrix, len: usize, source: &[u8], target: &mut [u8]) {
    for (strip, rows) in matrix.rows.chunks(BLOCK).enumerate() {
        for (c, &column) in matrix.columns.iter().enumerate() {
            let out = &mut target[column + strip * BLOCK * len..][..rows.len() * len];
            for (out, &row) in out.chunks_exact_mut(len).zip(rows) {
                copy_one::<N>(len, &source[row + c * len..], out);
            }
        }
    }
}
