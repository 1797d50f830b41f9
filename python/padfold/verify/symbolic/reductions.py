"""Reductions: unknown functions of their parallel loops, shown equal in pairs by induction.

Take two reductions at one point of their parallel loops. Each runs through a box of iterations in
lexicographic order, so both meet the iterations that the boxes share in the same order. Suppose:

1. their first accumulators agree;
2. a shared iteration takes any one accumulator to results that agree;
3. any other iteration leaves any accumulator as it is.

Then the accumulators agree after each iteration, by induction, and so do the results.

Adding +0.0 changes only -0.0, so rule 3 may leave out that one accumulator if it cannot occur.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from padfold import smt
from padfold.ir import Type
from padfold.smt import Scalar
from padfold.smt.formats import bits_of, float_sort
from padfold.smt.scalars import select
from padfold.smt.terms import Condition, Integer, all_of, equal, implies, product, same, unique
from padfold.verify.symbolic.context import Context, Index, any_index, inside, unknown_element
from padfold.verify.symbolic.machine import Proof
from padfold.verify.symbolic.tensors import regrouping

# A thorough proof writes out reductions of up to this many iterations.
_UNROLLED = 32
# How many of the original's reductions are tried: with floats uninterpreted, then exactly.
_CANDIDATES, _EXACT_CANDIDATES = 12, 2


class _Link(NamedTuple):
    """How a box of loops corresponds to one of the original."""

    old: Index
    new: Index
    pairs: Sequence[tuple[int, int]] | None
    """Which old loop is which new one. Any other has an extent of 1.

    None if the boxes are equally large and are run through in step, as when a loop is split.
    """

    def place(self, context: Context, point: Index) -> Index:
        """The old loops, at a point of the new ones."""
        if self.pairs is None:
            return regrouping(context, self.new, self.old)(point)
        return _placed(len(self.old), [(old, point[new]) for old, new in self.pairs])

    def shared(self, context: Context) -> tuple[Index, Index, Condition]:
        """Any point of both boxes: as the old loops, as the new ones, and what it satisfies."""
        units = {new for old, new in self.pairs or () if same(self.old[old], 1)}
        here = any_index([1 if loop in units else extent for loop, extent in enumerate(self.new)])
        there = self.place(context, here)
        return there, here, all_of(inside(there, self.old), inside(here, self.new))

    @property
    def sizes(self) -> list[tuple[int, int]]:
        """The extents of the pairs, where both are known."""
        both = ((self.old[old], self.new[new]) for old, new in self.pairs or ())
        return [(a, b) for a, b in both if isinstance(a, int) and isinstance(b, int)]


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
    twin: tuple[Reduction, _Link] | None = None
    is_taken: bool = False
    _name: str = field(default_factory=lambda: unique("reduction"))
    _defined: bool | None = None

    @property
    def is_written_out(self) -> bool:
        static = all(isinstance(extent, int) for extent in self.reduced)
        return static and math.prod(self.reduced) <= (_UNROLLED if self.proof.thorough else 1)

    def at(self, point: Index) -> Sequence[Scalar]:
        context = self.proof.context
        if self.twin is None:
            return self._own(point)
        twin, link = self.twin
        there = link.place(context, point)
        shared = link.pairs is None or context.decide(inside(there, twin.parallel))
        if isinstance(shared, bool):
            return twin.at(there) if shared else self._own(point)
        both = zip(twin.at(there), self._own(point), strict=True)
        return [select(shared, old, new) for old, new in both]

    def accumulators(self, defined: bool = False) -> list[Scalar]:
        return [unknown_element(type, unique("accumulator"), (), defined) for type in self.types]

    def _own(self, point: Index) -> Sequence[Scalar]:
        if self.is_written_out:
            values = self.start(point)
            for iteration in itertools.product(*map(range, self.reduced)):
                values = self.step(point, iteration, values)
            return values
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

    def study(self, is_known: bool) -> None:
        """Find out whether the results are sure to be defined, again by induction."""
        if is_known:
            self._defined = True
            return
        point, iteration = any_index(self.parallel), any_index(self.reduced)
        with self.proof.context.within(inside(point, self.parallel)):
            values = list(self.start(point))
            with self.proof.context.within(inside(iteration, self.reduced)):
                values += self.step(point, iteration, self.accumulators(defined=True))
        self._defined = all(value.undefined is False for value in values)


class _Match(NamedTuple):
    old: Reduction
    parallel: _Link
    reduced: _Link

    @property
    def is_plausible(self) -> bool:
        """Padding, or its removal, moves all extents one way."""
        sizes = self.parallel.sizes + self.reduced.sizes
        return all(a <= b for a, b in sizes) or all(a >= b for a, b in sizes)


def _placed(count: int, entries: Sequence[tuple[int, Integer]]) -> list[Integer]:
    known = dict(entries)
    return [known.get(loop, 0) for loop in range(count)]


def _agree(before: Sequence[Scalar], after: Sequence[Scalar]) -> Condition:
    return all_of(*map(smt.agrees, before, after))


def _links(context: Context, old: Index, new: Index) -> Iterator[_Link]:
    """Loops in order: all of them, those whose extent is not 1, or regrouped."""
    if len(old) == len(new):
        yield _Link(old, new, [(loop, loop) for loop in range(len(old))])
    olds, news = ([loop for loop, n in enumerate(side) if not same(n, 1)] for side in (old, new))
    if len(olds) == len(news) and (olds != news or len(old) != len(new)):
        yield _Link(old, new, list(zip(olds, news, strict=True)))
    if len(olds) != len(news) and context.decide(equal(product(old), product(new))) is True:
        yield _Link(old, new, None)


def _permuted(match: _Match) -> Iterator[_Match]:
    pairs = match.parallel.pairs or ()
    if len(pairs) <= 3:
        for order in list(itertools.permutations(new for _, new in pairs))[1:]:
            turned = [(old, new) for (old, _), new in zip(pairs, order, strict=True)]
            yield match._replace(parallel=match.parallel._replace(pairs=turned))


def pair(new: Reduction) -> bool:
    """Look for a reduction of the original that `new` agrees with, wherever both have elements."""
    context = new.proof.context
    alike = [old for old in new.proof.reductions if list(old.types) == list(new.types)]
    if new.is_written_out:
        # It needs a pair only if the original's is not written out as well.
        alike = [old for old in alike if new.reduced and not (old.is_written_out or old.is_taken)]
    alike.sort(key=lambda old: (old.is_taken, old.is_written_out))

    def matches() -> Iterator[_Match]:
        for old in alike:
            for reduced in _links(context, old.reduced, new.reduced):
                for parallel in _links(context, old.parallel, new.parallel):
                    yield _Match(old, parallel, reduced)

    def likely(found: Iterable[_Match], count: int) -> Iterator[_Match]:
        return itertools.islice((match for match in found if match.is_plausible), count)

    permuted = (turned for match in itertools.islice(matches(), 3) for turned in _permuted(match))
    searches = [
        (likely(matches(), _CANDIDATES), False),
        (likely(permuted, _CANDIDATES), False),
        (likely(matches(), 0 if new.is_written_out else _EXACT_CANDIDATES), True),
    ]
    if new.proof.unpaired:
        # The proof is lost unless that one is unused, and all that read it will fail too.
        searches = [(likely(matches(), 1), False)]
    for found, exact in searches:
        for match in found:
            if _induction(new, match, exact):
                new.twin, match.old.is_taken = (match.old, match.parallel), True
                new.proof.suspects.pop(new, None)
                return True
    return False


def _induction(new: Reduction, match: _Match, exact: bool) -> bool:
    old, context = match.old, new.proof.context
    there, here, in_both = match.parallel.shared(context)
    values = new.accumulators()

    def fails(claim: Condition) -> bool:
        if context.holds(claim, exact):
            return False
        new.proof.suspects.setdefault(new, context.goal(claim))
        return True

    with context.within(in_both):
        if fails(_agree(old.start(there), new.start(here))):
            return False
        old_at, new_at, in_both = match.reduced.shared(context)
        with context.within(in_both):
            results = old.step(there, old_at, values), new.step(here, new_at, values)
            if fails(_agree(*results)):
                return False
        for a, b in match.reduced.pairs or ():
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
                    if context.holds(idle, exact=False):
                        continue
                    if _avoids_minus_zero(side, point, match.reduced):
                        idle = implies(_no_minus_zero(values), idle)
                    if fails(idle):
                        return False
    return True


def _no_minus_zero(values: Sequence[Scalar]) -> Condition:
    floats = (value for value in values if float_sort(value.type) is not None)
    return all_of(*(value.term != bits_of(-0.0, value.type) for value in floats))


def _avoids_minus_zero(side: Reduction, point: Index, link: _Link) -> bool:
    """Whether no iteration outside the shared box meets -0.0 in an accumulator.

    It holds at the start, or after a first iteration that is shared. Every iteration keeps it.
    """
    context, values = side.proof.context, side.accumulators()
    if _no_minus_zero(values) is True:
        return False
    if not context.holds(_no_minus_zero(side.start(point)), exact=False):
        first = [0] * len(side.reduced)
        is_shared = all_of(*(extent > 0 for extent in (*link.old, *link.new)))
        with context.within():
            cleared = _no_minus_zero(side.step(point, first, values))
            if not context.holds(all_of(is_shared, cleared), exact=False):
                return False
    iteration = any_index(side.reduced)
    with context.within(inside(iteration, side.reduced), _no_minus_zero(values)):
        return context.holds(_no_minus_zero(side.step(point, iteration, values)), exact=False)
