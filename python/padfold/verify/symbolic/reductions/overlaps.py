"""Says which iterations of one box correspond to which of another."""

from __future__ import annotations

from typing import NamedTuple

from padfold.smt.equations import solution
from padfold.smt.terms import Condition, Integer, all_of, equal
from padfold.verify.symbolic.context import Context, Index, any_index, inside
from padfold.verify.symbolic.matching import Map, Sample, differences
from padfold.verify.symbolic.tensors import delinearize, linearize


class Overlap(NamedTuple):
    """It holds the pairs of iterations that `forth` and `back` take to each other.

    So whatever the two maps are, no iteration is in more than one pair.
    """

    own: Index
    other: Index
    forth: Map
    back: Map

    def flipped(self) -> Overlap:
        return Overlap(self.other, self.own, self.back, self.forth)

    def partner(self, context: Context, iteration: Index) -> tuple[Index, Condition]:
        """The iteration of `other` that goes with one inside `own`, and whether there is one."""
        there = self.forth.of(context, iteration)
        returns = map(equal, self.back.of(context, there), iteration)
        return there, context.indices.condition(all_of(inside(there, self.other), *returns))


def by_reads(context: Context, own: Sample, other: Sample) -> Overlap:
    """Iterations correspond if they read the same elements."""
    zeros = differences(own.reads, other.reads)
    with context.within(inside(own.iteration, own.box), inside(other.iteration, other.box)):
        forth, back = (
            Map(a.iteration, [0 if x is None else x for x in found])
            for a, b in ((own, other), (other, own))
            for found in [solution(context.indices, zeros, b.iteration)]
        )
    return Overlap(own.box, other.box, forth, back)


def by_position(context: Context, own: Index, other: Index, shift: Integer = 0) -> Overlap:
    """Iteration number `n` of `own` corresponds to number `n + shift` of `other`."""

    def shifted(source: Index, dest: Index, shift: Integer) -> Map:
        iteration = any_index(source)
        position = context.lower(linearize(context, iteration, source) + shift)
        return Map(iteration, delinearize(context, position, dest))

    return Overlap(own, other, shifted(own, other, shift), shifted(other, own, -shift))
