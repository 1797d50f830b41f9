"""One reduction, and the terms that stand for its results."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeAlias

from padfold import smt
from padfold.ir import Op, Type
from padfold.ir.view import static
from padfold.smt import Scalar
from padfold.smt.scalars import Applied, Chosen, origin_of, traced
from padfold.smt.terms import Condition, all_of, unique
from padfold.verify.symbolic.context import Context, Index, any_index, inside, unknown_element
from padfold.verify.symbolic.matching import Sample, sample

# The most iterations that are written out: of every reduction in a thorough proof, and of one whose
# counterpart is written out.
_UNROLLED, _SHORT = 32, 64

Judge: TypeAlias = Callable[[Sequence[Scalar], Sequence[Scalar]], bool]
"""Whether the second scalars are proved to stand for the first, in the present case."""


def agree(before: Sequence[Scalar], after: Sequence[Scalar]) -> Condition:
    return all_of(*map(smt.agrees, before, after))


@dataclass(eq=False)
class Reduction:
    """At each point of `parallel`, it runs `step` through `reduced` in lexicographic order."""

    context: Context
    types: Sequence[Type]
    parallel: Index
    """The extents of the loops that choose an element of the results."""
    reduced: Index
    start: Callable[[Index], Sequence[Scalar]]
    step: Callable[[Index, Index, Sequence[Scalar]], Sequence[Scalar]]
    """Takes the parallel loops, the reduced ones and the accumulators."""
    thorough: bool = False
    """Write it out if it is short, and look for lanes in which it does nothing."""
    name: str = field(default_factory=lambda: unique("reduction"))
    """The function for its result `n` is called `name.n`."""
    is_original: bool = False
    is_defined: bool = False
    """Its results are known to be defined. `study` sets this."""
    is_open: bool = False
    """Its results may be computed from `tensor.empty`. `study` sets this too."""

    @property
    def iterations(self) -> float:
        """Infinite if their number is dynamic."""
        extents = static(self.reduced)
        return math.inf if extents is None else math.prod(extents)

    @property
    def is_short(self) -> bool:
        return self.iterations <= _SHORT

    @property
    def is_written_out(self) -> bool:
        return self.iterations <= (_UNROLLED if self.thorough else 1)

    @cached_property
    def last_op(self) -> Op | None:
        """The op with which a step is likely to end."""
        point, iteration = any_index(self.parallel), any_index(self.reduced)
        with self.context.guessing(inside(point, self.parallel), inside(iteration, self.reduced)):
            return last_op(self.step(point, iteration, self.accumulators())[0])

    def accumulators(self, defined: bool = False) -> list[Scalar]:
        return [unknown_element(type, unique("accumulator"), (), defined) for type in self.types]

    def at(self, point: Index) -> Sequence[Scalar]:
        lane = Lane(self, point)
        if self.is_written_out:
            return lane.written_out()
        if self.thorough and self._is_idle(point):
            return self.start(point)
        flags = self.is_defined, self.is_open
        return [
            traced(unknown_element(type, f"{self.name}.{n}", point, *flags), Ended(lane, n))
            for n, type in enumerate(self.types)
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
        context, point, iteration = self.context, any_index(self.parallel), any_index(self.reduced)
        with context.apart(inside(point, self.parallel)), context.hiding(lambda _: True):
            values = list(self.start(point))
            with context.within(inside(iteration, self.reduced)):
                values += self.step(point, iteration, self.accumulators(defined=True))
        self.is_defined = all(value.undefined is False for value in values)
        self.is_open = any(value.blank is not False for value in values)


class Lane(NamedTuple):
    """A reduction at one point of its parallel loops."""

    reduction: Reduction
    point: Index

    def start(self) -> Sequence[Scalar]:
        return self.reduction.start(self.point)

    def step(self, iteration: Index, values: Sequence[Scalar]) -> Sequence[Scalar]:
        return self.reduction.step(self.point, iteration, values)

    def sample(self) -> Sample:
        values = self.reduction.accumulators()
        return sample(
            self.reduction.context, self.reduction.reduced, lambda i: self.step(i, values)
        )

    def written_out(self) -> Sequence[Scalar]:
        """The results, by running each step. The extents must be static."""
        values = self.start()
        for iteration in itertools.product(*map(range, self.reduction.reduced)):
            values = self.step(iteration, values)
        return values


class Ended(NamedTuple):
    """The origin of a result of a reduction."""

    lane: Lane
    position: int


def last_op(value: Scalar) -> Op | None:
    """The op that made it, or that makes each accumulator of the reduction that did."""
    origin = origin_of(value)
    if isinstance(origin, Chosen):
        return last_op(origin.then) or last_op(origin.otherwise)
    if isinstance(origin, Ended):
        return origin.lane.reduction.last_op
    return origin.op if isinstance(origin, Applied) else None
