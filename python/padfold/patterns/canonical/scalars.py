"""Scalar ops on constants -> a constant, and integer identities such as x + 0 -> x.

Floats have no identities: x + 0.0 is not x where x is -0.0.
"""

from __future__ import annotations

from padfold import arithmetic
from padfold.arithmetic import FLOAT_OPS, INTEGER_CASTS, INTEGER_OPS, is_integer
from padfold.ir import Builder, Constant, Op, Type, Value
from padfold.rewriting.pattern import Declined, Outcome, pattern

_OPEN = Declined("its result is not known", quiet=True)
_CONVERSIONS = ("arith.sitofp", "arith.uitofp", "arith.fptosi", "arith.fptoui")
_COMMUTATIVE = ("addi", "muli", "andi", "ori", "xori")
# The right operand that leaves the left one as it is, and the one that is itself the result.
_NEUTRAL = {
    **dict.fromkeys(("addi", "subi", "ori", "xori", "shli", "shrui", "shrsi"), 0),
    **dict.fromkeys(("muli", "divsi", "divui", "floordivsi", "ceildivsi", "ceildivui"), 1),
    "andi": -1,
}
_ABSORBING = {"muli": 0, "andi": 0, "ori": -1}
_IDEMPOTENT = ("andi", "ori", "minsi", "maxsi", "minui", "maxui")


def _constant(build: Builder, number: float, type: Type) -> Value:
    return build.constant(Constant.from_bytes(type, arithmetic.encode(type, [number])))


def _number(value: Value) -> arithmetic.Numbers | None:
    constant = value.constant if value.type == value.type.element else None
    return arithmetic.decode(value.type, constant.tobytes()) if constant else None


@pattern(*INTEGER_OPS, *INTEGER_CASTS, *FLOAT_OPS, *_CONVERSIONS, "arith.cmpi", "arith.cmpf")
def fold_scalar(op: Op, build: Builder) -> Outcome:
    operands = []
    for value in op.operands:
        if (number := _number(value)) is None:
            return _OPEN
        operands.append(number)
    try:
        result = arithmetic.compute(op, operands)
    except arithmetic.UndefinedError as error:
        return Declined(str(error))
    return _OPEN if result is None else _constant(build, result[0], op.type)


@pattern(*INTEGER_OPS)
def integer_identity(op: Op, build: Builder) -> Outcome:
    name, type, (left, right) = op.name.removeprefix("arith."), op.type, op.operands
    if not is_integer(type):
        return _OPEN
    if left == right and name in _IDEMPOTENT:
        return left
    if left == right and name in ("subi", "xori"):
        return _constant(build, 0, type)
    if name in _COMMUTATIVE and left.as_int is not None:
        left, right = right, left
    if (known := _number(right)) is None:
        return _OPEN
    if known[0] == _NEUTRAL.get(name):
        return left
    return right if known[0] == _ABSORBING.get(name) else _OPEN


@pattern("arith.cmpi")
def compare_with_itself(op: Op, build: Builder) -> Outcome:
    left, right = op.operands
    if left != right or not is_integer(left.type):
        return _OPEN
    return _constant(build, arithmetic.INTEGER_PREDICATES[op.attr("predicate")](0, 0), op.type)


@pattern(*INTEGER_CASTS)
def cast_and_back(op: Op, build: Builder) -> Outcome:
    """There and back again, through a type that is no narrower."""
    (source,), type = op.operands, op.type
    inner = source.op
    if not is_integer(type) or inner is None or inner.name not in INTEGER_CASTS:
        return _OPEN
    (origin,) = inner.operands
    return origin if origin.type == type and source.type.bits >= type.bits else _OPEN


@pattern("arith.select")
def fold_select(op: Op, build: Builder) -> Outcome:
    condition, if_true, if_false = op.operands
    if if_true == if_false:
        return if_true
    known = condition.as_int
    return _OPEN if known is None else if_true if known else if_false


@pattern("affine.apply", "affine.min", "affine.max")
def fold_affine(op: Op, build: Builder) -> Outcome:
    numbers = [number for operand in op.operands if (number := operand.as_int) is not None]
    if len(numbers) < len(op.operands):
        return _OPEN
    try:
        results = arithmetic.wrapped(op.attr("map")(*numbers), op.type.bits)
    except ZeroDivisionError:
        return Declined("the division is undefined")
    return _constant(build, max(results) if op.name == "affine.max" else min(results), op.type)


PATTERNS = (
    fold_scalar,
    integer_identity,
    compare_with_itself,
    cast_and_back,
    fold_select,
    fold_affine,
)
