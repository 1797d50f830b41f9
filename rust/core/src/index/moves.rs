//! A loop nest that moves elements, and the ways to reshape one without changing what it moves.

use smallvec::{SmallVec, smallvec};

use super::Int;

/// `extent` iterations, each `from` further in the source and `to` further in the target.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Loop<T = isize> {
    pub extent: T,
    pub from: T,
    pub to: T,
}

impl<T: Int> Loop<T> {
    /// `self` and `inner` as one loop. That is valid if both of the returned gaps are 0.
    pub fn merged(self, inner: Self) -> (Self, [T; 2]) {
        let gaps = [self.from - inner.extent * inner.from, self.to - inner.extent * inner.to];
        (Self { extent: self.extent * inner.extent, ..inner }, gaps)
    }
}

/// `target[to + sum(i * loop.to)] = source[from + sum(i * loop.from)]` for every iteration.
/// No extent is 0 and no target is written twice, so the order of the loops does not matter.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Move<T = isize> {
    pub from: T,
    pub to: T,
    pub loops: SmallVec<[Loop<T>; 6]>,
}

impl<T: Int> Move<T> {
    /// `count` adjacent elements, to the start of the target.
    pub fn run(from: T, count: T) -> Self {
        let only = Loop { extent: count, from: T::of(1), to: T::of(1) };
        Self { from, to: T::of(0), loops: smallvec![only] }
    }

    pub fn count(&self) -> T {
        self.loops.iter().fold(T::of(1), |count, each| count * each.extent)
    }

    /// Only `count` iterations of loop `which`, beginning with iteration `first`.
    pub fn narrowed(&self, which: usize, first: T, count: T) -> Self {
        let mut part = self.clone();
        part.from = self.from + first * self.loops[which].from;
        part.to = self.to + first * self.loops[which].to;
        part.loops[which].extent = count;
        part
    }

    /// The iterations of loop `which` before `at`, and the others.
    pub fn split(&self, which: usize, at: T) -> [Self; 2] {
        let rest = self.loops[which].extent - at;
        [self.narrowed(which, T::of(0), at), self.narrowed(which, at, rest)]
    }

    /// Loop `which` as whole groups of `period` iterations, walked by a new last loop, and the
    /// iterations left over. Either part may be empty.
    pub fn grouped(&self, which: usize, period: T) -> [Self; 2] {
        let Loop { extent, from, to } = self.loops[which];
        let groups = extent / period;
        let [mut body, rest] = self.split(which, groups * period);
        body.loops[which] = Loop { extent: groups, from: from * period, to: to * period };
        body.loops.push(Loop { extent: period, from, to });
        [body, rest]
    }

    /// Runs loop `which` backwards.
    pub fn reverse(&mut self, which: usize) {
        let Loop { extent, from, to } = self.loops[which];
        self.from = self.from + (extent - T::of(1)) * from;
        self.to = self.to + (extent - T::of(1)) * to;
        self.loops[which] = Loop { extent, from: T::of(0) - from, to: T::of(0) - to };
    }

    /// The move into a buffer in which the loops have `strides`, and the move on from there.
    pub fn by_way_of(&self, strides: &[T]) -> [Self; 2] {
        let loops = || self.loops.iter().zip(strides);
        let into = loops().map(|(&each, &to)| Loop { to, ..each }).collect();
        let onward = loops().map(|(&each, &from)| Loop { from, ..each }).collect();
        let zero = T::of(0);
        [
            Self { from: self.from, to: zero, loops: into },
            Self { from: zero, to: self.to, loops: onward },
        ]
    }

    /// The same move counted in bytes, with a new last loop over the bytes of an element.
    pub fn in_bytes(&self, width: T) -> Self {
        let scaled =
            |each: &Loop<T>| Loop { from: each.from * width, to: each.to * width, ..*each };
        let mut loops: SmallVec<_> = self.loops.iter().map(scaled).collect();
        loops.push(Loop { extent: width, from: T::of(1), to: T::of(1) });
        Self { from: self.from * width, to: self.to * width, loops }
    }
}

impl Move {
    /// Drops loops of one iteration, and turns the others so that `stride` is not negative.
    pub fn orient(&mut self, stride: impl Fn(&Loop) -> isize) {
        self.loops.retain(|each| each.extent > 1);
        for which in 0..self.loops.len() {
            if stride(&self.loops[which]) < 0 {
                self.reverse(which);
            }
        }
    }

    /// The fewest loops that do the same, in the order of the target: its fastest comes last.
    pub fn simplified(mut self) -> Self {
        self.orient(|each| each.to);
        self.loops.sort_unstable_by_key(|each| -each.to);
        self.loops.dedup_by(|inner, outer| {
            let (merged, gaps) = outer.merged(*inner);
            if gaps == [0, 0] {
                *outer = merged;
            }
            gaps == [0, 0]
        });
        self
    }

    /// The same move as runs that are adjacent on both sides, and the length of a run.
    pub fn into_runs(self) -> (Self, usize) {
        let mut runs = self.simplified();
        match runs.loops.last() {
            Some(&Loop { extent, from: 1, to: 1 }) => {
                runs.loops.pop();
                (runs, extent.cast_unsigned())
            }
            _ => (runs, 1),
        }
    }

    /// The same move, with its innermost long loop last. Stepping an outer loop costs as much as
    /// several short runs.
    pub fn with_a_long_last_loop(mut self) -> Self {
        if let Some(long) = self.loops.iter().rposition(|each| each.extent >= 8) {
            self.loops[long..].rotate_left(1);
        }
        self
    }

    /// The move without its last loop, and that loop.
    pub fn rows(&self) -> (Self, Loop) {
        let mut outer = self.clone();
        let row = outer.loops.pop().unwrap_or(Loop { extent: 1, from: 0, to: 0 });
        (outer, row)
    }

    /// Calls `body` with the source and target offset of each iteration, the last loop fastest.
    #[expect(clippy::inline_always, reason = "a vector body inlines only into its own caller")]
    #[inline(always)]
    pub fn for_each(&self, mut body: impl FnMut(usize, usize)) {
        let once = Loop { extent: 1, from: 0, to: 0 };
        let (&inner, outer) = self.loops.split_last().unwrap_or((&once, &[]));
        let mut index = super::Dims::from_elem(0, outer.len());
        let (mut from, mut to) = (self.from, self.to);
        'nest: loop {
            for i in 0..inner.extent {
                body((from + i * inner.from).cast_unsigned(), (to + i * inner.to).cast_unsigned());
            }
            for (i, each) in index.iter_mut().zip(outer).rev() {
                if *i + 1 < each.extent {
                    (*i, from, to) = (*i + 1, from + each.from, to + each.to);
                    continue 'nest;
                }
                (*i, from, to) = (0, from - *i * each.from, to - *i * each.to);
            }
            return;
        }
    }

    /// As [`for_each`](Self::for_each), but `body` is not called again once it has failed.
    pub fn try_for_each<E>(
        &self,
        mut body: impl FnMut(usize, usize) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut outcome = Ok(());
        self.for_each(|from, to| {
            if outcome.is_ok() {
                outcome = body(from, to);
            }
        });
        outcome
    }
}
