"""Checks what a caller passes against the types that a program declares."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from padfold.errors import ArgumentError
from padfold.interpreter.machine import describe, fits
from padfold.interpreter.numbers import Array, make_complex, narrow, to_float, wrap
from padfold.ir import Type
from padfold.ir.dtypes import dtype_of


def has_npy_form(dtype: np.dtype[np.generic]) -> bool:
    """False for bf16 and the floats of 8 bits and fewer, which .npy files hold as f32."""
    return dtype.type.__module__ == "numpy"


def _converted(given: Array, type: Type, untyped: bool) -> Array | None:
    dtype, kind = dtype_of(type), given.dtype.kind
    if untyped and given.size == 0:
        return given.astype(dtype)
    if type.element.kind in ("int", "index"):
        if kind == "b" == dtype.kind:
            return given
        if kind not in "iu" or not (untyped or given.itemsize == dtype.itemsize):
            return None
        # A signless integer may be given as signed or as unsigned.
        low, high = 0 if type.element.is_unsigned else -(2 ** (type.bits - 1)), 2**type.bits - 1
        if given.size and not low <= int(given.min()) <= int(given.max()) <= high:
            raise ArgumentError(f"it holds a value outside {low} to {high}")
        return wrap(given, type)
    if given.dtype == dtype:
        return given
    if untyped and kind in "iufc" and dtype.kind == "c":
        part = dtype_of(type.element.part)
        return make_complex(given.real.astype(part), given.imag.astype(part))
    if untyped and kind in "iu":
        return to_float(given, dtype)
    if given.dtype in (np.float32, np.float64) and (untyped or not has_npy_form(dtype)):
        return narrow(given, dtype)
    # What np.save makes of an array of small floats.
    if given.dtype == f"V{dtype.itemsize}" and not has_npy_form(dtype):
        return given.view(dtype)
    return None


def accept(argument: ArrayLike, type: Type, label: str) -> Array:
    """`argument` as a value of `type`. Python's numbers and lists are converted, arrays are not."""
    try:
        given = np.asarray(argument)
        if not given.dtype.isnative:
            given = given.astype(given.dtype.newbyteorder("="))
        if type.kind in ("memref", "vector"):
            raise ArgumentError("the interpreter takes only tensors and scalars")
        array = _converted(given, type, not isinstance(argument, np.ndarray | np.generic))
        if array is None:
            raise ArgumentError(f"its dtype is {given.dtype}")
        if type.kind != "other" and not fits(given.shape, type.shape):
            raise ArgumentError(f"its shape is {describe(given.shape)}")
    except ValueError as error:
        cause = error.message if isinstance(error, ArgumentError) else error
        raise ArgumentError(f"{label} must be {type}, but {cause}") from None
    return np.asarray(array)
