//! Turns byte offsets into lines and columns, in files whose lines may hold gigabytes.

use memchr::{memchr, memchr_iter, memrchr};

use super::Source;
use crate::error::Location;

/// Bytes from one mark to the next, which is the most that a look-up scans.
const STEP: usize = 8 << 10;
/// Bytes read on each side of a place: more than an excerpt shows.
const CONTEXT: usize = 256;
const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// The lines before a place, and the characters before it on its own line.
#[derive(Clone, Copy, Default)]
struct Mark {
    line: usize,
    column: usize,
}

impl Mark {
    fn after(self, text: &[u8]) -> Self {
        let Some(last) = memrchr(b'\n', text) else {
            return Self { column: self.column + characters(text), ..self };
        };
        let line = self.line + memchr_iter(b'\n', text).count();
        Self { line, column: characters(&text[last + 1..]) }
    }
}

fn characters(text: &[u8]) -> usize {
    if text.is_ascii() {
        return text.len();
    }
    text.iter().filter(|&&byte| byte & 0xC0 != 0x80).count()
}

/// A mark every [`STEP`] bytes, as far into the file as anyone has asked.
#[derive(Default)]
pub struct Lines(Vec<Mark>);

impl Lines {
    pub fn locate(&mut self, source: &Source, offset: usize) -> Location {
        let len = source.size();
        let read = |start: usize, end: usize| {
            let mut text = vec![0; end.min(len) - start];
            // A file that can no longer be read still gets a location, with a blank excerpt.
            let _ = source.read_at(start, &mut text);
            text
        };
        let first = if read(0, 3) == BYTE_ORDER_MARK { 3 } else { 0 };
        let offset = offset.clamp(first, len);
        let (marks, wanted) = (&mut self.0, (offset - first) / STEP);
        if marks.is_empty() {
            marks.push(Mark::default());
        }
        while marks.len() <= wanted {
            let known = marks.len() - 1;
            for block in
                read(first + known * STEP, first + wanted.min(known + 32) * STEP).chunks(STEP)
            {
                marks.push(marks[marks.len() - 1].after(block));
            }
        }
        let mark = marks[wanted].after(&read(first + wanted * STEP, offset));
        let before = read(offset.saturating_sub(CONTEXT).max(first), offset);
        let before = &before[memrchr(b'\n', &before).map_or(0, |at| at + 1)..];
        let after = read(offset, offset + CONTEXT);
        let after = &after[..memchr(b'\n', &after).unwrap_or(after.len())];
        Location::new(source.name(), mark.line + 1, mark.column + 1, before, after)
    }
}

#[cfg(test)]
mod tests {
    use super::Source;

    #[test]
    fn places_agree_with_a_count_of_characters_in_any_order() {
        let text: String = (0..40).map(|i| "aé€".repeat(i * i * 9) + "\r\n").collect();
        let source = Source::from_bytes("in", format!("\u{FEFF}{text}").into_bytes());
        for offset in [700_001, 0, 8192, text.len(), 300_000, 56, 1_000_000] {
            let offset = (0..=offset).rfind(|&at| text.is_char_boundary(at)).unwrap();
            let lines: Vec<&str> = text[..offset].split('\n').collect();
            let column = lines[lines.len() - 1].chars().count() + 1;
            let found = source.locate(offset + 3);
            assert_eq!((found.line, found.column), (lines.len(), column));
        }
    }
}
