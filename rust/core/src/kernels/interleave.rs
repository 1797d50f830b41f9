//! Transposes where one side has only 2, 4 or 8 elements: tiles such as 16x2 and 8x4, and back.

use super::runs::in_strips;
use super::{Vectors, copy_with};
use crate::index::{Loop, Move};

/// Steps down the rows that are taken before the same cache lines are visited again.
pub const STRIP: isize = 16;

/// One step: load a 16-byte vector at each of `loads`, mix them, and store one at each of `stores`.
pub struct Interleave {
    /// The bytes of an element.
    pub len: usize,
    /// Whether rows are joined, element by element in turns. If not, they are taken apart.
    pub joins: bool,
    pub loads: Vec<usize>,
    pub stores: Vec<usize>,
}

/// Executes `runs` if it joins a few rows of `len`-byte runs or parts them, and says whether it did.
pub fn copy(vectors: Vectors, runs: &Move, len: usize, source: &[u8], target: &mut [u8]) -> bool {
    let Vectors::Native(level) = vectors else { return false };
    let Some((step, at, rests)) = plan(runs, len, true).or_else(|| plan(runs, len, false)) else {
        return false;
    };
    for rest in rests {
        copy_with(vectors, &rest, 1, source, target);
    }
    for part in in_strips(at.simplified(), STRIP) {
        level.interleave(&step, &part, source, target);
    }
    true
}

/// The step, the places where it runs, and the moves of bytes that fill no whole vector.
fn plan(runs: &Move, len: usize, joins: bool) -> Option<(Interleave, Move, Vec<Move>)> {
    let (size, lanes) = (len.cast_signed(), Some(16 / len).filter(|lanes| lanes * len == 16)?);
    // A loop's stride on the side where the rows lie apart, and on the side where they are mixed.
    let apart = |each: &Loop| if joins { each.from } else { each.to };
    let mixed = |each: &Loop| if joins { each.to } else { each.from };
    let mut at = runs.clone();
    let rows = at.loops.remove(at.loops.iter().position(|each| mixed(each) == size)?);
    if ![2, 4, 8].contains(&rows.extent) || rows.extent * size > 16 || apart(&rows) < 0 {
        return None;
    }
    // Take loops that continue a row until it fills a vector. The fastest is last in `block`.
    let mut block = Move { from: 0, to: 0, loops: [rows][..].into() };
    let (mut filled, mut rests) = (size, Vec::new());
    while filled < 16 {
        let which = at.loops.iter().position(|each| apart(each) == filled && mixed(each) > 0)?;
        let count = at.loops[which].extent.min(16 / filled);
        if count < 2 || 16 / filled % count != 0 {
            return None;
        }
        let [body, mut rest] = at.grouped(which, count);
        rest.loops.extend(block.loops.iter().copied().chain(Move::run(0, size).loops));
        rests.extend(Some(rest).filter(|rest| rest.count() > 0));
        at = body;
        block.loops.insert_many(0, at.loops.pop());
        filled *= count;
    }
    // In this order the elements are mixed, so each vector of them must lie in one piece there.
    let mut places = Vec::new();
    block.for_each(|from, to| places.push(if joins { [from, to] } else { [to, from] }));
    if !places.chunks(lanes).all(|vector| vector.windows(2).all(|w| w[0][1] + len == w[1][1])) {
        return None;
    }
    let starts = places.iter().take(rows.extent.cast_unsigned()).map(|place| place[0]).collect();
    let pieces = places.iter().step_by(lanes).map(|place| place[1]).collect();
    let (loads, stores) = if joins { (starts, pieces) } else { (pieces, starts) };
    Some((Interleave { len, joins, loads, stores }, at, rests))
}
