//! Cuts a move into pieces that are affine in the indices of its source, so that each piece can
//! be handed through a view, a pad or a concatenation whole.

use std::iter::zip;

use smallvec::SmallVec;

use super::{Dims, Int, Loop, Move, View, delinearize, dot, linearize, strides};

/// A move in two parts, of which one may be empty.
pub type Halves = Box<[Move; 2]>;

/// A move with its source offsets as indices: iteration `i` reads `start + sum(i * step)`.
/// That holds if no index carries into the next, as [`carry`](Self::carry) tells.
#[derive(Debug, Clone)]
pub struct Aligned<T = isize> {
    pub whole: Move<T>,
    pub start: Dims<T>,
    pub steps: SmallVec<[Dims<T>; 4]>,
}

impl<T: Int> Aligned<T> {
    /// `whole` must stay inside `shape` and have no negative source stride.
    pub fn new(whole: Move<T>, shape: &[T]) -> Self {
        let steps = whole.loops.iter().map(|each| delinearize(each.from, shape)).collect();
        Self { start: delinearize(whole.from, shape), steps, whole }
    }

    /// The largest index that the move reads along `dim`.
    pub fn last(&self, dim: usize) -> T {
        let reach = |(each, step): (&Loop<T>, &Dims<T>)| (each.extent - T::of(1)) * step[dim];
        zip(&self.whole.loops, &self.steps).map(reach).fold(self.start[dim], T::add)
    }

    /// Positive if an index along `dim` would run past the end of `shape`.
    pub fn carry(&self, dim: usize, shape: &[T]) -> T {
        self.last(dim) + T::of(1) - shape[dim]
    }

    /// The same move, reading from what `view` is a view of.
    pub fn through(&self, view: &View<T>) -> Move<T> {
        self.rebased(view.at(&self.start), |step| dot(step, &view.strides))
    }

    /// The same move, reading from the part that sits on `lattice`. It must read nothing else.
    pub fn onto(&self, lattice: &Lattice<T>) -> Move<T> {
        let shrunk = |index: &[T]| zip(index, &lattice.steps).map(|(&i, &by)| i / by).collect();
        let moved: Dims<T> = zip(&self.start, &lattice.offsets).map(|(&i, &by)| i - by).collect();
        let start: Dims<T> = shrunk(&moved);
        let strides = strides(&lattice.shape);
        self.rebased(linearize(&start, &lattice.shape), |step| dot(&shrunk(step), &strides))
    }

    fn rebased(&self, from: T, stride: impl Fn(&[T]) -> T) -> Move<T> {
        let loops = zip(&self.whole.loops, &self.steps)
            .map(|(each, step)| Loop { from: stride(step), ..*each })
            .collect();
        Move { from, to: self.whole.to, loops }
    }
}

/// Where a part sits in a larger tensor: its index `i` is at `offsets + i * steps`.
#[derive(Debug, Clone)]
pub struct Lattice<T = isize> {
    pub shape: Dims<T>,
    pub offsets: Dims<T>,
    /// All positive.
    pub steps: Dims<T>,
}

impl<T: Int> Lattice<T> {
    /// The index in the larger tensor of the part's last element along `dim`.
    pub fn last(&self, dim: usize) -> T {
        self.offsets[dim] + (self.shape[dim] - T::of(1)) * self.steps[dim]
    }

    /// Positive if all of `piece` is before or after the part along `dim`.
    pub fn gap(&self, piece: &Aligned<T>, dim: usize) -> T {
        (self.offsets[dim] - piece.last(dim)).larger(piece.start[dim] - self.last(dim))
    }

    /// Positive if some of `piece` is before or after the part along `dim`.
    pub fn overhang(&self, piece: &Aligned<T>, dim: usize) -> T {
        (self.offsets[dim] - piece.start[dim]).larger(piece.last(dim) - self.last(dim))
    }
}

impl Lattice {
    /// Whether `piece` reads only the part, or none of it. If neither, two halves to ask about.
    pub fn holds(&self, piece: &Aligned) -> Result<bool, Halves> {
        let dims = 0..self.shape.len();
        if dims.clone().any(|dim| self.gap(piece, dim) > 0) {
            return Ok(false);
        }
        if let Some(dim) = dims.clone().find(|&dim| self.overhang(piece, dim) > 0) {
            piece.beside(dim, self.offsets[dim])?;
            return Err(piece.cut(dim, self.last(dim) + 1 - piece.start[dim], |_| true));
        }
        for dim in dims {
            let step = self.steps[dim];
            let phase = (piece.start[dim] - self.offsets[dim]) % step;
            // Loops that advance by whole steps keep the phase, so only the others matter.
            let drifts = |stride: isize| stride % step != 0;
            let room = if phase == 0 { 1 } else { step - phase };
            if piece.reach(dim, drifts) >= room {
                let periods = piece.by_period(dim, step, drifts);
                return Err(periods.unwrap_or_else(|| piece.cut(dim, room, drifts)));
            }
            if phase != 0 {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// `whole` as indices into `shape`. If an index would carry, two halves that come closer.
pub fn align(mut whole: Move, shape: &[isize]) -> Result<Aligned, Halves> {
    whole.orient(|each| each.from);
    let piece = Aligned::new(whole, shape);
    let Some(dim) = (0..shape.len()).rfind(|&dim| piece.carry(dim, shape) > 0) else {
        return Ok(piece);
    };
    let periods = piece.by_period(dim, shape[dim], |_| true);
    Err(periods.unwrap_or_else(|| piece.cut(dim, shape[dim] - piece.start[dim], |_| true)))
}

/// The choice of a cut decides only how many pieces there are: every cut keeps the elements.
impl Aligned {
    /// Passes if the piece is wholly on one side of `boundary`, and otherwise cuts it there.
    pub fn beside(&self, dim: usize, boundary: isize) -> Result<(), Halves> {
        if self.start[dim] < boundary && boundary <= self.last(dim) {
            return Err(self.cut(dim, boundary - self.start[dim], |_| true));
        }
        Ok(())
    }

    /// The position, extent and step of the loops that advance along `dim` by a `chosen` step.
    fn along(
        &self,
        dim: usize,
        chosen: impl Fn(isize) -> bool,
    ) -> impl Iterator<Item = (usize, isize, isize)> {
        zip(&self.whole.loops, &self.steps)
            .enumerate()
            .map(move |(which, (each, step))| (which, each.extent, step[dim]))
            .filter(move |&(_, _, step)| step > 0 && chosen(step))
    }

    fn reach(&self, dim: usize, chosen: impl Fn(isize) -> bool) -> isize {
        self.along(dim, chosen).map(|(_, extent, step)| (extent - 1) * step).sum()
    }

    /// Groups a loop that returns to the same phase modulo `modulus`, so that all its periods are
    /// cut at once. This is what makes a range of a matrix three pieces and not one a row.
    fn by_period(
        &self,
        dim: usize,
        modulus: isize,
        chosen: impl Fn(isize) -> bool,
    ) -> Option<Halves> {
        self.along(dim, chosen).find_map(|(which, extent, step)| {
            let period = modulus / gcd(modulus, step);
            (extent >= 2 * period).then(|| Box::new(self.whole.grouped(which, period)))
        })
    }

    /// Splits the coarsest loop after the last iteration that advances by less than `room`.
    fn cut(&self, dim: usize, room: isize, chosen: impl Fn(isize) -> bool + Copy) -> Halves {
        let coarsest = self.along(dim, chosen).max_by_key(|&(_, _, step)| step);
        let (which, extent, step) = coarsest.expect("only a loop can cross a boundary");
        let others = self.reach(dim, chosen) - (extent - 1) * step;
        Box::new(self.whole.split(which, (room - 1 - others).max(0) / step + 1))
    }
}

fn gcd(a: isize, b: isize) -> isize {
    if b == 0 { a } else { gcd(b, a % b) }
}
