"""MLIR's element types as NumPy dtypes."""

from __future__ import annotations

import builtins
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from padfold._core import Type
from padfold._core.data import Data
from padfold.errors import ArgumentError

_NAMED = {
    "i1": "bool",
    "f16": "float16",
    "f32": "float32",
    "f64": "float64",
    "bf16": "bfloat16",
    "f8E5M2": "float8_e5m2",
    "f8E4M3": "float8_e4m3",
    "f8E3M4": "float8_e3m4",
    "f8E4M3FN": "float8_e4m3fn",
    "f8E5M2FNUZ": "float8_e5m2fnuz",
    "f8E4M3FNUZ": "float8_e4m3fnuz",
    "f8E4M3B11FNUZ": "float8_e4m3b11fnuz",
    "f8E8M0FNU": "float8_e8m0fnu",
    "f6E2M3FN": "float6_e2m3fn",
    "f6E3M2FN": "float6_e3m2fn",
    "f4E2M1FN": "float4_e2m1fn",
    "complex<f32>": "complex64",
    "complex<f64>": "complex128",
}


@cache
def dtype_of(type: Type) -> np.dtype[Any]:
    """The dtype of a type's elements. An integer such as i4 gets the next size up."""
    element = type.element
    if str(element) in _NAMED:
        name = _NAMED[str(element)]
        if hasattr(np, name):
            return np.dtype(name)
        # Importing it can take a second, so only the jobs that have such a type pay.
        import ml_dtypes

        scalar: builtins.type[np.generic] = getattr(ml_dtypes, name)
        return np.dtype(scalar)
    if element.kind in ("int", "index") and 0 < element.bits <= 64:
        size = next(size for size in (1, 2, 4, 8) if size >= element.width)
        return np.dtype(f"{'u' if element.is_unsigned else 'i'}{size}")
    raise ArgumentError(f"NumPy has no dtype for {element}")


def type_of(dtype: np.dtype[Any]) -> Type:
    """The element type of a dtype. Integers are signless."""
    if dtype.kind in "iu":
        return Type(f"i{8 * dtype.itemsize}")
    for name, named in _NAMED.items():
        if dtype.name == named:
            return Type(name)
    raise ArgumentError(f"MLIR has no element type for {dtype}")


def decode(type: Type, data: Data) -> NDArray[Any]:
    """`data` as an array. Narrow integers are extended."""
    dtype, splat = dtype_of(type), data.splat_value
    raw = np.empty((data.size if splat is None else 1, data.width), np.uint8)
    if splat is None:
        data.read_into(raw.reshape(-1).data)
    else:
        raw[0] = np.frombuffer(splat, np.uint8)
    if data.width != dtype.itemsize:
        raw = np.pad(raw, [(0, 0), (0, dtype.itemsize - data.width)])
    flat = (raw & 1 if dtype.kind == "b" else raw).reshape(-1).view(dtype)
    if dtype.kind in "iu" and (spare := 8 * dtype.itemsize - type.bits):
        flat = flat << spare >> spare
    if splat is None:
        return flat.reshape(data.shape)
    return np.broadcast_to(flat.reshape(()), data.shape)


def encode(array: ArrayLike, type: Type | None) -> tuple[Type, NDArray[np.uint8]]:
    """The type and the stored bytes of `array`."""
    given = np.asarray(array)
    type = type or Type.tensor(given.shape, type_of(given.dtype))
    if given.shape != type.shape:
        raise ArgumentError(f"an array of shape {given.shape} does not fit {type}")
    dtype = dtype_of(type)
    flat = np.ascontiguousarray(given.astype(dtype, copy=False)).reshape(-1)
    if dtype.kind in "iu" and type.bits < 8 * dtype.itemsize:
        flat = flat & ((1 << type.bits) - 1)
    raw = flat.view(np.uint8).reshape(-1, dtype.itemsize)[:, : type.width]
    return type, np.ascontiguousarray(raw).reshape(-1)
