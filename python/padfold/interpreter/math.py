"""The math dialect."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from padfold.interpreter.arith import extremum, fitted, is_normal, rounded
from padfold.interpreter.machine import SEMANTICS, Frame, TrapError, executes
from padfold.interpreter.numbers import Array, signed, to_odd, unsigned, widen, wrap
from padfold.ir import Op


def precisely(function: Callable[..., Any], dtype: Any, *operands: Array) -> Array:
    """`function` of flat copies in `dtype`.

    NumPy picks its routine by stride, and a result must not depend on the layout of its operands.
    """
    spread = np.broadcast_arrays(*operands)
    return function(*(widen(x).astype(dtype).ravel() for x in spread)).reshape(spread[0].shape)


def approximated(function: Callable[..., Any], op: Op | None, frame: Frame, *xs: Array) -> Array:
    """An op whose last bit depends on the library: computed in f64, and rounded once."""
    return fitted(frame, precisely(function, np.float64, *xs), xs[0].dtype)


def _each(function: Callable[..., float]) -> Callable[..., Array]:
    """For what only the standard library has."""
    return lambda *xs: np.fromiter(map(function, *(x.data for x in xs)), np.float64, len(xs[0]))


def _round_half_away(x: Array) -> Array:
    whole = np.trunc(x)
    return np.where(np.abs(x - whole) >= 0.5, whole + np.sign(x), whole)


def _fused_f64(a: float, b: float, c: float) -> float:
    if not (math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    if not math.isfinite(c):
        return c
    true = Fraction(a) * Fraction(b) + Fraction(c)
    try:
        return float(true) if true else a * b + c
    except OverflowError:
        return math.inf if true > 0 else -math.inf


def _fused_narrower(a: Array, b: Array, c: Array) -> Array:
    """The product is exact in f64, and Knuth's two-sum gives the error of the addition."""
    product = a * b
    total = product + c
    share = total - product
    return to_odd(total, (product - (total - share)) + (c - share))


@executes("math.fma")
def _fma(op: Op, frame: Frame, a: Array, b: Array, c: Array) -> Array:
    function = _each(_fused_f64) if a.dtype == np.float64 else _fused_narrower
    return approximated(function, op, frame, a, b, c)


@executes("math.fpowi")
def _float_power(op: Op, frame: Frame, base: Array, exponent: Array) -> Array:
    # The sign is taken apart because f64 cannot tell whether a large exponent is odd.
    size = approximated(np.power, op, frame, np.abs(base), signed(exponent).astype(np.float64))
    return np.where(np.signbit(widen(base)) & (signed(exponent) & 1 != 0), np.negative(size), size)


@executes("math.ipowi")
def _integer_power(op: Op, frame: Frame, base: Array, exponent: Array) -> Array:
    base, exponent = signed(base), signed(exponent)
    negative = exponent < 0
    if np.any(negative & (base == 0)):
        raise TrapError("division by zero: 0 to a negative power")
    power = np.power(base, np.where(negative, exponent & 1, exponent))
    return wrap(np.where(negative & (np.abs(base) != 1), 0, power), op.type)


@executes("math.absi")
def _magnitude(op: Op, frame: Frame, x: Array) -> Array:
    return wrap(np.abs(signed(x)), op.type)


@executes("math.ctpop")
def _count_ones(op: Op, frame: Frame, x: Array) -> Array:
    return wrap(np.bitwise_count(unsigned(x, op.type.bits)), op.type)


@executes("math.cttz")
def _count_trailing_zeros(op: Op, frame: Frame, x: Array) -> Array:
    return _count_ones(op, frame, ~signed(x) & (signed(x) - 1))


@executes("math.ctlz")
def _count_leading_zeros(op: Op, frame: Frame, x: Array) -> Array:
    smeared = unsigned(x, op.type.bits)
    for distance in (1, 2, 4, 8, 16, 32):
        smeared = smeared | smeared >> distance
    return _count_ones(op, frame, ~smeared)


@executes("math.absf")
def _clear_sign(op: Op, frame: Frame, x: Array) -> Array:
    return np.abs(x)


@executes("math.copysign")
def _copy_sign(op: Op, frame: Frame, x: Array, sign: Array) -> Array:
    is_unsigned = sign.dtype.name.endswith("fnuz")
    frame.machine.unsettled(lambda: is_unsigned and np.isnan(sign), "this NaN has no sign")
    frame.machine.expose(sign, op.type)
    return np.copysign(x, sign)


@executes("math.clampf")
def _clamp(op: Op, frame: Frame, x: Array, low: Array, high: Array) -> Array:
    capped = extremum(x, high, largest=False, nan_wins=True)
    result = extremum(capped, low, largest=True, nan_wins=True)
    return frame.machine.poison(result, op.type, lambda: widen(low) > widen(high))


@executes("math.sincos")
def _sine_and_cosine(op: Op, frame: Frame, x: Array) -> tuple[Array, Array]:
    return approximated(np.sin, op, frame, x), approximated(np.cos, op, frame, x)


@executes("math.isnan", "math.isinf", "math.isfinite")
def _classify(op: Op, frame: Frame, x: Array) -> Array:
    return getattr(np, op.name.removeprefix("math."))(widen(x))


@executes("math.isnormal")
def _is_normal(op: Op, frame: Frame, x: Array) -> Array:
    return is_normal(x)


_ROUNDED: dict[str, Callable[..., Any]] = {
    "sqrt": np.sqrt,
    "ceil": np.ceil,
    "floor": np.floor,
    "trunc": np.trunc,
    "roundeven": np.rint,
    "round": _round_half_away,
}
_SAME_NAME = "sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh atan2 cbrt"
_APPROXIMATED: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in _SAME_NAME.split()},
    "exp": np.exp,
    "exp2": np.exp2,
    "expm1": np.expm1,
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "powf": np.power,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "erf": _each(math.erf),
    "erfc": _each(math.erfc),
}
SEMANTICS.update({f"math.{name}": partial(rounded, f) for name, f in _ROUNDED.items()})
SEMANTICS.update({f"math.{name}": partial(approximated, f) for name, f in _APPROXIMATED.items()})
