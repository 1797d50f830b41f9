//! Stored elements, and how a move reads them in the encoding that the output wants.

use super::buffer::{Buffer, row_pitch, spaced};
use super::halving::Halves;
use super::render::{Renderer, TILE};
use crate::error::{Error, Kind, Result};
use crate::index::{Loop, Move};
use crate::io::{Gatherer, Span};
use crate::kernels::{self, hex};

/// Bytes of a file brought in at a time: few enough to stay in the second-level cache.
const STAGE: isize = 384 << 10;
/// Reading this many unwanted bytes costs about as much as another system call.
const LARGEST_GAP: isize = 2 << 10;
/// Bytes of a file that two threads map at a time, which count as resident.
const WINDOWS: usize = 12 << 20;
/// Hex of more bytes gets more [`room`](Encoding::room).
const HUGE_HEX: usize = 256 << 20;
/// A target of this many bytes does not stay in the cache, so it is written past the cache.
pub const COLD: usize = 4 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    Raw,
    /// Two digits a byte. An element of hex is moved like a raw one of twice the width.
    Hex,
}

impl Encoding {
    pub fn size(self, bytes: usize) -> usize {
        if self == Self::Hex { 2 * bytes } else { bytes }
    }

    /// The bytes to allow in place of `usual`, for the tiles or windows of `len` encoded bytes.
    ///
    /// Each tile of a transpose maps the whole constant, window by window, and each unmapping stops
    /// the other threads. Their number grows with the square of `len`, which hex doubles.
    pub fn room(self, len: usize, usual: usize) -> usize {
        if self == Self::Hex && len > HUGE_HEX { usual / 3 * 5 } else { usual }
    }
}

pub enum Leaf {
    Splat(Box<[u8]>),
    Memory(Box<dyn AsRef<[u8]> + Send + Sync>),
    File(Span, Encoding),
    /// Computed from another constant whenever it is read.
    Halves(Halves),
}

/// Executes moves from leaves. It keeps one thread's buffers.
#[derive(Default)]
pub struct Reader {
    staged: Buffer,
    fetching: Fetching,
    arranged: Buffer,
}

/// What it takes to bring a stretch of a leaf into memory.
#[derive(Default)]
struct Fetching {
    gatherer: Gatherer,
    unconverted: Buffer,
    /// Computes the constant that a leaf of halves is made from.
    below: Option<Box<Renderer>>,
}

impl Reader {
    /// `wanted` counts elements of `width` raw bytes, and `out` is in `encoding`.
    pub fn read(
        &mut self,
        leaf: &Leaf,
        mut wanted: Move,
        width: usize,
        encoding: Encoding,
        out: &mut [u8],
    ) -> Result<()> {
        let size = encoding.size(width);
        match (leaf, encoding) {
            (Leaf::Splat(element), _) => {
                let staged = self.staged.prefix(size);
                convert(element, Encoding::Raw, staged, encoding)?;
                wanted.from = 0;
                wanted.loops.iter_mut().for_each(|each| each.from = 0);
                kernels::copy(&wanted, size, staged, out);
            }
            (Leaf::Memory(owner), Encoding::Raw) if !rows_collide(&wanted, width) => {
                kernels::copy(&wanted, size, (**owner).as_ref(), out);
            }
            _ => return self.stage(leaf, wanted.simplified(), width, encoding, out),
        }
        Ok(())
    }

    /// Brings the stretches of `leaf` that `wanted` reads into a buffer, and moves from there.
    fn stage(
        &mut self,
        leaf: &Leaf,
        mut wanted: Move,
        width: usize,
        encoding: Encoding,
        out: &mut [u8],
    ) -> Result<()> {
        let size = encoding.size(width);
        wanted.orient(|each| each.from);
        wanted.loops.sort_unstable_by_key(|each| -each.from);
        let is_short = wanted.count().cast_unsigned() * size <= TILE;
        if is_short
            && wanted.loops.len() <= 1
            && wanted.loops.iter().all(|l| (l.from, l.to) == (1, 1))
        {
            let count = wanted.count().cast_unsigned();
            let out = &mut out[wanted.to.cast_unsigned() * size..];
            let once = Move { from: wanted.from, to: 0, loops: [][..].into() };
            return self.fetching.fetch(leaf, &once, count, width, encoding, out);
        }
        // The inner loops stay within one stretch, and the outer ones go from stretch to stretch.
        let (mut stretch, mut outer) = (1, wanted.loops.len());
        while let Some(each) = wanted.loops[..outer].last()
            && (each.from - stretch) * size.cast_signed() <= LARGEST_GAP
        {
            stretch += (each.extent - 1) * each.from;
            outer -= 1;
        }
        let mut fetches = Move { from: wanted.from, to: 0, loops: wanted.loops[..outer].into() };
        let total = stretch.saturating_mul(fetches.count());
        let most = if matches!(leaf, Leaf::Memory(_)) { STAGE / 2 } else { STAGE };
        if total.saturating_mul(size.cast_signed()) > most && total > 1 {
            let half = wanted.loops[0].extent / 2;
            // A multiple of the transpose kernels' block leaves them no ragged edge.
            let at = if half > 32 { half - half % 32 } else { 1 << (2 * half - 1).ilog2() };
            let halves = wanted.split(0, at);
            return halves.into_iter().try_for_each(|h| self.stage(leaf, h, width, encoding, out));
        }
        let mut pitch = row_pitch(stretch, size);
        for which in (0..outer).rev() {
            (fetches.loops[which].to, wanted.loops[which].from) = (pitch, pitch);
            pitch *= fetches.loops[which].extent;
        }
        wanted.from = 0;
        let staged = self.staged.prefix(pitch.cast_unsigned() * size);
        self.fetching.fetch(leaf, &fetches, stretch.cast_unsigned(), width, encoding, staged)?;
        // A broadcast yields far more than it reads, and would not fit the small buffer.
        if out.len() < COLD || wanted.count() > total {
            kernels::copy(&wanted, size, staged, out);
            return Ok(());
        }
        let (arranging, onward, len) = by_way_of_a_buffer(wanted, size);
        let arranged = self.arranged.prefix(len * size);
        kernels::copy(&arranging, size, staged, arranged);
        kernels::stream(&onward, size, arranged, out);
        Ok(())
    }
}

/// Whether a transpose reads many rows that all compete for one place in the cache. It is then
/// quicker by way of a buffer, which spaces them out.
fn rows_collide(wanted: &Move, width: usize) -> bool {
    let collide = |each: &Loop| {
        let pitch = each.from.unsigned_abs() * width;
        each.to == 1 && each.extent >= 64 && pitch > 0 && pitch.is_multiple_of(4096)
    };
    wanted.loops.iter().any(collide) && wanted.loops.iter().any(|each| each.from == 1)
}

/// `whole` as a move into a buffer that holds the runs of its target, the move from there, and the
/// elements that the buffer takes.
fn by_way_of_a_buffer(whole: Move, size: usize) -> (Move, Move, usize) {
    let whole = whole.simplified();
    let (strides, len) = spaced(&whole.loops, |each| each.to, size);
    let [first, second] = whole.by_way_of(&strides);
    (first, second, len)
}

impl Fetching {
    /// Brings `count` elements of `leaf` into `out`, which is in `encoding`, for each iteration of
    /// `stretches`. No stride is negative, and the source's largest comes first.
    fn fetch(
        &mut self,
        leaf: &Leaf,
        stretches: &Move,
        count: usize,
        width: usize,
        encoding: Encoding,
        out: &mut [u8],
    ) -> Result<()> {
        let size = encoding.size(width);
        let place = |to: usize| to * size..(to + count) * size;
        match leaf {
            Leaf::Splat(_) => unreachable!("a splat is repeated from its one element"),
            Leaf::Memory(owner) if encoding == Encoding::Raw => {
                let runs = stretches.in_bytes(width.cast_signed()).rows().0;
                kernels::gather(&runs, count * width, (**owner).as_ref(), out);
                Ok(())
            }
            Leaf::Memory(owner) => stretches.try_for_each(|from, to| {
                let raw = &(**owner).as_ref()[from * width..][..count * width];
                convert(raw, Encoding::Raw, &mut out[place(to)], encoding)
            }),
            Leaf::Halves(halves) => stretches.try_for_each(|from, to| {
                let raw = self.unconverted.prefix(count * width);
                let wanted = Move::run(from.cast_signed(), count.cast_signed());
                let below = self.below.get_or_insert_default();
                below.fill(&halves.source, wanted, Encoding::Raw, raw)?;
                halves.apply(raw);
                convert(raw, Encoding::Raw, &mut out[place(to)], encoding)
            }),
            Leaf::File(span, stored) => {
                let unit = stored.size(width);
                let runs = stretches.in_bytes(unit.cast_signed()).rows().0;
                let windows = stored.room(span.range.len(), WINDOWS);
                if *stored == encoding {
                    self.gatherer.read(span, windows, &runs, count * unit, out)?;
                    if encoding == Encoding::Hex {
                        stretches.for_each(|_, to| hex::make_upper_case(&mut out[place(to)]));
                    }
                    return Ok(());
                }
                let last = stretches.loops.iter().map(|each| (each.extent - 1) * each.to);
                let len = (stretches.to + last.sum::<isize>()).cast_unsigned() + count;
                let read = self.unconverted.prefix(len * unit);
                self.gatherer.read(span, windows, &runs, count * unit, read)?;
                stretches.try_for_each(|_, to| {
                    let stretch = &read[to * unit..][..count * unit];
                    convert(stretch, *stored, &mut out[place(to)], encoding)
                })
            }
        }
    }
}

fn convert(input: &[u8], from: Encoding, out: &mut [u8], to: Encoding) -> Result<()> {
    match (from, to) {
        (Encoding::Raw, Encoding::Hex) => const_hex::encode_to_slice_upper(input, out),
        (Encoding::Hex, Encoding::Raw) => const_hex::decode_to_slice(input, out),
        _ => {
            out.copy_from_slice(input);
            Ok(())
        }
    }
    .map_err(|_| Error::new(Kind::Io(None), "the input changed while it was in use"))
}
