"""Float ops: uninterpreted functions on bits, with IEEE 754 as their lemmas.

Ops that IEEE 754 does not fix, such as `exp`, have only the values in `POINTS`, and keep NaN.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import z3

from padfold.ir import Type
from padfold.smt import integers
from padfold.smt.formats import bits_of, float_sort, is_infinite, is_nan, number
from padfold.smt.integers import Result
from padfold.smt.scalars import Scalar, is_wide, sort_of, unknown
from padfold.smt.terms import Condition, Term, all_of, any_of, call, is_number, lower, negate, same

INF = math.inf

POINTS: dict[str, Sequence[tuple[float, float]]] = {
    "exp": [(-INF, 0.0), (0.0, 1.0), (-0.0, 1.0), (INF, INF)],
    "exp2": [(-INF, 0.0), (0.0, 1.0), (-0.0, 1.0), (INF, INF)],
    # MLIR lowers this to `exp(x) - 1`, and `log1p` to `log(1 + x)`. Both lose the sign of -0.0.
    "expm1": [(-INF, -1.0), (0.0, 0.0), (INF, INF)],
    "log": [(0.0, -INF), (-0.0, -INF), (1.0, 0.0), (INF, INF)],
    "log2": [(0.0, -INF), (-0.0, -INF), (1.0, 0.0), (INF, INF)],
    "log10": [(0.0, -INF), (-0.0, -INF), (1.0, 0.0), (INF, INF)],
    "log1p": [(-1.0, -INF), (0.0, 0.0), (INF, INF)],
    "tanh": [(-INF, -1.0), (0.0, 0.0), (-0.0, -0.0), (INF, 1.0)],
    "erf": [(-INF, -1.0), (0.0, 0.0), (-0.0, -0.0), (INF, 1.0)],
    "rsqrt": [(0.0, INF), (-0.0, -INF), (1.0, 1.0), (INF, 0.0)],
    "cos": [(0.0, 1.0), (-0.0, 1.0)],
    "cosh": [(0.0, 1.0), (-0.0, 1.0)],
    **{
        name: [(0.0, 0.0), (-0.0, -0.0)]
        for name in ("sin", "tan", "asin", "atan", "sinh", "asinh", "atanh", "cbrt")
    },
}
"""The axioms: special values from Annex F of the C standard, as (argument, result)."""

IDENTITIES = {
    "addf": -0.0,
    "subf": 0.0,
    "mulf": 1.0,
    "divf": 1.0,
    "maximumf": -INF,
    "minimumf": INF,
    "maxnumf": math.nan,
    "minnumf": math.nan,
    "maximumnumf": math.nan,
    "minimumnumf": math.nan,
}
"""The right operand under which an op gives its left one."""

COMMUTATIVE = tuple(name for name in IDENTITIES if name not in ("subf", "divf"))


def _extreme(larger: bool, nan_wins: bool = True) -> Callable[[Term, Term], Term]:
    def pick(a: Term, b: Term) -> Term:
        above = z3.Or(z3.fpGT(a, b), z3.And(z3.fpEQ(a, b), z3.fpIsNegative(b)))
        first, second = (a, b) if nan_wins else (b, a)
        ordered = z3.If(above == larger, a, b)
        return z3.If(z3.fpIsNaN(a), first, z3.If(z3.fpIsNaN(b), second, ordered))

    return pick


def _rounded(mode: Callable[[], Any]) -> Callable[[Term], Term]:
    return lambda a: z3.fpRoundToIntegral(mode(), a)


EXACT: dict[str, Callable[..., Term]] = {
    "addf": lambda a, b: z3.fpAdd(z3.RNE(), a, b),
    "subf": lambda a, b: z3.fpSub(z3.RNE(), a, b),
    "mulf": lambda a, b: z3.fpMul(z3.RNE(), a, b),
    "divf": lambda a, b: z3.fpDiv(z3.RNE(), a, b),
    "sqrt": lambda a: z3.fpSqrt(z3.RNE(), a),
    "fma": lambda a, b, c: z3.fpFMA(z3.RNE(), a, b, c),
    "maximumf": _extreme(True),
    "minimumf": _extreme(False),
    "maximumnumf": _extreme(True, nan_wins=False),
    "minimumnumf": _extreme(False, nan_wins=False),
    "floor": _rounded(z3.RTN),
    "ceil": _rounded(z3.RTP),
    "trunc": _rounded(z3.RTZ),
    "round": _rounded(z3.RNA),
    "roundeven": _rounded(z3.RNE),
}
ROUNDING_MODES = ("RNE", "RTN", "RTP", "RTZ", "RNA")
"""Z3's names for the values of the attribute `roundingmode`, in order."""
CONVERSIONS = ("extf", "truncf", "convertf", "sitofp", "uitofp")
SIGNS = ("negf", "absf", "copysign")
CLASSES = ("isnan", "isinf", "isfinite", "isnormal")


def definition(name: str, types: Sequence[Type], type: Type, *operands: Term) -> Term | None:
    """The Z3 float that an op gives, if that is fixed."""
    sort, (name, _, mode) = float_sort(type), name.partition(".")
    if sort is None or (name not in EXACT and name not in CONVERSIONS):
        return None
    if mode and name not in ("truncf", "convertf"):
        return None
    if name in ("sitofp", "uitofp"):
        convert = z3.fpSignedToFP if name == "sitofp" else z3.fpUnsignedToFP
        # Z3 misreads a signed vector of one bit.
        extend = z3.SignExt if name == "sitofp" else z3.ZeroExt
        return convert(z3.RNE(), extend(1, operands[0]), sort)
    numbers = list(map(number, operands, types))
    if name in EXACT:
        return EXACT[name](*numbers)
    return z3.fpFPToFP(getattr(z3, mode or "RNE")(), numbers[0], sort)


@cache
def _points(name: str, type: Type) -> list[tuple[Term, Term]]:
    points = POINTS.get(name, ()) if float_sort(type) is not None else ()
    return [(bits_of(argument, type), bits_of(result, type)) for argument, result in points]


def _folded(name: str, types: Sequence[Type], type: Type, operands: Sequence[Term]) -> Term | None:
    """The result on known operands. None for a NaN, whose bits are not known."""
    value = definition(name, types, type, *operands)
    if value is None:
        return next((y for x, y in _points(name, type) if same(x, operands[0])), None)
    value = z3.simplify(value)
    bits = z3.simplify(z3.fpToIEEEBV(value))
    return bits if lower(z3.fpIsNaN(value)) is False and is_number(bits) else None


def _is_identity(name: str, term: Term, type: Type) -> bool:
    if not is_number(term):
        return False
    wanted = IDENTITIES[name]
    return is_nan(term, type) is True if math.isnan(wanted) else same(term, bits_of(wanted, type))


def arithmetic(name: str, operands: Sequence[Scalar], type: Type, licence: str = "") -> Term:
    """The bits of a float result.

    `licence` holds the fastmath flags that let the value stray. Such an op is a function of its
    own, about which only identities and products of zeros are known.
    """
    types = [operand.type for operand in operands]
    values = [integers.bits(operand) for operand in operands]
    strays = "nsz" in licence or "afn" in licence
    if name in IDENTITIES and float_sort(type) is not None and not strays:
        if _is_identity(name, values[1], type):
            return values[0]
        if name not in ("subf", "divf") and _is_identity(name, values[0], type):
            return values[1]
    if all(map(is_number, values)) and not strays:
        zero = any(value.as_long() << 1 & ((1 << value.size()) - 1) == 0 for value in values)
        if (zero or not licence) and (known := _folded(name, types, type, values)) is not None:
            return known
    label = ".".join(map(str, (name, *types, type, licence)))
    if licence or float_sort(type) is None:
        return call(label, values, sort_of(type))

    def cheap(result: Term, *given: Term) -> Condition:
        facts = [z3.Implies(given[0] == x, result == y) for x, y in _points(name, type)]
        if name in POINTS:
            facts.append(z3.Implies(is_nan(given[0], type), is_nan(result, type)))
        if name in ("exp", "exp2"):
            facts.append(result != bits_of(-0.0, type))
        if name == "addf":
            facts.append(_sum_with_zeros(type, result, *given))
        if name in COMMUTATIVE:
            facts.append(result == result.decl()(*given[::-1]))
        if name in ("maxnumf", "minnumf"):
            facts.append(_number_extreme(name, type, result, *given))
        return all_of(*facts)

    def exact(result: Term, *given: Term) -> Condition:
        value = definition(name, types, type, *given)
        return True if value is None else number(result, type) == value

    return call(label, values, sort_of(type), cheap, exact)


def _sum_with_zeros(type: Type, result: Term, left: Term, right: Term) -> Condition:
    """A sum is -0.0 only if both terms are, and adding +0.0 changes no other number."""
    plus, minus = bits_of(0.0, type), bits_of(-0.0, type)
    kept = [
        z3.Implies(
            z3.And(b == plus, a != minus), z3.If(is_nan(a, type), is_nan(result, type), result == a)
        )
        for a, b in ((left, right), (right, left))
    ]
    return all_of(z3.Implies(result == minus, z3.And(left == minus, right == minus)), *kept)


def _number_extreme(name: str, type: Type, result: Term, left: Term, right: Term) -> Condition:
    """NaN loses, and between +0.0 and -0.0 either may win."""
    r, a, b = (number(bits, type) for bits in (result, left, right))
    beats = z3.fpGEQ if name == "maxnumf" else z3.fpLEQ
    wins = [z3.And(r == x, z3.Or(z3.fpIsNaN(y), beats(x, y))) for x, y in ((a, b), (b, a))]
    return z3.Or(*wins)


def sign(name: str, operands: Sequence[Scalar]) -> Term:
    type, bits = operands[0].type, operands[0].term
    if float_sort(type) is None:
        return unknown(type, f"{name}.{type}", [operand.term for operand in operands])
    mask = 1 << type.bits - 1
    if name == "negf":
        return bits ^ mask
    return bits & (mask - 1) if name == "absf" else bits & (mask - 1) | operands[1].term & mask


def compare(predicate: int, left: Scalar, right: Scalar) -> Condition:
    """The predicates are false, oeq, ogt, oge, olt, ole, one, ord, the same unordered, and true."""
    type = left.type

    def holds(a: Term, b: Term) -> Condition:
        unordered = any_of(is_nan(a, type), is_nan(b, type))
        if predicate in (0, 7, 14, 15):
            return {0: False, 7: negate(unordered), 14: unordered, 15: True}[predicate]
        orders = (z3.fpEQ, z3.fpGT, z3.fpGEQ, z3.fpLT, z3.fpLEQ, z3.fpNEQ)
        order = orders[(predicate - 1) % 7](number(a, type), number(b, type))
        return all_of(negate(unordered), order) if predicate < 7 else any_of(unordered, order)

    if is_number(left.term) and is_number(right.term):
        return lower(holds(left.term, right.term))
    name, given = f"cmpf.{predicate}.{type}", (left.term, right.term)
    return call(name, given, z3.BoolSort(), exact=lambda r, a, b: r == holds(a, b))


def classify(name: str, value: Scalar) -> Condition:
    nan, infinite = is_nan(value.term, value.type), is_infinite(value.term, value.type)
    if name != "isnormal":
        return {"isnan": nan, "isinf": infinite, "isfinite": negate(any_of(nan, infinite))}[name]
    if float_sort(value.type) is None:
        return call(f"isnormal.{value.type}", [value.term], z3.BoolSort())
    return z3.fpIsNormal(number(value.term, value.type))


def to_integer(name: str, value: Scalar, type: Type) -> Result:
    """`fptosi` or `fptoui`: poison unless the value, rounded toward zero, fits."""
    source, width, signed = value.type, type.bits, name == "fptosi"

    def inside(bits: Term) -> Condition:
        # A quadruple holds every value of the narrower formats, and both limits, exactly.
        quad = z3.FPSort(15, 113)
        whole = z3.fpFPToFP(z3.RNE(), z3.fpRoundToIntegral(z3.RTZ(), number(bits, source)), quad)
        low, high = (-(1 << width - 1), 1 << width - 1) if signed else (0, 1 << width)
        limits = [z3.fpSignedToFP(z3.RNE(), z3.BitVecVal(n, width + 2), quad) for n in (low, high)]
        return z3.And(z3.fpGEQ(whole, limits[0]), z3.fpLT(whole, limits[1]))

    def converted(bits: Term) -> Term:
        convert = z3.fpToSBV if signed else z3.fpToUBV
        return convert(z3.RTZ(), number(bits, source), z3.BitVecSort(width))

    if is_number(value.term) and lower(inside(value.term)) is True:
        return Result((integers.from_bits(converted(value.term), type),))
    label, given = f"{name}.{source}.{width}", [value.term]
    fitting = call(f"{label}.fits", given, z3.BoolSort(), exact=lambda r, b: r == inside(b))
    bits = call(
        label,
        given,
        z3.BitVecSort(width),
        exact=lambda r, b: z3.Implies(inside(b), r == converted(b)),
    )
    return Result((integers.to_integer(bits) if is_wide(type) else bits,), negate(fitting))
