//! The transpose and shuffle kernels in AVX2 and AVX-512.
#![expect(unsafe_code)]

#[allow(clippy::wildcard_imports, reason = "intrinsics")]
use std::arch::x86_64::*;

use super::shuffle::Shuffle;
use super::transpose::Matrix;
use crate::index::Move;

/// A shuffle asks for its source this many bytes early, as the processor stops at each page.
const AHEAD: usize = 2048;

/// Shows that the processor has AVX2, and whether it has AVX-512 BW too.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Level {
    wide: bool,
}

impl Level {
    pub fn available() -> impl Iterator<Item = Self> {
        let avx2 = is_x86_feature_detected!("avx2");
        let wide = is_x86_feature_detected!("avx512bw");
        [(avx2 && wide).then_some(Self { wide: true }), avx2.then_some(Self { wide: false })]
            .into_iter()
            .flatten()
    }

    pub fn shuffle_lanes(self) -> isize {
        if self.wide { 64 } else { 16 }
    }

    pub fn shuffle(self, shuffle: &Shuffle, at: &Move, source: &[u8], target: &mut [u8]) {
        if self.wide {
            // SAFETY: `available` found AVX-512 BW.
            unsafe { shuffle_64(shuffle, at, source, target) }
        } else {
            // SAFETY: `available` found AVX2.
            unsafe { shuffle_16(shuffle, at, source, target) }
        }
    }

    /// Says whether there is a kernel for this matrix of `len`-byte elements, which then has run.
    #[expect(clippy::unused_self, reason = "it shows that the processor has AVX2")]
    pub fn transpose(self, matrix: &Matrix, len: usize, source: &[u8], target: &mut [u8]) -> bool {
        let kernel = match len {
            1 => transpose::<16>,
            2 => transpose::<8>,
            4 => transpose::<4>,
            8 => transpose::<2>,
            16 => transpose::<1>,
            _ => return false,
        };
        // SAFETY: `available` found AVX2.
        unsafe { kernel(matrix, source, target) };
        true
    }
}

/// Many processors with AVX-512 permute only words. So this fetches the word that holds each even
/// byte, and that of each odd byte, and then picks the right half of each.
#[target_feature(enable = "avx512bw")]
fn shuffle_64(shuffle: &Shuffle, at: &Move, source: &[u8], target: &mut [u8]) {
    const ODD: u64 = 0xAAAA_AAAA_AAAA_AAAA;
    let Shuffle { picks, writes, reads } = *shuffle;
    let spans = [reads, writes].map(|mask| 64 - mask.leading_zeros() as usize);
    let words = |parity: usize| std::array::from_fn(|i| picks[i & !1 | parity] / 2);
    let halves = std::array::from_fn(|i| i.to_le_bytes()[0] & 0b1110 | picks[i] & 1);
    // SAFETY: each table has 64 bytes.
    let [even, odd, halves] = [words(0), words(1), halves]
        .map(|table: [u8; 64]| unsafe { _mm512_loadu_epi8(table.as_ptr().cast()) });
    let (rows, row) = at.rows();
    rows.for_each(|from, to| {
        assert!(fits(from, row.from, row.extent, spans[0], source));
        assert!(fits(to, row.to, row.extent, spans[1], target));
        let (source, target) =
            (source.as_ptr().wrapping_add(from), target.as_mut_ptr().wrapping_add(to));
        for i in 0..row.extent {
            let source = source.wrapping_offset(i * row.from);
            _mm_prefetch::<_MM_HINT_T0>(source.wrapping_add(AHEAD).cast());
            // SAFETY: a masked access touches only the bytes of its mask, which fit as asserted.
            unsafe {
                let bytes = _mm512_maskz_loadu_epi8(reads, source.cast());
                let evens = _mm512_shuffle_epi8(_mm512_permutexvar_epi16(even, bytes), halves);
                let odds = _mm512_permutexvar_epi16(odd, bytes);
                let bytes = _mm512_mask_shuffle_epi8(evens, ODD, odds, halves);
                _mm512_mask_storeu_epi8(target.offset(i * row.to).cast(), writes, bytes);
            }
        }
    });
}

#[target_feature(enable = "avx2")]
fn shuffle_16(shuffle: &Shuffle, at: &Move, source: &[u8], target: &mut [u8]) {
    let written = |i: usize| shuffle.writes >> i & 1 == 1;
    let mask: [u8; 16] = std::array::from_fn(|i| if written(i) { 0xFF } else { 0 });
    // SAFETY: both arrays have at least 16 bytes.
    let [picks, mask] = [&shuffle.picks[..], &mask].map(|bytes| unsafe { load(bytes.as_ptr()) });
    let (rows, row) = at.rows();
    rows.for_each(|from, to| {
        // Near the end of a buffer, a whole vector does not fit.
        let whole = |count: &isize| {
            fits(from, row.from, *count, 16, source) && fits(to, row.to, *count, 16, target)
        };
        let count = (1..=row.extent).rev().find(whole).unwrap_or(0);
        let (first, place) = (source.as_ptr().wrapping_add(from), target.as_mut_ptr());
        for i in 0..count {
            // SAFETY: 16 bytes fit on both sides in each of these iterations.
            unsafe {
                let (source, target) =
                    (first.offset(i * row.from), place.add(to).offset(i * row.to));
                _mm_prefetch::<_MM_HINT_T0>(source.wrapping_add(AHEAD).cast());
                let bytes = _mm_shuffle_epi8(load(source), picks);
                store(target, _mm_blendv_epi8(load(target), bytes, mask));
            }
        }
        for i in count..row.extent {
            let source = &source[from.wrapping_add_signed(i * row.from)..];
            let target = &mut target[to.wrapping_add_signed(i * row.to)..];
            for lane in (0..16).filter(|&lane| written(lane)) {
                target[lane] = source[usize::from(shuffle.picks[lane])];
            }
        }
    });
}

/// Whether `buffer` holds `span` bytes at each of `count` offsets, `step` apart from `first` on.
fn fits(first: usize, step: isize, count: isize, span: usize, buffer: &[u8]) -> bool {
    let last = (count - 1).checked_mul(step).and_then(|reach| first.checked_add_signed(reach));
    last.and_then(|last| first.max(last).checked_add(span)).is_some_and(|end| end <= buffer.len())
}

unsafe fn load(bytes: *const u8) -> __m128i {
    // SAFETY: the caller has 16 bytes to read there.
    unsafe { bytes.cast::<__m128i>().read_unaligned() }
}

unsafe fn store<T>(bytes: *mut u8, vector: T) {
    // SAFETY: the caller has room for the vector there.
    unsafe { bytes.cast::<T>().write_unaligned(vector) }
}

/// Transposes elements of which `N` fill 16 bytes. A block is `2 * N` rows by `N` columns, and
/// the last on each side overlaps the one before it.
#[target_feature(enable = "avx2")]
fn transpose<const N: usize>(matrix: &Matrix, source: &[u8], target: &mut [u8]) {
    let (Matrix { rows, columns }, len) = (matrix, 16 / N);
    assert!(rows.len() >= N && columns.len() >= N);
    assert!(rows.iter().all(|&row| row + columns.len() * len <= source.len()));
    assert!(columns.iter().all(|&column| column + rows.len() * len <= target.len()));
    let (source, target) = (source.as_ptr(), target.as_mut_ptr());
    // A strip of rows fills one cache line of each target row.
    for strip in (0..rows.len()).step_by(4 * N) {
        let ahead = &rows[(strip + 4 * N).min(rows.len())..(strip + 8 * N).min(rows.len())];
        for c in (0..columns.len()).step_by(N) {
            // Rows are too short and too many for the processor to foresee the next strip.
            for &row in ahead.iter().skip(c % (4 * N)).take(N) {
                _mm_prefetch::<_MM_HINT_T1>(source.wrapping_add(row + c * len).cast());
            }
            let c = c.min(columns.len() - N);
            for &column in &columns[c..][..N] {
                _mm_prefetch::<_MM_HINT_T1>(target.wrapping_add(column + strip * len + 127).cast());
            }
            for r in (strip..rows.len().min(strip + 4 * N)).step_by(2 * N) {
                let [low, high] = [r, r + N].map(|r| r.min(rows.len() - N));
                let (lows, highs) = (&rows[low..][..N], &rows[high..][..N]);
                // SAFETY: `N` elements from `c` on are inside each row, as asserted above.
                let mut block: [__m256i; N] = std::array::from_fn(|i| unsafe {
                    let [low, high] = [lows[i], highs[i]].map(|row| source.add(row + c * len));
                    _mm256_set_m128i(load(high), load(low))
                });
                for _ in 0..N.ilog2() {
                    block = interleave(block);
                }
                for (vector, &column) in block.into_iter().zip(&columns[c..][..N]) {
                    // SAFETY: `N` elements from `low` and from `high` on are inside each target
                    // row, as asserted above.
                    unsafe {
                        let row = target.add(column);
                        if high == low + N {
                            store(row.add(low * len), vector);
                        } else {
                            store(row.add(low * len), _mm256_castsi256_si128(vector));
                            store(row.add(high * len), _mm256_extracti128_si256::<1>(vector));
                        }
                    }
                }
            }
        }
    }
}

/// A perfect shuffle of the rows' elements in each 16-byte lane. `log2(N)` of them transpose.
#[inline]
#[target_feature(enable = "avx2")]
fn interleave<const N: usize>(block: [__m256i; N]) -> [__m256i; N] {
    let mut mixed = block;
    for i in 0..N / 2 {
        let (a, b) = (block[i], block[i + N / 2]);
        (mixed[2 * i], mixed[2 * i + 1]) = match N {
            16 => (_mm256_unpacklo_epi8(a, b), _mm256_unpackhi_epi8(a, b)),
            8 => (_mm256_unpacklo_epi16(a, b), _mm256_unpackhi_epi16(a, b)),
            4 => (_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b)),
            _ => (_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b)),
        };
    }
    mixed
}
