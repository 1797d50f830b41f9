"""Integer and index ops on constants -> a constant, and identities such as x + 0 -> x."""

from __future__ import annotations

import operator
from collections.abc import Callable

from padfold.ir import Builder, Op, Type, Value
from padfold.rewriting.pattern import Declined, Outcome, pattern

_OPEN = Declined("its result is not known", quiet=True)


def _truncating(left: int, right: int) -> int:
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


def _ceiling(left: int, right: int) -> int:
    return -(-left // right)


# Each op's function, and whether it reads its operands as signed.
_BINARY: dict[str, tuple[Callable[[int, int], int], bool]] = {
    "addi": (operator.add, True),
    "subi": (operator.sub, True),
    "muli": (operator.mul, True),
    "andi": (operator.and_, True),
    "ori": (operator.or_, True),
    "xori": (operator.xor, True),
    "minsi": (min, True),
    "maxsi": (max, True),
    "minui": (min, False),
    "maxui": (max, False),
    "divsi": (_truncating, True),
    "divui": (operator.floordiv, False),
    "floordivsi": (operator.floordiv, True),
    "ceildivsi": (_ceiling, True),
    "ceildivui": (_ceiling, False),
    "remsi": (lambda left, right: left - right * _truncating(left, right), True),
    "remui": (operator.mod, False),
    "shli": (operator.lshift, False),
    "shrui": (operator.rshift, False),
    "shrsi": (operator.rshift, True),
}
_COMMUTATIVE = ("addi", "muli", "andi", "ori", "xori")
# The right operand that leaves the left one as it is, and the one that is itself the result.
_NEUTRAL = {
    **dict.fromkeys(("addi", "subi", "ori", "xori", "shli", "shrui", "shrsi"), 0),
    **dict.fromkeys(("muli", "divsi", "divui", "floordivsi", "ceildivsi", "ceildivui"), 1),
    "andi": -1,
}
_ABSORBING = {"muli": 0, "andi": 0, "ori": -1}
_IDEMPOTENT = ("andi", "ori", "minsi", "maxsi", "minui", "maxui")
_ORDERS = (operator.lt, operator.le, operator.gt, operator.ge)
_PREDICATES = (operator.eq, operator.ne, *_ORDERS, *_ORDERS)
_FIRST_UNSIGNED_PREDICATE = 6
_ZERO_EXTENDING = ("arith.extui", "arith.index_castui")
_CASTS = ("arith.extsi", "arith.trunci", "arith.index_cast", *_ZERO_EXTENDING)


def integer(value: Value, signed: bool = True) -> int | None:
    """The number in a scalar integer constant."""
    number, bits = value.as_int, value.type.bits
    if number is None or bits > 64:
        return None
    return _wrap(number, bits) if signed else number % (1 << bits)


def wrapped(build: Builder, number: int, type: Type) -> Value:
    """A constant of the low bits of `number`."""
    return build.constant(bool(number & 1) if type.bits == 1 else _wrap(number, type.bits), type)


def _wrap(number: int, bits: int) -> int:
    half = 1 << (bits - 1)
    return (number + half) % (2 * half) - half


def _is_scalar(type: Type) -> bool:
    return type.kind in ("int", "index") and 0 < type.bits <= 64


@pattern(*(f"arith.{name}" for name in _BINARY))
def fold_integer_op(op: Op, build: Builder) -> Outcome:
    name, type, (left, right) = op.name.removeprefix("arith."), op.type, op.operands
    if not _is_scalar(type):
        return _OPEN
    function, signed = _BINARY[name]
    a, b = integer(left, signed), integer(right, signed)
    if a is not None and b is not None:
        overflows = (a, b) == (-(1 << (type.bits - 1)), -1)
        if ("div" in name or "rem" in name) and (b == 0 or overflows):
            return Declined("the division is undefined")
        if name.startswith("sh") and not 0 <= b < type.bits:
            return Declined("the shift is undefined")
        return wrapped(build, function(a, b), type)
    if left == right and name in _IDEMPOTENT:
        return left
    if left == right and name in ("subi", "xori"):
        return wrapped(build, 0, type)
    if a is not None and name in _COMMUTATIVE:
        left, right, b = right, left, a
    if b is None:
        return _OPEN
    return left if b == _NEUTRAL.get(name) else right if b == _ABSORBING.get(name) else _OPEN


@pattern("arith.cmpi")
def fold_integer_compare(op: Op, build: Builder) -> Outcome:
    (left, right), predicate = op.operands, op.attr("predicate")
    if not _is_scalar(left.type):
        return _OPEN
    signed = predicate < _FIRST_UNSIGNED_PREDICATE
    a, b = (0, 0) if left == right else (integer(left, signed), integer(right, signed))
    if a is None or b is None:
        return _OPEN
    return wrapped(build, _PREDICATES[predicate](a, b), op.type)


@pattern(*_CASTS)
def fold_integer_cast(op: Op, build: Builder) -> Outcome:
    (source,), type = op.operands, op.type
    if not _is_scalar(type):
        return _OPEN
    if (number := integer(source, op.name not in _ZERO_EXTENDING)) is not None:
        return wrapped(build, number, type)
    # There and back again, through a type that is no narrower.
    inner = source.op
    if inner is not None and inner.name in _CASTS:
        (origin,) = inner.operands
        if origin.type == type and source.type.bits >= type.bits:
            return origin
    return _OPEN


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
        results = op.attr("map")(*numbers)
    except ZeroDivisionError:
        return Declined("the division is undefined")
    return wrapped(build, max(results) if op.name == "affine.max" else min(results), op.type)


PATTERNS = (fold_integer_op, fold_integer_compare, fold_integer_cast, fold_select, fold_affine)
