"""MLIR's integers and floats, held in NumPy's: wrapping, raw bits, and rounding only once."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from padfold.ir import Type
from padfold.ir.dtypes import dtype_of

Array: TypeAlias = Any
"""An array of `dtype_of` its type, or the scalar that NumPy makes of one of rank 0."""

# The most elements of an undefined tensor that each get random bits of their own.
_ALL_RANDOM = 1 << 14


def signed(x: Array) -> Array:
    """A signless integer, read as signed. True is -1."""
    return -x.astype(np.int8) if x.dtype == np.bool_ else x


def raw(x: Array) -> Array:
    """The same bytes as unsigned integers, for elements of up to 64 bits."""
    return x.view(f"u{x.dtype.itemsize}")


def unsigned(x: Array, bits: int) -> Array:
    """The low `bits` bits of an integer or a float."""
    return raw(x) if bits == 8 * x.dtype.itemsize else raw(x) & ((1 << bits) - 1)


def wrap(x: Array, type: Type) -> Array:
    """Integers of any dtype, cut to the width of `type`."""
    dtype = dtype_of(type)
    if dtype == np.bool_:
        return x.astype(np.uint8) & 1 != 0
    spare = 8 * dtype.itemsize - type.bits
    x = x.astype(dtype, copy=False)
    return x << spare >> spare if spare else x


def unbounded(x: Array) -> Array:
    """Python's integers, which never overflow. The rank is at least 1, to stay an array."""
    return np.atleast_1d(x).astype(object)


def from_bits(x: Array, type: Type) -> Array:
    dtype = dtype_of(type)
    if type.element.kind in ("int", "index"):
        return wrap(x, type)
    return x.astype(f"u{dtype.itemsize}").view(dtype)


def widen(x: Array) -> Array:
    """A small float as f32, where one + - * / or sqrt and then narrowing is correctly rounded."""
    return x.astype(np.float32) if x.dtype.itemsize < 4 else x


def narrow(x: Array, dtype: DTypeLike) -> Array:
    """A float as another float, rounded once, to nearest even."""
    if x.dtype != np.float64 or np.dtype(dtype).itemsize >= 4:
        return (x if x.dtype == dtype else widen(x)).astype(dtype, copy=False)
    near = x.astype(np.float32)
    return to_odd(near, x - near).astype(dtype)


def to_odd(near: Array, error: Array) -> Array:
    """`near + error`, rounded to odd, so that a later rounding to fewer bits is the only one."""
    inexact = np.abs(error) > 0
    beyond = inexact & (np.signbit(error) != np.signbit(near))
    return ((raw(near) - beyond) | inexact).view(near.dtype)


def to_float(x: Array, dtype: np.dtype[Any]) -> Array:
    """Integers as floats, rounded once."""
    if dtype.itemsize >= 4:
        return x.astype(dtype)
    if x.dtype.itemsize == 8:
        # Both halves are exact in f64, so the error of their sum is too.
        high, low = (x >> 32 << 32).astype(np.float64), (x & 0xFFFFFFFF).astype(np.float64)
        near = high + low
        return narrow(to_odd(near, low - (near - high)), dtype)
    return narrow(x.astype(np.float64), dtype)


def make_complex(real: Array, imaginary: Array) -> Array:
    """Without arithmetic, which would turn an infinite part into NaN."""
    parts = np.stack(np.broadcast_arrays(real, imaginary), axis=-1)
    return np.ascontiguousarray(parts).view(f"c{2 * real.dtype.itemsize}")[..., 0]


def filler(shape: Sequence[int], type: Type, pattern: int) -> Array:
    """Stands for undefined elements: zero bits, one bits, or from 2 on random bits of that seed."""
    element = type.element
    if element.kind == "complex":
        part = filler(shape, element.part, pattern)
        return make_complex(part, part)
    if pattern >= 2 and len(shape) > 1 and prod(shape) > _ALL_RANDOM:
        # Most large tensors are only overwritten, so their diagonals share one random element.
        line = filler([sum(shape)], type, pattern).copy()
        return np.ndarray(shape, line.dtype, raw(line), strides=line.strides * len(shape))
    if pattern < 2:
        bits = np.array(pattern * (2**64 - 1), np.uint64)
    else:
        bits = np.random.default_rng(pattern).integers(2**64, size=shape, dtype=np.uint64)
    dtype_of(element)  # Refuses a type that is too wide for the mask.
    return np.broadcast_to(from_bits(unsigned(bits, element.bits), element), shape)


def differences(left: Array, right: Array) -> Array:
    """Where two arrays of one shape and dtype differ in their bits. Any NaN equals any other."""
    if left.dtype.kind == "c":
        return differences(left.real, right.real) | differences(left.imag, right.imag)
    with np.errstate(invalid="ignore"):
        return (raw(left) != raw(right)) & ((left == left) | (right == right))
