"""How a logical tensor is held, and the ops that take it into and out of such a layout."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from padfold.indexing.loop_splits import joining
from padfold.indexing.packing import joined_shape, packed_shape
from padfold.ir import Attribute, Builder, Size, Value, linalg, shape_of
from padfold.ir.view import DYNAMIC
from padfold.patterns.reshaping import stated


class Layout(NamedTuple):
    """Some neighbouring dimensions may be joined into one. The rest is what `linalg.pack` does.

    Without tiles it is a transpose, such as channels last.
    """

    order: tuple[int, ...]
    """Every dimension, in the order of the stored tensor's outer ones."""
    dims: tuple[int, ...] = ()
    """The dimensions that are tiled, in the order that they have inside a tile."""
    tiles: tuple[int, ...] = ()
    joined: int = 1
    """How many of the logical tensor's dimensions make up the last of `dims`."""

    @staticmethod
    def of(op: linalg.Pack | linalg.Unpack) -> Layout | None:
        """None if a tile is dynamic."""
        return _layout_of(tuple(op.attributes.items()), op.type.rank, isinstance(op, linalg.Pack))

    @staticmethod
    def in_lanes(rank: int, rows: range, lanes: int) -> Layout:
        """The dimensions `rows`, such as tokens, in tiles: one row for each lane of a vector.

        `[197, 768]` is held as `[25, 768, 8]`. That is what `linalg.mmt4d` reads, and nearly what
        it writes. The lanes past the last row hold anything at all, infinities and NaNs too. They
        do no harm, because no op combines two lanes, and an unpack drops them.
        """
        return Layout(tuple(range(rank - len(rows) + 1)), (rows.start,), (lanes,), len(rows))

    @property
    def rows(self) -> range:
        """The logical dimensions that are joined."""
        start = self.dims[-1] if self.dims else 0
        return range(start, start + self.joined)

    def shape(self, logical: Sequence[Size]) -> list[Size]:
        """That of the stored tensor."""
        return packed_shape(self._flat(logical), self.dims, self.tiles, self.order)

    def has_border(self, logical: Sequence[Size]) -> bool:
        """Whether a last tile may reach past the end of its dimension."""
        flat = self._flat(logical)
        return any(flat[dim] % tile != 0 for dim, tile in zip(self.dims, self.tiles, strict=True))

    def _flat(self, logical: Sequence[Size]) -> Sequence[Size]:
        return logical if self.joined == 1 else joined_shape(logical, self.rows)


@lru_cache(maxsize=256)
def _layout_of(
    attributes: tuple[tuple[str, Attribute], ...], rank: int, is_packed: bool
) -> Layout | None:
    """`rank` is that of the op's result, which `is_packed` or plain."""
    values = {name: attribute.value for name, attribute in attributes}
    dims, tiles = tuple(values["inner_dims_pos"]), tuple(values["static_inner_tiles"])
    order = values.get("outer_dims_perm") or range(rank - len(dims) if is_packed else rank)
    return None if DYNAMIC in tiles else Layout(tuple(order), dims, tiles)


@lru_cache(maxsize=256)
def _attributes(layout: Layout) -> dict[str, Attribute]:
    attributes = {
        "inner_dims_pos": Attribute.integers(layout.dims),
        "static_inner_tiles": Attribute.integers(layout.tiles),
    }
    if list(layout.order) != sorted(layout.order):
        attributes["outer_dims_perm"] = Attribute.integers(layout.order)
    return attributes


def enter(build: Builder, value: Value, layout: Layout, border: float = 0) -> Value:
    """A copy of `value` in `layout`. Rewrites that ask for the same copy share it."""
    if not layout.tiles:
        return transposed(build, value, layout.order)
    if layout.joined > 1:
        value = build.collapse_shape(value, joining(layout.rows, value.type.rank))
        layout = layout._replace(joined=1)
    element, shape = value.type.element, shape_of(value)
    is_padded = layout.has_border(shape)

    def make() -> Value:
        dest = build.empty(layout.shape(shape), element)
        borders = [build.constant(border, element)] if is_padded else []
        segments = {"operandSegmentSizes": Attribute.integers([1, 1, len(borders), 0], 32)}
        attributes = {**_attributes(layout), **segments}
        return build.op("linalg.pack", [value, dest, *borders], [dest.type], attributes).result

    return build.shared(("pack", value, layout, is_padded and element.encode(border)), make)


def leave(build: Builder, stored: Value, layout: Layout, shape: Sequence[Size]) -> Value:
    """The inverse of `enter`: the logical tensor of this shape."""
    if not layout.tiles:
        return transposed(build, stored, [*map(layout.order.index, range(len(shape)))])
    dest = build.empty(layout._flat(shape), stored.type.element)
    value = build.op("linalg.unpack", [stored, dest], [dest.type], _attributes(layout)).result
    if layout.joined == 1:
        return value
    return build.expand_shape(value, joining(layout.rows, len(shape)), shape)


def padded(build: Builder, value: Value, shape: Sequence[Size], border: float = 0) -> Value:
    """`value`, grown to `shape` at the high end. Rewrites that ask for the same pad share it."""
    high = [new - old for new, old in zip(shape, shape_of(value), strict=True)]
    if high.count(0) == len(high):
        return value
    element = value.type.element

    def make() -> Value:
        return build.pad(value, [0] * len(high), high, build.constant(border, element))

    return build.shared(("pad", value, *high, element.encode(border)), make)


def transposed(build: Builder, source: Value, permutation: Sequence[int]) -> Value:
    """Rewrites that ask for the same transpose share it. Two in a row become one."""
    if isinstance(earlier := source.op, linalg.Transpose):
        source, permutation = earlier.operands[0], [earlier.permutation[n] for n in permutation]
    if list(permutation) == sorted(permutation):
        return source

    def make() -> Value:
        shape = shape_of(source)
        dest = build.empty([shape[dim] for dim in permutation], source.type.element)
        return build.transpose(stated(build, source, shape), dest, permutation)

    return build.shared(("transpose", source, *permutation), make)
