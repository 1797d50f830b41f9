"""Takes a sum apart into its terms, however reductions and single additions have put it together.

A product, a maximum and a minimum are taken apart in the same way.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from padfold import smt
from padfold.ir import Op
from padfold.smt import Scalar, bodies
from padfold.smt.floats import IDENTITIES
from padfold.smt.formats import float_sort
from padfold.smt.scalars import Applied, Chosen, is_same, origin_of, select
from padfold.smt.terms import depends_on, substituted
from padfold.verify.symbolic.context import Context, Index, any_index, inside
from padfold.verify.symbolic.reductions.origins import (
    UndecidedError,
    is_real,
    lane_of,
    settled,
    sources_of,
)
from padfold.verify.symbolic.reductions.reduction import Lane, Reduction

ASSOCIATIVE = {"arith.addi": 0, **{f"arith.{x}": IDENTITIES[x] for x in ("maximumf", "minimumf")}}
"""Ops whose operands may come in any order and grouping, each with its neutral element."""
_NEUTRAL = ASSOCIATIVE | {f"arith.{x}": IDENTITIES[x] for x in ("addf", "mulf")}

# No sum is taken apart into more parts than this, nor through more reductions inside each other.
_PARTS, _NESTED = 8192, 4


class IrregularError(Exception):
    """A step of a reduction is not seen to add one term to the accumulator."""


class Part(NamedTuple):
    """One term for each index of `box`, in lexicographic order. A single term has an empty box."""

    box: Index
    term: Callable[[Index], Scalar]


def single(value: Scalar) -> Part:
    return Part((), lambda _: value)


def is_fold(op: Op) -> bool:
    """Whether it is one of the ops above, and does nothing else."""
    if op.name not in _NEUTRAL or op.flags or op.attr("roundingmode") is not None:
        return False
    return op.type.element.kind != "float" or float_sort(op.type.element) is not None


class Fold:
    """Takes apart what one op has joined. Take the new value first, and then the original's."""

    def __init__(self, context: Context, op: Op) -> None:
        self._context, self.op, type = context, op, op.type.element
        self._neutral = smt.constant(type, type.encode(_NEUTRAL[op.name]))
        self._shared: set[Reduction] = set()
        """Those of the original that the new value reads. Both sides leave them whole."""
        self._is_new = True

    def turn_to_original(self) -> None:
        self._is_new = False

    def joined(self, left: Scalar, right: Scalar) -> Scalar:
        return bodies.scalar_op(self._context, self.op, [left, right]).values[0]

    def operands(self, value: Scalar) -> Sequence[Scalar]:
        """Its two operands, if the op made `value`."""
        origin = origin_of(value)
        if isinstance(origin, Applied) and origin.op.name == self.op.name and is_fold(origin.op):
            return origin.operands
        return ()

    def _is_opened(self, value: Scalar) -> bool:
        """Whether `value` is a result of a reduction that is to be taken apart."""
        if (lane := lane_of(value)) is None or len(lane.reduction.types) > 1:
            return False
        if self._is_new and lane.reduction.is_original:
            self._shared.add(lane.reduction)
        op = None if lane.reduction in self._shared else lane.reduction.last_op
        return op is not None and op.name == self.op.name and is_fold(op)

    def _way_to(self, value: Scalar, is_end: Callable[[Scalar], bool]) -> list[Scalar]:
        """The values from `value` down to such an end, through this op and through choices."""
        pending, users = [value], dict[int, Scalar | None]({id(value): None})
        while pending:
            if is_end(found := pending.pop()):
                way = [found]
                while (user := users[id(way[-1])]) is not None:
                    way.append(user)
                return way[::-1]
            is_choice = isinstance(origin_of(found), Chosen)
            for source in reversed(sources_of(found) if is_choice else self.operands(found)):
                if id(source) not in users:
                    users[id(source)] = found
                    pending.append(source)
        return []

    def _branch(self, choice: Chosen) -> Scalar:
        return choice.then if settled(self._context, choice.condition) else choice.otherwise

    def _peeled(self, value: Scalar, is_end: Callable[[Scalar], bool]) -> list[Scalar]:
        """Such an end if there is one, then the terms that are added to it, in order."""
        terms: list[Scalar] = []
        way = self._way_to(value, is_end)[::-1]
        while len(way) > 1:
            if isinstance(choice := origin_of(way.pop()), Chosen):
                value = self._branch(choice)
                way = way if value is way[-1] else self._way_to(value, is_end)[::-1]
            else:
                left, right = self.operands(value)
                value, term = (left, right) if left is way[-1] else (right, left)
                terms.append(term)
        return [value, *reversed(terms)]

    def in_order(self, value: Scalar) -> list[Part]:
        """The first accumulator, and then what is added to it."""
        parts: list[Part] = []
        while True:
            value, *terms = self._peeled(value, self._is_opened)
            parts[:0] = map(single, terms)
            if not (self._is_opened(value) and (lane := self._real(value))):
                return [single(value), *parts]
            parts.insert(0, Part(lane.reduction.reduced, partial(self._term, lane)))
            (value,) = lane.start()

    def starting_at(self, parts: Sequence[Part], start: Scalar) -> list[Part]:
        """The same sum, from `start` on if its first accumulator has only added to that."""
        terms = self._peeled(parts[0].term(()), partial(is_same, start))
        return [*map(single, terms), *parts[1:]]

    def _real(self, value: Scalar) -> Lane | None:
        lane = lane_of(value)
        return lane if lane and is_real(self._context, lane) else None

    def _term(self, lane: Lane, iteration: Index) -> Scalar:
        (before,) = lane.reduction.accumulators()

        def added(after: Scalar) -> Scalar:
            if after is before:
                return self._neutral
            if isinstance(choice := origin_of(after), Chosen):
                return select(choice.condition, added(choice.then), added(choice.otherwise))
            others = [x for x in self.operands(after) if x is not before]
            if len(others) != 1:
                raise IrregularError
            return others[0]

        return _apart_from(added(lane.step(iteration, [before])[0]), before)

    def in_any_order(self, value: Scalar, nested: bool) -> list[Part]:
        """With `nested`, the terms of a reduction are taken apart too, as partial sums need."""
        return self._parts(value, _NESTED if nested else 0)

    def _parts(self, whole: Scalar, levels: int) -> list[Part]:
        parts, pending = list[Part](), [whole]
        while pending:
            self._context.step()
            if len(parts) > _PARTS:
                raise IrregularError
            choice = origin_of(value := pending.pop())
            if isinstance(choice, Chosen) and self._way_to(value, self._is_opened):
                pending.append(self._branch(choice))
            elif operands := self.operands(value):
                pending += reversed(operands)
            elif self._is_opened(value) and (lane := self._real(value)):
                flat = Part(lane.reduction.reduced, partial(self._term, lane))
                parts += self._nested(lane, levels - 1) if levels else [flat]
                pending += lane.start()
            else:
                parts.append(single(value))
        return parts

    def _nested(self, lane: Lane, levels: int) -> list[Part]:
        context, box = self._context, lane.reduction.reduced
        iteration, (before,) = any_index(box), lane.reduction.accumulators()
        with context.within(inside(iteration, box)):
            try:
                inner = self._parts(lane.step(iteration, [before])[0], levels)
            except UndecidedError:
                raise IrregularError from None
            added = [part for part in inner if part.box or part.term(()) is not before]
            if len(added) != len(inner) - 1:
                return [Part(box, partial(self._term, lane))]
            found = []
            for part in added:
                if any(depends_on(extent, iteration) for extent in part.box):
                    raise IrregularError
                with context.within(inside(within := any_index(part.box), part.box)):
                    term = _apart_from(part.term(within), before)
                found.append(Part([*box, *part.box], partial(_at, term, [*iteration, *within])))
        return found


def _apart_from(term: Scalar, accumulator: Scalar) -> Scalar:
    if any(depends_on(field, accumulator[1:]) for field in term[1:]):
        raise IrregularError
    return term


def _at(term: Scalar, variables: Index, index: Index) -> Scalar:
    return Scalar(term.type, *(substituted(field, variables, index) for field in term[1:]))
