//! An output file as text, spans of inputs and lazy constants, and the writing of it.

use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex};

use super::buffer::Buffer;
use super::data::{Content, Data, zeros};
use super::leaf::{Encoding, Leaf};
use super::render::{Renderer, TILE};
use super::tiling::{Budget, tiles};
use crate::error::{Error, Result};
use crate::index::Move;
use crate::io::{Source, Span, Watch, on_threads, reserve, threads, write_all, write_at};

/// Bytes of tiles that all threads together may hold while a file is written, as a rule.
const IN_FLIGHT: usize = 24 << 20;
/// A file takes one write at a time, so more threads would only make the tiles smaller.
const MOST_WRITERS: usize = 4;
/// Bytes computed at a time for a target that must be written in order.
const WINDOW: usize = 32 << 20;

#[derive(Debug, Clone, Default)]
pub struct Document {
    pieces: Vec<Piece>,
    /// The text after the last piece.
    pub text: String,
    quoted: Vec<Arc<Source>>,
}

#[derive(Debug, Clone)]
struct Piece {
    data: Data,
    encoding: Encoding,
}

impl Piece {
    fn len(&self) -> usize {
        self.encoding.size(self.data.byte_len())
    }

    /// The bytes of one element in the output.
    fn size(&self) -> usize {
        self.encoding.size(self.data.width())
    }
}

enum Job {
    /// Small pieces that go out in one write.
    Pieces(Range<usize>),
    Tile(usize, Move),
}

impl Document {
    pub fn copy(&mut self, span: Span) {
        let data = Data::from_raw(&[span.range.len()], 1, span);
        self.raw(data.expect("a span lies inside its source"));
    }

    /// Appends upper-case hex digits. Hex that no transform has touched keeps its case.
    pub fn hex(&mut self, data: Data) {
        match &data.0.content {
            Content::Leaf(Leaf::File(span, Encoding::Hex)) => self.copy(span.clone()),
            _ => self.push(Piece { data, encoding: Encoding::Hex }),
        }
    }

    pub fn raw(&mut self, data: Data) {
        self.push(Piece { data, encoding: Encoding::Raw });
    }

    /// Notes that some text was taken from `source`, so that none is written if that was cut short.
    pub fn quotes(&mut self, source: Arc<Source>) {
        self.quoted.push(source);
    }

    fn check_quotes(&self) -> Result<()> {
        self.quoted.iter().try_for_each(|source| source.check_intact())
    }

    pub fn append(&mut self, other: Self) {
        self.quoted.extend(other.quoted);
        for piece in other.pieces {
            self.push(piece);
        }
        if self.text.is_empty() {
            self.text = other.text;
        } else {
            self.text.push_str(&other.text);
        }
    }

    fn push(&mut self, piece: Piece) {
        if !self.text.is_empty() {
            let text = std::mem::take(&mut self.text).into_bytes();
            self.raw(Data::from_bytes(&[text.len()], 1, text).expect("the text fits in memory"));
        }
        if piece.len() > 0 {
            self.pieces.push(piece);
        }
    }

    pub fn len(&self) -> u64 {
        let sizes = self.pieces.iter().map(|piece| piece.len() as u64);
        sizes.fold(self.text.len() as u64, u64::saturating_add)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Writes into `empty`, a regular file, on several threads. Errors call it `name`.
    pub fn fill(&self, empty: &File, name: &Path, watch: &Watch) -> Result<()> {
        self.check_quotes()?;
        reserve(empty, self.len()).map_err(|cause| Error::io("write", name, &cause))?;
        self.write_tiles(empty, name, watch)?;
        watch.poll()
    }

    pub fn write_stdout(&self, watch: &Watch) -> Result<()> {
        let (name, stdout) = (Path::new("<stdout>"), std::io::stdout());
        // The standard handle searches for line ends, and retries after a signal.
        #[cfg(unix)]
        let mut stdout = std::os::fd::AsFd::as_fd(&stdout)
            .try_clone_to_owned()
            .map(std::fs::File::from)
            .map_err(|cause| Error::io("write", name, &cause))?;
        #[cfg(not(unix))]
        let mut stdout = stdout.lock();
        self.stream(&mut stdout, name, watch)
    }

    pub fn to_vec(&self) -> Result<Vec<u8>> {
        self.check_quotes()?;
        let mut bytes = zeros(self.len())?;
        let mut rest = &mut bytes[..];
        for piece in &self.pieces {
            let (out, after) = rest.split_at_mut(piece.len());
            piece.data.render(0, piece.encoding, out, &Watch::default())?;
            rest = after;
        }
        rest.copy_from_slice(self.text.as_bytes());
        Ok(bytes)
    }

    /// Writes in order, as a pipe or a device needs. Errors call it `name`.
    pub fn stream(&self, out: &mut dyn Write, name: &Path, watch: &Watch) -> Result<()> {
        self.check_quotes()?;
        watch.set(0, self.len());
        let mut buffer = Buffer::default();
        for piece in &self.pieces {
            let (len, step) = (piece.data.len(), (WINDOW / piece.size()).max(1));
            for first in (0..len).step_by(step) {
                let window = buffer.prefix(step.min(len - first) * piece.size());
                piece.data.render(first, piece.encoding, window, watch)?;
                write_all(out, name, window, watch)?;
            }
        }
        write_all(out, name, self.text.as_bytes(), watch)?;
        out.flush().map_err(|cause| Error::io("write", name, &cause))?;
        watch.poll()
    }

    /// Every piece's place is known, so each thread writes what it computes while it is in cache.
    fn write_tiles(&self, file: &File, name: &Path, watch: &Watch) -> Result<()> {
        watch.set(0, self.len());
        let put = |offset: u64, bytes: &[u8]| {
            watch.advance(bytes.len());
            write_at(file, offset, bytes).map_err(|cause| Error::io("write", name, &cause))
        };
        let turns = Mutex::new(());
        let work = |(renderer, buffer): &mut (Renderer, Buffer), (offset, job)| match job {
            Job::Tile(which, tile) => {
                let Piece { data, encoding } = &self.pieces[which];
                // Most file systems let one thread write at a time. Threads that took turns run by
                // run would finish together, and leave the file idle while they both compute.
                let is_large = tile.count().cast_unsigned() * self.pieces[which].size() > 2 * TILE;
                let mut turn = None;
                renderer.emit(data, &tile, *encoding, |at, run| {
                    if is_large {
                        turn.get_or_insert_with(|| turns.lock());
                    }
                    put(offset + at as u64, run)
                })
            }
            Job::Pieces(which) => {
                let (buffer, mut len) = (buffer.prefix(TILE), 0);
                for piece in &self.pieces[which] {
                    let all = Move::run(0, piece.data.len().cast_signed());
                    renderer.fill(&piece.data, all, piece.encoding, &mut buffer[len..])?;
                    len += piece.len();
                }
                put(offset, &buffer[..len])
            }
        };
        let count = threads().min(MOST_WRITERS);
        on_threads(count, self.jobs(count), watch, work)?;
        put(self.len() - self.text.len() as u64, self.text.as_bytes())
    }

    /// Each job, with the offset in the file of its first piece.
    fn jobs(&self, threads: usize) -> impl Iterator<Item = (u64, Job)> + Send {
        let (mut next, mut end) = (0, 0);
        let by_piece = std::iter::from_fn(move || {
            let (piece, first, offset) = (self.pieces.get(next)?, next, end);
            let mut len = piece.len();
            next += 1;
            while let Some(small) = self.pieces.get(next).filter(|more| len + more.len() <= TILE) {
                (len, next) = (len + small.len(), next + 1);
            }
            end += len as u64;
            let small = (len <= TILE).then_some(Job::Pieces(first..next));
            let count = if small.is_some() { 0 } else { piece.data.len() };
            let large = piece.encoding.room(piece.len(), IN_FLIGHT) / threads.max(2);
            let budget = Budget { small: TILE, large, source_run: 4 << 10, target_run: 128 << 10 };
            let tiles = tiles(&piece.data, 0, count, piece.size(), budget);
            let jobs = small.into_iter().chain(tiles.map(move |tile| Job::Tile(first, tile)));
            Some(jobs.map(move |job| (offset, job)))
        });
        // The bound keeps a small file on one thread.
        by_piece.flatten().take(if self.len() <= TILE as u64 { 1 } else { usize::MAX })
    }
}

#[cfg(test)]
mod tests {
    use super::{Data, Document, Source, Span, Watch};

    #[test]
    fn text_and_pieces_keep_their_order_and_only_untouched_hex_keeps_its_case() {
        let digits = Span { source: Source::from_bytes("in", b"0x0a0b0c0d".into()), range: 2..10 };
        let data = Data::from_hex(&[2, 2], 1, digits).unwrap();
        let (mut outer, mut inner) = (Document::default(), Document::default());
        outer.text.push('<');
        inner.text.push('[');
        inner.hex(data.clone());
        inner.text.push(']');
        outer.append(inner);
        outer.hex(data.transpose(&[1, 0]).unwrap().pad(&[0, 0], &[0, 1], &[0xEF]).unwrap());
        outer.text.push('>');
        let mut written = Vec::new();
        outer.stream(&mut written, "out".as_ref(), &Watch::default()).unwrap();
        assert_eq!(written, b"<[0a0b0c0d]0A0CEF0B0DEF>");
        assert_eq!((outer.to_vec().unwrap(), outer.len()), (written, 24));
    }
}
