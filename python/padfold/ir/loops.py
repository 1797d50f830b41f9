"""The extents of a loop nest's loops, from the shapes of its operands."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from padfold.ir.affine import AffineMap


class Clash(NamedTuple):
    """An operand whose extent is not the one that an earlier operand gave the loop."""

    loop: int
    operand: int
    extent: int


class Matched(NamedTuple):
    shape: tuple[int | None, ...]
    """Per loop, its extent if that is static."""
    sources: Mapping[int, tuple[int, int]]
    """By loop, an operand and its dimension that give the extent: the first static one, if any."""
    clash: Clash | None

    def shape_under(self, map: AffineMap) -> list[int | None]:
        """The static extents that the loops give an operand."""
        return [None if loop is None else self.shape[loop] for loop in map.positions]


@lru_cache(maxsize=1024)
def match_loops(maps: tuple[AffineMap, ...], shapes: tuple[tuple[int | None, ...], ...]) -> Matched:
    """A loop has the extent of each dimension that it indexes alone."""
    extents: list[int | None] = [None] * (maps[0].dims if maps else 0)
    sources, clash = dict[int, tuple[int, int]](), None
    for operand, (map, shape) in enumerate(zip(maps, shapes, strict=True)):
        for dim, (loop, extent) in enumerate(zip(map.positions, shape, strict=True)):
            if loop is None:
                continue
            if extent is None:
                sources.setdefault(loop, (operand, dim))
            elif extents[loop] is None:
                sources[loop], extents[loop] = (operand, dim), extent
            elif extents[loop] != extent:
                clash = clash or Clash(loop, operand, extent)
    return Matched(tuple(extents), sources, clash)
