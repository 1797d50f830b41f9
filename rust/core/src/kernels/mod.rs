//! Executes a move between two buffers, with the fastest kernel that fits its shape.

pub mod hex;
mod runs;
#[cfg(target_arch = "x86_64")]
mod shuffle;
#[cfg(test)]
mod tests;
mod transpose;
#[cfg(target_arch = "x86_64")]
mod x86;

use crate::index::Move;

/// A move of fewer runs is over before a table for it could be built.
const FEWEST_RUNS_TO_PLAN: isize = 128;

/// The vector instructions to use. Only [`Vectors::available`] yields any but `Portable`, so
/// holding a value shows that the processor has them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Vectors {
    Portable,
    #[cfg(target_arch = "x86_64")]
    X86(x86::Level),
}

impl Vectors {
    /// The best comes first.
    fn available() -> impl Iterator<Item = Self> {
        #[cfg(target_arch = "x86_64")]
        let native = x86::Level::available().map(Self::X86);
        #[cfg(not(target_arch = "x86_64"))]
        let native = std::iter::empty();
        native.chain([Self::Portable])
    }
}

/// Those features of this processor that decide the tiles of a packed matmul, by LLVM's names.
pub fn cpu_features() -> Vec<&'static str> {
    macro_rules! detected {
        ($test:ident: $($name:tt)*) => { [$(($name, std::arch::$test!($name))),*] };
    }
    #[cfg(target_arch = "x86_64")]
    let features = detected!(is_x86_feature_detected: "avx2" "fma" "avx512f" "avx512bf16");
    #[cfg(target_arch = "aarch64")]
    let features = detected!(is_aarch64_feature_detected: "neon" "dotprod" "i8mm" "bf16");
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let features: [(&str, bool); 0] = [];
    features.into_iter().filter_map(|(name, present)| present.then_some(name)).collect()
}

/// Executes `elements`, whose offsets count elements of `width` bytes.
pub fn copy(elements: &Move, width: usize, source: &[u8], target: &mut [u8]) {
    let best = Vectors::available().next().unwrap_or(Vectors::Portable);
    copy_with(best, elements, width, source, target);
}

fn copy_with(vectors: Vectors, elements: &Move, width: usize, source: &[u8], target: &mut [u8]) {
    let (runs, len) = elements.in_bytes(width.cast_signed()).into_runs();
    if runs::fill(&runs, len, source, target) {
        return;
    }
    let worth_a_plan = runs.count() >= FEWEST_RUNS_TO_PLAN;
    if worth_a_plan && transpose::copy(vectors, &runs, len, source, target) {
        return;
    }
    #[cfg(target_arch = "x86_64")]
    if worth_a_plan && shuffle::copy(vectors, &runs, len, source, target) {
        return;
    }
    runs::copy(runs, len, source, target);
}
