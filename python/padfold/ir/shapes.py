"""The shape of a result: as its type states it, and as sizes over the values before it."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import NamedTuple, TypeAlias, cast

from padfold._core import Value
from padfold.ir import hints, linalg, tensor
from padfold.ir.dim import Dim, Size, product
from padfold.ir.view import static

# How many definitions one question looks through, so that long chains stay linear.
_DEPTH = 12


Shape: TypeAlias = Sequence[int | None]
"""None is an extent that is known only at run time."""


def type_shape(sizes: Sequence[object]) -> list[int | None]:
    """What a type can state of these sizes."""
    return [size if isinstance(size, int) else None for size in sizes]


def padded_type_shape(shape: Shape, low: Sequence[object], high: Sequence[object]) -> Shape:
    """That of a `tensor.pad`."""
    parts = map(static, zip(low, shape, high, strict=True))
    return [None if part is None else sum(part) for part in parts]


def collapsed_type_shape(shape: Sequence[object], groups: Sequence[Sequence[int]]) -> Shape:
    """That of a collapse. A dynamic part makes its group dynamic, even beside a 0."""
    parts = (static([shape[dim] for dim in group]) for group in groups)
    return [None if part is None else prod(part) for part in parts]


class Extent(NamedTuple):
    """A leaf of a size: one extent of a tensor. The other kind of leaf is an index `Value`."""

    value: Value
    dim: int


def size_of(index: Size | Value, depth: int = _DEPTH) -> Size:
    """An index value, seen through constants, assumptions, `tensor.dim` and `affine.apply`."""
    if not isinstance(index, Value):
        return index
    number, op = index.as_int, index.op
    if number is not None:
        return number
    if depth > 0 and isinstance(op, tensor.DimOf):
        dim, source = op.dim, op.source
        if isinstance(dim, int) and source.type.is_tensor and 0 <= dim < source.type.rank:
            return extent_of(source, dim, depth - 1)
    if depth > 0 and isinstance(op, hints.Assume):
        return size_of(op.operands[index.index], depth - 1)
    if depth > 0 and op is not None and op.name == "affine.apply":
        inputs = [size_of(operand, depth // 2) for operand in op.operands]
        try:
            size: Size = op.attr("map")(*inputs)[0]
        except ZeroDivisionError:
            return Dim.of(index)
        return size
    return Dim.of(index)


def shape_of(value: Value) -> tuple[Size, ...]:
    """Every extent of a tensor, in terms of its operands where they tell."""
    shape = value.type.shape
    if None not in shape:
        return cast("tuple[int, ...]", shape)
    return tuple(extent_of(value, dim) if n is None else n for dim, n in enumerate(shape))


def loop_extents(op: linalg.Structured) -> tuple[Size, ...]:
    """How often each loop of `op` runs."""
    operands = op.operands
    return tuple(extent_of(operands[operand], dim) for operand, dim in op.loop_sources)


def extent_of(value: Value, dim: int, depth: int = _DEPTH) -> Size:
    extent, op = value.type.shape[dim], value.op
    if extent is not None:
        return extent
    if depth > 0:
        match op:
            case linalg.Structured() if op.on_tensors:
                return extent_of(op.inits[value.index], dim, depth - 1)
            case tensor.InsertSlice() | linalg.Pack() | linalg.Unpack():
                return extent_of(op.dest, dim, depth - 1)
            case tensor.Cast() if op.source.type.is_tensor:
                return extent_of(op.source, dim, depth - 1)
            case tensor.Empty() | tensor.Generate() | tensor.ExpandShape() | hints.TieShape():
                return size_of(op.sizes[dim], depth - 1)
            case tensor.ExtractSlice():
                return size_of(op.sizes[op.kept[dim]], depth - 1)
            case tensor.Pad():
                low, high = size_of(op.low[dim], depth // 2), size_of(op.high[dim], depth // 2)
                return low + extent_of(op.source, dim, depth - 1) + high
            case tensor.CollapseShape():
                group = op.reassociation[dim]
                return product(extent_of(op.source, part, depth // 2) for part in group)
    return Dim.of(Extent(value, dim))
