"""Gives an operand of a product one dimension for each group of loops, and takes that back.

Where a group's dimensions are neighbours, that is a reshape. Otherwise a transpose comes first,
or for the image of a convolution a generic, which is im2col.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from padfold.analysis.products import Access, Group, Loops
from padfold.indexing.reassociation import Groups
from padfold.ir import AffineMap, Builder, Dim, Size, Value, shape_of
from padfold.ir.affine import Variable
from padfold.ir.dim import product
from padfold.patterns.pack.layouts import transposed
from padfold.patterns.reshaping import collapse, expand, stated

BATCH, M, N, K = range(4)
"""The roles of loops, as positions in `Loops`."""


@lru_cache(maxsize=256)
def natural_order(map: AffineMap, roles: tuple[int, ...], groups: Loops) -> Sequence[int]:
    """`roles` in the order that a tensor has them, so that a copy is short or not needed."""
    indices = [AffineMap(map.dims, [index]).used for index in map.results]

    def place(role: int) -> tuple[int, int]:
        dims = [dim for dim, used in enumerate(indices) if used.intersection(groups[role])]
        # Where a window has loops of two roles, the long one that slides it goes last.
        return max(dims, default=-1), -role

    return sorted(roles, key=place)


def part_sizes(parts: Sequence[Group], extents: Sequence[Size]) -> list[Size]:
    return [product(extents[loop] for loop in part) for part in parts]


def to_matrix(
    build: Builder, access: Access, parts: Sequence[Group], extents: Sequence[Size]
) -> Value:
    """The elements of `access`, with one dimension for each of `parts`."""
    order = [loop for part in parts for loop in part]
    if access.loops is not None and access.loops != tuple(order):
        positions = access.map.positions
        dims = [*(d for d, x in enumerate(positions) if x is None), *map(positions.index, order)]
        moved = AffineMap(access.map.dims, [access.map.results[dim] for dim in dims])
        access = Access(transposed(build, access.value, dims), moved)
    elif access.loops is None:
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
    sizes = part_sizes(parts, extents)
    return stated(build, expand(build, value, _with_units(parts), sizes), sizes)


def from_matrix(
    build: Builder, matrix: Value, init: Access, parts: Sequence[Group], extents: Sequence[Size]
) -> Value:
    """The inverse of `to_matrix`."""
    order = [loop for part in parts for loop in part]
    value = collapse(build, matrix, _with_units(parts), part_sizes(parts, extents))
    if init.loops == tuple(order):
        return build.cast(expand(build, value, *_regrouping(init, parts, extents)), init.value.type)
    positions = init.map.positions
    dims = [*(dim for dim, x in enumerate(positions) if x is None), *map(positions.index, order)]
    moved = Access(init.value, AffineMap(init.map.dims, [init.map.results[dim] for dim in dims]))
    value = expand(build, value, *_regrouping(moved, parts, extents))
    return build.cast(
        transposed(build, value, [*map(dims.index, range(len(dims)))]), init.value.type
    )


def reached(build: Builder, access: Access, extents: Sequence[Size]) -> Access:
    """Slices away what a window of one element never reads: a stride's gaps, or a spare border."""
    shape, results = shape_of(access.value), list(access.map.results)
    sizes, strides = list(shape), [1] * len(shape)
    for dim, index in enumerate(results):
        if isinstance(index, int):
            sizes[dim] = 1 if index == 0 else shape[dim]
        elif len(index.terms) == 1 and not index.constant:
            ((loop, strides[dim]),) = index.terms.items()
            assert isinstance(loop, Variable)
            sizes[dim], results[dim] = extents[loop.position], Dim.of(loop)
    if tuple(sizes) == shape and set(strides) <= {1}:
        return access
    part = build.extract_slice(access.value, [0] * len(sizes), sizes, strides)
    return Access(part, AffineMap(access.map.dims, results))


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
