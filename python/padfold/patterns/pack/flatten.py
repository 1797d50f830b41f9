"""A contraction or a convolution -> a product of matrices, between copies and reshapes.

K is flattened in the order of its loops, so the sum keeps its order.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from padfold.analysis.products import Access, Group, Loops, Product, product_of
from padfold.analysis.scalars import filler
from padfold.ir import AffineMap, Builder, Value, linalg, shape_of
from padfold.patterns.pack.choice import Tiling, choose
from padfold.patterns.pack.held import static_shape
from padfold.patterns.pack.im2col import split_positions
from padfold.patterns.pack.layouts import Layout, leave
from padfold.patterns.pack.matrices import from_matrix, part_sizes, to_matrix
from padfold.rewriting.pattern import Declined, Outcome, pattern

_BATCH, _M, _N, _K = range(4)
_LEFT_TO_TILING = Declined("tile_product packs it as it is, or says why not", quiet=True)


@pattern
def flatten_product(op: linalg.Structured, build: Builder, *, tiles: Tiling) -> Outcome:
    product = product_of(op)
    if not isinstance(product, Product):
        return _LEFT_TO_TILING
    # A broadcast or a widening is absorbed here, before the next sweep could move it into tiles.
    types = zip(op.functional_type.inputs, (x.value.type for x in product[:2]), strict=False)
    if product.is_flat and all((a.rank, a.element) == (b.rank, b.element) for a, b in types):
        return _LEFT_TO_TILING
    choice = choose(product, op.result, tiles)
    if isinstance(choice, Declined):
        return _LEFT_TO_TILING
    element = filler(product.init.value)
    if not product.is_convolution:
        return build.cast(_flat(build, product, element), op.type)
    left, right = (_reached(build, product, access) for access in (product.left, product.right))
    product = product._replace(left=left, right=right)
    split = split_positions(build, product, choice.tiles.n) if choice.is_swapped else None
    if split is None:
        return build.cast(_flat(build, product, element), op.type)
    result = _flat(build, split.product, element, split.lanes)
    return build.collapse_shape(result, split.reassociation)


def _flat(build: Builder, product: Product, start: Value | None, lanes: Group = ()) -> Value:
    """`start` is the element that fills the init, if one does.

    `lanes` are the last loops of M, if the left factor is to be copied with them in its lanes.
    """
    groups, extents = product.loops, product.extents
    batch = [_BATCH] if groups.batch else []
    orders = [
        [_M, _K] if lanes else _order(product.left.map, (*batch, _M, _K), groups),
        _order(product.right.map, (*batch, _N, _K), groups),
        _order(product.init.map, (*batch, _M, _N), groups),
    ]
    left_parts, right_parts, parts = ([groups[role] for role in order] for order in orders)
    if lanes:
        left = to_matrix(build, product.left, [groups.m[: -len(lanes)], groups.k, lanes], extents)
        tiles, depth, count = static_shape(left.type)
        left = leave(build, left, Layout.in_lanes(2, range(1), count), [tiles * count, depth])
    else:
        left = to_matrix(build, product.left, left_parts, extents)
    right = to_matrix(build, product.right, right_parts, extents)
    if start is None:
        init = to_matrix(build, product.init, parts, extents)
    else:
        init = build.fill(start, build.empty(part_sizes(parts, extents), start.type))
    first = _BATCH if batch else _M
    maps = [AffineMap.select(4 - first, [role - first for role in order]) for order in orders]
    (result,) = build.named("linalg.contract", [left, right], [init], indexing_maps=maps)
    return from_matrix(build, result, product.init, parts, extents)


@lru_cache(maxsize=256)
def _order(map: AffineMap, roles: tuple[int, ...], groups: Loops) -> Sequence[int]:
    """`roles` in the order that a tensor has them, so that a copy is short or not needed."""
    indices = [AffineMap(map.dims, [index]).used for index in map.results]

    def place(role: int) -> tuple[int, int]:
        dims = [dim for dim, used in enumerate(indices) if used.intersection(groups[role])]
        # Where a window has loops of two roles, the long one that slides it goes last.
        return max(dims, default=-1), -role

    return sorted(roles, key=place)


def _reached(build: Builder, product: Product, access: Access) -> Access:
    """Cuts off what a window of one element never reaches: an image may be larger than needed."""
    shape = shape_of(access.value)
    pairs = zip(access.map.positions, shape, strict=True)
    sizes = tuple(size if loop is None else product.extents[loop] for loop, size in pairs)
    if sizes == shape:
        return access
    return access._replace(value=build.extract_slice(access.value, [0] * len(sizes), sizes))
