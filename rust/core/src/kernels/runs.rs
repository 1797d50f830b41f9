//! The portable kernels: copies of whole runs, and fills.

use super::AHEAD;
use super::native::prefetch;
use crate::index::{Loop, Move};

/// A pattern is doubled up to this many bytes and then repeated, so its source stays in cache.
const PATTERN: usize = 4 << 10;
/// A row of this many runs repays the divisions that cut it into chunks.
const LONG_ROW: isize = 32;

/// Calls `$function::<N>` with the largest power of two that is at most `$len`, or with 0 if runs
/// of `$len` bytes are long enough for a call to `memcpy`.
macro_rules! by_length {
    ($len:expr, $function:ident($($argument:expr),*)) => {
        match $len {
            1 => $function::<1>($($argument),*),
            2..4 => $function::<2>($($argument),*),
            4..8 => $function::<4>($($argument),*),
            8..16 => $function::<8>($($argument),*),
            16..32 => $function::<16>($($argument),*),
            32..=64 => $function::<32>($($argument),*),
            _ => $function::<0>($($argument),*),
        }
    };
}
pub(super) use by_length;

/// Copies `len` bytes as one or two moves of `N`, which may overlap.
#[inline]
pub fn copy_one<const N: usize>(len: usize, source: &[u8], target: &mut [u8]) {
    if N == 0 {
        target[..len].copy_from_slice(&source[..len]);
        return;
    }
    target[..N].copy_from_slice(&source[..N]);
    if len > N {
        target[len - N..len].copy_from_slice(&source[len - N..len]);
    }
}

/// Copies `len` bytes for each iteration of `runs`.
pub fn copy(runs: Move, len: usize, source: &[u8], target: &mut [u8]) {
    fn each<const N: usize>(runs: &Move, len: usize, source: &[u8], target: &mut [u8]) {
        let (rows, row) = runs.rows();
        if N == 0 || row.extent < LONG_ROW || row.from.min(row.to) < len.cast_signed() {
            return runs
                .for_each(|from, to| copy_one::<N>(len, &source[from..], &mut target[to..]));
        }
        // Chunks need no bounds check of their own. The last run may lack a whole one.
        let [count, reads, writes] = [row.extent - 1, row.from, row.to].map(isize::cast_unsigned);
        rows.for_each(|from, to| {
            let (sources, last) = source[from..].split_at(count * reads);
            let (targets, place) = target[to..].split_at_mut(count * writes);
            for (run, place) in sources.chunks_exact(reads).zip(targets.chunks_exact_mut(writes)) {
                prefetch(run.as_ptr().wrapping_add(AHEAD));
                copy_one::<N>(len, run, place);
            }
            copy_one::<N>(len, last, place);
        });
    }
    if len >= 64 || runs.loops.last().is_none_or(|last| last.extent >= LONG_ROW) {
        return by_length!(len, each(&runs, len, source, target));
    }
    for part in in_strips(runs, 2 * LONG_ROW) {
        by_length!(len, each(&part, len, source, target));
    }
}

/// `runs` with a long loop last, of which it takes `steps` at a time. A run is part of a cache
/// line, so the short loops run within each such strip.
pub fn in_strips(runs: Move, steps: isize) -> impl Iterator<Item = Move> {
    let runs = runs.with_a_long_last_loop();
    let parts = runs.loops.len().checked_sub(1).map(|last| {
        let [mut strips, rest] = runs.grouped(last, steps);
        strips.loops[..=last].sort_unstable_by_key(|each| -each.from.abs());
        [strips, rest]
    });
    let once = parts.is_none().then_some(runs);
    parts.into_iter().flatten().chain(once).filter(|part| part.count() > 0)
}

/// Executes `runs` if it repeats one run along long rows of the target, and says whether it did.
pub fn fill(runs: &Move, len: usize, source: &[u8], target: &mut [u8]) -> bool {
    let Some((&Loop { extent, from: 0, to }, outer)) = runs.loops.split_last() else {
        return false;
    };
    let row = extent.cast_unsigned() * len;
    if to.cast_unsigned() != len || row < 256 {
        return false;
    }
    Move { loops: outer.into(), ..*runs }.for_each(|from, to| {
        let (pattern, row) = (&source[from..][..len], &mut target[to..][..row]);
        if pattern.iter().all(|&byte| byte == pattern[0]) {
            return row.fill(pattern[0]);
        }
        row[..len].copy_from_slice(pattern);
        let (mut filled, mut step) = (len, len);
        while filled < row.len() {
            let count = step.min(row.len() - filled);
            row.copy_within(..count, filled);
            filled += count;
            if step < PATTERN {
                step = filled;
            }
        }
    });
    true
}
