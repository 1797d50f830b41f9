//! The vector kernels that x86-64 and Arm share, written once over [`Vector`].
//!
//! Each checks that all its accesses lie inside the two buffers before it makes any. They are
//! `unsafe` only because the caller must know that the processor has the vector's instructions.
#![expect(unsafe_code)]
#![expect(clippy::inline_always, reason = "a kernel gets its instructions from its caller")]

use super::AHEAD;
use super::interleave::{Interleave, STRIP};
use super::native::prefetch;
use super::panels::{Join, ROWS};
use super::shuffle::Shuffle;
use super::transpose::Matrix;
use crate::index::{Checked, Int, Loop, Move, View, within};

/// Rows that a transpose takes at a time from a source that is in the cache.
const TALL_STRIP: usize = 256;
/// A buffer up to this size is scratch memory that is in the cache, and needs no prefetch.
const CACHED: usize = 1 << 20;

/// A register of one, two or four parts of 16 bytes. Every method needs its instructions.
pub trait Vector: Copy {
    const PARTS: usize;

    /// Each part comes from its own address, where 16 bytes must be readable.
    unsafe fn load_parts(address: impl Fn(usize) -> *const u8) -> Self;
    /// The `len`-byte elements of `self` and `other` in turns: low half, high half. Elements of up
    /// to 8 bytes stay within their part, and for 16 the parts themselves take turns.
    unsafe fn zip(self, other: Self, len: usize) -> [Self; 2];

    /// The whole vector must be readable at `address`.
    #[inline(always)]
    unsafe fn load(address: *const u8) -> Self {
        // SAFETY: the caller vouches for the bytes, and any bytes are a vector.
        unsafe { address.cast::<Self>().read_unaligned() }
    }

    /// The whole vector must be writable at `address`.
    #[inline(always)]
    unsafe fn store(self, address: *mut u8) {
        // SAFETY: the caller vouches for the bytes.
        unsafe { address.cast::<Self>().write_unaligned(self) }
    }
}

/// A register of one part.
pub trait Narrow: Vector {
    /// Byte `i` is byte `picks[i]` of `self`, or byte `i` of `old` for a pick of 255.
    unsafe fn pick(self, picks: Self, old: Self) -> Self;
}

/// Whether `len` bytes hold `span` bytes at each offset that `first` and `stride` give `loops`.
fn fits(first: isize, loops: &[Loop], stride: fn(&Loop) -> isize, span: usize, len: usize) -> bool {
    let all = loops.iter().map(|each| (Checked::of(each.extent), Checked::of(stride(each))));
    let (shape, strides) = all.chain([(Checked::size(span), Checked::of(1))]).unzip();
    let view = View { shape, offset: Checked::of(first), strides };
    loops.iter().all(|each| each.extent > 0)
        && within(&view, Checked::size(len)).to_size().is_some()
}

/// Whether each iteration of `at` can read `spans[0]` bytes and write `spans[1]`.
pub fn is_inside(at: &Move, spans: [usize; 2], source: &[u8], target: &[u8]) -> bool {
    fits(at.from, &at.loops, |each| each.from, spans[0], source.len())
        && fits(at.to, &at.loops, |each| each.to, spans[1], target.len())
}

/// The bytes from offset 0 to the end of `span` bytes at the last of `offsets`. It saturates, and
/// no buffer is that long.
fn reach(offsets: &[usize], span: usize) -> usize {
    offsets.iter().copied().max().unwrap_or(0).saturating_add(span)
}

/// `rounds` perfect shuffles of the `len`-byte elements of `block`. Each round moves the top bit of
/// an element's number in the block to the bottom, so enough of them swap rows and columns.
#[inline(always)]
unsafe fn shuffled<V: Vector, const N: usize>(
    mut block: [V; N],
    len: usize,
    rounds: u32,
) -> [V; N] {
    for _ in 0..rounds {
        let before = block;
        for i in 0..N / 2 {
            // SAFETY: the caller vouches for the instructions.
            [block[2 * i], block[2 * i + 1]] = unsafe { before[i].zip(before[i + N / 2], len) };
        }
    }
    block
}

/// Says whether there is a kernel for this matrix of `len`-byte elements, which then has run.
#[inline(always)]
pub unsafe fn transpose<V: Vector>(
    matrix: &Matrix,
    len: usize,
    at: &Move,
    source: &[u8],
    target: &mut [u8],
) -> bool {
    // SAFETY: the caller vouches for the instructions.
    unsafe {
        match len {
            1 => transpose_all::<V, 16>(matrix, at, source, target),
            2 => transpose_all::<V, 8>(matrix, at, source, target),
            4 => transpose_all::<V, 4>(matrix, at, source, target),
            8 => transpose_all::<V, 2>(matrix, at, source, target),
            16 => transpose_all::<V, 1>(matrix, at, source, target),
            _ => return false,
        }
    }
    true
}

/// Transposes the matrix at each iteration of `at`. `N` of its elements fill 16 bytes.
#[inline(always)]
unsafe fn transpose_all<V: Vector, const N: usize>(
    matrix: &Matrix,
    at: &Move,
    source: &[u8],
    target: &mut [u8],
) {
    let Matrix { rows, columns } = matrix;
    assert!(rows.len() >= V::PARTS * N && columns.len() >= N);
    let [row, column] = [columns, rows].map(|other| other.len().saturating_mul(16 / N));
    assert!(is_inside(at, [reach(rows, row), reach(columns, column)], source, target));
    let cold = [source.len(), target.len()].map(|len| len > CACHED);
    let (source, target) = (source.as_ptr(), target.as_mut_ptr());
    at.for_each(
        #[inline(always)]
        // SAFETY: each matrix lies inside both buffers and is at least a block, as asserted.
        |from, to| unsafe { transpose_one::<V, N>(matrix, cold, source.add(from), target.add(to)) },
    );
}

/// A block is `N` columns, and `N` rows for each part of a vector. The last block on each side
/// overlaps the one before it, so the matrix must be at least a block.
#[inline(always)]
unsafe fn transpose_one<V: Vector, const N: usize>(
    matrix: &Matrix,
    [cold_source, cold_target]: [bool; 2],
    source: *const u8,
    target: *mut u8,
) {
    let (Matrix { rows, columns }, len) = (matrix, 16 / N);
    // A strip of rows fills one cache line of each target row. If only the target is cold, it fills
    // enough of them for the processor to foresee the next.
    let is_tall = cold_target && !cold_source;
    let height = if is_tall { TALL_STRIP } else { 4 * N };
    for strip in (0..rows.len()).step_by(height) {
        let ahead = &rows[(strip + 4 * N).min(rows.len())..(strip + 8 * N).min(rows.len())];
        for c in (0..columns.len()).step_by(N) {
            // SAFETY: the caller vouches for the instructions and for the whole matrix. `N`
            // elements from `c` on are inside a source row, and a vector from `top` on in a target row.
            unsafe {
                // Rows are too short and too many for the processor to foresee the next strip.
                if cold_source {
                    for &row in ahead.iter().skip(c % (4 * N)).take(N) {
                        prefetch(source.wrapping_add(row + c * len));
                    }
                }
                let c = c.min(columns.len() - N);
                if cold_target && !is_tall {
                    for &column in &columns[c..][..N] {
                        prefetch(target.wrapping_add(column + strip * len + 127));
                    }
                }
                for r in (strip..rows.len().min(strip + height)).step_by(V::PARTS * N) {
                    let top = r.min(rows.len() - V::PARTS * N);
                    let starts = &rows[top..][..V::PARTS * N];
                    let mut block = [V::load_parts(|_| source.add(starts[0])); N];
                    for (i, vector) in block.iter_mut().enumerate() {
                        *vector = V::load_parts(|part| source.add(starts[part * N + i] + c * len));
                    }
                    let block = shuffled(block, len, N.ilog2());
                    for (vector, &column) in block.into_iter().zip(&columns[c..][..N]) {
                        vector.store(target.add(column + top * len));
                    }
                }
            }
        }
    }
}

/// Runs `step` at each iteration of `at`.
#[inline(always)]
pub unsafe fn join<V: Vector>(step: Join, at: &Move, source: &[u8], target: &mut [u8]) {
    let (Join { len, pitch }, bytes) = (step, size_of::<V>());
    let read = pitch.saturating_mul(ROWS - 1).saturating_add(bytes);
    assert!(is_inside(at, [read, ROWS * bytes], source, target));
    let (source, target) = (source.as_ptr(), target.as_mut_ptr());
    // SAFETY: the caller vouches for the instructions, and each step fits, as asserted.
    unsafe {
        match len {
            1 => join_all::<V, 1>(pitch, at, source, target),
            2 => join_all::<V, 2>(pitch, at, source, target),
            4 => join_all::<V, 4>(pitch, at, source, target),
            _ => join_all::<V, 8>(pitch, at, source, target),
        }
    }
}

/// Joins the rows within each part, and then puts the parts in order.
#[inline(always)]
unsafe fn join_all<V: Vector, const LEN: usize>(
    pitch: usize,
    at: &Move,
    source: *const u8,
    target: *mut u8,
) {
    at.for_each(
        #[inline(always)]
        // SAFETY: the caller vouches for the instructions, for a vector in each row, and for as
        // many in the target.
        |from, to| unsafe {
            let mut block = [V::load(source.add(from)); ROWS];
            for (row, vector) in block.iter_mut().enumerate() {
                *vector = V::load(source.add(from + row * pitch));
            }
            let block = shuffled(block, LEN, ROWS.ilog2());
            for (group, vectors) in block.chunks_exact(V::PARTS).enumerate() {
                let sorted = match *vectors {
                    [a, b, c, d] => shuffled([a, b, c, d], 16, 2),
                    [a, b] => {
                        let [low, high] = a.zip(b, 16);
                        [low, high, low, high]
                    }
                    _ => [vectors[0]; 4],
                };
                for (part, vector) in sorted.into_iter().take(V::PARTS).enumerate() {
                    vector.store(target.add(to + part * ROWS * 16 + group * size_of::<V>()));
                }
            }
        },
    );
}

/// Runs `plan` at each iteration of `at`.
#[inline(always)]
pub unsafe fn interleave<V: Narrow>(
    plan: &Interleave,
    at: &Move,
    source: &[u8],
    target: &mut [u8],
) {
    assert!(is_inside(at, [reach(&plan.loads, 16), reach(&plan.stores, 16)], source, target));
    let (source, target) = (source.as_ptr(), target.as_mut_ptr());
    // SAFETY: the caller vouches for the instructions, and each vector fits, as asserted.
    unsafe {
        match (plan.loads.len(), plan.len) {
            (2, 1) => interleave_all::<V, 2, 1>(plan, at, source, target),
            (2, 2) => interleave_all::<V, 2, 2>(plan, at, source, target),
            (2, 4) => interleave_all::<V, 2, 4>(plan, at, source, target),
            (2, 8) => interleave_all::<V, 2, 8>(plan, at, source, target),
            (4, 1) => interleave_all::<V, 4, 1>(plan, at, source, target),
            (4, 2) => interleave_all::<V, 4, 2>(plan, at, source, target),
            (4, 4) => interleave_all::<V, 4, 4>(plan, at, source, target),
            (8, 1) => interleave_all::<V, 8, 1>(plan, at, source, target),
            (8, 2) => interleave_all::<V, 8, 2>(plan, at, source, target),
            _ => unreachable!("a narrow side is 2, 4 or 8 elements, and at most 16 bytes"),
        }
    }
}

#[inline(always)]
unsafe fn interleave_all<V: Vector, const N: usize, const LEN: usize>(
    plan: &Interleave,
    at: &Move,
    source: *const u8,
    target: *mut u8,
) {
    let [loads, stores]: [[usize; N]; 2] =
        [&plan.loads, &plan.stores].map(|offsets| std::array::from_fn(|i| offsets[i]));
    let joins = plan.joins;
    let ahead = at.loops.last().map_or(0, |row| row.from.wrapping_mul(row.extent.min(STRIP)));
    at.for_each(
        #[inline(always)]
        // SAFETY: the caller vouches for the instructions, and for 16 bytes at each offset.
        |from, to| unsafe {
            let mut block = [V::load(source.add(from + loads[0])); N];
            for (vector, offset) in block.iter_mut().zip(loads) {
                prefetch(source.wrapping_add(from + offset).wrapping_offset(ahead));
                *vector = V::load(source.add(from + offset));
            }
            let block = if joins {
                shuffled(block, LEN, N.ilog2())
            } else {
                shuffled(block, LEN, (16 / LEN).ilog2())
            };
            for (vector, offset) in block.into_iter().zip(stores) {
                vector.store(target.add(to + offset));
            }
        },
    );
}

/// Runs a shuffle that writes at most 16 bytes at each iteration of `at`.
#[inline(always)]
pub unsafe fn shuffle<V: Narrow>(shuffle: &Shuffle, at: &Move, source: &[u8], target: &mut [u8]) {
    // SAFETY: the caller vouches for the instructions.
    unsafe {
        match shuffle.reads.ilog2() / 16 {
            0 => shuffle_all::<V, 1>(shuffle, at, source, target),
            1 => shuffle_all::<V, 2>(shuffle, at, source, target),
            2 => shuffle_all::<V, 3>(shuffle, at, source, target),
            _ => shuffle_all::<V, 4>(shuffle, at, source, target),
        }
    }
}

/// The picks lie in `N` vectors.
#[inline(always)]
unsafe fn shuffle_all<V: Narrow, const N: usize>(
    shuffle: &Shuffle,
    at: &Move,
    source: &[u8],
    target: &mut [u8],
) {
    let written = |lane: usize| shuffle.writes >> lane & 1 == 1;
    let tables: [[u8; 16]; N] = std::array::from_fn(|part| {
        let is_here = |lane: usize| written(lane) && usize::from(shuffle.picks[lane] / 16) == part;
        std::array::from_fn(|lane| if is_here(lane) { shuffle.picks[lane] % 16 } else { 255 })
    });
    // SAFETY: the caller vouches for the instructions, and each table has 16 bytes.
    let picks = tables.map(|table| unsafe { V::load(table.as_ptr()) });
    let (rows, row) = at.rows();
    let everywhere = is_inside(at, [16 * N, 16], source, target);
    rows.for_each(
        #[inline(always)]
        |from, to| {
            // Near the end of a buffer, whole vectors do not fit.
            let whole = |&extent: &isize| {
                let room = |first: usize, step: isize, len: usize| {
                    let last = Checked::size(first) + Checked::of(extent - 1) * Checked::of(step);
                    last.to_size().map_or(0, |last| len.saturating_sub(first.max(last)))
                };
                everywhere
                    || (room(from, row.from, source.len()) >= 16 * N
                        && room(to, row.to, target.len()) >= 16)
            };
            let count = (1..=row.extent).rev().find(whole).unwrap_or(0);
            let (first, place) = (source.as_ptr(), target.as_mut_ptr());
            // SAFETY: the caller vouches for the instructions. In the first `count` iterations the
            // source has `N` vectors, and the target has one.
            unsafe {
                for i in 0..count {
                    let source = first.add(from).offset(i * row.from);
                    let target = place.add(to).offset(i * row.to);
                    prefetch(source.wrapping_add(AHEAD));
                    let mut bytes = V::load(target);
                    for (part, &picks) in picks.iter().enumerate() {
                        bytes = V::load(source.add(16 * part)).pick(picks, bytes);
                    }
                    bytes.store(target);
                }
            }
            for i in count..row.extent {
                let source = &source[from.wrapping_add_signed(i * row.from)..];
                let target = &mut target[to.wrapping_add_signed(i * row.to)..];
                for lane in (0..16).filter(|&lane| written(lane)) {
                    target[lane] = source[usize::from(shuffle.picks[lane])];
                }
            }
        },
    );
}

/// The kernels on four parts, for a processor without AVX-512.
#[cfg(test)]
mod tests {
    use super::{Join, Matrix, Move, ROWS, Vector, join, transpose};

    impl Vector for [u8; 64] {
        const PARTS: usize = 4;

        unsafe fn load_parts(address: impl Fn(usize) -> *const u8) -> Self {
            // SAFETY: the caller has 16 bytes to read at each address.
            std::array::from_fn(|i| unsafe { *address(i / 16).add(i % 16) })
        }

        unsafe fn zip(self, other: Self, len: usize) -> [Self; 2] {
            let span = if len == 16 { 64 } else { 16 };
            [0, span / 2].map(|half| {
                std::array::from_fn(|i| {
                    let (start, element) = (i - i % span + half, i % span / len);
                    [self, other][element % 2][start + element / 2 * len + i % len]
                })
            })
        }
    }

    /// A matrix with rows of 64 bytes, and its transpose.
    fn both_ways(rows: usize, len: usize) -> [Vec<u8>; 2] {
        let byte = |i: usize| i.wrapping_mul(0x9E37_79B9).to_le_bytes()[3];
        let turned = |i: usize| byte(i / len % rows * 64 + i / len / rows * len + i % len);
        [(0..rows * 64).map(byte).collect(), (0..rows * 64).map(turned).collect()]
    }

    #[test]
    fn rows_are_joined_and_transposed() {
        let once = Move { from: 0, to: 0, loops: [][..].into() };
        for len in [1, 2, 4, 8] {
            let [source, expected] = both_ways(ROWS, len);
            let mut target = vec![0; source.len()];
            // SAFETY: an array needs no instructions.
            unsafe { join::<[u8; 64]>(Join { len, pitch: 64 }, &once, &source, &mut target) };
            assert_eq!(target, expected);

            let [source, expected] = both_ways(128 / len, len);
            let mut target = vec![0; source.len()];
            let rows = (0..source.len()).step_by(64).collect();
            let matrix = Matrix { rows, columns: (0..source.len()).step_by(128).collect() };
            // SAFETY: an array needs no instructions.
            assert!(unsafe { transpose::<[u8; 64]>(&matrix, len, &once, &source, &mut target) });
            assert_eq!(target, expected);
        }
    }
}
