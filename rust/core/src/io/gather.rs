//! Reads many short runs of a file: through a mapped window where that pays, or else one by one.

use std::fs::File;
use std::ops::Range;
use std::sync::Arc;

use super::mapping::{HUGE_PAGE, Mapping};
use super::{Source, Span, threads};
use crate::error::Result;
use crate::index::{Loop, Move};
use crate::kernels;

/// Fewer runs are read before a window could be opened.
const FEWEST_RUNS: isize = 16;
/// A page fault, with the unmapping of its pages, takes about as long as this many system calls.
const CALLS_PER_FAULT: isize = 3;
/// Once windows have cost this many calls more than they saved, runs are read one by one.
const MOST_DEBT: isize = 2048;

/// The bytes that one thread maps at a time, if two threads may map `windows` together.
fn window_size(windows: usize) -> usize {
    (windows / threads().clamp(2, 4)).next_multiple_of(HUGE_PAGE)
}

/// One thread's window, and how well windows have paid.
///
/// A fault maps 32 times as much if the system caches a file in huge pages, and nothing tells
/// whether it does. So the faults are counted against the calls that they save.
#[derive(Default)]
pub struct Gatherer {
    window: Option<Window>,
    debt: isize,
}

struct Window {
    source: Arc<Source>,
    range: Range<usize>,
    mapping: Mapping,
}

impl Gatherer {
    /// Copies `len` bytes from `span` to `out` for each iteration of `runs`, which counts bytes
    /// and has no negative stride. `windows` is the bytes that two threads may map at a time.
    pub fn read(
        &mut self,
        span: &Span,
        windows: usize,
        runs: &Move,
        len: usize,
        out: &mut [u8],
    ) -> Result<()> {
        let (source, (mut rows, row)) = (&span.source, runs.clone().simplified().rows());
        rows.from += span.range.start.cast_signed();
        let file = source.file().filter(|_| row.extent >= FEWEST_RUNS && row.from > 0);
        rows.try_for_each(|from, to| {
            let (from, to) = (from.cast_signed(), to.cast_signed());
            let mut rest = Move { from, to, loops: [row][..].into() };
            while let Some(count) =
                file.and_then(|file| self.map(source, file, windows, &rest, len, out))
            {
                if count == rest.count() {
                    return Ok(());
                }
                [_, rest] = rest.split(0, count);
            }
            // This also finds the words for whatever went wrong with a window.
            rest.try_for_each(|from, to| source.read_at(from, &mut out[to..][..len]))
        })
    }

    /// Reads as many of the first runs of `row` as one window holds, and returns their number.
    fn map(
        &mut self,
        source: &Arc<Source>,
        file: &File,
        windows: usize,
        row: &Move,
        len: usize,
        out: &mut [u8],
    ) -> Option<isize> {
        let first = row.from.cast_unsigned();
        let holds = |window: &Window| {
            let Range { start, end } = window.range;
            Arc::ptr_eq(&window.source, source) && start <= first && first + len <= end
        };
        let open = || {
            // The system can map a huge page whole only at a multiple of its size.
            let start = first - first % HUGE_PAGE;
            let range = start..source.size().min(start + window_size(windows));
            let mapping = Mapping::new(file, range.clone()).ok()?;
            Some(Window { source: source.clone(), range, mapping })
        };
        let last = self.window.take().filter(holds);
        let window = (self.debt <= MOST_DEBT).then(|| last.or_else(open))?.filter(holds)?;
        let Loop { extent, from: stride, .. } = row.loops[0];
        let count = extent.min((window.range.end - first - len).cast_signed() / stride + 1);
        let skipped = first - window.range.start;
        let span = ((count - 1) * stride).cast_unsigned() + len;
        self.debt += CALLS_PER_FAULT * window.mapping.touch(skipped..skipped + span) - count;
        let runs = Move { from: skipped.cast_signed(), ..row.narrowed(0, 0, count) };
        kernels::gather(&runs, len, &window.mapping, out);
        self.window = window.mapping.is_intact(file).then_some(window);
        self.window.as_ref().map(|_| count)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::{Gatherer, Loop, Move, Source, Span};

    const WINDOWS: usize = 12 << 20;
    const PITCH: usize = 5003;
    const LEN: usize = 70;

    #[test]
    fn runs_are_read_across_windows_and_a_cut_file_is_an_error() {
        let bytes: Vec<u8> = (0..2 * WINDOWS).map(|i| (i % 251).to_le_bytes()[0]).collect();
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(&bytes).unwrap();
        let span = Span { source: Source::open(file.path()).unwrap(), range: 4..bytes.len() };
        let expected: Vec<u8> =
            bytes.chunks_exact(PITCH).flat_map(|row| &row[9..][..LEN]).copied().collect();
        let [extent, from, to] = [bytes.len() / PITCH, PITCH, LEN].map(usize::cast_signed);
        let runs = Move { from: 5, to: 0, loops: [Loop { extent, from, to }][..].into() };
        for debt in [isize::MIN / 2, isize::MAX / 2] {
            let (mut gatherer, mut out) =
                (Gatherer { window: None, debt }, vec![0; expected.len()]);
            gatherer.read(&span, WINDOWS, &runs, LEN, &mut out).unwrap();
            assert!(out == expected && gatherer.window.is_some() == (debt < 0));
        }
        file.as_file().set_len(WINDOWS as u64 / 2 + 100).unwrap();
        let failure = Gatherer::default().read(&span, WINDOWS, &runs, LEN, &mut expected.clone());
        assert!(failure.unwrap_err().to_string().contains("cut short"));
    }
}
