"""One padded iteration of a body, as a Z3 formula that says when it goes wrong."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NamedTuple

import z3

from padfold import smt
from padfold.ir import Type, Value, linalg
from padfold.ir.builder import INDEX
from padfold.patterns.pad.questions import Lane, Question
from padfold.smt import Evaluation, Scalar, bodies
from padfold.smt.formats import is_nan
from padfold.smt.scalars import parts, unknown
from padfold.smt.terms import Condition, Index, equal, is_number, lift, lower, unique


class _Table(NamedTuple):
    """A tensor that the body reads by index. Its elements are an unknown function."""

    name: str
    element: Type
    shape: Index


class Trial:
    """Whatever a padded iteration does not control, chosen once: as variables, or by `pick`."""

    def __init__(
        self, op: linalg.Structured, pick: Callable[[Hashable, Type], Scalar] | None = None
    ) -> None:
        self._op, self._pick = op, pick
        self._types = [argument.type for argument in op.body.arguments]
        self._first = len(op.inputs)
        self.picked: dict[Hashable, Scalar] = {}
        self._tables: dict[Value, str] = {}
        tensors = (x for inner in op.walk() for x in inner.results if x.type.is_tensor)
        self._captures = [*op.captures, *tensors]
        self._indexed = {index.attr("dim") for index in op.walk("linalg.index")}

    def any(self, key: Hashable, type: Type) -> Scalar:
        if key not in self.picked:
            self.picked[key] = self._pick(key, type) if self._pick else smt.variable(type)
        return self.picked[key]

    def arguments(
        self, question: Question, lane: Lane, borders: Mapping[int, Scalar]
    ) -> list[Scalar]:
        """Without a border, a lane holds what an earlier op left there, which may be poison."""
        arguments = []
        for operand, (type, known) in enumerate(zip(self._types, question.known, strict=True)):
            if operand in lane.padded and operand in borders:
                value = borders[operand]
            elif known is not None:
                value = smt.constant(type, known)
            else:
                value = self.any(operand, type)
                lanes = operand >= self._first and operand - self._first not in lane.kept
                if (lanes or operand in lane.padded) and self._pick is None:
                    value = value._replace(poison=z3.Bool(unique("poison")))
            arguments.append(value)
        return arguments

    def harm(self, question: Question, lane: Lane, arguments: Sequence[Scalar]) -> Condition:
        """That the iteration traps, or writes what it must not."""
        outcome, wrong = self.run(arguments), []
        for result in lane.kept:
            wanted, value = arguments[self._first + result], outcome.values[result]
            if question.target is not None:
                wanted, value = (
                    smt.constant(value.type, question.target),
                    value._replace(computed=False),
                )
            fine = smt.agrees(wanted, value)
            if result in question.no_negative_zero:
                fine = smt.any_of(_has_negative_zero(wanted), fine)
            wrong.append(smt.negate(fine))
        trap = outcome.trap
        if trap is not False and lane.witnessed:
            # The loop's first iteration read the same elements of the other inputs, and got by.
            real = [
                self.any(("first", n), value.type)
                if n in lane.moving or n >= self._first
                else value
                for n, value in enumerate(arguments)
            ]
            trap = smt.all_of(trap, smt.negate(self.run(real, lane.loop).trap))
        return smt.any_of(trap, *wrong)

    def run(self, arguments: Sequence[Scalar], at_start: int | None = None) -> Evaluation:
        """One iteration, in which the index of the loop `at_start` is 0."""
        outside = {value: self._outside(value) for value in self._captures}
        loops = [0] * len(self._op.iterators)
        for loop in self._indexed - {at_start}:
            loops[loop] = self.any(("index", loop), INDEX).term
        return bodies.run_body(self, self._op.body, arguments, outside, loops)

    def _outside(self, value: Value) -> Scalar | _Table:
        if not value.type.is_tensor:
            return smt.literal(value) or self.any(value, value.type)
        extents = enumerate(value.type.shape)
        shape = [self.any((value, dim), INDEX).term if n is None else n for dim, n in extents]
        return _Table(self._tables.setdefault(value, unique("table")), value.type.element, shape)

    def decide(self, condition: Condition) -> Condition:
        return lower(condition)

    def read(self, tensor: _Table, index: Index) -> Scalar:
        return Scalar(tensor.element, unknown(tensor.element, tensor.name, index))


def _has_negative_zero(value: Scalar) -> Condition:
    if value.type.kind == "complex":
        return smt.any_of(*map(_has_negative_zero, parts(value)))
    return equal(value.term, smt.constant(value.type, value.type.encode(-0.0)).term)


def bytes_of(value: Scalar) -> bytes | None:
    """The bits of a scalar that is one known value."""
    term = lower(value.term)
    if not is_number(term) or lower(value.undefined) is not False:
        return None
    number: int = lift(term).as_long()
    return (number % (1 << value.type.bits)).to_bytes(value.type.width, "little")


def yielded(op: linalg.Structured, known: Sequence[bytes | None], result: int) -> bytes | None:
    trial = Trial(op)
    try:
        arguments = [
            trial.any(n, argument.type) if raw is None else smt.constant(argument.type, raw)
            for n, (argument, raw) in enumerate(zip(op.body.arguments, known, strict=True))
        ]
        value = trial.run(arguments).values[result]
        raw = bytes_of(value)
        # Arithmetic may change the payload of a NaN.
        if raw is not None and lower(value.computed) is not False:
            real = value.type.kind == "float"
            return raw if real and is_nan(lower(value.term), value.type) is False else None
    except smt.UnsupportedError:
        return None
    return raw
