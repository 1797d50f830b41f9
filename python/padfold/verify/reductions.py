"""Reductions: unknown functions of their parallel loops, shown equal in pairs by induction.

Take two reductions at one point of their parallel loops. Each runs through a box of iterations in
lexicographic order, so both meet the iterations that the boxes share in the same order. Suppose:

1. their first accumulators agree;
2. a shared iteration takes any one accumulator to results that agree;
3. any other iteration leaves any accumulator as it is.

Then the accumulators agree after each iteration, by induction, and so do the results.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from padfold import smt
from padfold.ir import Type
from padfold.smt import Scalar
from padfold.smt.scalars import select
from padfold.smt.terms import Condition, Integer, all_of, same, unique
from padfold.verify.context import Index, any_index, inside, unknown_element
from padfold.verify.machine import Proof

# A thorough proof writes out reductions of up to this many iterations.
_UNROLLED = 32
# How many of the original's reductions are tried: with floats uninterpreted, then exactly.
_CANDIDATES, _EXACT_CANDIDATES = 12, 2

Pairs = Sequence[tuple[int, int]]
"""Which loop of the original's reduction is which of the other's. Any other loop stands at 0."""


@dataclass(eq=False)
class Reduction:
    proof: Proof
    types: Sequence[Type]
    parallel: Index
    """The extents of the loops that choose an element of the results."""
    reduced: Index
    start: Callable[[Index], Sequence[Scalar]]
    step: Callable[[Index, Index, Sequence[Scalar]], Sequence[Scalar]]
    """From the parallel loops, the reduced ones and the accumulators."""
    twin: tuple[Reduction, Pairs] | None = None
    is_taken: bool = False
    _name: str = field(default_factory=lambda: unique("reduction"))
    _defined: bool | None = None

    @property
    def is_written_out(self) -> bool:
        static = all(isinstance(extent, int) for extent in self.reduced)
        return static and math.prod(self.reduced) <= (_UNROLLED if self.proof.thorough else 1)

    def at(self, point: Index) -> Sequence[Scalar]:
        context = self.proof.context
        if self.is_written_out:
            values = self.start(point)
            for iteration in itertools.product(*map(range, self.reduced)):
                values = self.step(point, iteration, values)
            return values
        if self.twin is None:
            return self._unknown(point)
        twin, pairs = self.twin
        there = _placed(len(twin.parallel), [(old, point[new]) for old, new in pairs])
        rest = [at == 0 for loop, at in enumerate(point) if all(loop != new for _, new in pairs)]
        shared = context.decide(all_of(inside(there, twin.parallel), *rest))
        if isinstance(shared, bool):
            return twin.at(there) if shared else self._unknown(point)
        both = zip(twin.at(there), self._unknown(point), strict=True)
        return [select(shared, old, new) for old, new in both]

    def accumulators(self, defined: bool = False) -> list[Scalar]:
        return [unknown_element(type, unique("accumulator"), (), defined) for type in self.types]

    def _unknown(self, point: Index) -> Sequence[Scalar]:
        if self.proof.thorough and self._is_idle(point):
            return self.start(point)
        names = (f"{self._name}.{position}" for position in range(len(self.types)))
        pairs = zip(self.types, names, strict=True)
        return [unknown_element(type, name, point, bool(self._defined)) for type, name in pairs]

    def _is_idle(self, point: Index) -> bool:
        """Whether no iteration changes the accumulator, as in a lane of zero weights."""
        context, iteration, old = self.proof.context, any_index(self.reduced), self.accumulators()
        with context.apart(inside(iteration, self.reduced)):
            return context.decide(_agree(old, self.step(point, iteration, old))) is True

    def study(self) -> None:
        """Find out whether the results are sure to be defined, again by induction."""
        point, iteration = any_index(self.parallel), any_index(self.reduced)
        with self.proof.context.within(inside(point, self.parallel)):
            values = list(self.start(point))
            with self.proof.context.within(inside(iteration, self.reduced)):
                values += self.step(point, iteration, self.accumulators(defined=True))
        self._defined = all(value.undefined is False for value in values)


class _Match(NamedTuple):
    old: Reduction
    parallel: Pairs
    reduced: Pairs


def _placed(count: int, entries: Sequence[tuple[int, Integer]]) -> list[Integer]:
    known = dict(entries)
    return [known.get(loop, 0) for loop in range(count)]


def _agree(before: Sequence[Scalar], after: Sequence[Scalar]) -> Condition:
    return all_of(*map(smt.agrees, before, after))


def _pairings(old: Index, new: Index) -> Iterator[Pairs]:
    """Loops in order: all of them, or else those whose extent is not 1."""
    if len(old) == len(new):
        yield [(loop, loop) for loop in range(len(old))]
    olds, news = ([loop for loop, n in enumerate(side) if not same(n, 1)] for side in (old, new))
    if len(olds) == len(news) and (olds != news or len(old) != len(new)):
        yield list(zip(olds, news, strict=True))


def _matches(new: Reduction, olds: Sequence[Reduction]) -> list[_Match]:
    return [
        _Match(old, parallel, reduced)
        for old in olds
        for parallel in _pairings(old.parallel, new.parallel)
        for reduced in _pairings(old.reduced, new.reduced)
    ]


def _permuted(match: _Match) -> Iterator[_Match]:
    if len(match.parallel) <= 3:
        olds, news = ([pair[side] for pair in match.parallel] for side in (0, 1))
        for order in list(itertools.permutations(news))[1:]:
            yield match._replace(parallel=list(zip(olds, order, strict=True)))


def _is_plausible(new: Reduction, match: _Match) -> bool:
    """Padding or its removal moves all extents one way, and keeps some element in common."""
    old = match.old
    sizes = [(old.parallel[a], new.parallel[b]) for a, b in match.parallel]
    sizes += [(old.reduced[a], new.reduced[b]) for a, b in match.reduced]
    known = [(a, b) for a, b in sizes if isinstance(a, int) and isinstance(b, int)]
    return all(a <= b for a, b in known) or all(a >= b for a, b in known)


def pair(new: Reduction) -> bool:
    """Look for a reduction of the original that `new` agrees with, wherever both have elements."""
    alike = [old for old in new.proof.reductions if list(old.types) == list(new.types)]
    alike.sort(key=lambda old: (old.is_taken, old.is_written_out))
    every = _matches(new, alike)
    likely = [match for match in every if _is_plausible(new, match)]
    permuted = [m for match in every[:3] for m in _permuted(match) if _is_plausible(new, m)]
    attempts = [(match, False) for match in (*likely[:_CANDIDATES], *permuted)]
    for match, exact in (*attempts, *((match, True) for match in likely[:_EXACT_CANDIDATES])):
        if _induction(new, match, exact):
            new.twin, match.old.is_taken = (match.old, match.parallel), True
            return True
    return False


def _shared(old: Index, new: Index, pairs: Pairs) -> tuple[Index, Index, Condition]:
    """One point of both boxes, as each of them numbers its loops."""
    index = any_index([old[a] for a, _ in pairs], [new[b] for _, b in pairs])
    there = _placed(len(old), [(a, at) for (a, _), at in zip(pairs, index, strict=True)])
    here = _placed(len(new), [(b, at) for (_, b), at in zip(pairs, index, strict=True)])
    return there, here, all_of(inside(there, old), inside(here, new))


def _induction(new: Reduction, match: _Match, exact: bool) -> bool:
    old, context = match.old, new.proof.context
    there, here, in_both = _shared(old.parallel, new.parallel, match.parallel)
    values = new.accumulators()
    with context.within(in_both):
        if not context.holds(_agree(old.start(there), new.start(here)), exact):
            return False
        old_at, new_at, in_both = _shared(old.reduced, new.reduced, match.reduced)
        with context.within(in_both):
            results = old.step(there, old_at, values), new.step(here, new_at, values)
            if not context.holds(_agree(*results), exact):
                return False
        for a, b in match.reduced:
            for side, point, loop, end in (
                (new, here, b, old.reduced[a]),
                (old, there, a, new.reduced[b]),
            ):
                if context.decide(side.reduced[loop] <= end) is True:
                    continue
                iteration = any_index(side.reduced)
                with context.within(inside(iteration, side.reduced), iteration[loop] >= end):
                    after = side.step(point, iteration, values)
                    idle = _agree(values, after) if side is new else _agree(after, values)
                    if not context.holds(idle, exact):
                        return False
    return True
