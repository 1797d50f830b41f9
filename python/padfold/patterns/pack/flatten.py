"""A contraction or a convolution -> a product of matrices, between copies and reshapes.

K is flattened in the order of its loops, so the sum keeps its order.
"""

from __future__ import annotations

from padfold.analysis.products import Group, Product, product_of
from padfold.analysis.scalars import filler
from padfold.ir import AffineMap, Builder, Value, linalg
from padfold.patterns.pack.choice import choose_tiles
from padfold.patterns.pack.held import static_shape
from padfold.patterns.pack.im2col import split_positions
from padfold.patterns.pack.layouts import Layout, leave
from padfold.patterns.pack.matrices import (
    BATCH,
    K,
    M,
    N,
    from_matrix,
    natural_order,
    part_sizes,
    reached,
    to_matrix,
)
from padfold.patterns.pack.settings import Settings
from padfold.rewriting.pattern import Declined, Outcome, pattern

_LEFT_TO_TILING = Declined("tile_product packs it as it is, or says why not", quiet=True)


@pattern
def flatten_product(op: linalg.Structured, build: Builder, *, settings: Settings) -> Outcome:
    product = product_of(op)
    if not isinstance(product, Product):
        return _LEFT_TO_TILING
    # A broadcast or a widening is absorbed here, before the next sweep could move it into tiles.
    types = zip(op.functional_type.inputs, (x.value.type for x in product[:2]), strict=False)
    if product.is_flat and all((a.rank, a.element) == (b.rank, b.element) for a, b in types):
        return _LEFT_TO_TILING
    choice = choose_tiles(product, op.result, settings)
    if choice is None:
        return _LEFT_TO_TILING
    element = filler(product.init.value)
    if not product.is_convolution:
        return build.cast(_flat(build, product, element), op.type)
    left, right = (reached(build, access, product.extents) for access in product[:2])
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
    batch = [BATCH] if groups.batch else []
    orders = [
        [M, K] if lanes else natural_order(product.left.map, (*batch, M, K), groups),
        natural_order(product.right.map, (*batch, N, K), groups),
        natural_order(product.init.map, (*batch, M, N), groups),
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
    first = BATCH if batch else M
    maps = [AffineMap.select(4 - first, [role - first for role in order]) for order in orders]
    (result,) = build.named("linalg.contract", [left, right], [init], indexing_maps=maps)
    return from_matrix(build, result, product.init, parts, extents)
