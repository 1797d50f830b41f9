//! Cuts a range of a constant into tiles that are read and written in long runs.

use std::iter::zip;

use super::buffer::row_pitch;
use super::data::Data;
use super::leaf::Leaf;
use super::walk::Walk;
use crate::index::{Dims, Loop, Move, delinearize, product};

/// Moves looked at to learn how the source is laid out.
const SAMPLE: usize = 256;

/// Sizes in bytes that suit one kind of source and target.
#[derive(Clone, Copy)]
pub struct Budget {
    /// A tile is cut down to this if its runs stay long enough.
    pub small: usize,
    /// It is cut down to this whatever becomes of its runs.
    pub large: usize,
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

/// Halves one extent at a time: the one that leaves the shorter kind of run longest.
fn tile_shape(axes: &[Loop], size: usize, budget: Budget) -> Dims {
    let by_target: Vec<usize> = (0..axes.len()).rev().collect();
    let mut by_source = by_target.clone();
    by_source.sort_by_key(|&axis| axes[axis].from);
    let run = |tile: &Dims, fastest_first: &[usize]| {
        let partial = fastest_first.iter().position(|&axis| tile[axis] < axes[axis].extent);
        let inside = &fastest_first[..partial.map_or(axes.len(), |at| at + 1)];
        inside.iter().map(|&axis| tile[axis].cast_unsigned()).product::<usize>() * size
    };
    // In 1024ths of the wanted length, so that short runs can be told apart.
    let score = |tile: &Dims| {
        let source = run(tile, &by_source).saturating_mul(1024) / budget.source_run;
        let target = run(tile, &by_target).saturating_mul(1024) / budget.target_run;
        (source.min(target), source.max(target))
    };
    let mut tile: Dims = axes.iter().map(|axis| axis.extent).collect();
    loop {
        let bytes = tile.iter().product::<isize>().cast_unsigned() * size;
        let halved = by_target.iter().filter(|&&axis| tile[axis] > 1).map(|&axis| {
            let mut smaller = tile.clone();
            let half = tile[axis].cast_unsigned().div_ceil(2);
            // A multiple of the transpose kernels' block leaves them no ragged edge.
            smaller[axis] = half.next_multiple_of(if half > 32 { 32 } else { 1 }).cast_signed();
            smaller
        });
        match halved.max_by_key(score) {
            Some(best)
                if bytes > budget.large || (bytes > budget.small && score(&best).0 >= 1024) =>
            {
                tile = best;
            }
            _ => return tile,
        }
    }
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
    let mut tile = tile.simplified();
    let mut pitch = 1;
    for each in tile.loops.iter_mut().rev() {
        if each.from != pitch {
            pitch = row_pitch(pitch, size);
        }
        (each.to, pitch) = (pitch, pitch * each.extent);
    }
    Move { to: 0, ..tile }
}
