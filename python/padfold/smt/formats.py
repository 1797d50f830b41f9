"""Float formats: the numbers that their bit patterns stand for."""

from __future__ import annotations

import math
from functools import cache
from typing import Any

import z3

from padfold.ir import Type
from padfold.smt.terms import Condition, Term, UnsupportedError, any_of, is_number, lower

# Bits of exponent and precision of the formats that follow IEEE 754. Z3 cannot add in f8E5M2.
_IEEE = {
    "f8E3M4": (3, 5),
    "f8E4M3": (4, 4),
    "bf16": (8, 8),
    "f16": (5, 11),
    "f32": (8, 24),
    "f64": (11, 53),
    "f128": (15, 113),
}


@cache
def float_sort(type: Type) -> Any:
    """Z3's sort for this type, or None if Z3 cannot round to it."""
    return z3.FPSort(*_IEEE[str(type)]) if str(type) in _IEEE else None


@cache
def _numbers(type: Type) -> list[float]:
    if type.bits > 8:
        raise UnsupportedError(f"the type {type} is not modelled")
    return [type.decode(bytes([bits])) for bits in range(1 << type.bits)]


def number(bits: Term, type: Type) -> Term:
    """The Z3 float that `bits` stand for: of the type's own sort, or else a double."""
    if (sort := float_sort(type)) is not None:
        return z3.fpBVToFP(bits, sort)
    values, double = _numbers(type), Type("f64")
    if is_number(bits):
        return number(bits_of(values[bits.as_long()], double), double)
    wide = bits_of(values[0], double)
    for pattern, value in enumerate(values):
        wide = z3.If(bits == pattern, bits_of(value, double), wide)
    return number(wide, double)


def bits_of(value: float, type: Type) -> Term:
    return z3.BitVecVal(int.from_bytes(type.encode(value), "little"), type.bits)


def _magnitude(bits: Term, type: Type) -> tuple[Term, int]:
    """The bits without the sign, and those of infinity."""
    exponent, precision = _IEEE[str(type)]
    return z3.Extract(type.bits - 2, 0, bits), ((1 << exponent) - 1) << (precision - 1)


def is_nan(bits: Term, type: Type) -> Condition:
    if float_sort(type) is None:
        patterns = enumerate(_numbers(type))
        found = any_of(*(bits == pattern for pattern, value in patterns if math.isnan(value)))
    else:
        found = z3.UGT(*_magnitude(bits, type))
    return lower(found) if is_number(bits) else found


def is_infinite(bits: Term, type: Type) -> Condition:
    if float_sort(type) is None:
        return lower(z3.fpIsInf(number(bits, type)))
    magnitude, infinity = _magnitude(bits, type)
    return lower(magnitude == infinity)
