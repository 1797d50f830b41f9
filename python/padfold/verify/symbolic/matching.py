"""Works out how two boxes of loops correspond, from the elements that each reads.

If the original reads `x[50 * b + m]` where the new op reads `x[16 * p + q]`, then `b` and `m` are
the digits of `16 * p + q`. That needs no knowledge of the new layout. The result is only a guess,
which the caller goes on to prove.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import z3

from padfold.smt import Scalar
from padfold.smt.digits import Digit, Sum, total
from padfold.smt.lemmas import elements
from padfold.smt.terms import Condition, all_of, lift, same, substituted
from padfold.verify.symbolic.context import Context, Index, any_index, inside


class Match(NamedTuple):
    """The new box's point `here` is the old box's point `there`, if that box has it."""

    old: Index
    new: Index
    here: Index
    there: Index

    def place(self, context: Context, point: Index) -> tuple[Index, Condition]:
        """As `Link.place`."""
        there = [context.lower(substituted(at, self.here, point)) for at in self.there]
        return there, inside(there, self.old)

    def any_shared(self, context: Context) -> tuple[Index, Index, Condition]:
        """As `Link.any_shared`."""
        here = any_index(self.new)
        there = [substituted(at, self.here, here) for at in self.there]
        return there, here, all_of(inside(here, self.new), inside(there, self.old))

    @property
    def is_identity(self) -> bool:
        olds, news = (*self.old, *self.there), (*self.new, *self.here)
        return len(olds) == len(news) and all(map(same, olds, news))


def _reads(context: Context, scalars: Sequence[Scalar], point: Index) -> dict[Hashable, list[Sum]]:
    """The indices at which the scalars read tensors, by the tensor and the index at the origin."""
    found, indices, origin = dict[Hashable, list[Sum]](), context.indices, [0] * len(point)
    for name, index in elements(lift(scalar.term) for scalar in scalars):
        # A padded tensor is read through a choice that holds the index in bounds.
        index = [at.arg(1) if z3.is_app_of(at, z3.Z3_OP_ITE) else at for at in index]
        first = (indices.sum(substituted(at, point, origin)) for at in index)
        found.setdefault((name, *first), list(map(indices.sum, index)))
    return found


def match(
    context: Context,
    old: Index,
    new: Index,
    read_old: Callable[[Index], Sequence[Scalar]],
    read_new: Callable[[Index], Sequence[Scalar]],
) -> Match | None:
    """Each function gives what its side computes at a point of its box."""
    there, here = any_index(old), any_index(new)
    with context.guessing(inside(there, old), inside(here, new)):
        olds, news = _reads(context, read_old(there), there), _reads(context, read_new(here), here)
        indices, digits = context.indices, dict[Hashable, Sum]()
        for key in (key for key in olds if key in news):
            for was, now in zip(olds[key], news[key], strict=True):
                digits = _solved(context, was, now) | digits
        found = [_assembled(context, indices.sum(at), digits) for at in there]
        if any(one is None for one in found):
            return None
        return Match(old, new, here, [indices.term(one) for one in found if one is not None])


def _solved(context: Context, was: Sum, now: Sum) -> dict[Hashable, Sum]:
    """The value of each atom of `was` that makes it `now`, if the atoms count like digits."""
    ranges, found = context.indices.ranges, {}
    rest = total((1, now), (-1, Sum(was.constant)))
    terms = sorted(was.terms, key=lambda term: -abs(term[1]))
    for position, (atom, factor) in enumerate(terms):
        low, high = ranges.of(Sum(0, frozenset(terms[position + 1 :])))
        if factor < 0 or low < 0 or high >= factor:
            return {}
        found[atom], rest = ranges.divided(rest, factor)
    return found


def _assembled(context: Context, variable: Sum, digits: dict[Hashable, Sum]) -> Sum | None:
    """The value of an old loop, from its digits, the lowest first."""
    for atom, _ in variable.terms:
        if atom in digits:
            return digits[atom]
    own = [x for x in digits if isinstance(x, Digit) and x.number == variable]
    parts, unit = list[tuple[int, Sum]](), 1
    for digit in sorted(own, key=lambda digit: digit.unit):
        if digit.unit == unit:
            parts.append((unit, digits[digit]))
            if digit.base is None:
                return context.indices.ranges.merged(total(*parts))
            unit *= digit.base
    return None if variable.terms else variable
