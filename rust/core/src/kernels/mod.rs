//! Executes a move between two buffers, with the fastest kernel that fits its shape.

pub mod hex;
mod interleave;
#[cfg_attr(target_arch = "x86_64", path = "x86.rs")]
#[cfg_attr(target_arch = "aarch64", path = "neon.rs")]
mod native;
mod panels;
mod runs;
mod shuffle;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod simd;
#[cfg(test)]
mod tests;
mod transpose;

use std::sync::LazyLock;

use crate::index::Move;

/// A move of fewer runs is over before a table for it could be built.
const FEWEST_RUNS_TO_PLAN: isize = 128;

/// A shorter run may hold no whole cache line.
const SHORTEST_STREAM: usize = 128;

/// Short runs ask for their source this many bytes early, as the processor stops at each page.
const AHEAD: usize = 2048;

/// A gather asks for this many bytes before it needs them.
const GATHER_AHEAD: usize = 4096;

/// The instructions that `PADFOLD_VECTORS` names, if the processor has them, or else its best.
static CHOSEN: LazyLock<Vectors> = LazyLock::new(|| {
    let asked = std::env::var("PADFOLD_VECTORS").unwrap_or_default();
    let named = Vectors::available().find(|vectors| vectors.name() == asked);
    named.or_else(|| Vectors::available().next()).unwrap_or(Vectors::Portable)
});

/// The vector instructions to use. Only [`Vectors::available`] yields any but `Portable`, so
/// holding a value shows that the processor has them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Vectors {
    Portable,
    Native(native::Level),
}

impl Vectors {
    /// The best comes first.
    fn available() -> impl Iterator<Item = Self> {
        native::Level::available().map(Self::Native).chain([Self::Portable])
    }

    /// Runs `work`. If it is inlined, the compiler may use these instructions for its loops.
    fn vectorised<T>(self, work: impl FnOnce() -> T) -> T {
        match self {
            Self::Portable => work(),
            Self::Native(level) => level.vectorised(work),
        }
    }

    /// As [`vectorised`](Self::vectorised), but with AVX-512 too, which pays for loops that copy.
    fn widest<T>(self, work: impl FnOnce() -> T) -> T {
        match self {
            Self::Portable => work(),
            Self::Native(level) => level.widest(work),
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Portable => "portable",
            Self::Native(level) => level.name(),
        }
    }
}

/// The name of the instructions that the kernels use.
pub fn vectors() -> &'static str {
    CHOSEN.name()
}

/// Runs `work`. If it is inlined, the compiler may use the chosen instructions for its loops.
pub(crate) fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    CHOSEN.vectorised(work)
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
    copy_with(*CHOSEN, elements, width, source, target);
}

/// As [`copy`], but long runs go past the cache. That saves reading a target that is not in it.
pub fn stream(elements: &Move, width: usize, source: &[u8], target: &mut [u8]) {
    stream_with(*CHOSEN, elements, width, source, target);
}

/// Copies `len` bytes for each iteration of `runs`, from a source that is not in the cache. The
/// processor cannot foresee where the next run starts, so each line is asked for some runs early.
pub fn gather(runs: &Move, len: usize, source: &[u8], target: &mut [u8]) {
    let ahead = runs.rows().1.from.wrapping_mul(GATHER_AHEAD.div_ceil(len).cast_signed());
    runs.for_each(|from, to| {
        let run = &source[from..][..len];
        let coming = run.as_ptr().wrapping_offset(ahead);
        for line in (0..len.min(GATHER_AHEAD) + 63).step_by(64) {
            native::prefetch(coming.wrapping_add(line));
        }
        target[to..][..len].copy_from_slice(run);
    });
}

fn stream_with(vectors: Vectors, elements: &Move, width: usize, source: &[u8], target: &mut [u8]) {
    let (runs, len) = elements.in_bytes(width.cast_signed()).into_runs();
    match vectors {
        Vectors::Native(level) if len >= SHORTEST_STREAM => {
            level.stream(&runs, len, source, target);
        }
        _ => copy_with(vectors, elements, width, source, target),
    }
}

fn copy_with(vectors: Vectors, elements: &Move, width: usize, source: &[u8], target: &mut [u8]) {
    let (runs, len) = elements.in_bytes(width.cast_signed()).into_runs();
    let planned = [panels::join, panels::deal, transpose::copy, interleave::copy, shuffle::copy];
    let is_done = runs::fill(&runs, len, source, target)
        || (runs.count() >= FEWEST_RUNS_TO_PLAN
            && planned.iter().any(|kernel| kernel(vectors, &runs, len, source, target)));
    if !is_done {
        runs::copy(runs, len, source, target);
    }
}
