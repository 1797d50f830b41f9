"""Which elements of an operand a loop nest reaches, and how often.

An operand's extent equals that of a loop which indexes it directly. Under any other expression
the operand may be larger than the part that the loops reach.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from padfold.ir.affine import AffineMap, loops
from padfold.ir.dim import Size

Shape: TypeAlias = Sequence[Size | None]
"""None, like a symbolic size, may be any extent, 0 and 1 included."""


def swept_loops(map: AffineMap, shape: Shape, loop_shape: Shape) -> tuple[int, ...] | None:
    """The loops that sweep the operand, in the order of its dimensions, without unit ones.

    None if some element may lie off the sweep, as under a diagonal or a stride.
    """
    swept: list[int] = []
    for result, loop, extent in zip(map.results, map.positions, shape, strict=True):
        if loop is None:
            if result != 0 or extent != 1:
                return None
        elif loop_shape[loop] != 1:
            if loop in swept:
                return None
            swept.append(loop)
    return tuple(swept)


def _repeats(map: AffineMap, loop_shape: Shape) -> list[Size | None]:
    return [extent for loop, extent in enumerate(loop_shape) if loop not in map.positions]


def reaches_all(map: AffineMap, shape: Shape, loop_shape: Shape) -> bool:
    """Whether each element is reached. A loop that the map drops must not be empty."""
    return swept_loops(map, shape, loop_shape) is not None and all(
        isinstance(extent, int) and extent > 0 for extent in _repeats(map, loop_shape)
    )


def reaches_each_once(map: AffineMap, shape: Shape, loop_shape: Shape) -> bool:
    return swept_loops(map, shape, loop_shape) is not None and all(
        extent == 1 for extent in _repeats(map, loop_shape)
    )


def writer(map: AffineMap) -> AffineMap:
    """From an element to the iteration that reaches it, where `reaches_each_once` holds."""
    index, positions = loops(len(map.results)), map.positions
    iteration = (index[positions.index(n)] if n in positions else 0 for n in range(map.dims))
    return AffineMap(len(index), iteration)
