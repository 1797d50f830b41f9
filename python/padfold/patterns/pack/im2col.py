"""Splits the positions of a convolution into tiles, so that im2col writes its copy packed."""

from __future__ import annotations

from typing import NamedTuple

from padfold.analysis.products import Access, Group, Product
from padfold.indexing.loop_splits import joined_index
from padfold.indexing.packing import lane_shares
from padfold.ir import AffineMap, Builder, Size, Value
from padfold.ir.affine import loops
from padfold.ir.view import static
from padfold.patterns.pack.matrices import to_matrix


class Split(NamedTuple):
    product: Product
    """With a new loop inside each position's loop that is split, and its init expanded to match."""
    lanes: Group
    """The new loops, which together run over one tile. They are the last of M."""
    reassociation: list[list[int]]
    """Collapses the result to its old shape."""


def split_positions(build: Builder, product: Product, lanes: int) -> Split | None:
    """None unless blocks of `lanes` positions, such as 1x8 or 2x4, tile the result exactly."""
    image, filter, init, groups, *_ = product
    known = static(product.extents)
    # Without windows the pack is the only copy. With channels last, a tile is not contiguous.
    is_wanted = (
        image.loops is None and not groups.batch and groups.m and groups.m[-1] in _last_loops(image)
    )
    if known is None or not is_wanted or not init.value.type.is_static:
        return None
    shares = lane_shares([known[loop] for loop in groups.m], lanes)
    if shares is None:
        return None
    outer = [(loop, share) for loop, share in zip(groups.m, shares, strict=True) if share > 1]
    index = loops(len(known) + len(outer))
    point: list[Size] = list(index[: len(known)])
    extents, inner = list(known), {}
    for loop, share in outer:
        inner[loop] = len(extents)
        point[loop] = joined_index([index[loop], index[inner[loop]]], [known[loop] // share, share])
        extents[loop] //= share
        extents.append(share)
    written: list[int | None] = []
    reassociation = []
    for old in init.map.positions:
        parts = [old, inner[old]] if old is not None and old in inner else [old]
        reassociation.append([len(written) + at for at in range(len(parts))])
        written += parts
    sizes = [1 if loop is None else extents[loop] for loop in written]
    split = product._replace(
        left=Access(image.value, AffineMap(len(index), image.map(*point))),
        right=Access(filter.value, AffineMap(len(index), filter.map(*point))),
        init=Access(
            build.expand_shape(init.value, reassociation, sizes),
            AffineMap(len(index), [0 if loop is None else index[loop] for loop in written]),
        ),
        loops=groups._replace(m=(*groups.m, *inner.values())),
        extents=tuple(extents),
    )
    return Split(split, tuple(inner.values()), reassociation)


def gathered_in_lanes(build: Builder, product: Product, lanes: int) -> Value:
    """The im2col copy as `[M / lanes, K, lanes]`. A row of positions must be whole tiles."""
    image, groups, extents = product.left, product.loops, [*product.extents, lanes]
    row, (*point, lane) = groups.m[-1], loops(len(extents))
    extents[row] //= lanes
    index: list[Size] = list(point)
    index[row] = joined_index([point[row], lane], [extents[row], lanes])
    reads = Access(image.value, AffineMap(len(extents), image.map(*index)))
    parts = [*([groups.batch] if groups.batch else []), groups.m, groups.k, (len(point),)]
    return to_matrix(build, reads, parts, extents)


def _last_loops(access: Access) -> frozenset[int]:
    return AffineMap(access.map.dims, access.map.results[-1:]).used
