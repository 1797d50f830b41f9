//! Cuts a range of a constant into tiles that are read and written in long runs.

use std::iter::zip;

use super::buffer::spaced;
use super::data::Data;
use super::leaf::Leaf;
use super::walk::Walk;
use crate::index::{Dims, Loop, Move, delinearize, product};

/// Moves looked at to learn how the source is laid out.
const SAMPLE: usize = 256;
/// Elements on each side of the largest block of the transpose kernels.
const BLOCK: usize = 32;
/// An overhead of 1, in fixed point.
const EVEN: usize = 1 << 12;

/// Sizes in bytes that suit one kind of source and target.
#[derive(Clone, Copy)]
pub struct Budget {
    /// A tile is cut down to this if its runs stay long enough.
    pub small: usize,
    /// It is cut down to this whatever becomes of its runs.
    pub large: usize,
    /// The bytes of a run that take as long to move as the run takes to start, on each side.
    pub source_run: usize,
    pub target_run: usize,
}

/// Moves from `data` that cover `count` elements from `first` on. The target of each is a buffer
/// of its own. `size` is the bytes of an element in that buffer.
pub fn tiles(
    data: &Data,
    first: usize,
    count: usize,
    size: usize,
    budget: Budget,
) -> impl Iterator<Item = Move> {
    let mut rest = Move::run(first.cast_signed(), count.cast_signed());
    let bodies = std::iter::from_fn(move || {
        let count = Some(rest.count()).filter(|&count| count > 0)?;
        let axes = axes(data, &rest);
        let loops = axes.iter().map(|axis| Loop { from: axis.to, ..*axis }).collect();
        let body = Move { from: rest.from, to: 0, loops };
        rest = Move::run(rest.from + body.count(), count - body.count());
        Some(cut(body, tile_shape(&axes, size, budget)))
    });
    bodies.flatten().map(move |tile| buffered(tile, size))
}

/// A row-major shape for all or most of `range`, with each dimension's stride in the source, as
/// the largest move from stored elements shows them.
fn axes(data: &Data, range: &Move) -> Vec<Loop> {
    let largest = Walk::new(data, range.clone())
        .take(SAMPLE)
        .filter(|(leaf, _)| !matches!(leaf, Leaf::Splat(_)))
        .map(|(_, stored)| stored)
        .max_by_key(Move::count);
    let loops = largest.map(|stored| stored.simplified().loops).unwrap_or_default();
    let (mut axes, mut span) = (Vec::new(), range.count());
    for each in loops.into_iter().chain([Loop { extent: 1, from: 0, to: 1 }]) {
        if axes.is_empty() || (each.to < span && span % each.to == 0) {
            axes.push(Loop { extent: span / each.to, from: each.from.abs(), to: each.to });
            span = each.to;
        }
    }
    axes
}

/// Halves one extent at a time: the one that leaves the runs cheapest to start.
fn tile_shape(axes: &[Loop], size: usize, budget: Budget) -> Dims {
    let by_target: Vec<usize> = (0..axes.len()).rev().collect();
    let mut by_source = by_target.clone();
    by_source.sort_by_key(|&axis| axes[axis].from);
    let run = |tile: &Dims, fastest_first: &[usize]| {
        let partial = fastest_first.iter().position(|&axis| tile[axis] < axes[axis].extent);
        let inside = &fastest_first[..partial.map_or(axes.len(), |at| at + 1)];
        inside.iter().map(|&axis| tile[axis].cast_unsigned()).product::<usize>() * size
    };
    // The time that starting the runs takes, over that of moving the bytes, times `EVEN`.
    let overhead = |tile: &Dims| {
        EVEN * budget.source_run / run(tile, &by_source)
            + EVEN * budget.target_run / run(tile, &by_target)
    };
    let bytes = |tile: &Dims| tile.iter().product::<isize>().cast_unsigned() * size;
    let with = |tile: &Dims, axis: usize, extent: usize| {
        let mut changed = tile.clone();
        changed[axis] = extent.cast_signed();
        changed
    };
    // A multiple of the transpose kernels' block leaves them no ragged edge.
    let in_blocks = |extent: usize| extent.next_multiple_of(if extent > BLOCK { BLOCK } else { 1 });
    let mut tile: Dims = axes.iter().map(|axis| axis.extent).collect();
    while let Some(best) = (0..axes.len())
        .filter(|&axis| tile[axis] > 1)
        .map(|axis| with(&tile, axis, in_blocks(tile[axis].cast_unsigned().div_ceil(2))))
        .min_by_key(overhead)
        && (bytes(&tile) > budget.large || (bytes(&tile) > budget.small && overhead(&best) <= EVEN))
    {
        tile = best;
    }
    // The last halving may have left much of the budget unused, which can lengthen the reads.
    let partial = by_source.iter().find(|&&axis| tile[axis] < axes[axis].extent);
    let Some(&across) = partial.filter(|_| overhead(&tile) > EVEN) else { return tile };
    let [extent, ours] = [axes[across].extent, tile[across]].map(isize::cast_unsigned);
    let most = budget.large / (bytes(&tile) / ours) / BLOCK * BLOCK;
    if most <= ours {
        return tile;
    }
    with(&tile, across, in_blocks(extent.div_ceil(extent.div_ceil(most))).min(extent))
}

fn cut(whole: Move, tile: Dims) -> impl Iterator<Item = Move> {
    let grid: Dims = zip(&whole.loops, &tile).map(|(axis, n)| (axis.extent - 1) / n + 1).collect();
    (0..product(&grid)).map(move |number| {
        let place = delinearize(number, &grid);
        (0..grid.len()).fold(whole.clone(), |part, axis| {
            let first = place[axis] * tile[axis];
            part.narrowed(axis, first, tile[axis].min(part.loops[axis].extent - first))
        })
    })
}

/// `tile`, with its runs one after another at the start of the target.
fn buffered(tile: Move, size: usize) -> Move {
    let tile = tile.simplified();
    let [into, _] = tile.by_way_of(&spaced(&tile.loops, |each| each.from, size).0);
    into
}
