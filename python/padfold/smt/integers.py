"""The integer ops of `arith` and `math`: values, poison and traps."""

from __future__ import annotations

import operator
from collections.abc import Callable, Collection
from typing import NamedTuple

import z3

from padfold.ir import Type
from padfold.smt import terms
from padfold.smt.scalars import Scalar, fits, is_wide, misused, unknown
from padfold.smt.terms import (
    Condition,
    Integer,
    Term,
    all_of,
    any_of,
    between,
    call,
    choose,
    equal,
    is_number,
    negate,
)


class Result(NamedTuple):
    terms: tuple[Term, ...]
    poison: Condition = False
    trap: Condition = False


def wrap(value: Integer) -> Integer:
    """`value` modulo 2^64, in the signed range."""
    if isinstance(value, int):
        return (value + 2**63) % 2**64 - 2**63
    wrapped = call("wrap", [value], z3.IntSort(), lambda r, v: r == (v + 2**63) % 2**64 - 2**63)
    return choose(fits(value), value, wrapped)


def to_integer(bits: Term) -> Integer:
    """The signed value of a bit-vector."""
    if is_number(bits):
        return bits.as_signed_long()
    width = bits.size()
    if width == 1:
        return z3.If(bits == 1, -1, 0)
    return call(
        f"signed{width}",
        [bits],
        z3.IntSort(),
        lambda r, b: all_of(fits(r, width), to_bits(r, width) == b, (r < 0) == (b < 0)),
        lambda r, b: r == z3.BV2Int(b, is_signed=True),
    )


def to_bits(value: Integer, width: int) -> Term:
    """The low bits of an integer."""
    if isinstance(value, int):
        return z3.BitVecVal(value, width)
    return call(
        f"bits{width}",
        [value],
        z3.BitVecSort(width),
        lambda r, v: z3.Implies(fits(v, width), all_of(to_integer(r) == v, (r == 0) == (v == 0))),
        lambda r, v: r == z3.Int2BV(v, width),
    )


def bits(value: Scalar) -> Term:
    return to_bits(value.term, 64) if is_wide(value.type) else value.term


def from_bits(term: Term, type: Type) -> Term:
    return to_integer(z3.simplify(term)) if is_wide(type) else term


def flag(condition: Condition) -> Term:
    """A condition as an i1."""
    return choose(condition, z3.BitVecVal(1, 1), z3.BitVecVal(0, 1))


def is_set(term: Term) -> Condition:
    return term.as_long() == 1 if is_number(term) else term == 1


def _unsigned(value: Integer, width: int = 64) -> Integer:
    return choose(value < 0, value + 2**width, value)


_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
_UNSIGNED = {"ult": z3.ULT, "ule": z3.ULE, "ugt": z3.UGT, "uge": z3.UGE}


def compare(predicate: int | str, left: Scalar, right: Scalar) -> Condition:
    name = _PREDICATES[predicate] if isinstance(predicate, int) else predicate
    order = getattr(operator, name[-2:])
    if name not in _UNSIGNED:
        return order(left.term, right.term)
    if is_wide(left.type):
        return order(_unsigned(left.term), _unsigned(right.term))
    return _UNSIGNED[name](left.term, right.term)


def _ring(name: str, left: Scalar, right: Scalar, flags: Collection[str]) -> Result:
    a, b, width = left.term, right.term, left.type.bits
    combine = {"addi": operator.add, "subi": operator.sub, "muli": operator.mul}[name]
    if is_wide(left.type):
        combine = terms.times if name == "muli" else combine
        signed = "nsw" in flags and negate(fits(combine(a, b)))
        unsigned = "nuw" in flags and negate(between(0, combine(_unsigned(a), _unsigned(b)), 2**64))
        return Result((wrap(combine(a, b)),), any_of(signed, unsigned))
    overflows = [
        combine(extend(width, a), extend(width, b)) != extend(width, combine(a, b))
        for word, extend in (("nsw", z3.SignExt), ("nuw", z3.ZeroExt))
        if word in flags
    ]
    # A zero factor is written out, so that a padded iteration is seen to add nothing.
    if name == "muli" and (zeros := [x for x in (a, b) if is_number(x) and x.as_long() == 0]):
        return Result((zeros[0],))
    if name != "muli" and is_number(b) and b.as_long() == 0:
        return Result((a,))
    return Result((combine(a, b),), any_of(*overflows))


def _divide(name: str, left: Scalar, right: Scalar, flags: Collection[str]) -> Result:
    a, b, signed = left.term, right.term, name.endswith("si")
    if is_wide(left.type):
        a, b = (a, b) if signed else (_unsigned(a), _unsigned(b))
        floor, ceiling = terms.floor_div(a, b), terms.ceil_div(a, b)
        quotient = choose((a < 0) == (b < 0), floor, ceiling)
        remainder = a - terms.times(b, quotient)
    else:
        quotient, remainder = (a / b, z3.SRem(a, b)) if signed else (z3.UDiv(a, b), z3.URem(a, b))
        positive = (a < 0) == (b < 0) if signed else True
        floor = choose(all_of(remainder != 0, negate(positive)), quotient - 1, quotient)
        ceiling = choose(all_of(remainder != 0, positive), quotient + 1, quotient)
    value = {"div": quotient, "rem": remainder, "floordiv": floor, "ceildiv": ceiling}[name[:-2]]
    overflow = signed and all_of(a == -(1 << left.type.bits - 1), b == -1)
    # An undefined dividend may be the least integer.
    risky = signed and all_of(misused(name, left, right), b == -1)
    return Result(
        (wrap(value) if is_wide(left.type) else value,),
        "exact" in flags and remainder != 0,
        any_of(b == 0, overflow, misused("divisor", right), risky),
    )


def _extreme(name: str, left: Scalar, right: Scalar, flags: Collection[str]) -> Result:
    predicate = name[3] + ("le" if name.startswith("min") else "ge")
    return Result((choose(compare(predicate, left, right), left.term, right.term),))


def _bitwise(name: str, left: Scalar, right: Scalar, flags: Collection[str]) -> Result:
    combine = {"andi": operator.and_, "ori": operator.or_, "xori": operator.xor}[name]
    return Result((from_bits(combine(bits(left), bits(right)), left.type),))


def _shift(name: str, left: Scalar, right: Scalar, flags: Collection[str]) -> Result:
    a, b = bits(left), bits(right)
    value = a << b if name == "shli" else a >> b if name == "shrsi" else z3.LShR(a, b)
    poison = any_of(
        z3.UGE(b, left.type.bits),
        "nsw" in flags and value >> b != a,
        "nuw" in flags and z3.LShR(value, b) != a,
        "exact" in flags and value << b != a,
    )
    return Result((from_bits(value, left.type),), poison)


def _extended(name: str, left: Scalar, right: Scalar, flags: Collection[str]) -> Result:
    a, b, type, width = bits(left), bits(right), left.type, left.type.bits
    if name == "addui_extended":
        return Result((from_bits(a + b, type), flag(z3.ULT(a + b, a))))
    if name == "subui_extended":
        return Result((from_bits(a - b, type), flag(z3.ULT(a, b))))
    extend = z3.SignExt if name == "mulsi_extended" else z3.ZeroExt
    high = z3.Extract(2 * width - 1, width, extend(width, a) * extend(width, b))
    return Result((from_bits(a * b, type), from_bits(high, type)))


def _power(name: str, left: Scalar, right: Scalar, flags: Collection[str]) -> Result:
    value = unknown(left.type, f"ipowi.{left.type}", (left.term, right.term))
    zero = any_of(left.term == 0, misused("base", left))
    return Result((value,), trap=all_of(zero, any_of(right.term < 0, misused("exponent", right))))


_FAMILIES = {
    _ring: "addi subi muli",
    _divide: "divsi divui remsi remui floordivsi ceildivsi ceildivui",
    _extreme: "minsi maxsi minui maxui",
    _bitwise: "andi ori xori",
    _shift: "shli shrsi shrui",
    _extended: "addui_extended subui_extended mulsi_extended mului_extended",
    _power: "ipowi",
}
BINARY: dict[str, Callable[[str, Scalar, Scalar, Collection[str]], Result]] = {
    name: family for family, names in _FAMILIES.items() for name in names.split()
}
UNARY = ("absi", "ctlz", "cttz", "ctpop")
CASTS = ("extsi", "extui", "trunci", "index_cast", "index_castui")


def unary(name: str, value: Scalar) -> Result:
    type, width = value.type, value.type.bits
    if name == "absi":
        magnitude = choose(value.term < 0, -value.term, value.term)
        return Result((wrap(magnitude) if is_wide(type) else magnitude,))
    digits = [z3.Extract(position, position, bits(value)) for position in range(width)]
    if name == "ctpop":
        return Result((from_bits(sum(z3.ZeroExt(width - 1, digit) for digit in digits), type),))
    count = z3.BitVecVal(width, width)
    for position, digit in enumerate(digits if name == "ctlz" else digits[::-1]):
        count = z3.If(digit == 1, z3.BitVecVal(width - 1 - position, width), count)
    return Result((from_bits(count, type),))


def resize(value: Scalar, type: Type, signed: bool) -> Term:
    old, new = value.type.bits, type.bits
    if old == new:
        return value.term
    if is_wide(type) and old < new:
        return to_integer(value.term) if signed else _unsigned(to_integer(value.term), old)
    if is_wide(value.type) and new < old:
        return to_bits(value.term, new)
    if new < old:
        return from_bits(z3.Extract(new - 1, 0, value.term), type)
    return (z3.SignExt if signed else z3.ZeroExt)(new - old, bits(value))


def cast(name: str, value: Scalar, type: Type, flags: Collection[str]) -> Result:
    result = Scalar(type, terms.lower(resize(value, type, not name.endswith("ui"))))
    lost = [
        negate(equal(resize(result, value.type, word == "nsw"), value.term))
        for word in ("nsw", "nuw")
        if word in flags
    ]
    return Result((result.term,), any_of(*lost))
