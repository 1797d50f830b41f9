"""The common scalar ops on lists of Python numbers, for jobs too small to pay for NumPy or Z3.

An integer is held as its signed value, so true is -1. A float is held in f64, which has more than
twice the digits of each narrower type here: rounding its sum, product, quotient or root again
gives what the narrow op would. No NaN is ever held, as Python may not keep its bits.
"""

from __future__ import annotations

import math
import operator
import struct
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

from padfold.ir import Op, Type

Numbers: TypeAlias = Sequence[Any]


class UndefinedError(Exception):
    """The op traps, or gives poison, on these numbers."""


def _truncating(left: int, right: int) -> int:
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


def _ceiling(left: int, right: int) -> int:
    return -(-left // right)


# Each op's function, and whether it reads its operands as signed.
INTEGER_OPS: dict[str, tuple[Callable[[int, int], int], bool]] = {
    "arith.addi": (operator.add, True),
    "arith.subi": (operator.sub, True),
    "arith.muli": (operator.mul, True),
    "arith.andi": (operator.and_, True),
    "arith.ori": (operator.or_, True),
    "arith.xori": (operator.xor, True),
    "arith.minsi": (min, True),
    "arith.maxsi": (max, True),
    "arith.minui": (min, False),
    "arith.maxui": (max, False),
    "arith.divsi": (_truncating, True),
    "arith.divui": (operator.floordiv, False),
    "arith.floordivsi": (operator.floordiv, True),
    "arith.ceildivsi": (_ceiling, True),
    "arith.ceildivui": (_ceiling, False),
    "arith.remsi": (lambda left, right: left - right * _truncating(left, right), True),
    "arith.remui": (operator.mod, False),
    "arith.shli": (operator.lshift, False),
    "arith.shrui": (operator.rshift, False),
    "arith.shrsi": (operator.rshift, True),
}
# Whether each cast reads its operand as signed.
INTEGER_CASTS = {
    "arith.extsi": True,
    "arith.trunci": True,
    "arith.index_cast": True,
    "arith.extui": False,
    "arith.index_castui": False,
}
FLOAT_OPS: dict[str, Callable[..., float]] = {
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
_ORDERS = (operator.lt, operator.le, operator.gt, operator.ge)
INTEGER_PREDICATES = (operator.eq, operator.ne, *_ORDERS, *_ORDERS)
_FIRST_UNSIGNED_PREDICATE = 6
_RELATIONS = (operator.eq, operator.gt, operator.ge, operator.lt, operator.le, operator.ne)
# Without a NaN, the ordered predicates and the unordered ones agree.
_FLOAT_PREDICATES: tuple[Callable[[float, float], bool], ...] = (
    lambda left, right: False,
    *_RELATIONS,
    lambda left, right: True,
    *_RELATIONS,
    lambda left, right: False,
    lambda left, right: True,
)
# The format of each float type for `struct`, which has none for bf16.
_FLOATS = {Type("f16"): "e", Type("bf16"): None, Type("f32"): "f", Type("f64"): "d"}


def is_integer(type: Type) -> bool:
    return type.kind in ("int", "index") and 0 < type.bits <= 64


def wrapped(numbers: Numbers, bits: int) -> list[int]:
    """The signed values of their low bits."""
    half = 1 << (bits - 1)
    return [(number + half) % (2 * half) - half for number in numbers]


def _unsigned(numbers: Numbers, bits: int) -> list[int]:
    return [number % (1 << bits) for number in numbers]


def decode(type: Type, raw: bytes) -> Numbers | None:
    """Stored elements as numbers. None for a NaN, or a type that is not handled here."""
    width = type.width
    if code := _FLOATS.get(type):
        numbers: Numbers = struct.unpack(f"<{len(raw) // width}{code}", raw)
    elif type in _FLOATS or is_integer(type):
        numbers = [type.decode(raw[at : at + width]) for at in range(0, len(raw), width)]
    else:
        return None
    if is_integer(type):
        return wrapped(numbers, type.bits)
    return None if any(map(math.isnan, numbers)) else numbers


def encode(type: Type, numbers: Numbers) -> bytes:
    """The stored form. Floats round to nearest."""
    if is_integer(type):
        return b"".join(n.to_bytes(type.width, "little") for n in _unsigned(numbers, type.bits))
    if code := _FLOATS[type]:
        # `struct` refuses a number that rounds to infinity.
        with suppress(OverflowError):
            return struct.pack(f"<{len(numbers)}{code}", *numbers)
    return b"".join(map(type.encode, numbers))


def compute(op: Op, operands: Sequence[Numbers]) -> Numbers | None:
    """The result of an op at each position of its operands, or None if that is not known here.

    The op's flags are ignored, which is right wherever a number may stand for poison.
    """
    name, types = op.name, [value.type.element for value in (*op.operands, *op.results)]
    if not all(type in _FLOATS or is_integer(type) for type in types):
        return None
    source, type = types[0], types[-1]
    if name in FLOAT_OPS and op.attr("roundingmode") is None:
        try:
            return decode(type, encode(type, list(map(FLOAT_OPS[name], *operands))))
        except (ZeroDivisionError, ValueError):
            return None
    if name == "arith.select":
        return [a if condition else b for condition, a, b in zip(*operands, strict=True)]
    if name == "arith.cmpf":
        return wrapped(list(map(_FLOAT_PREDICATES[op.attr("predicate")], *operands)), 1)
    if name in ("arith.fptosi", "arith.fptoui"):
        return _to_integers(operands[0], type.bits, name == "arith.fptosi")

    def read(signed: bool) -> Sequence[Numbers]:
        return operands if signed else [_unsigned(numbers, source.bits) for numbers in operands]

    if name in INTEGER_OPS:
        function, signed = INTEGER_OPS[name]
        left, right = read(signed)
        _check_defined(name, left, right, type.bits)
        return wrapped(list(map(function, left, right)), type.bits)
    if name in INTEGER_CASTS:
        return wrapped(read(INTEGER_CASTS[name])[0], type.bits)
    if name == "arith.cmpi":
        predicate = op.attr("predicate")
        sides = read(predicate < _FIRST_UNSIGNED_PREDICATE)
        return wrapped(list(map(INTEGER_PREDICATES[predicate], *sides)), 1)
    if name in ("arith.sitofp", "arith.uitofp"):
        (numbers,) = read(name == "arith.sitofp")
        # An integer that f64 does not hold would be rounded twice.
        if all(float(number) == number for number in numbers):
            return decode(type, encode(type, list(map(float, numbers))))
    return None


def _check_defined(name: str, left: Numbers, right: Numbers, bits: int) -> None:
    if "div" in name or "rem" in name:
        if 0 in right or (-(1 << (bits - 1)), -1) in zip(left, right, strict=True):
            raise UndefinedError("the division is undefined")
    elif name.startswith("arith.sh") and not all(0 <= amount < bits for amount in right):
        raise UndefinedError("the shift is undefined")


def _to_integers(numbers: Numbers, bits: int, signed: bool) -> Numbers:
    least = -(1 << (bits - 1)) if signed else 0
    if not all(least - 1 < number < least + (1 << bits) for number in numbers):
        raise UndefinedError("the number does not fit")
    return wrapped(list(map(math.trunc, numbers)), bits)
