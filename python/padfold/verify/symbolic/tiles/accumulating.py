"""Loops over the tiles of a reduction.

If each trip updates every element of the carried tensor from that element alone, the loop is itself
a reduction: over its trips, and within a trip over the reduction in its body. A last tile may be
short, so the box of iterations takes the longest tile, and a step past the end of one does nothing.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from padfold import smt
from padfold.ir import Op, Value, control, linalg, tensor
from padfold.smt import Scalar, UnsupportedError
from padfold.smt.scalars import select
from padfold.smt.terms import Condition, Integer, Term, all_of, equal, implies, lower, same, unique
from padfold.verify.symbolic import tensors
from padfold.verify.symbolic.context import (
    Index,
    Symbolic,
    Tensor,
    any_index,
    inside,
    unknown_element,
)
from padfold.verify.symbolic.machine import describe
from padfold.verify.symbolic.reductions.origins import Mention, lanes_in
from padfold.verify.symbolic.reductions.reduction import Reduction
from padfold.verify.symbolic.tiles.loop import Loop

_MOVES = (tensor.ExtractSlice, tensor.InsertSlice, tensor.Cast, tensor.Pad)


def _is_only_accumulated(carried: Value) -> bool:
    """Whether its elements are only moved, and used as inits. No step can then read one."""
    reached, end = [carried], carried.block.ops[-1]
    for value in reached:
        for user in value.users:
            found = () if user == end else _passed_on(user, value)
            if found is None:
                return False
            reached += [result for result in found if result not in reached]
    return True


def _passed_on(user: Op, value: Value) -> Sequence[Value] | None:
    """The values that get their first elements from `value`. None for any other kind of use."""
    if isinstance(user, tensor.DimOf):
        return ()
    if user.name == "scf.yield" and isinstance(user.parent, control.For):
        return user.parent.results if len(user.operands) == 1 else None
    if len(user.results) != 1:
        return None
    if isinstance(user, control.For):
        return [user.result, user.body.arguments[1]]
    is_init = isinstance(user, linalg.Structured) and value not in user.inputs
    return user.results if is_init or isinstance(user, _MOVES) else None


class _Update(NamedTuple):
    """What a trip makes of one element."""

    element: Scalar
    inner: Sequence[Mention]
    """The reductions of the body that it reads."""
    keeps_shape: bool


def _update(loop: Loop, trip: Integer, index: Index, carried: Tensor) -> _Update:
    context, reductions = loop.machine.context, loop.machine.proof.reductions
    with reductions.tile() as made:
        (yielded,) = loop.once([trip], [carried])
        with context.apart(inside(index, carried.shape)):
            element = context.read(yielded, index)
    inner = [found for found in lanes_in(element) if found.lane.reduction in made]
    return _Update(element, inner, all(map(same, yielded.shape, carried.shape)))


def _equal(left: Scalar, right: Scalar) -> Condition:
    return all_of(smt.agrees(left, right), smt.agrees(right, left))


def _numbers(term: Term) -> set[int]:
    if isinstance(number := lower(term), int):
        return {abs(number)}
    return set().union(*map(_numbers, term.children()))


def _inner_box(loop: Loop, carried: Tensor) -> Index | None:
    """Extents that hold the reduction of any trip. None if the update has another form."""
    context, shape = loop.machine.context, carried.shape
    (trip,), index = loop.any_trips(), any_index(shape)
    with context.apart(loop.runs([trip])):
        new, inner, keeps_shape = _update(loop, trip, index, carried)
    if not keeps_shape:
        return None
    with context.apart(loop.runs([trip]), inside(index, shape)):
        old = context.read(carried, index)
        if not inner:
            alone = _update(loop, trip, index, tensors.uniform(old, shape)).element
            return () if context.holds(_equal(new, alone), exact=False) else None
        if len(inner) > 1 or len(inner[0].lane.reduction.types) > 1:
            return None
        (lane, guard), (reduction, point) = inner[0], inner[0].lane
        starts = all_of(inside(point, reduction.parallel), _equal(lane.start()[0], old))
        ends = _equal(new, select(guard, reduction.at(point)[0], old))
        if not context.holds(all_of(implies(guard, starts), ends), exact=False):
            return None
        box = []
        for extent in reduction.reduced:
            # A tile's extent is at most a number in its own formula, as in `min(32, n - k)`, or
            # else it is that of a whole dimension.
            wholes = [n for value in loop.outside.values() for n in getattr(value, "shape", ())]
            bounds = [*sorted(_numbers(extent) - {0}), *(n for n in wholes if same(n, extent))]
            fitting = (n for n in bounds if context.decide(implies(guard, extent <= n)) is True)
            box.append(next(fitting, None))
    return None if any(extent is None for extent in box) else box


def results(loop: Loop) -> list[Symbolic] | None:
    """The result, if the loop is seen to accumulate into one tensor."""
    proof, context = loop.machine.proof, loop.machine.context
    if proof.thorough or not (loop.is_on_tensors and loop.op.is_pure) or len(loop.inits) != 1:
        return None
    if not (_is_only_accumulated(loop.carried[0]) and loop.is_modelled()):
        return None
    init, name = loop.inits[0], unique("carried")
    type, shape = init.element, init.shape
    carried = Tensor(type, shape, lambda index: unknown_element(type, name, index, defined=False))
    if (box := _inner_box(loop, carried)) is None:
        return None

    def step(index: Index, iteration: Index, values: Sequence[Scalar]) -> list[Scalar]:
        (trip, *within), (old,) = iteration, values
        new, inner, _ = _update(loop, trip, index, tensors.uniform(old, shape))
        if not inner:
            # The trip leaves the element alone, or its reduction has at most one iteration.
            is_first = all_of(*(equal(at, 0) for at in within))
            return [tensors.either(context, is_first, lambda: new, lambda: old)]
        lane, guard = inner[0]
        if len(inner) > 1 or len(lane.reduction.reduced) != len(within):
            raise UnsupportedError(f"the trips of the {describe(loop.op)} are not all alike")
        runs = all_of(guard, inside(within, lane.reduction.reduced))
        return [tensors.either(context, runs, lambda: lane.step(within, values)[0], lambda: old)]

    def start(index: Index) -> list[Scalar]:
        return [context.read(init, index)]

    loop.deal_with_traps([carried])
    reduction = Reduction(context, [type], shape, [loop.bounds[0].trips, *box], start, step)
    reduction.study(is_known=False)
    proof.reductions.enter(reduction, loop.machine.side, describe(loop.op))
    return [Tensor(type, shape, lambda index: reduction.at(index)[0])]
