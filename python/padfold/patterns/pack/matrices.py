"""Gives an operand of a product one dimension for each group of loops, and takes that back.

Where a group's dimensions are neighbours, that is a reshape. Otherwise a generic first copies the
elements into that order, which for the image of a convolution is im2col.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from padfold.analysis.products import Access, Group
from padfold.indexing.loop_splits import consecutive
from padfold.indexing.reassociation import Groups
from padfold.ir import AffineMap, Builder, Size, Value
from padfold.ir.dim import product
from padfold.patterns.reshaping import collapse, expand


def part_sizes(parts: Sequence[Group], extents: Sequence[Size]) -> list[Size]:
    return [product(extents[loop] for loop in part) for part in parts]


def to_matrix(
    build: Builder, access: Access, parts: Sequence[Group], extents: Sequence[Size]
) -> Value:
    """The elements of `access`, with one dimension for each of `parts`."""
    order = [loop for part in parts for loop in part]
    if access.loops != tuple(order):
        point: list[Size] = [0] * access.map.dims
        for loop, index in zip(order, AffineMap.identity(len(order)).results, strict=True):
            point[loop] = index
        reads = AffineMap(len(order), access.map(*point))
        copy = _copy(build, access.value, reads, [extents[loop] for loop in order])
        access = Access(copy, AffineMap.select(access.map.dims, order))
    joined, sizes = _regrouping(access, parts, extents)
    # Products that share the collapse then share its pack.
    key = "collapse", access.value, joined
    value = build.shared(key, lambda: collapse(build, access.value, joined, sizes))
    return expand(build, value, _with_units(parts), part_sizes(parts, extents))


def from_matrix(
    build: Builder, matrix: Value, init: Access, parts: Sequence[Group], extents: Sequence[Size]
) -> Value:
    """The inverse of `to_matrix`."""
    order = [loop for part in parts for loop in part]
    value = collapse(build, matrix, _with_units(parts), part_sizes(parts, extents))
    if init.loops == tuple(order):
        return build.cast(expand(build, value, *_regrouping(init, parts, extents)), init.value.type)
    joined = consecutive([len(part) for part in parts if part])
    value = expand(build, value, joined, [extents[loop] for loop in order])
    positions = init.map.positions
    reads = AffineMap.select(len(positions), map(positions.index, order))
    sizes = [1 if loop is None else extents[loop] for loop in positions]
    return build.cast(_copy(build, value, reads, sizes), init.value.type)


def _copy(build: Builder, source: Value, reads: AffineMap, sizes: Sequence[Size]) -> Value:
    dest, maps = build.empty(sizes, source.type.element), [reads, AffineMap.identity(len(sizes))]
    return build.generic([source], [dest], maps, ["parallel"] * len(sizes), lambda x, _: x)[0]


def _regrouping(
    access: Access, parts: Sequence[Group], extents: Sequence[Size]
) -> tuple[Groups, list[Size]]:
    """The dimensions of `access` that make up each part that has loops, and its sizes."""
    positions = access.map.positions
    starts = [positions.index(part[0]) for part in parts if part]
    sizes = [1 if loop is None else extents[loop] for loop in positions]
    return _runs(starts, len(positions)), sizes


def _with_units(parts: Sequence[Group]) -> Groups:
    """The reassociation that adds a dimension of 1 for each part that has no loops."""
    return _runs([dim for dim, part in enumerate(parts) if part], len(parts))


def _runs(starts: Sequence[int], rank: int) -> Groups:
    """The dimensions, cut before each of `starts`. Those before the first go with it."""
    ends = [0, *starts[1:], rank] if starts else []
    return tuple(tuple(range(*pair)) for pair in pairwise(ends))
