//! The vector kernels in Arm's NEON, which every 64-bit Arm system that Rust supports has.
#![expect(unsafe_code)]

#[allow(clippy::wildcard_imports, reason = "intrinsics")]
use std::arch::aarch64::*;
use std::arch::asm;

use super::interleave::Interleave;
use super::panels::Join;
use super::shuffle::Shuffle;
use super::simd::{self, Narrow, Vector};
use super::transpose::Matrix;
use crate::index::Move;

/// Asks the second-level cache for this address, which may be any number.
#[inline]
pub fn prefetch(address: *const u8) {
    // SAFETY: a prefetch never faults and changes nothing. Its intrinsic is not stable yet.
    unsafe { asm!("prfm pldl2keep, [{}]", in(reg) address, options(nostack, preserves_flags)) }
}

/// Shows that the processor has NEON.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Level(());

#[expect(clippy::unused_self, reason = "it shows that the processor has the instructions")]
impl Level {
    pub fn available() -> impl Iterator<Item = Self> {
        std::arch::is_aarch64_feature_detected!("neon").then_some(Self(())).into_iter()
    }

    pub fn name(self) -> &'static str {
        "neon"
    }

    /// The compiler uses NEON everywhere already.
    pub fn vectorised<T>(self, work: impl FnOnce() -> T) -> T {
        work()
    }

    pub fn widest<T>(self, work: impl FnOnce() -> T) -> T {
        work()
    }

    pub fn vector_bytes(self) -> usize {
        16
    }

    pub fn join(self, step: Join, at: &Move, source: &[u8], target: &mut [u8]) {
        // SAFETY: `available` found NEON.
        unsafe { simd::join::<uint8x16_t>(step, at, source, target) }
    }

    /// A plain copy: whether streamed stores pay on Arm has not been measured.
    pub fn stream(self, runs: &Move, len: usize, source: &[u8], target: &mut [u8]) {
        super::runs::copy(runs.clone(), len, source, target);
    }

    pub fn shuffle_lanes(self) -> isize {
        16
    }

    pub fn shuffle(self, shuffle: &Shuffle, at: &Move, source: &[u8], target: &mut [u8]) {
        // SAFETY: `available` found NEON.
        unsafe { simd::shuffle::<uint8x16_t>(shuffle, at, source, target) }
    }

    pub fn interleave(self, plan: &Interleave, at: &Move, source: &[u8], target: &mut [u8]) {
        // SAFETY: `available` found NEON.
        unsafe { simd::interleave::<uint8x16_t>(plan, at, source, target) }
    }

    pub fn transpose(
        self,
        matrix: &Matrix,
        len: usize,
        at: &Move,
        source: &[u8],
        target: &mut [u8],
    ) -> bool {
        // SAFETY: `available` found NEON.
        unsafe { simd::transpose::<uint8x16_t>(matrix, len, at, source, target) }
    }
}

impl Vector for uint8x16_t {
    const PARTS: usize = 1;

    #[inline]
    unsafe fn load_parts(address: impl Fn(usize) -> *const u8) -> Self {
        // SAFETY: the caller has 16 bytes to read there.
        unsafe { vld1q_u8(address(0)) }
    }

    #[inline]
    unsafe fn zip(self, other: Self, len: usize) -> [Self; 2] {
        macro_rules! zipped {
            ($widen:ident, $low:ident, $high:ident, $narrow:ident) => {{
                let (a, b) = ($widen(self), $widen(other));
                [$narrow($low(a, b)), $narrow($high(a, b))]
            }};
        }
        // SAFETY: the caller vouches for NEON.
        unsafe {
            match len {
                1 => [vzip1q_u8(self, other), vzip2q_u8(self, other)],
                2 => zipped!(vreinterpretq_u16_u8, vzip1q_u16, vzip2q_u16, vreinterpretq_u8_u16),
                4 => zipped!(vreinterpretq_u32_u8, vzip1q_u32, vzip2q_u32, vreinterpretq_u8_u32),
                8 => zipped!(vreinterpretq_u64_u8, vzip1q_u64, vzip2q_u64, vreinterpretq_u8_u64),
                _ => [self, other],
            }
        }
    }
}

impl Narrow for uint8x16_t {
    #[inline]
    unsafe fn pick(self, picks: Self, old: Self) -> Self {
        // SAFETY: the caller vouches for NEON.
        unsafe { vqtbx1q_u8(old, self, picks) }
    }
}
