"""Between a parameter's bytes and a constant. IREE reads bytes, and ignores a file's types."""

from __future__ import annotations

from math import prod

from padfold._core import Type
from padfold.errors import ArgumentError
from padfold.ir import Constant
from padfold.parameters.references import Reference
from padfold.weights.dtypes import DTYPES
from padfold.weights.safetensors import Entry, nbytes
from padfold.weights.tensor import Tensor

_NAMES = {dtype.mlir: name for name, dtype in DTYPES.items()}


def is_plain(type: Type) -> bool:
    """Whether IREE lays it out as a constant is laid out.

    It packs narrow integers but i1, gives `index` the target's width, and lets an encoding
    choose any layout.
    """
    if not type.is_tensor or not type.is_static or type.encoding is not None:
        return False
    return type.element.kind != "index" and type.bits in (1, 8, 16, 32, 64, 128)


def read(entry: Entry, reference: Reference, type: Type) -> Constant:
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
            f"the model reads {type}{where}, and {entry.source.name} holds "
            f"{entry.dtype} {list(entry.shape)}"
        )
    start = entry.start + offset
    return Constant(type, entry.source.data(shape, type.width, start, start + size))


def stored(constant: Constant) -> Tensor:
    """A type that safetensors lacks is stored as its bytes."""
    name = _NAMES.get(str(constant.type.element).removeprefix("s"))
    if name is None:
        return Tensor("U8", (*constant.shape, constant.type.width), constant._data)
    return Tensor(name, constant.shape, constant._data)
