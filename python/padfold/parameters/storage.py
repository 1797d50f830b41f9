"""Between a parameter's bytes and a constant. IREE reads bytes, and ignores a file's types."""

from __future__ import annotations

import re
from math import prod

from padfold._core import Type
from padfold._core.data import Data
from padfold.checkpoints.dtypes import DTYPES
from padfold.checkpoints.tensor import Entry, Tensor, nbytes
from padfold.errors import ArgumentError
from padfold.ir import Constant
from padfold.parameters.references import Reference

_NAMES = {dtype.mlir: name for name, dtype in DTYPES.items()}
# The types that IREE compiles as they are under its default flags. It narrows f64 to f32, and
# would then read a parameter's eight-byte elements as four-byte ones.
_KEPT_BY_IREE = re.compile(r"[su]?i(1|8|16|32|64)|f8E\w+|b?f16|f32|complex<f32>")


def is_plain(type: Type) -> bool:
    """Whether IREE lays it out as a constant is laid out.

    It packs narrow integers but i1, gives `index` the target's width, and lets an encoding
    choose any layout.
    """
    if not type.is_tensor or not type.is_static or type.encoding is not None:
        return False
    return type.element.kind != "index" and type.bits in (1, 8, 16, 32, 64, 128)


def is_narrowed(type: Type) -> bool:
    return str(type.element) in ("f64", "complex<f64>")


def can_export(type: Type) -> bool:
    """Whether IREE reads the same values from a parameter of this type as from a constant."""
    is_kept = is_plain(type) and _KEPT_BY_IREE.fullmatch(str(type.element))
    return bool(is_kept) and 0 not in type.shape


def read(entry: Entry | Tensor, path: str, reference: Reference, type: Type) -> Constant:
    """Refuses what looks like the wrong file, though IREE would read it without a word."""
    shape = tuple(extent or 0 for extent in type.shape)
    size, held = prod(shape) * type.width, nbytes(entry)
    offset = reference.config.get("offset", 0)
    if not isinstance(offset, int) or offset < 0:
        raise ArgumentError(f"its offset is {offset}")
    fits = offset + size <= held if "offset" in reference.config else size == held
    # Integers often stand in for types that safetensors lacks.
    if entry.dtype.startswith(("F", "BF")) and type.element.kind == "float":
        fits &= entry.dtype == _NAMES.get(str(type.element))
        fits &= bool(reference.config) or len(shape) != len(entry.shape) or shape == entry.shape
    if not fits:
        where = f" at offset {offset}" if offset else ""
        raise ArgumentError(
            f"the model reads {type}{where}, and {path} holds {entry.dtype} {list(entry.shape)}"
        )
    if isinstance(entry, Tensor):
        return Constant(type, _reread(entry.data, offset, shape, type.width))
    start = entry.start + offset
    return Constant(type, entry.source.data(shape, type.width, start, start + size))


def _reread(splat: Data, offset: int, shape: tuple[int, ...], width: int) -> Data:
    """The bytes of an archive's splat from `offset` on, as elements of another width."""
    # No pattern is longer than 16 bytes, and no element either.
    start = splat.read(0, min(splat.size, -(-32 // splat.width)))
    period = start[offset % 16 :][: min(16, prod(shape) * width)]
    count = len(period) // width
    if period == period[:width] * count:
        return Data.splat(shape, period[:width].ljust(width, b"\0"))
    rows = Data.from_bytes([1, count], width, period).broadcast([-(-prod(shape) // count), count])
    return rows.gather([prod(shape)], 0, [1]).reshape(shape)


def stored(constant: Constant) -> Tensor:
    """A type that safetensors lacks is stored as its bytes."""
    name = _NAMES.get(str(constant.type.element).removeprefix("s"))
    if name is None:
        return Tensor("U8", (*constant.shape, constant.type.width), constant._data)
    return Tensor(name, constant.shape, constant._data)
