"""The shapes of packed tensors."""

from __future__ import annotations

from collections.abc import Sequence
from math import gcd, prod

from padfold.ir.dim import Size, ceil_div, product

K_BORDERS = (-0.0, 0.0)
"""What pads K in the left and the right factor. Their product, -0.0, changes no float sum."""


def packed_shape(
    shape: Sequence[Size], dims: Sequence[int], tiles: Sequence[int], order: Sequence[int]
) -> list[Size]:
    """The shape of `linalg.pack`'s result: the counts of tiles in `order`, then one tile."""
    counts = list(shape)
    for dim, tile in zip(dims, tiles, strict=True):
        counts[dim] = ceil_div(counts[dim], tile)
    return [*(counts[dim] for dim in order), *tiles]


def row_tile(rows: int, tile: int) -> int:
    """The tile for a product of so few rows: the next power of two, which has a kernel too."""
    return min(tile, 1 << (rows - 1).bit_length())


def joined_shape(shape: Sequence[Size], dims: range) -> list[Size]:
    """`shape` once `dims` are one dimension."""
    return [*shape[: dims.start], product(shape[dims.start : dims.stop]), *shape[dims.stop :]]


def find_rows(shape: Sequence[int], before: int, rows: int) -> range | None:
    """Where `shape` has the dimensions that make up `rows`, if a reshape has kept them apart.

    `before` is the product of the extents in front of the rows. Unit dimensions at either end of
    the range are left out of it.
    """
    for start, extent in enumerate(shape):
        if extent != 1 and prod(shape[:start]) == before:
            stops = (n + 1 for n in range(start, len(shape)) if prod(shape[start : n + 1]) == rows)
            return next((range(start, stop) for stop in stops), None)
    return None


def lane_shares(extents: Sequence[int], lanes: int) -> list[int] | None:
    """A block of `lanes` elements that tiles `extents`, as long as it can be in the last ones."""
    shares: list[int] = []
    for extent in reversed(extents):
        shares.insert(0, gcd(extent, lanes // prod(shares)))
    # With fewer than 4 neighbours in a row, the copy is no faster than a copy and a pack.
    return shares if prod(shares) == lanes and shares[-1] >= min(lanes, 4) > 1 else None


def packed_index(
    index: Sequence[Size], dims: Sequence[int], tiles: Sequence[int], order: Sequence[int]
) -> list[Size]:
    """Where `linalg.pack` puts the element at `index`."""
    outer = list(index)
    for dim, tile in zip(dims, tiles, strict=True):
        outer[dim] = index[dim] // tile
    inner = (index[dim] % tile for dim, tile in zip(dims, tiles, strict=True))
    return [*(outer[dim] for dim in order), *inner]
