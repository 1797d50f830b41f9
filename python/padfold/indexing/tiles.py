"""When a pad, a slice or a transpose can become part of a pack or an unpack."""

from __future__ import annotations

from collections.abc import Sequence

from padfold.ir.dim import Size, ceil_div


def spare_tiles(count: Size, tile: Size, extent: Size) -> Size:
    """How many of `count` tiles hold no element of a dimension of `extent`. MLIR allows none."""
    return count - ceil_div(extent, tile)


def before_transpose(dims: Sequence[int], permutation: Sequence[int]) -> list[int]:
    """These dimensions of a transpose's result, as dimensions of its source."""
    return [permutation[dim] for dim in dims]
