"""The shapes of packed tensors."""

from __future__ import annotations

from collections.abc import Sequence

from padfold.ir.dim import Size, ceil_div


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
