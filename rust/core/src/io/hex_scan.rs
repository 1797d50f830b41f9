//! Finds where the hex blobs of an input end, which is most of the work of reading a model.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use super::{Source, Watch, in_parallel};
use crate::error::Result;
use crate::kernels::hex;

/// The unit in which threads scan and in which pages are released: one huge page.
const BLOCK: usize = 2 << 20;
/// The unit in which a scan ahead of the parser records what it found.
const PAGE: usize = 4 << 10;

#[derive(Default)]
pub struct HexScan {
    /// The parser has passed this offset, and the pages before it are released.
    passed: AtomicUsize,
    /// A bit for each page that is known to hold only hex digits. Empty without a scan ahead.
    digits_only: Box<[AtomicU64]>,
}

impl HexScan {
    /// For a file of `len` bytes that is to be [scanned ahead](Source::scan_ahead).
    pub fn recording(len: usize) -> Self {
        let digits_only = (0..len.div_ceil(64 * PAGE)).map(|_| AtomicU64::new(0)).collect();
        Self { digits_only, ..Self::default() }
    }

    fn is_digits(&self, page: usize) -> bool {
        let word = self.digits_only.get(page / 64);
        word.is_some_and(|word| word.load(Relaxed) >> (page % 64) & 1 == 1)
    }
}

impl Source {
    /// The offset of the first byte at or after `start` that is not a hex digit.
    pub fn hex_end(&self, start: usize, watch: &Watch) -> Result<usize> {
        let len = self.bytes().len();
        let start = start.min(len);
        let known =
            (start / PAGE + 1..len / PAGE).take_while(|&page| self.scan.is_digits(page)).count();
        // Most blobs are small, and end before a thread could start.
        let head = (start + known * PAGE + BLOCK / 2).next_multiple_of(BLOCK).min(len);
        let mut end = self.digits_end(start..head);
        if end == head {
            let found = AtomicUsize::new(len);
            let blocks = (head..len).step_by(BLOCK);
            watch.set(head as u64, len as u64);
            in_parallel(blocks.take_while(|&at| at < found.load(Relaxed)), watch, |(), at| {
                let block = at..len.min(at + BLOCK);
                let end = self.digits_end(block.clone());
                if end < block.end {
                    found.fetch_min(end, Relaxed);
                } else {
                    self.release(block);
                }
                watch.advance(end - at);
                Ok(())
            })?;
            end = found.into_inner();
        }
        let behind = end - end % BLOCK;
        self.release(self.scan.passed.swap(behind, Relaxed)..behind);
        Ok(end)
    }

    /// Where the digits that `range` starts with end.
    fn digits_end(&self, range: Range<usize>) -> usize {
        let mut at = range.start;
        while at < range.end {
            let stop = (at + 1).next_multiple_of(PAGE).min(range.end);
            if !self.scan.is_digits(at / PAGE) {
                at += hex::digits(&self.bytes()[at..stop]);
                if at < stop {
                    break;
                }
            }
            at = stop;
        }
        at
    }

    /// Records which pages hold only digits, from the end of the file until it meets the parser.
    pub(super) fn scan_ahead(&self) {
        let bytes = self.bytes();
        let blocks = (0..bytes.len()).step_by(BLOCK).rev();
        for at in blocks.take_while(|&at| at >= self.scan.passed.load(Relaxed)) {
            let block = at..bytes.len().min(at + BLOCK);
            let words = &self.scan.digits_only[at / (64 * PAGE)..];
            for (pages, word) in bytes[block.clone()].chunks(64 * PAGE).zip(words) {
                let bits = pages.chunks(PAGE).map(|page| u64::from(hex::digits(page) == PAGE));
                word.store(bits.enumerate().map(|(page, bit)| bit << page).sum(), Relaxed);
            }
            self.release(block);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::{BLOCK, HexScan, PAGE, Source, Watch};

    #[test]
    fn blobs_end_at_the_same_bytes_with_and_without_a_scan_ahead() {
        let ends =
            [5, PAGE - 1, PAGE, 3 * PAGE, 70 * PAGE + 9, 2 * BLOCK, 2 * BLOCK + 3 * PAGE + 1];
        let mut text = vec![b'c'; ends[6]];
        for &end in &ends[..6] {
            text[end] = b'"';
        }
        for ahead in [false, true] {
            let mut source = Arc::into_inner(Source::from_bytes("in", text.clone())).unwrap();
            if ahead {
                source.scan = HexScan::recording(text.len());
                source.scan_ahead();
                assert!(source.scan.is_digits(2) && !source.scan.is_digits(3));
            }
            let starts = std::iter::once(0).chain(ends.map(|end| end + 1));
            for (start, end) in starts.zip(ends) {
                assert_eq!(source.hex_end(start, &Watch::default()).unwrap(), end);
            }
        }
    }
}
