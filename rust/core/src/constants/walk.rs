//! Hands a move down through the transforms of a constant, until each piece reads one leaf.

use super::data::{Content, Data};
use super::leaf::Leaf;
use crate::index::{Aligned, Dims, Halves, Lattice, Move, align};

/// Starting a run costs about as much as writing this many bytes. So where runs are short, it is
/// faster to paint: to write all of a base, and then the part over it.
const RUN_COST: usize = 256;
/// A part with more paths than this is never painted, or nested parts would multiply the work.
const MOST_PATHS_TO_PAINT: usize = 4;

/// The moves that read leaves. Later ones may overwrite earlier ones, so their order matters.
/// The stack is explicit because a chain of transforms can be of any length.
pub struct Walk<'a>(Vec<(&'a Data, Move)>);

impl<'a> Walk<'a> {
    pub fn new(data: &'a Data, wanted: Move) -> Self {
        Self(vec![(data, wanted)])
    }

    fn insert(&mut self, base: &'a Data, part: &'a Data, lattice: &Lattice, wanted: Move) {
        let mut around = Vec::new();
        for_each_piece(wanted.clone(), &base.0.extents, |piece| {
            if lattice.holds(&piece)? {
                self.0.push((part, piece.onto(lattice)));
            } else {
                around.push((base, piece.whole));
            }
            Ok(())
        });
        let runs: usize = around.iter().map(|(_, piece)| target_runs(piece)).sum();
        let bytes = wanted.count().cast_unsigned() * base.width();
        // Down a chain of inserts, each piece around this part would be cut again by the next.
        let splinters = around.len() > 1 && base.0.paths > MOST_PATHS_TO_PAINT;
        if (splinters || runs > bytes / RUN_COST) && part.0.paths <= MOST_PATHS_TO_PAINT {
            self.0.push((base, wanted));
        } else {
            self.0.append(&mut around);
        }
    }

    fn concat(
        &mut self,
        whole: &Data,
        parts: &'a [Data],
        starts: &[isize],
        dim: usize,
        wanted: Move,
    ) {
        let rank = whole.shape().len();
        for_each_piece(wanted, &whole.0.extents, |piece| {
            let which = starts.partition_point(|&start| start <= piece.start[dim]) - 1;
            let shape = parts[which].0.extents.clone();
            piece.beside(dim, starts[which] + shape[dim])?;
            let mut offsets = Dims::from_elem(0, rank);
            offsets[dim] = starts[which];
            let lattice = Lattice { shape, offsets, steps: Dims::from_elem(1, rank) };
            self.0.push((&parts[which], piece.onto(&lattice)));
            Ok(())
        });
    }
}

impl<'a> Iterator for Walk<'a> {
    type Item = (&'a Leaf, Move);

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let (mut data, mut wanted) = self.0.pop()?;
            wanted.orient(|each| each.from);
            let reach: isize = wanted.loops.iter().map(|each| (each.extent - 1) * each.from).sum();
            // Most of a long chain of inserts is nowhere near any one tile.
            while let Content::Insert { base, first, last, .. } = &data.0.content
                && (wanted.from + reach < *first || *last < wanted.from)
            {
                data = base;
            }
            match &data.0.content {
                Content::Leaf(leaf) => return Some((leaf, wanted)),
                Content::View { source, view } => match align(wanted, &view.shape) {
                    Ok(piece) => self.0.push((source, piece.through(view).simplified())),
                    Err(halves) => self.0.extend(non_empty(*halves).map(|half| (data, half))),
                },
                Content::Insert { base, part, lattice, .. } => {
                    self.insert(base, part, lattice, wanted);
                }
                Content::Concat { parts, starts, dim } => {
                    self.concat(data, parts, starts, *dim, wanted);
                }
            }
        }
    }
}

/// Cuts `whole` until each piece is aligned to `shape` and `take` does not cut it further.
fn for_each_piece(
    whole: Move,
    shape: &[isize],
    mut take: impl FnMut(Aligned) -> Result<(), Halves>,
) {
    let mut pending = vec![whole];
    while let Some(piece) = pending.pop() {
        if let Err(halves) = align(piece, shape).and_then(&mut take) {
            pending.extend(non_empty(*halves));
        }
    }
}

fn target_runs(piece: &Move) -> usize {
    let fastest = piece.clone().simplified().loops.pop().filter(|each| each.to == 1);
    (piece.count() / fastest.map_or(1, |each| each.extent)).cast_unsigned()
}

fn non_empty(halves: [Move; 2]) -> impl Iterator<Item = Move> {
    halves.into_iter().rev().filter(|half| half.count() > 0)
}
