//! The vector kernels in AVX2 and AVX-512.
#![expect(unsafe_code)]

#[allow(clippy::wildcard_imports, reason = "intrinsics")]
use std::arch::x86_64::*;

use super::AHEAD;
use super::interleave::Interleave;
use super::panels::Join;
use super::shuffle::Shuffle;
use super::simd::{self, Narrow, Vector, is_inside};
use super::transpose::Matrix;
use crate::index::Move;

/// Asks the second-level cache for this address, which may be any number.
#[inline]
pub fn prefetch(address: *const u8) {
    // SAFETY: every x86-64 processor has SSE, and a prefetch never faults.
    unsafe { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
}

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

    pub fn name(self) -> &'static str {
        if self.wide { "avx512" } else { "avx2" }
    }

    #[expect(clippy::unused_self, reason = "it shows that the processor has AVX2")]
    pub fn vectorised<T>(self, work: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx2")]
        fn run<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: `available` found AVX2.
        unsafe { run(work) }
    }

    pub fn widest<T>(self, work: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx512bw")]
        fn run<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: `available` found AVX-512 BW.
        if self.wide { unsafe { run(work) } } else { self.vectorised(work) }
    }

    pub fn vector_bytes(self) -> usize {
        if self.wide { 64 } else { 32 }
    }

    pub fn join(self, step: Join, at: &Move, source: &[u8], target: &mut [u8]) {
        if self.wide {
            // SAFETY: `available` found AVX-512 BW.
            unsafe { join_64(step, at, source, target) }
        } else {
            // SAFETY: `available` found AVX2.
            unsafe { join_32(step, at, source, target) }
        }
    }

    #[expect(clippy::unused_self, reason = "it shows that the processor has AVX2")]
    pub fn stream(self, runs: &Move, len: usize, source: &[u8], target: &mut [u8]) {
        // SAFETY: `available` found AVX2.
        unsafe { stream(runs, len, source, target) }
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

    #[expect(clippy::unused_self, reason = "it shows that the processor has AVX2")]
    pub fn interleave(self, plan: &Interleave, at: &Move, source: &[u8], target: &mut [u8]) {
        // SAFETY: `available` found AVX2.
        unsafe { interleave(plan, at, source, target) }
    }

    /// AVX-512 takes wide tiles, whose rows are whole cache lines. Elsewhere most of its stores
    /// would straddle two.
    pub fn transpose(
        self,
        matrix: &Matrix,
        len: usize,
        at: &Move,
        source: &[u8],
        target: &mut [u8],
    ) -> bool {
        let kernel = match matrix.rows.len() * len {
            64 | 128 if self.wide => transpose_64,
            32.. => transpose_32,
            _ => transpose_16,
        };
        // SAFETY: `available` found AVX2, and AVX-512 BW if the level is wide.
        unsafe { kernel(matrix, len, at, source, target) }
    }
}

/// Copies `len` bytes for each iteration of `runs`. Whole cache lines go straight to memory.
#[target_feature(enable = "avx2")]
fn stream(runs: &Move, len: usize, source: &[u8], target: &mut [u8]) {
    runs.for_each(|from, to| {
        let (source, target) = (&source[from..][..len], &mut target[to..][..len]);
        let head = (target.as_ptr().addr().wrapping_neg() % 64).min(len);
        let ((first, source), (start, target)) = (source.split_at(head), target.split_at_mut(head));
        let ((lines, last), (places, end)) =
            (source.as_chunks::<64>(), target.as_chunks_mut::<64>());
        for (ragged, place) in [(first, start), (last, end)] {
            if !ragged.is_empty() {
                place.copy_from_slice(ragged);
            }
        }
        for (line, place) in lines.iter().zip(places) {
            for at in [0, 32] {
                // SAFETY: both sides have 32 bytes from `at` on, and `place` starts a cache line.
                unsafe {
                    let vector = _mm256_loadu_si256(line.as_ptr().add(at).cast());
                    _mm256_stream_si256(place.as_mut_ptr().add(at).cast(), vector);
                }
            }
        }
    });
    // Streamed stores are not ordered with other accesses until this fence.
    _mm_sfence();
}

/// Functions that have a set of instructions, and run a shared kernel on a vector of that set.
macro_rules! instances {
    ($($feature:literal $name:ident = $kernel:ident::<$vector:ty>($($argument:ident: $type:ty),*)
        $(-> $result:ty)?;)*) => {$(
        #[target_feature(enable = $feature)]
        fn $name($($argument: $type,)* at: &Move, source: &[u8], target: &mut [u8]) $(-> $result)? {
            // SAFETY: this function has the vector's instructions.
            unsafe { simd::$kernel::<$vector>($($argument,)* at, source, target) }
        }
    )*};
}

instances! {
    "avx2" transpose_16 = transpose::<__m128i>(matrix: &Matrix, len: usize) -> bool;
    "avx2" transpose_32 = transpose::<__m256i>(matrix: &Matrix, len: usize) -> bool;
    "avx512bw" transpose_64 = transpose::<__m512i>(matrix: &Matrix, len: usize) -> bool;
    "avx2" join_32 = join::<__m256i>(step: Join);
    "avx512bw" join_64 = join::<__m512i>(step: Join);
    "avx2" interleave = interleave::<__m128i>(plan: &Interleave);
    "avx2" shuffle_16 = shuffle::<__m128i>(shuffle: &Shuffle);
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
    assert!(is_inside(at, spans, source, target));
    let (source, target) = (source.as_ptr(), target.as_mut_ptr());
    at.for_each(|from, to| {
        _mm_prefetch::<_MM_HINT_T0>(source.wrapping_add(from).wrapping_add(AHEAD).cast());
        // SAFETY: a masked access touches only the bytes of its mask, which fit as asserted.
        unsafe {
            let bytes = _mm512_maskz_loadu_epi8(reads, source.add(from).cast());
            let evens = _mm512_shuffle_epi8(_mm512_permutexvar_epi16(even, bytes), halves);
            let odds = _mm512_permutexvar_epi16(odd, bytes);
            let bytes = _mm512_mask_shuffle_epi8(evens, ODD, odds, halves);
            _mm512_mask_storeu_epi8(target.add(to).cast(), writes, bytes);
        }
    });
}

impl Vector for __m128i {
    const PARTS: usize = 1;

    #[inline]
    unsafe fn load_parts(address: impl Fn(usize) -> *const u8) -> Self {
        // SAFETY: the caller has 16 bytes to read there.
        unsafe { Self::load(address(0)) }
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn zip(self, other: Self, len: usize) -> [Self; 2] {
        match len {
            1 => [_mm_unpacklo_epi8(self, other), _mm_unpackhi_epi8(self, other)],
            2 => [_mm_unpacklo_epi16(self, other), _mm_unpackhi_epi16(self, other)],
            4 => [_mm_unpacklo_epi32(self, other), _mm_unpackhi_epi32(self, other)],
            8 => [_mm_unpacklo_epi64(self, other), _mm_unpackhi_epi64(self, other)],
            _ => [self, other],
        }
    }
}

impl Narrow for __m128i {
    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn pick(self, picks: Self, old: Self) -> Self {
        _mm_blendv_epi8(_mm_shuffle_epi8(self, picks), old, picks)
    }
}

impl Vector for __m256i {
    const PARTS: usize = 2;

    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn load_parts(address: impl Fn(usize) -> *const u8) -> Self {
        // SAFETY: the caller has 16 bytes to read at each address.
        unsafe { _mm256_set_m128i(__m128i::load(address(1)), __m128i::load(address(0))) }
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn zip(self, other: Self, len: usize) -> [Self; 2] {
        match len {
            1 => [_mm256_unpacklo_epi8(self, other), _mm256_unpackhi_epi8(self, other)],
            2 => [_mm256_unpacklo_epi16(self, other), _mm256_unpackhi_epi16(self, other)],
            4 => [_mm256_unpacklo_epi32(self, other), _mm256_unpackhi_epi32(self, other)],
            8 => [_mm256_unpacklo_epi64(self, other), _mm256_unpackhi_epi64(self, other)],
            _ => [
                _mm256_permute2x128_si256::<0x20>(self, other),
                _mm256_permute2x128_si256::<0x31>(self, other),
            ],
        }
    }
}

impl Vector for __m512i {
    const PARTS: usize = 4;

    #[inline]
    #[target_feature(enable = "avx512bw")]
    unsafe fn load_parts(address: impl Fn(usize) -> *const u8) -> Self {
        // SAFETY: the caller has 16 bytes to read at each address.
        let (low, high) =
            unsafe { (__m256i::load_parts(&address), __m256i::load_parts(|i| address(2 + i))) };
        _mm512_inserti64x4::<1>(_mm512_castsi256_si512(low), high)
    }

    #[inline]
    #[target_feature(enable = "avx512bw")]
    unsafe fn zip(self, other: Self, len: usize) -> [Self; 2] {
        match len {
            1 => [_mm512_unpacklo_epi8(self, other), _mm512_unpackhi_epi8(self, other)],
            2 => [_mm512_unpacklo_epi16(self, other), _mm512_unpackhi_epi16(self, other)],
            4 => [_mm512_unpacklo_epi32(self, other), _mm512_unpackhi_epi32(self, other)],
            8 => [_mm512_unpacklo_epi64(self, other), _mm512_unpackhi_epi64(self, other)],
            _ => [
                _mm512_permutex2var_epi64(self, _mm512_setr_epi64(0, 1, 8, 9, 2, 3, 10, 11), other),
                _mm512_permutex2var_epi64(
                    self,
                    _mm512_setr_epi64(4, 5, 12, 13, 6, 7, 14, 15),
                    other,
                ),
            ],
        }
    }
}
