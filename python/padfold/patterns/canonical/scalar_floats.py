"""Float ops on scalar constants -> a constant, where IEEE 754 fixes every bit of the result.

Python computes in f64. That has more than twice the digits of each narrower type here, so
rounding its sum, product, quotient or root again gives what the narrow op would.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable

from padfold.ir import Builder, Op, Value
from padfold.patterns.canonical.scalar_integers import integer, wrapped
from padfold.rewriting.pattern import Declined, Outcome, pattern

_OPEN = Declined("its result is not known", quiet=True)
_TYPES = ("f16", "bf16", "f32", "f64")
_EXACT: dict[str, Callable[..., float]] = {
    "arith.addf": operator.add,
    "arith.subf": operator.sub,
    "arith.mulf": operator.mul,
    "arith.divf": operator.truediv,
    "arith.negf": operator.neg,
    "arith.extf": float,
    "arith.truncf": float,
    "math.absf": abs,
    "math.sqrt": math.sqrt,
}
_RELATIONS = (operator.eq, operator.gt, operator.ge, operator.lt, operator.le, operator.ne)
# Without a NaN, the ordered predicates and the unordered ones agree.
_PREDICATES: tuple[Callable[[float, float], bool], ...] = (
    lambda left, right: False,
    *_RELATIONS,
    lambda left, right: True,
    *_RELATIONS,
    lambda left, right: False,
    lambda left, right: True,
)


def _numbers(values: tuple[Value, ...]) -> list[float] | None:
    """The constants that they are, unless one is a NaN, whose bits Python may not keep."""
    numbers = []
    for value in values:
        constant = value.constant if value.type.kind == "float" else None
        if constant is None or str(value.type) not in _TYPES or math.isnan(constant.item()):
            return None
        numbers.append(constant.item())
    return numbers


@pattern(*_EXACT)
def fold_float_op(op: Op, build: Builder) -> Outcome:
    numbers = _numbers(op.operands)
    if numbers is None or str(op.type) not in _TYPES or "roundingmode" in op.attributes:
        return _OPEN
    try:
        result = _EXACT[op.name](*numbers)
    except (ZeroDivisionError, ValueError):
        return _OPEN
    return _OPEN if math.isnan(result) else build.constant(result, op.type)


@pattern("arith.cmpf")
def fold_float_compare(op: Op, build: Builder) -> Outcome:
    numbers = _numbers(op.operands)
    if numbers is None:
        return _OPEN
    return wrapped(build, _PREDICATES[op.attr("predicate")](*numbers), op.type)


@pattern("arith.sitofp", "arith.uitofp")
def fold_to_float(op: Op, build: Builder) -> Outcome:
    number = integer(op.operands[0], op.name == "arith.sitofp")
    if number is None or float(number) != number or str(op.type) not in _TYPES:
        return _OPEN
    return build.constant(float(number), op.type)


@pattern("arith.fptosi", "arith.fptoui")
def fold_to_integer(op: Op, build: Builder) -> Outcome:
    numbers, bits = _numbers(op.operands), op.type.bits
    if numbers is None or math.isinf(numbers[0]) or not 0 < bits <= 64:
        return _OPEN
    number, least = math.trunc(numbers[0]), -(1 << (bits - 1)) if op.name == "arith.fptosi" else 0
    if not least <= number < least + (1 << bits):
        return Declined("the number does not fit")
    return wrapped(build, number, op.type)


PATTERNS = (fold_float_op, fold_float_compare, fold_to_float, fold_to_integer)
