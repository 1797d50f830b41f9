"""Works out how two boxes of loops correspond, from the elements that each reads.

If the original reads `x[50 * b + m]` where the new op reads `x[16 * p + q]`, then `b` and `m` are
the digits of `16 * p + q`. That needs no knowledge of the new layout. The result is only a guess,
which the caller goes on to prove.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeAlias

import z3

from padfold.smt import Scalar
from padfold.smt.digits import Sum, total
from padfold.smt.lemmas import elements
from padfold.smt.terms import lift, substituted
from padfold.verify.symbolic.context import Context, Index, any_index, inside

Reads: TypeAlias = dict[str, list[list[Sum]]]
"""By the name of an unknown tensor, the indices at which it is read, the lowest first."""


class Map(NamedTuple):
    """A function from index to index."""

    variables: Index
    results: Index

    def of(self, context: Context, index: Index) -> Index:
        return [context.lower(substituted(at, self.variables, index)) for at in self.results]


class Sample(NamedTuple):
    """What any one iteration of a box reads."""

    box: Index
    iteration: Index
    reads: Reads


def sample(context: Context, box: Index, read: Callable[[Index], Iterable[Scalar]]) -> Sample:
    with context.guessing(inside(iteration := any_index(box), box)):
        return Sample(box, iteration, reads_of(context, read(iteration)))


def reads_of(context: Context, scalars: Iterable[Scalar]) -> Reads:
    found: Reads = {}
    for name, index in elements(lift(scalar.term) for scalar in scalars):
        # A padded tensor is read through a choice that holds the index in bounds.
        index = [at.arg(1) if z3.is_app_of(at, z3.Z3_OP_ITE) else at for at in index]
        if index:
            found.setdefault(name, []).append(list(map(context.indices.sum, index)))
    for indices in found.values():
        indices.sort(key=lambda index: [at.constant for at in index])
    return found


def differences(olds: Reads, news: Reads) -> list[Sum]:
    """Sums that are 0 where both sides read the same elements."""
    pairs = (pair for name in olds for pair in zip(olds[name], news.get(name, ()), strict=False))
    found = (total((1, a), (-1, b)) for pair in pairs for a, b in zip(*pair, strict=True))
    return list(dict.fromkeys(found))
