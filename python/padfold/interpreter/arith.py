"""The arith dialect."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from padfold.errors import RunError
from padfold.interpreter.machine import SEMANTICS, Frame, TrapError, executes
from padfold.interpreter.numbers import (
    Array,
    from_bits,
    narrow,
    raw,
    signed,
    to_float,
    unbounded,
    unsigned,
    widen,
    wrap,
)
from padfold.interpreter.shaking import bulk
from padfold.ir import Op, Type
from padfold.ir.dtypes import dtype_of

_Binary = Callable[[Any, Any], Any]


def _bits(op: Op) -> int:
    return op.operands[0].type.bits


def _read(op: Op, is_signed: bool, *operands: Array) -> list[Array]:
    return [signed(x) if is_signed else unsigned(x, _bits(op)) for x in operands]


def _decode(op: Op) -> Array:
    constant = op.result.constant
    if constant is not None:
        return constant.numpy()
    if op.name == "util.global.load":
        raise RunError(f"global @{op.attr('global')} may change, or its data is not in the file")
    raise RunError("the data of this constant is not in the file, or is not dense")


@executes("arith.constant", "complex.constant", "util.global.load", "flow.tensor.constant")
def _constant(op: Op, frame: Frame) -> Array:
    # Weights are not remembered: each is freed after its last use.
    return _decode(op) if op.type.is_tensor else frame.machine.once(_decode, op)


@executes("ub.poison")
def _poison(op: Op, frame: Frame) -> Array:
    if not op.type.is_static:
        raise RunError("poison of a dynamic shape has no extents")
    return frame.machine.empty([extent or 0 for extent in op.type.shape], op.type)


def _unless_overflowed(
    op: Op, frame: Frame, result: Array, function: Callable[..., Any], *operands: Array
) -> Array:
    """`result`, poisoned where nsw or nuw is set and it is not the true value of `function`."""
    flags = op.flags
    if not flags:
        return result

    def overflowed() -> Array:
        mask = np.zeros(np.shape(result), np.bool_)
        for flag, got in ("nsw", signed(result)), ("nuw", unsigned(result, op.type.bits)):
            if flag in flags:
                true = function(*map(unbounded, _read(op, flag == "nsw", *operands)))
                mask |= (true != unbounded(got)).reshape(mask.shape)
        return mask

    return frame.machine.poison(result, op.type, overflowed)


def _wrapping(function: _Binary, op: Op, frame: Frame, a: Array, b: Array) -> Array:
    result = wrap(function(signed(a), signed(b)), op.type)
    return _unless_overflowed(op, frame, result, function, a, b)


def _integer(function: _Binary, is_signed: bool, op: Op, frame: Frame, a: Array, b: Array) -> Array:
    return wrap(function(*_read(op, is_signed, a, b)), op.type)


def _unless_inexact(op: Op, frame: Frame, result: Array, lost: Callable[[], Array]) -> Array:
    return frame.machine.poison(result, op.type, lost) if "exact" in op.flags else result


def _divide(function: _Binary, is_signed: bool, op: Op, frame: Frame, a: Array, b: Array) -> Array:
    a, b = _read(op, is_signed, a, b)
    if np.any(b == 0):
        raise TrapError("division by zero")
    if is_signed and np.any((a == -(1 << _bits(op) - 1)) & (b == -1)):
        raise TrapError("signed division overflows")
    return _unless_inexact(op, frame, wrap(function(a, b), op.type), lambda: a % b != 0)


def _ceil_divide(a: Array, b: Array) -> Array:
    return a // b + (a % b != 0)


@executes("arith.shli", "arith.shrsi", "arith.shrui")
def _shift(op: Op, frame: Frame, a: Array, b: Array) -> Array:
    bits = _bits(op)
    too_far = unsigned(b, bits) >= bits
    (x,) = _read(op, op.name != "arith.shrui", a)
    amount = np.minimum(unsigned(b, bits), bits).astype(x.dtype)
    if op.name == "arith.shli":
        result = wrap(x << amount, op.type)
        result = _unless_overflowed(op, frame, result, lambda x: x << unbounded(amount), a)
    else:
        result = wrap(x >> amount, op.type)
        result = _unless_inexact(op, frame, result, lambda: x >> amount << amount != x)
    return frame.machine.poison(result, op.type, lambda: too_far)


@executes("arith.addui_extended")
def _add_with_carry(op: Op, frame: Frame, a: Array, b: Array) -> tuple[Array, Array]:
    total = wrap(signed(a) + signed(b), op.results[0].type)
    return total, unsigned(total, _bits(op)) < unsigned(a, _bits(op))


@executes("arith.subui_extended")
def _subtract_with_borrow(op: Op, frame: Frame, a: Array, b: Array) -> tuple[Array, Array]:
    difference = wrap(signed(a) - signed(b), op.results[0].type)
    return difference, unsigned(a, _bits(op)) < unsigned(b, _bits(op))


@executes("arith.mulsi_extended", "arith.mului_extended")
def _multiply_in_full(op: Op, frame: Frame, a: Array, b: Array) -> tuple[Array, Array]:
    type, bits = op.results[0].type, _bits(op)
    x, y = _read(op, op.name == "arith.mulsi_extended", a, b)
    if bits <= 32:
        high = x.astype(np.int64) * y.astype(np.int64) >> bits
    else:
        high = (unbounded(x) * unbounded(y) >> bits) % 2**64
        high = high.astype(np.uint64).reshape(np.broadcast(x, y).shape)
    return wrap(x * y, type), wrap(high, type)


_ORDERS = (operator.lt, operator.le, operator.gt, operator.ge)


@executes("arith.cmpi")
def _compare_integers(op: Op, frame: Frame, a: Array, b: Array) -> Array:
    predicate = op.attr("predicate")
    function = (operator.eq, operator.ne, *_ORDERS, *_ORDERS)[predicate]
    return function(*_read(op, predicate < 6, a, b))


_ORDERED: tuple[_Binary, ...] = (
    lambda a, b: np.zeros(np.broadcast(a, b).shape, np.bool_),
    operator.eq,
    operator.gt,
    operator.ge,
    operator.lt,
    operator.le,
    lambda a, b: (a < b) | (a > b),
    lambda a, b: (a == a) & (b == b),
)
# ueq, ugt, uge, ult, ule, une, uno and true each negate an ordered predicate.
_NEGATED = (6, 5, 4, 3, 2, 1, 7, 0)


@executes("arith.cmpf")
def _compare_floats(op: Op, frame: Frame, a: Array, b: Array) -> Array:
    predicate, a, b = op.attr("predicate"), widen(a), widen(b)
    return _ORDERED[predicate](a, b) if predicate < 8 else ~_ORDERED[_NEGATED[predicate - 8]](a, b)


@executes("arith.select")
def _select(op: Op, frame: Frame, condition: Array, a: Array, b: Array) -> Array:
    if condition.ndim == 0:
        return a if condition else b
    return np.where(condition, a, b)


def fitted(frame: Frame, x: Array, dtype: np.dtype[Any]) -> Array:
    """A float as `dtype`. A format without infinities or NaN has no agreed stand-in for them."""
    result = narrow(x, dtype)
    frame.machine.unsettled(
        lambda: dtype.itemsize == 1 and np.isfinite(result) & ~np.isfinite(x),
        "the format has no infinity and no NaN",
    )
    return result


def rounded(function: Callable[..., Any], op: Op, frame: Frame, *operands: Array) -> Array:
    """An op that IEEE 754 defines to the last bit."""
    return fitted(frame, function(*map(widen, operands)), operands[0].dtype)


def extremum(a: Array, b: Array, *, largest: bool, nan_wins: bool) -> Array:
    """The larger or the smaller of two floats, where -0 is below +0."""
    x, y = widen(a), widen(b)
    first = (x > y if largest else x < y) | np.isnan(x if nan_wins else y)
    return np.where(first | (x == y) & (np.signbit(x) != largest), a, b)


@executes("arith.maximumf", "arith.minimumf", "arith.maxnumf", "arith.minnumf")
def _extremum(op: Op, frame: Frame, a: Array, b: Array) -> Array:
    name = op.name
    nan_wins = name.endswith("mumf")
    if not nan_wins:
        x, y = widen(a), widen(b)
        frame.machine.unsettled(
            lambda: (x == y) & (np.signbit(x) != np.signbit(y)), f"{name} may give either zero"
        )
    return extremum(a, b, largest="max" in name, nan_wins=nan_wins)


@executes("arith.maximumnumf", "arith.minimumnumf")
def _ordered_extremum(op: Op, frame: Frame, a: Array, b: Array) -> Array:
    return extremum(a, b, largest="max" in op.name, nan_wins=False)


def is_normal(x: Array) -> Array:
    import ml_dtypes

    size, limits = np.abs(widen(x)), ml_dtypes.finfo(x.dtype)  # type: ignore[no-untyped-call]
    return np.isfinite(size) & (size >= float(limits.smallest_normal))


@executes("arith.flush_denormals")
def _flush_denormals(op: Op, frame: Frame, x: Array) -> Array:
    zero = narrow(np.copysign(0, widen(x)), x.dtype)
    return np.where(np.isfinite(widen(x)) & ~is_normal(x), zero, x)


@executes("arith.negf")
def _negate(op: Op, frame: Frame, x: Array) -> Array:
    return np.negative(x)


@executes("arith.extsi", "arith.index_cast", "arith.trunci")
def _resize_signed(op: Op, frame: Frame, x: Array) -> Array:
    return _unless_overflowed(op, frame, wrap(signed(x), op.type), operator.pos, x)


@executes("arith.extui", "arith.index_castui")
def _resize_unsigned(op: Op, frame: Frame, x: Array) -> Array:
    return wrap(unsigned(x, _bits(op)), op.type)


@executes("arith.sitofp", "arith.uitofp")
def _to_float(op: Op, frame: Frame, x: Array) -> Array:
    return to_float(_read(op, op.name == "arith.sitofp", x)[0], dtype_of(op.type))


@executes("arith.fptosi", "arith.fptoui")
def _to_integer(op: Op, frame: Frame, x: Array) -> Array:
    whole, span = np.trunc(widen(x).astype(np.float64)), 2.0**op.type.bits
    low = -span / 2 if op.name == "arith.fptosi" else 0.0
    inside = (whole >= low) & (whole < low + span)
    result = wrap(np.where(inside, whole, 0).astype(np.int64 if low else np.uint64), op.type)
    return frame.machine.poison(result, op.type, lambda: ~inside)


_DOWNWARD, _UPWARD, _TOWARD_ZERO, _NEAREST_AWAY = 1, 2, 3, 4


@executes("arith.extf", "arith.truncf", "arith.convertf")
def _resize_float(op: Op, frame: Frame, x: Array) -> Array:
    dtype, mode = dtype_of(op.type), op.attr("roundingmode")
    near = fitted(frame, x, dtype)
    if not mode:
        return near
    true, got = narrow(x, np.float64), narrow(near, np.float64)
    # Floats of one sign are in the order of their bits, so the other neighbour is one step away.
    bits, outward = unsigned(near, op.type.bits), np.abs(got) < np.abs(true)
    other = from_bits(np.where(outward, bits + 1, bits - 1), op.type)
    wrong = {
        _DOWNWARD: got > true,
        _UPWARD: got < true,
        _TOWARD_ZERO: np.abs(got) > np.abs(true),
        _NEAREST_AWAY: outward & (true - got == narrow(other, np.float64) - true),
    }
    frame.machine.unsettled(lambda: wrong[mode], "LLVM's code ignores the rounding mode")
    return np.where(wrong[mode], other, near)


def _power_of_two(frame: Frame, scale: Array, dtype: Any) -> Array:
    """Only the exponent of a scale counts, as in an f8E8M0FNU."""
    exponent = raw(scale.astype(np.float32)) >> 23 & 0xFF
    power = from_bits(exponent, Type("f8E8M0FNU"))
    # One lowering rounds a scale and another cuts it, and that one reads 2^-127 as 0.
    frame.machine.unsettled(
        lambda: (exponent == 0) | (narrow(power, np.float64) != narrow(scale, np.float64)),
        "a scale is not a normal power of two",
    )
    return fitted(frame, power, dtype)


@executes("arith.scaling_extf")
def _scale_up(op: Op, frame: Frame, x: Array, scale: Array) -> Array:
    dtype = dtype_of(op.type)
    return rounded(
        np.multiply, op, frame, fitted(frame, x, dtype), _power_of_two(frame, scale, dtype)
    )


@executes("arith.scaling_truncf")
def _scale_down(op: Op, frame: Frame, x: Array, scale: Array) -> Array:
    scaled = rounded(np.divide, op, frame, x, _power_of_two(frame, scale, x.dtype))
    return _resize_float(op, frame, scaled)


@executes("arith.bitcast", "tensor.bitcast", "complex.bitcast")
def _bitcast(op: Op, frame: Frame, x: Array) -> Array:
    if dtype_of(op.type) == x.dtype:
        return x
    frame.machine.expose(x, op.operands[0].type)
    return from_bits(unsigned(x, _bits(op)), op.type)


@executes("builtin.unrealized_conversion_cast")
def _relabel(op: Op, frame: Frame, *operands: Array) -> Any:
    """Exporters use it to change the signedness of integers."""
    before, after = ([value.type for value in side] for side in (op.operands, op.results))
    if before == after:
        return operands
    if [(type.element.kind, type.bits) for type in before + after] == [("int", op.type.bits)] * 2:
        return wrap(operands[0], op.type)
    raise RunError("the interpreter cannot execute a conversion between these types")


def _add_floats(op: Op, frame: Frame, left: Array, right: Array) -> Array:
    total = rounded(np.add, op, frame, left, right)
    if (shaker := frame.machine.shaker) is None:
        return total
    return shaker.shaken(total, bulk(left) + bulk(right), (left, right), total.dtype)


_ROWS: dict[str, Any] = {
    "addi": partial(_wrapping, np.add),
    "subi": partial(_wrapping, np.subtract),
    "muli": partial(_wrapping, np.multiply),
    "andi": partial(_integer, np.bitwise_and, True),
    "ori": partial(_integer, np.bitwise_or, True),
    "xori": partial(_integer, np.bitwise_xor, True),
    "maxsi": partial(_integer, np.maximum, True),
    "minsi": partial(_integer, np.minimum, True),
    "maxui": partial(_integer, np.maximum, False),
    "minui": partial(_integer, np.minimum, False),
    "divsi": partial(_divide, lambda a, b: (a - np.fmod(a, b)) // b, True),
    "remsi": partial(_divide, np.fmod, True),
    "floordivsi": partial(_divide, np.floor_divide, True),
    "ceildivsi": partial(_divide, _ceil_divide, True),
    "divui": partial(_divide, np.floor_divide, False),
    "remui": partial(_divide, np.remainder, False),
    "ceildivui": partial(_divide, _ceil_divide, False),
    "addf": _add_floats,
    "subf": partial(rounded, np.subtract),
    "mulf": partial(rounded, np.multiply),
    "divf": partial(rounded, np.divide),
    "remf": partial(rounded, np.fmod),
}
SEMANTICS.update({f"arith.{name}": function for name, function in _ROWS.items()})
