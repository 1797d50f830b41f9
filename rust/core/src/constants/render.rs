//! Computes the elements of a constant, tile by tile and on all cores.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::buffer::Buffer;
use super::data::Data;
use super::leaf::{COLD, Encoding, Reader};
use super::tiling::{Budget, tiles};
use super::transforms::require;
use super::walk::Walk;
use crate::error::Result;
use crate::index::Move;
use crate::io::{Watch, in_parallel, threads};
use crate::kernels;

/// A tile and what it reads fit in the second-level cache together.
pub const TILE: usize = 512 << 10;
/// Tiles of whole rows are computed in place, which saves a copy and is worth short reads.
const IN_MEMORY: Budget =
    Budget { small: 4 * TILE, large: 4 * TILE, source_run: 1024, target_run: 16 << 10 };
/// Each thread takes this much adjacent output at a time, so two rarely fault in one huge page.
const BATCH: usize = 4 << 20;
/// Bytes of an output buffer under one lock.
const STRIPE: usize = 256 << 10;
/// A shorter run does not repay the wait for its stores, if those go past the cache.
const PAGE: usize = 4 << 10;

/// One thread's buffers.
#[derive(Default)]
pub struct Renderer {
    reader: Reader,
    tile: Buffer,
}

impl Renderer {
    /// Executes `wanted`, a move from `data` to `out`.
    pub fn fill(&mut self, data: &Data, wanted: Move, how: Encoding, out: &mut [u8]) -> Result<()> {
        Walk::new(data, wanted)
            .try_for_each(|(leaf, piece)| self.reader.read(leaf, piece, data.width(), how, out))
    }

    /// Computes `tile`, and gives `put` each run of it with its offset in the encoded constant.
    pub fn emit(
        &mut self,
        data: &Data,
        tile: &Move,
        how: Encoding,
        mut put: impl FnMut(usize, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let size = how.size(data.width());
        let mut buffer = std::mem::take(&mut self.tile);
        let span = tile.loops.first().map_or(1, |slowest| slowest.extent * slowest.to);
        let computed = buffer.prefix(span.cast_unsigned() * size);
        self.fill(data, tile.clone(), how, computed)?;
        let (runs, len) = tile.in_bytes(size.cast_signed()).into_runs();
        runs.try_for_each(|at, in_tile| put(at, &computed[in_tile..][..len]))?;
        self.tile = buffer;
        Ok(())
    }
}

impl Data {
    /// Fills `out` with whole elements, in row-major order from element `first` on.
    pub fn read_into(&self, first: usize, out: &mut [u8]) -> Result<()> {
        self.read_watched(first, out, &Watch::default())
    }

    pub fn read_watched(&self, first: usize, out: &mut [u8], watch: &Watch) -> Result<()> {
        let (bytes, width) = (out.len(), self.width());
        require!(bytes.is_multiple_of(width), "{bytes} bytes are not whole {width}-byte elements");
        self.check_range(first, bytes / width)?;
        self.render(first, Encoding::Raw, out, watch)
    }

    pub fn check_range(&self, first: usize, count: usize) -> Result<()> {
        let len = self.len();
        let fits = first <= len && count <= len - first;
        require!(fits, "{count} elements from {first} on are not among the {len} there are");
        Ok(())
    }

    pub(super) fn render(
        &self,
        first: usize,
        how: Encoding,
        out: &mut [u8],
        watch: &Watch,
    ) -> Result<()> {
        let size = how.size(self.width());
        let count = out.len() / size;
        if count == 0 {
            return Ok(());
        } else if out.len() <= TILE {
            let all = Move::run(first.cast_signed(), count.cast_signed());
            return Renderer::default().fill(self, all, how, out);
        }
        let tiles: Vec<Move> = tiles(self, first, count, size, IN_MEMORY).collect();
        let len = out.len();
        let tiles_in = |bytes: usize| (bytes * tiles.len()).div_ceil(len);
        if tiles.iter().all(|tile| tile.loops.iter().all(|each| each.from == 1)) {
            // Each tile is one run, and they are in order, so they are computed in place.
            let mut rest = out;
            let places = tiles.iter().map(|tile| {
                let len = tile.count().cast_unsigned() * size;
                (tile, rest.split_off_mut(..len).expect("the tiles cover the output"))
            });
            let mut places: Vec<_> = places.collect();
            // Batches shrink towards the end, so that the threads finish together.
            let mut left = &mut places[..];
            let batches = std::iter::from_fn(|| {
                let count = tiles_in(BATCH).min(left.len().div_ceil(2 * threads()));
                left.split_off_mut(..count).filter(|batch| !batch.is_empty())
            });
            return in_parallel(
                batches.take(tiles.len()),
                watch,
                |renderer: &mut Renderer, jobs| {
                    jobs.iter_mut()
                        .try_for_each(|(tile, out)| renderer.fill(self, (*tile).clone(), how, out))
                },
            );
        }
        let stripes: Vec<_> = out.chunks_mut(STRIPE).map(Mutex::new).collect();
        // A tile's runs lie far apart, so it takes more tiles to fill a huge page.
        let batch = tiles_in((8 * BATCH).min(len.div_ceil(threads())));
        in_parallel(tiles.chunks(batch), watch, |renderer: &mut Renderer, jobs| {
            jobs.iter().try_for_each(|tile| {
                let mut scatter = Scatter { stripes: &stripes, held: None };
                renderer.emit(self, tile, how, |at, run| {
                    scatter.put(at - first * size, run);
                    Ok(())
                })
            })
        })
    }
}

/// Writes runs into an output that other threads write too.
struct Scatter<'a, 'out> {
    stripes: &'a [Mutex<&'out mut [u8]>],
    /// The last stripe stays locked, as taking a lock waits for all earlier stores to land.
    held: Option<(usize, MutexGuard<'a, &'out mut [u8]>)>,
}

impl Scatter<'_, '_> {
    fn put(&mut self, mut at: usize, mut run: &[u8]) {
        while !run.is_empty() {
            let (which, offset) = (at / STRIPE, at % STRIPE);
            self.held.take_if(|(held, _)| *held != which);
            let (_, stripe) = self.held.get_or_insert_with(|| {
                (which, self.stripes[which].lock().unwrap_or_else(PoisonError::into_inner))
            });
            let (head, tail) = run.split_at(run.len().min(STRIPE - offset));
            if self.stripes.len() * STRIPE >= COLD && head.len() >= PAGE {
                kernels::stream(
                    &Move::run(0, head.len().cast_signed()),
                    1,
                    head,
                    &mut stripe[offset..],
                );
            } else {
                stripe[offset..][..head.len()].copy_from_slice(head);
            }
            (at, run) = (at + head.len(), tail);
        }
    }
}
