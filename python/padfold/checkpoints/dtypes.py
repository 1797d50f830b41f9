"""The element types of safetensors, and the bytes of a padding value in each."""

from __future__ import annotations

import cmath
from math import lcm
from typing import NamedTuple

from padfold._core import Type
from padfold.errors import ArgumentError


class DType(NamedTuple):
    bits: int
    mlir: str

    @property
    def width(self) -> int:
        """The bytes of a unit: the fewest whole bytes that hold whole elements."""
        return lcm(self.bits, 8) // 8

    @property
    def group(self) -> int:
        """The elements of a unit. It is 1 unless the type is packed."""
        return lcm(self.bits, 8) // self.bits


DTYPES = {
    "BOOL": DType(8, "i1"),
    **{f"I{bits}": DType(bits, f"i{bits}") for bits in (8, 16, 32, 64)},
    **{f"U{bits}": DType(bits, f"ui{bits}") for bits in (8, 16, 32, 64)},
    **{f"F{bits}": DType(bits, f"f{bits}") for bits in (16, 32, 64)},
    "BF16": DType(16, "bf16"),
    "C64": DType(64, "complex<f32>"),
    "F8_E5M2": DType(8, "f8E5M2"),
    "F8_E4M3": DType(8, "f8E4M3FN"),
    "F8_E5M2FNUZ": DType(8, "f8E5M2FNUZ"),
    "F8_E4M3FNUZ": DType(8, "f8E4M3FNUZ"),
    "F8_E8M0": DType(8, "f8E8M0FNU"),
    "F6_E2M3": DType(6, "f6E2M3FN"),
    "F6_E3M2": DType(6, "f6E3M2FN"),
    "F4": DType(4, "f4E2M1FN"),
}

FLOATS = ("F16", "BF16", "F32", "F64")
"""The types of weights that are not quantised."""

# These have no infinity to overflow to, so a number past their range would saturate unseen.
_LARGEST = {"F4": 6.0, "F6_E2M3": 7.5, "F6_E3M2": 28.0}


def known(name: str) -> DType:
    if name not in DTYPES:
        raise ArgumentError(f"the type {name} is unknown, so it can only be copied")
    return DTYPES[name]


def encode(name: str, number: complex | None) -> bytes:
    """One unit filled with `number`, or with zero bits. Floats round, but never overflow."""
    dtype = DTYPES[name]
    if number is None:
        return bytes(dtype.width)
    misfit = ArgumentError(f"the value {number} does not fit {name}")
    if (number.imag and name != "C64") or (isinstance(number, int) and abs(number) >> 1023):
        raise misfit
    if dtype.mlir.startswith(("i", "ui")):
        try:
            if number.real % 1 or (name == "BOOL" and number not in (0, 1)):
                raise misfit
            return int(number.real).to_bytes(dtype.width, "little", signed=name[0] == "I")
        except OverflowError:
            raise misfit from None
    if name in _LARGEST and not abs(number) <= _LARGEST[name]:
        raise misfit
    if name == "F8_E8M0" and number.real <= 0:
        raise misfit
    type = Type(dtype.mlir)
    raw = type.encode(complex(number) if name == "C64" else float(number.real))
    stored = type.decode(raw)
    if (cmath.isinf(stored), cmath.isnan(stored)) != (cmath.isinf(number), cmath.isnan(number)):
        raise misfit
    if dtype.bits == 6 and any(raw):
        raise ArgumentError(f"safetensors leaves the bit order of {name} open: pad it with 0")
    return bytes([raw[0] * 0x11]) * dtype.width if dtype.group > 1 else raw
