"""The parts of a padded tensor: its interior, and one slab of border per side."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from padfold.ir.dim import Size


class Box(NamedTuple):
    offsets: tuple[Size, ...]
    sizes: tuple[Size, ...]


def padded_shape(
    shape: Sequence[Size], low: Sequence[Size], high: Sequence[Size]
) -> tuple[Size, ...]:
    return tuple(a + extent + b for a, extent, b in zip(low, shape, high, strict=True))


def interior(shape: Sequence[Size], low: Sequence[Size]) -> Box:
    return Box(tuple(low), tuple(shape))


def slabs(shape: Sequence[Size], low: Sequence[Size], high: Sequence[Size]) -> list[Box]:
    """A slab spans only the interior of the dimensions before its own, so that none overlap."""
    whole = padded_shape(shape, low, high)
    return [
        Box(
            (*low[:dim], offset, *[0] * (len(shape) - dim - 1)),
            (*shape[:dim], thickness, *whole[dim + 1 :]),
        )
        for dim in range(len(shape))
        for offset, thickness in ((0, low[dim]), (low[dim] + shape[dim], high[dim]))
        if thickness != 0
    ]
