"""Activations that stay packed between products.

Such a tensor has its rows (tokens, say) in tiles, and each tile is the last dimension: one row
per vector lane. `[197, 768]` is held as `[25, 768, 8]`. That is what `linalg.mmt4d` reads on its
right side, and nearly what it writes. The lanes past the last row hold anything at all, infinities
and NaNs too. They do no harm, because no op here combines two lanes, and an unpack drops them.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from math import prod
from operator import mul

from padfold.hints import NamedTuple, cast
from padfold.indexing.loop_splits import consecutive
from padfold.indexing.packing import find_rows, with_lanes
from padfold.indexing.reassociation import Groups, reassociate
from padfold.ir import Builder, Type, Value, linalg, tensor
from padfold.packing.layouts import Layout, pack, unpack

RESHAPES = (tensor.CollapseShape, tensor.ExpandShape, tensor.Reshape)


class Rows(NamedTuple):
    """The dimensions of a tensor that together are its rows, and how many lanes a tile has."""

    start: int
    stop: int
    lanes: int

    def packed(self, shape: Sequence[int | None]) -> tuple[int, ...]:
        return _packed_shape(self, tuple(shape))


@lru_cache(maxsize=1024)
def _packed_shape(rows: Rows, shape: tuple[int, ...]) -> tuple[int, ...]:
    return cast("tuple[int, ...]", tuple(with_lanes(shape, *rows)))


class Held(NamedTuple):
    """How a tensor is already at hand in tiles: it is a reshape of what `unpack` gives."""

    unpack: linalg.Unpack
    layout: Layout
    rows: Rows


def held(value: Value) -> Held | None:
    op = value.op
    while isinstance(op, RESHAPES):
        op = op.source.op
    if not isinstance(op, linalg.Unpack) or (layout := Layout.of(op)) is None:
        return None
    rows = _rows(layout, op.source.type, op.type, value.type)
    return rows and Held(op, layout, rows)


@lru_cache(maxsize=1024)
def _rows(layout: Layout, packed: Type, plain: Type, seen: Type) -> Rows | None:
    """Where the rows of an unpack's result lie, once that is reshaped to `seen`."""
    if not all(t.is_tensor and t.is_static and t.encoding is None for t in (packed, plain, seen)):
        return None
    shape = static_shape(plain)
    if 0 in shape or not 1 <= len(layout.dims) <= 2 or list(packed.shape) != layout.shape(shape):
        return None
    dim, lanes = layout.dims[-1], layout.tiles[-1]
    # An unpack of a product along its last dimension is a plain copy, so it is left where it is.
    if lanes == 1 or (len(layout.dims) == 2 and prod(shape[dim + 1 :]) == 1):
        return None
    found = find_rows(static_shape(seen), prod(shape[:dim]), shape[dim])
    return found and Rows(*found, lanes)


def static_shape(type: Type) -> tuple[int, ...]:
    return cast("tuple[int, ...]", type.shape)


def in_lanes(build: Builder, value: Value, rows: Rows, found: Held | None) -> Value:
    """`value`, which has a static shape, with its `rows` in lanes. `found` is `held(value)`."""
    shape, op = static_shape(value.type), value.op
    if found is not None and found.rows == rows:
        return _reshaped(build, _untiled(build, found), rows.packed(shape))
    if isinstance(op, linalg.Fill) and (element := op.element):
        return build.fill(element, build.empty(rows.packed(shape), element.type))
    if rows.stop - rows.start > 1:
        value = build.collapse_shape(value, joining(rows.start, rows.stop, len(shape)))
    return pack(build, value, _layout(rows.start, rows.lanes, value.type.rank))


def from_lanes(build: Builder, packed: Value, rows: Rows, shape: Sequence[int]) -> Value:
    """The inverse of `in_lanes`."""
    start, stop, lanes = rows
    flat = [*shape[:start], prod(shape[start:stop]), *shape[stop:]]
    value = unpack(build, packed, _layout(start, lanes, len(flat)), flat)
    if stop - start == 1:
        return value
    return build.expand_shape(value, joining(start, stop, len(shape)), shape)


@lru_cache(maxsize=256)
def _layout(dim: int, lanes: int, rank: int) -> Layout:
    return Layout((dim,), (lanes,), tuple(range(rank)))


@lru_cache(maxsize=256)
def joining(start: int, stop: int, rank: int) -> Groups:
    """The reassociation that makes one dimension of those from `start` to `stop`."""
    return consecutive([*[1] * start, stop - start, *[1] * (rank - stop)])


def _untiled(build: Builder, found: Held) -> Value:
    """What the unpack reads, with its dimensions in plain order and only the rows in tiles."""
    source, (dims, tiles, order) = found.unpack.source, found.layout
    rank = len(order)
    if found.layout == _layout(dims[0], tiles[0], rank):
        return source
    if len(dims) == 1:
        return transposed(build, source, [*map(order.index, range(rank)), rank])
    column, shape = dims[0], static_shape(found.unpack.type)
    permutation = [*map(order.index, range(rank)), rank + 1]
    permutation.insert(column + 1, rank)
    source = transposed(build, source, permutation)
    source = build.collapse_shape(source, joining(column, column + 2, rank + 2))
    if shape[column] % tiles[0] == 0:
        return source
    sizes = list(source.type.shape)
    sizes[column] = shape[column]
    return build.corner(source, source.type.with_shape(sizes))


def transposed(build: Builder, source: Value, permutation: Sequence[int]) -> Value:
    """Rewrites that ask for the same transpose share it."""
    if list(permutation) == sorted(permutation):
        return source

    def make() -> Value:
        shape = static_shape(source.type)
        dest = build.empty([shape[dim] for dim in permutation], source.type.element)
        return build.transpose(source, dest, permutation)

    return build.shared(("transpose", source, *permutation), make)


def _reshaped(build: Builder, value: Value, shape: tuple[int, ...]) -> Value:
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
    # Collapse only as far as needed: to the cuts between dimensions that both shapes have.
    cuts = sorted({*accumulate(source, mul)} & {*accumulate(target, mul)} | {1})
    middle = tuple(high // low for low, high in pairwise(cuts))
    return [*_steps(source, middle), *_steps(middle, target)]
