"""A tiled layout, and the ops that take a tensor into and out of one."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from padfold.hints import NamedTuple
from padfold.indexing.packing import packed_shape
from padfold.ir import Attribute, Builder, Size, Value, linalg, shape_of
from padfold.ir.view import DYNAMIC


class Layout(NamedTuple):
    """What `linalg.pack` does to a tensor."""

    dims: tuple[int, ...]
    """The dimensions that are tiled, in the order that they have inside a tile."""
    tiles: tuple[int, ...]
    order: tuple[int, ...]
    """Every dimension, in the order of the packed tensor's outer ones."""

    @staticmethod
    def of(op: linalg.Pack | linalg.Unpack) -> Layout | None:
        """None if a tile is dynamic."""
        return _layout_of(tuple(op.attributes.items()), op.type.rank, isinstance(op, linalg.Pack))

    def shape(self, plain: Sequence[Size]) -> list[Size]:
        return packed_shape(plain, *self)

    def ragged(self, plain: Sequence[Size | None]) -> list[int]:
        """The dimensions whose last tile may have a border."""
        return [
            dim
            for dim, tile in zip(self.dims, self.tiles, strict=True)
            if tile > 1 and not (isinstance(extent := plain[dim], int) and extent % tile == 0)
        ]


@lru_cache(maxsize=256)
def _layout_of(
    attributes: tuple[tuple[str, Attribute], ...], rank: int, is_packed: bool
) -> Layout | None:
    """`rank` is that of the op's result, which `is_packed` or plain."""
    values = {name: attribute.value for name, attribute in attributes}
    dims, tiles = tuple(values["inner_dims_pos"]), tuple(values["static_inner_tiles"])
    order = values.get("outer_dims_perm") or range(rank - len(dims) if is_packed else rank)
    return None if DYNAMIC in tiles else Layout(dims, tiles, tuple(order))


@lru_cache(maxsize=256)
def _attributes(layout: Layout) -> dict[str, Attribute]:
    attributes = {
        "inner_dims_pos": Attribute.integers(layout.dims),
        "static_inner_tiles": Attribute.integers(layout.tiles),
    }
    if list(layout.order) != sorted(layout.order):
        attributes["outer_dims_perm"] = Attribute.integers(layout.order)
    return attributes


def pack(build: Builder, source: Value, layout: Layout, border: float = 0) -> Value:
    """`source` in `layout`. Rewrites that ask for the same pack share it."""
    element = source.type.element
    is_padded = bool(layout.ragged(source.type.shape))

    def make() -> Value:
        dest = build.empty(layout.shape(shape_of(source)), element)
        borders = [build.constant(border, element)] if is_padded else []
        segments = {"operandSegmentSizes": Attribute.integers([1, 1, len(borders), 0], 32)}
        attributes = {**_attributes(layout), **segments}
        return build.op("linalg.pack", [source, dest, *borders], [dest.type], attributes).result

    return build.shared(("pack", source, layout, is_padded and element.encode(border)), make)


def unpack(build: Builder, packed: Value, layout: Layout, shape: Sequence[Size]) -> Value:
    dest = build.empty(shape, packed.type.element)
    return build.op("linalg.unpack", [packed, dest], [dest.type], _attributes(layout)).result
