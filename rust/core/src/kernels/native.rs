//! Stands in for `x86.rs` and `neon.rs` on other processors, which have no vector kernels.

use super::interleave::Interleave;
use super::panels::Join;
use super::shuffle::Shuffle;
use super::transpose::Matrix;
use crate::index::Move;

pub fn prefetch(_: *const u8) {}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Level {}

impl Level {
    pub fn available() -> impl Iterator<Item = Self> {
        std::iter::empty()
    }

    pub fn name(self) -> &'static str {
        match self {}
    }

    pub fn vectorised<T>(self, _: impl FnOnce() -> T) -> T {
        match self {}
    }

    pub fn widest<T>(self, _: impl FnOnce() -> T) -> T {
        match self {}
    }

    pub fn vector_bytes(self) -> usize {
        match self {}
    }

    pub fn join(self, _: Join, _: &Move, _: &[u8], _: &mut [u8]) {}

    pub fn shuffle_lanes(self) -> isize {
        match self {}
    }

    pub fn stream(self, _: &Move, _: usize, _: &[u8], _: &mut [u8]) {}

    pub fn shuffle(self, _: &Shuffle, _: &Move, _: &[u8], _: &mut [u8]) {}

    pub fn interleave(self, _: &Interleave, _: &Move, _: &[u8], _: &mut [u8]) {}

    pub fn transpose(self, _: &Matrix, _: usize, _: &Move, _: &[u8], _: &mut [u8]) -> bool {
        match self {}
    }
}
