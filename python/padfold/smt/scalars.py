"""A scalar as a term, and when one scalar may stand for another.

`index` and `i64` are mathematical integers in the signed range, since sizes are made of them and
64-bit vectors time out. Every other type is its bits, so that NaN payloads are told apart.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import z3

from padfold.ir import Op, Type
from padfold.smt.formats import is_nan
from padfold.smt.terms import (
    Condition,
    Integer,
    Term,
    UnsupportedError,
    all_of,
    any_of,
    between,
    call,
    choose,
    equal,
    implies,
    lift,
    lower,
    same,
    unique,
)


class Scalar(NamedTuple):
    type: Type
    term: Term
    poison: Condition = False
    """It is poison, or is computed from poison."""
    free: Condition = False
    """It is undefined, and nothing has computed with it: any value may stand for it."""
    computed: Condition = False
    """Float arithmetic made it, so a NaN's payload means nothing."""
    blank: Condition = False
    """It is computed from `tensor.empty`. It may still have one value, as `x & 0` has."""

    @property
    def undefined(self) -> Condition:
        return any_of(self.poison, self.blank)


class Applied(NamedTuple):
    """The origin of what a scalar op gives."""

    op: Op
    operands: Sequence[Scalar]


class Chosen(NamedTuple):
    """The origin of what `select` gives."""

    condition: Term
    then: Scalar
    otherwise: Scalar


class _Traced(Scalar):
    """The origin is no field, so that a copy with other fields does not have it."""

    origin: object


def traced(value: Scalar, origin: object) -> Scalar:
    """`value`, which remembers how it was made. Terms alone do not tell poison apart."""
    made = _Traced(*value)
    made.origin = origin
    return made


def origin_of(value: Scalar) -> object:
    return getattr(value, "origin", None)


def is_same(left: Scalar, right: Scalar) -> bool:
    """Whether the two have the very same terms."""
    return left is right or (left.type == right.type and all(map(same, left[1:], right[1:])))


def is_scalar_type(type: Type) -> bool:
    return type.kind in ("int", "index", "float", "complex") and type.bits > 0


@cache
def is_wide(type: Type) -> bool:
    """Whether its terms are integers and not bits."""
    return type.kind in ("int", "index") and type.bits == 64


@cache
def sort_of(type: Type) -> Any:
    if not is_scalar_type(type) or (type.kind == "complex" and type.part.kind != "float"):
        raise UnsupportedError(f"the type {type} is not modelled")
    return z3.IntSort() if is_wide(type) else z3.BitVecSort(type.bits)


def fits(value: Integer, bits: int = 64) -> Condition:
    return between(-(1 << bits - 1), value, 1 << bits - 1)


def unknown(type: Type, name: str, arguments: Sequence[Term] = ()) -> Term:
    """Some value of `type`, which depends only on `name` and the arguments."""
    if not is_wide(type):
        return call(name, arguments, sort_of(type))
    return call(f"{name}{WIDE}", arguments, z3.IntSort())


WIDE = ":64"
"""Ends the name of each function whose values are known to fit 64 bits."""


def variable(type: Type, label: str = "x") -> Scalar:
    """A new scalar that may have any value."""
    return Scalar(type, unknown(type, unique(label)))


def empty_element(type: Type) -> Scalar:
    """An element of `tensor.empty`."""
    return Scalar(type, unknown(type, f"arbitrary.{type}"), free=True, blank=True)


def constant(type: Type, raw: bytes) -> Scalar:
    """From one element's stored bytes, as `Type.encode` gives them."""
    sort, value = sort_of(type), int.from_bytes(raw, "little", signed=is_wide(type))
    return Scalar(type, value if is_wide(type) else z3.BitVecVal(value, sort))


def read(model: Any, scalar: Scalar) -> bytes:
    """The stored bytes of a scalar's value in a model."""
    value: int = model.eval(lift(scalar.term), model_completion=True).as_long()
    return (value % (1 << scalar.type.bits)).to_bytes(scalar.type.width, "little")


def parts(value: Scalar) -> tuple[Scalar, Scalar]:
    """A complex number's real and imaginary parts."""
    part = value.type.part
    real, imaginary = (
        value._replace(type=part, term=lower(z3.Extract(low + part.bits - 1, low, value.term)))
        for low in (0, part.bits)
    )
    return real, imaginary


def select(condition: Condition, then: Scalar, otherwise: Scalar) -> Scalar:
    if isinstance(condition, bool) or is_same(then, otherwise):
        return otherwise if condition is False else then
    fields = zip(then[1:], otherwise[1:], strict=True)
    chosen = Scalar(then.type, *(choose(condition, left, right) for left, right in fields))
    return traced(chosen, Chosen(condition, then, otherwise))


def observed(value: Scalar) -> Scalar:
    """`value`, for an op that looks at its bits: those of a computed NaN are not known."""
    if value.computed is False or value.type.kind not in ("float", "complex"):
        return value
    if value.type.kind == "complex":
        real, imaginary = (observed(part).term for part in parts(value))
        return value._replace(term=z3.Concat(imaginary, real))
    payload = unknown(value.type, f"payload.{value.type}", [value.term])
    is_open = all_of(value.computed, is_nan(value.term, value.type))
    return value._replace(term=choose(is_open, payload, value.term))


def misused(use: str, *values: Scalar) -> Condition:
    """When an op traps because the operands that steer it are undefined.

    Poison always traps. A value from `tensor.empty` may be harmless, so whether it traps is an
    unknown function of its use: that excuses no input of the original, and the other program is
    safe only where the original does the same.
    """
    trap, blank = any_of(*(x.poison for x in values)), any_of(*(x.blank for x in values))
    return trap if blank is False else any_of(trap, all_of(blank, unknown_risk(use, values)))


def unknown_risk(use: str, values: Sequence[Scalar]) -> Condition:
    name = ".".join(map(str, ("risk", use, *(value.type for value in values))))
    return call(name, [value.term for value in values], z3.BoolSort())


def agrees(before: Scalar, after: Scalar) -> Condition:
    """Whether `after` may stand for `before`: the same bits, or any NaN for a computed NaN."""
    value = all_of(implies(after.blank, before.undefined), _same_value(before, after))
    return all_of(implies(after.poison, before.poison), any_of(before.free, value))


def _same_value(before: Scalar, after: Scalar) -> Condition:
    type, is_equal = before.type, equal(before.term, after.term)
    computed = any_of(before.computed, after.computed)
    if is_equal is True or computed is False or type.kind not in ("float", "complex"):
        return is_equal
    if type.kind == "complex":
        return all_of(*map(_same_value, parts(before), parts(after)))
    return any_of(is_equal, all_of(computed, is_nan(before.term, type), is_nan(after.term, type)))
