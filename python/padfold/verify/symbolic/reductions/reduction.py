"""One reduction, and the terms that stand for its results."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from padfold import smt
from padfold.ir import Type
from padfold.smt import Scalar
from padfold.smt.scalars import select
from padfold.smt.terms import Condition, all_of, unique
from padfold.verify.symbolic.context import Context, Index, any_index, inside, unknown_element
from padfold.verify.symbolic.matching import Match
from padfold.verify.symbolic.reductions.links import Box, Link

# A thorough proof writes out reductions of up to this many iterations.
_UNROLLED = 32


def agree(before: Sequence[Scalar], after: Sequence[Scalar]) -> Condition:
    return all_of(*map(smt.agrees, before, after))


@dataclass(eq=False)
class Reduction:
    """At each point of `parallel`, it runs `step` through `reduced` in lexicographic order."""

    context: Context
    types: Sequence[Type]
    parallel: Box
    """The loops that choose an element of the results."""
    reduced: Index
    start: Callable[[Index], Sequence[Scalar]]
    step: Callable[[Index, Index, Sequence[Scalar]], Sequence[Scalar]]
    """Takes the parallel loops, the reduced ones and the accumulators."""
    thorough: bool = False
    """Write it out if it is short, and look for lanes in which it does nothing."""
    twin: tuple[Reduction, Link | Match] | None = None
    """A reduction of the original that agrees with this one, wherever the link finds a point."""
    name: str = field(default_factory=lambda: unique("reduction"))
    """The function for its result `n` is called `name.n`."""
    is_defined: bool = False
    """Its results are known to be defined. `study` sets this."""
    is_open: bool = False
    """Its results may be computed from `tensor.empty`. `study` sets this too."""

    @property
    def is_written_out(self) -> bool:
        static = all(isinstance(extent, int) for extent in self.reduced)
        return static and math.prod(self.reduced) <= (_UNROLLED if self.thorough else 1)

    def at(self, point: Index) -> Sequence[Scalar]:
        if self.twin is None:
            return self.own(point)
        twin, link = self.twin
        there, shared = link.place(self.context, point)
        if isinstance(shared := self.context.decide(shared), bool):
            return twin.at(there) if shared else self.own(point)
        both = zip(twin.at(there), self.own(point), strict=True)
        return [select(shared, old, new) for old, new in both]

    def accumulators(self, defined: bool = False) -> list[Scalar]:
        return [unknown_element(type, unique("accumulator"), (), defined) for type in self.types]

    def own(self, point: Index) -> Sequence[Scalar]:
        """The results at `point`, without regard to a twin."""
        if self.is_written_out:
            values = self.start(point)
            for iteration in itertools.product(*map(range, self.reduced)):
                values = self.step(point, iteration, values)
            return values
        if self.thorough and self._is_idle(point):
            return self.start(point)
        return [
            unknown_element(type, f"{self.name}.{position}", point, self.is_defined, self.is_open)
            for position, type in enumerate(self.types)
        ]

    def _is_idle(self, point: Index) -> bool:
        """Whether no iteration changes the accumulator, as in a lane of zero weights."""
        context, iteration, old = self.context, any_index(self.reduced), self.accumulators()
        with context.apart(inside(iteration, self.reduced)):
            return context.decide(agree(old, self.step(point, iteration, old))) is True

    def study(self, is_known: bool) -> None:
        """Find out by induction whether the results are defined, unless that is known."""
        if is_known:
            self.is_defined = True
            return
        point, iteration = any_index(self.parallel.extents), any_index(self.reduced)
        with self.context.apart(inside(point, self.parallel.extents)):
            values = list(self.start(point))
            with self.context.within(inside(iteration, self.reduced)):
                values += self.step(point, iteration, self.accumulators(defined=True))
        self.is_defined = all(value.undefined is False for value in values)
        self.is_open = any(value.blank is not False for value in values)
