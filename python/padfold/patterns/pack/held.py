"""Finds the layout in which a tensor is already at hand, and the stored tensor behind it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import lru_cache
from math import prod
from typing import NamedTuple, cast

from padfold.analysis.scalars import filler, same_bits, zero_of
from padfold.indexing.loop_splits import joining
from padfold.indexing.packing import find_rows
from padfold.indexing.reassociation import Groups, common_shape, reassociate
from padfold.ir import Builder, Op, Size, Type, Value, linalg, shape_of, size_of, tensor
from padfold.patterns.pack.layouts import Layout, enter, padded, transposed

RESHAPES = (tensor.CollapseShape, tensor.ExpandShape, tensor.Reshape)


class Held(NamedTuple):
    """A tensor that is a reshape of what `unpack` gives."""

    layout: Layout
    """A layout of that tensor, which takes at most a transpose of what `unpack` reads."""
    unpack: linalg.Unpack
    tiling: Layout
    """The layout that `unpack` undoes."""


def held(value: Value) -> Held | None:
    op = value.op
    while isinstance(op, RESHAPES):
        op = op.source.op
    if not isinstance(op, linalg.Unpack) or (tiling := Layout.of(op)) is None:
        return None
    layout = _in_lanes(tiling, op.source.type, op.type, value.type)
    return layout and Held(layout, op, tiling)


@lru_cache(maxsize=1024)
def _in_lanes(tiling: Layout, packed: Type, plain: Type, seen: Type) -> Layout | None:
    """Where the rows of an unpack's result lie, once that is reshaped to `seen`."""
    if not all(t.is_tensor and t.is_static and t.encoding is None for t in (packed, plain, seen)):
        return None
    shape = static_shape(plain)
    if 0 in shape or not 1 <= len(tiling.dims) <= 2 or list(packed.shape) != tiling.shape(shape):
        return None
    dim, lanes = tiling.dims[-1], tiling.tiles[-1]
    # An unpack of a product along its last dimension is a plain copy, so it is left where it is.
    if lanes == 1 or (len(tiling.dims) == 2 and prod(shape[dim + 1 :]) == 1):
        return None
    rows = find_rows(static_shape(seen), prod(shape[:dim]), shape[dim])
    return None if rows is None else Layout.in_lanes(seen.rank, rows, lanes)


def static_shape(type: Type) -> tuple[int, ...]:
    return cast("tuple[int, ...]", type.shape)


def permuted(value: Value, given: Collection[Op], through_pads: bool = False) -> Layout | None:
    """The order in which `value` is stored, if this pass has put a transpose in front of it."""
    op = value.op
    if through_pads and isinstance(op, tensor.Pad):
        op = op.source.op
    if not isinstance(op, linalg.Transpose) or op in given:
        return None
    order = tuple(map(op.permutation.index, range(op.type.rank)))
    moved = [dim for dim in order if op.type.shape[dim] != 1]
    return None if moved == sorted(moved) else Layout(order)


def stored(
    build: Builder, value: Value, layout: Layout, grown: Sequence[Size] | None = None
) -> Value:
    """`value` in `layout`, without a copy if it is held so. Zeros pad it to the shape `grown`."""
    own = shape_of(value)
    shape = layout.shape(grown or own)
    if layout.tiles and (found := held(value)) and found.layout == layout:
        return reshaped(build, _untiled(build, found), cast("tuple[int, ...]", tuple(shape)))
    if element := filler(value):
        return build.fill(element, build.empty(shape, element.type))
    if layout.tiles:
        return enter(build, value, layout)
    key = "stored", value, layout, *shape
    return build.shared(key, lambda: padded(build, _in_order(build, value, layout, shape), shape))


def _in_order(build: Builder, value: Value, layout: Layout, room: Sequence[Size]) -> Value:
    """A pad or a slice is made again on the stored tensor, where a compiler can fuse it.

    A pad of zeros also grows the result to the shape `room`.
    """
    op, order = value.op, layout.order
    if isinstance(op, tensor.Pad) and not op.kept_because and (border := op.border):
        low, high = ([size_of(side[dim]) for dim in order] for side in (op.low, op.high))
        if same_bits(border.constant, zero_of(border.type)):
            own = layout.shape(shape_of(value))
            high = [amount + new - old for amount, new, old in zip(high, room, own, strict=True)]
        return build.pad(stored(build, op.source, layout), low, high, build.hoisted(border))
    is_slice = isinstance(op, tensor.ExtractSlice) and op.type.rank == op.source.type.rank
    if (
        is_slice
        and isinstance(op, tensor.ExtractSlice)
        and isinstance(op.source.op, tensor.Pad | linalg.Transpose)
    ):
        offsets, sizes, strides = (
            layout.shape([*map(size_of, x)]) for x in (op.offsets, op.sizes, op.strides)
        )
        # A dimension that is taken whole is grown at the source, once for all slices.
        whole, part = list(shape_of(op.source)), shape_of(value)
        for at, dim in enumerate(order):
            if (offsets[at], part[dim], strides[at]) == (0, whole[dim], 1):
                whole[dim] = sizes[at] = room[at]
        return build.extract_slice(stored(build, op.source, layout, whole), offsets, sizes, strides)
    return enter(build, value, layout)


def _untiled(build: Builder, found: Held) -> Value:
    """What the unpack reads, with its dimensions in plain order and only the rows in tiles."""
    source, (order, dims, tiles, _) = found.unpack.source, found.tiling
    rank = len(order)
    if len(dims) == 1:
        return transposed(build, source, [*map(order.index, range(rank)), rank])
    column, shape = dims[0], static_shape(found.unpack.type)
    permutation = [*map(order.index, range(rank)), rank + 1]
    permutation.insert(column + 1, rank)
    source = transposed(build, source, permutation)
    source = build.collapse_shape(source, joining(range(column, column + 2), rank + 2))
    if shape[column] % tiles[0] == 0:
        return source
    sizes = list(source.type.shape)
    sizes[column] = shape[column]
    return build.corner(source, source.type.with_shape(sizes))


def reshaped(build: Builder, value: Value, shape: tuple[int, ...]) -> Value:
    for groups, sizes in _steps(static_shape(value.type), shape):
        if len(sizes) < value.type.rank:
            value = build.collapse_shape(value, groups)
        else:
            value = build.expand_shape(value, groups, sizes)
    return value


@lru_cache(maxsize=1024)
def _steps(
    source: tuple[int, ...], target: tuple[int, ...]
) -> list[tuple[Groups, tuple[int, ...]]]:
    """The reshapes from one shape to the other, each with the shape that it gives."""
    if source == target:
        return []
    if groups := reassociate(source, target) or reassociate(target, source):
        return [(groups, target)]
    middle = common_shape(source, target)
    return [*_steps(source, middle), *_steps(middle, target)]
