"""Calls, branches and loops.

A loop is written out if it is short. A tiled one is a function of the index: see `tiles`. Any
loop can be paired with a loop of the original that has the same bounds: if their inits agree, and
one iteration keeps any carried values in agreement, their results agree by induction.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import z3

from padfold.ir import Op, Value, control
from padfold.smt import Scalar, UnsupportedError
from padfold.smt.integers import is_set
from padfold.smt.scalars import select
from padfold.smt.terms import (
    Integer,
    all_of,
    choose,
    equal,
    negate,
    unique,
)
from padfold.verify.programs.program import is_counted
from padfold.verify.symbolic import tensors
from padfold.verify.symbolic.context import (
    Index,
    Symbolic,
    Tensor,
    UnprovedError,
)
from padfold.verify.symbolic.hoisting import Counter
from padfold.verify.symbolic.machine import Machine, describe, models
from padfold.verify.symbolic.tiles import accumulating, parallel
from padfold.verify.symbolic.tiles.loop import Bounds, Loop

# The most ops that writing out one loop may come to: in a thorough proof, or for want of a pair.
_UNROLLED = 4000
_CALL_DEPTH = 24


@models(*control.CALLS)
def _call(machine: Machine, op: Op, *arguments: Symbolic) -> list[Symbolic]:
    callee = control.callee(op)
    if callee is None or len(callee.regions[0]) != 1:
        raise UnsupportedError(f"@{op.attr('callee')} is not a function of one block")
    if callee in machine.calls or len(machine.calls) >= _CALL_DEPTH:
        raise UnsupportedError(f"recursion through @{callee.symbol} is not modelled")
    inner = Machine(machine.proof, machine.side, {})
    inner.calls, inner.inside = (*machine.calls, callee), machine.inside
    return inner.block(callee.body, arguments)


@models("scf.if")
def _if(machine: Machine, op: Op, condition: Scalar) -> list[Symbolic]:
    context = machine.context
    taken = context.decide(is_set(machine.size(op, condition)))
    if isinstance(taken, bool):
        region = op.regions[0 if taken else 1]
        return machine.block(region[0], ()) if region else []
    sides = []
    for region, guard in zip(op.regions, (taken, negate(taken)), strict=True):
        with context.apart(guard):
            sides.append(machine.block(region[0], ()) if region else [])

    def merge(then: Any, other: Any) -> Symbolic:
        if isinstance(then, Scalar):
            return select(taken, then, other)

        def at(index: Index) -> Scalar:
            reads = (lambda: context.read(then, index), lambda: context.read(other, index))
            return tensors.either(context, taken, *reads)

        shape = [choose(taken, *pair) for pair in zip(then.shape, other.shape, strict=True)]
        return Tensor(then.element, shape, at)

    return list(map(merge, *sides))


class _Summary(NamedTuple):
    """One iteration of a loop of the original: any one, on any carried values."""

    case: object
    types: Sequence[object]
    bounds: Bounds
    inits: Sequence[Symbolic]
    counter: Counter
    carried: Sequence[Symbolic]
    yielded: Sequence[Symbolic]
    results: list[Symbolic]
    effects: int
    """How many ops with effects an iteration runs."""
    stages: tuple[int, int]
    """Those of the original before and after the loop."""


@models("scf.for")
def _for(machine: Machine, op: control.For, *operands: Any) -> list[Symbolic]:
    if not is_counted(op):
        raise UnsupportedError(f"scf.for over {op.counter.type} is not modelled")
    proof, inits = machine.proof, operands[3:]
    bounds = Bounds(*(machine.size(op, operand) for operand in operands[:3]))
    machine.require(op, bounds.step > 0)
    is_static = all(isinstance(bound, int) for bound in bounds) and bounds.step > 0
    trips = max(0, -((bounds.lower - bounds.upper) // bounds.step)) if is_static else _UNROLLED
    is_short = is_static and trips * len(op.walk()) <= _UNROLLED
    if trips > 1 and not (is_short and proof.thorough):
        proof.could_be_thorough |= is_short
        if (results := _as_a_whole(machine, op, bounds, inits)) is not None:
            return results
        if not is_short:
            raise UnprovedError(f"no loop of the original matches the {describe(op)}")
    carried = list(inits)
    for trip in range(trips):
        carried = _iterate(machine, op, bounds, trip, carried)
    return carried


def _as_a_whole(
    machine: Machine, op: control.For, bounds: Bounds, inits: Sequence[Symbolic]
) -> list[Symbolic] | None:
    """The results of a loop, without writing out its trips."""

    def iterate(machine: Machine, trips: Index, carried: Sequence[Symbolic]) -> list[Symbolic]:
        return _iterate(machine, op, bounds, trips[0], carried)

    def untiled() -> list[Symbolic] | None:
        return parallel.results(loop) or accumulating.results(loop)

    proof, loop = machine.proof, Loop(machine, op, [bounds], inits, iterate, machine.captured(op))
    eager = proof.untile or proof.reductions.is_in_tile or machine.side == "again"
    if results := untiled() if eager else parallel.results(loop, slabs=True):
        return results
    if machine.side == "before":
        proof.could_untile |= loop.is_on_tensors
        return _summarized(machine, op, bounds, inits)
    if machine.side == "after" and (results := _paired(machine, op, bounds, inits)) is not None:
        return results
    return None if eager else untiled()


def _iterate(
    machine: Machine, op: control.For, bounds: Bounds, trip: Integer, carried: Sequence[Symbolic]
) -> list[Symbolic]:
    machine.counters.append(bounds.counter(trip))
    try:
        return machine.block(op.body, [Scalar(op.counter.type, machine.counters[-1]), *carried])
    finally:
        machine.counters.pop()


@contextmanager
def _inside(machine: Machine, counter: Counter) -> Iterator[None]:
    machine.inside.append(counter)
    try:
        yield
    finally:
        machine.inside.pop()


def _kinds(values: Sequence[Value]) -> list[object]:
    """Their types, without the extents, which the proof compares for itself."""
    return [(value.type.rank, value.type.element) for value in values]


def _alike(
    machine: Machine, op: Op, inits: Sequence[Symbolic], is_open: bool = False
) -> list[Symbolic]:
    shapes = (getattr(init, "shape", None) for init in inits)
    pairs = zip(op.results, shapes, strict=True)
    return [machine.proof.unknown(value.type, shape, is_open=is_open) for value, shape in pairs]


def _summarized(
    machine: Machine, op: control.For, bounds: Bounds, inits: Sequence[Symbolic]
) -> list[Symbolic]:
    context, trip, carried = machine.context, z3.Int(unique("trip")), _alike(machine, op, inits)
    earlier, entry = len(machine.proof.effects), context.stage
    counter, nests = (
        Counter(trip, bounds.lower, bounds.step, bounds.lower),
        len(machine.proof.nests),
    )
    one_trip = machine.on_any_trip(op, bounds.runs(trip), [(trip, bounds.trips)])
    with one_trip, _inside(machine, counter):
        yielded = _iterate(machine, op, bounds, trip, carried)
        if len(machine.proof.nests) == nests:
            machine.proof.nests.append(list(machine.inside))
        for old, new in zip(carried, yielded, strict=True):
            if isinstance(old, Tensor) and isinstance(new, Tensor):
                steady = all_of(*map(equal, old.shape, new.shape))
                context.prove(steady, f"the {describe(op)} may change the shape of what it carries")
        effects = len(machine.proof.effects) - earlier
        # Many new loops may be paired with one that has no effects, and need not equal each other.
        is_open = not effects and any(map(machine.proof.may_be_blank, (*inits, *yielded)))
    types, results = _kinds(op.body.arguments), _alike(machine, op, inits, is_open)
    if effects:
        # What one iteration does says nothing about the time before the effects of the others.
        del machine.proof.nests[nests:]
        context.stage += 1
    stages = entry, context.stage
    loop = _Summary(
        context.case, types, bounds, inits, counter, carried, yielded, results, effects, stages
    )
    machine.proof.loops.append(loop)
    return results


def _paired(
    machine: Machine, op: control.For, bounds: Bounds, inits: Sequence[Symbolic]
) -> list[Symbolic] | None:
    proof, context = machine.proof, machine.context
    types = _kinds(op.body.arguments)
    loops: list[_Summary] = proof.loops
    for position, loop in enumerate(loops):
        if (loop.case, loop.types) != (context.case, types) or not context.has_passed(
            loop.stages[0]
        ):
            continue
        if not context.holds(all_of(*map(equal, loop.bounds, bounds)), exact=False):
            continue
        if any(proof.agree(old, new, False) for old, new in zip(loop.inits, inits, strict=True)):
            continue
        # The next loop of this kind is more likely to be the next one of the original.
        proof.loops.append(proof.loops.pop(position))
        later = len(proof.effects) - loop.effects
        trip = loop.counter.variable
        with context.within(loop.bounds.runs(trip)), _inside(machine, loop.counter):
            yielded = _iterate(machine, op, loop.bounds, trip, loop.carried)
            if len(proof.effects) != later:
                raise UnprovedError(f"the {describe(op)} has other effects than the original's")
            for old, new in zip(loop.yielded, yielded, strict=True):
                proof.conclude(old, new, f"what the {describe(op)} carries")
        context.pass_to(loop.stages[1])
        return loop.results
    return None
