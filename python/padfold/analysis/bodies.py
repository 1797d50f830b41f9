"""What the body of a loop nest computes."""

from __future__ import annotations

from typing import NamedTuple

from padfold.ir import Op, Type, Value, linalg

WIDENINGS = ("arith.extf", "arith.extsi", "arith.extui")
"""The conversions that keep every value, and the sign of a zero."""
_CONVERSIONS = (*WIDENINGS, "arith.truncf", "arith.trunci", "arith.sitofp", "arith.uitofp")
_MULTIPLY = {"arith.addf": "arith.mulf", "arith.addi": "arith.muli", "complex.add": "complex.mul"}
# Named ops on `i1` add with `or`, and multiply with `and`.
_BOOLEAN, _MULTIPLY_BOOLEANS = Type("i1"), {"arith.ori": "arith.andi"}


class Converted(NamedTuple):
    """A value, and the conversions that it goes through, the last one first."""

    source: Value
    steps: tuple[Op, ...]

    @staticmethod
    def of(value: Value) -> Converted:
        steps = []
        while (op := value.op) is not None and op.name in _CONVERSIONS:
            steps.append(op)
            value = op.operands[0]
        return Converted(value, tuple(steps))

    @property
    def only_widens(self) -> bool:
        return all(step.name in WIDENINGS for step in self.steps)


class MultiplyAdd(NamedTuple):
    """A body that yields `accumulator + left * right`: that of a contraction or a convolution."""

    add: Op
    multiply: Op
    term: Converted
    """The product, on its way to the sum."""
    factors: tuple[Converted, ...]

    @property
    def ops(self) -> set[Op]:
        conversions = (step for x in (self.term, *self.factors) for step in x.steps)
        return {self.add, self.multiply, *conversions}


def multiply_add(op: linalg.Structured) -> MultiplyAdd | None:
    if len(op.inits) != 1:
        return None
    body = op.body
    add, accumulator = body.yielded[0].op, body.arguments[-1]
    if add is None or accumulator not in add.operands or len(add.operands) != 2:
        return None
    is_boolean = accumulator.type == _BOOLEAN and not isinstance(op, linalg.Generic)
    first, second = add.operands
    term = Converted.of(second if first == accumulator else first)
    multiply = term.source.op
    wanted = (_MULTIPLY_BOOLEANS if is_boolean else _MULTIPLY).get(add.name)
    if multiply is None or multiply.name != wanted:
        return None
    return MultiplyAdd(add, multiply, term, tuple(map(Converted.of, multiply.operands)))
