"""Branches and loops, on values of known shapes."""

from __future__ import annotations

from collections.abc import Sequence

from padfold.ir import Builder, Op, Type, Value
from padfold.patterns.shapes.casts import (
    as_type,
    join,
    known_type,
    narrow_arguments,
    narrow_operands,
)
from padfold.rewriting.pattern import Declined, Outcome, pattern

LOOPS = ("scf.for", "scf.while")


def inits_of(loop: Op) -> Sequence[Value]:
    return loop.operands[3:] if loop.name == "scf.for" else loop.operands


def _cast_back(build: Builder, new: Op, old: Op) -> list[Value]:
    return [build.cast(a, b.type) for a, b in zip(new.results, old.results, strict=True)]


@pattern("scf.if")
def take_branch(op: Op, build: Builder) -> Outcome:
    """if(constant) -> the ops of the branch that runs."""
    condition = op.operands[0].as_int
    if condition is None:
        return Declined("its condition is not known before the run", quiet=True)
    blocks = op.regions[0 if condition else 1]
    return build.inline(blocks[0], ()) if blocks else ()


@pattern("scf.if")
def static_branches(op: Op, build: Builder) -> Outcome:
    """A result gets the extents on which both branches agree."""
    types = [
        join([known_type(region[0].yielded[result.index]) for region in op.regions], result.type)
        for result in op.results
    ]
    if types == [result.type for result in op.results]:
        return Declined("its branches agree on no further extent", quiet=True)
    new = build.clone(op, None, types)
    for (block,) in new.regions:
        narrow_operands(build, block.ops[-1], types)
    return _cast_back(build, new, op)


@pattern(*LOOPS)
def static_loop(op: Op, build: Builder, *, carried: list[Type], results: list[Type]) -> Outcome:
    """The loop on the `carried` types, which every iteration is known to keep."""
    inits = [as_type(build, *pair) for pair in zip(inits_of(op), carried, strict=True)]
    new = build.clone(op, [*op.operands[: len(op.operands) - len(inits)], *inits], results)
    first, last = new.regions[0][0], new.regions[-1][0]
    narrow_arguments(build, first, carried)
    if first != last:
        narrow_operands(build, first.ops[-1], results)
        narrow_arguments(build, last, results)
    narrow_operands(build, last.ops[-1], carried)
    return _cast_back(build, new, op)
