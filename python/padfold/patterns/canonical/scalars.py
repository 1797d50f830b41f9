"""Scalar ops on constants -> a constant, and integer identities such as x + 0 -> x.

Floats have no identities: x + 0.0 is not x where x is -0.0.
"""

from __future__ import annotations

from padfold._core import op_names
from padfold.analysis.scalars import is_integer
from padfold.ir import Builder, Constant, Op
from padfold.rewriting.pattern import Declined, Outcome, pattern

_OPEN = Declined("its result is not known", quiet=True)
_INTEGER_CASTS = op_names("integer cast")
_COMMUTATIVE = ("addi", "muli", "andi", "ori", "xori")
# The right operand that leaves the left one as it is, and the one that is itself the result.
_NEUTRAL = {
    **dict.fromkeys(("addi", "subi", "ori", "xori", "shli", "shrui", "shrsi"), 0),
    **dict.fromkeys(("muli", "divsi", "divui", "floordivsi", "ceildivsi", "ceildivui"), 1),
    "andi": -1,
}
_ABSORBING = {"muli": 0, "andi": 0, "ori": -1}
_IDEMPOTENT = ("andi", "ori", "minsi", "maxsi", "minui", "maxui")


def _folded(op: Op, build: Builder, operands: list[bytes]) -> Outcome:
    result = op._fold(operands)
    if isinstance(result, bytes):
        return build.constant(Constant.from_bytes(op.type, result))
    return _OPEN if result is None else Declined(result)


@pattern(*(name for name in op_names("folded") if name != "arith.select"))
def fold_scalar(op: Op, build: Builder) -> Outcome:
    operands = []
    for value in op.operands:
        if value.type != value.type.element or (constant := value.constant) is None:
            return _OPEN
        operands.append(constant.tobytes())
    return _folded(op, build, operands)


@pattern(*op_names("integer"))
def integer_identity(op: Op, build: Builder) -> Outcome:
    name, type, (left, right) = op.name.removeprefix("arith."), op.type, op.operands
    if not is_integer(type):
        return _OPEN
    if left == right and name in _IDEMPOTENT:
        return left
    if left == right and name in ("subi", "xori"):
        return build.constant(0, type)
    if name in _COMMUTATIVE and left.as_int is not None:
        left, right = right, left
    if (known := right.as_int) is None:
        return _OPEN
    if known == _NEUTRAL.get(name):
        return left
    return right if known == _ABSORBING.get(name) else _OPEN


@pattern("arith.cmpi")
def compare_with_itself(op: Op, build: Builder) -> Outcome:
    left, right = op.operands
    if left != right or not is_integer(left.type):
        return _OPEN
    return _folded(op, build, [left.type.encode(0)] * 2)


@pattern(*_INTEGER_CASTS)
def cast_and_back(op: Op, build: Builder) -> Outcome:
    """There and back again, through a type that is no narrower."""
    (source,), type = op.operands, op.type
    inner = source.op
    if not is_integer(type) or inner is None or inner.name not in _INTEGER_CASTS:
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
        results = [(n + 2**63) % 2**64 - 2**63 for n in op.attr("map")(*numbers)]
    except ZeroDivisionError:
        return Declined("the division is undefined")
    return build.constant(max(results) if op.name == "affine.max" else min(results), op.type)


PATTERNS = (
    fold_scalar,
    integer_identity,
    compare_with_itself,
    cast_and_back,
    fold_select,
    fold_affine,
)
