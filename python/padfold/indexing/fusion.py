"""The maps of a producer's operands, seen from the loops of its consumer."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from padfold.indexing.coverage import writer
from padfold.ir.affine import AffineMap
from padfold.ir.dim import Node, Size
from padfold.ir.loops import match_loops
from padfold.ir.view import static

# Divisions that nest deeper than this stay apart, so that maps do not grow with a chain.
_MAX_NESTING = 4


class Fused(NamedTuple):
    iteration: AffineMap
    """From the consumer's loops to the producer's iteration that wrote the element read."""
    maps: tuple[AffineMap, ...]
    """From the consumer's loops to each of the producer's operands."""
    pinned: tuple[tuple[int, int, int], ...]
    """Each operand, dimension and loop where an expression has cancelled to a bare loop.

    That claims equal extents, which the producer never promised.
    """
    too_deep: bool


@lru_cache(maxsize=4096)
def fuse_maps(maps: tuple[AffineMap, ...], written: int, read: AffineMap) -> Fused:
    """The producer reaches each element of operand `written` once; it is read under `read`."""
    iteration = writer(maps[written]).compose(read)
    composed = tuple(map.compose(iteration) for map in maps)
    pinned = tuple(
        (operand, dim, loop)
        for operand, (old, new) in enumerate(zip(maps, composed, strict=True))
        for dim, loop in enumerate(new.positions)
        if loop is not None and old.positions[dim] is None
    )
    too_deep = any(_nesting(result) > _MAX_NESTING for map in composed for result in map.results)
    return Fused(iteration, composed, pinned, too_deep)


def _nesting(size: Size) -> int:
    terms = () if isinstance(size, int) else size.terms
    return max((1 + _nesting(term.left) for term in terms if isinstance(term, Node)), default=0)


def bounding(maps: Sequence[AffineMap], spares: Iterable[AffineMap], count: int) -> list[int]:
    """The spares to keep beside `maps`, so that an operand gives each loop its extent."""
    missing = set(range(count)).difference(*(map.positions for map in maps))
    kept = []
    for position, spare in enumerate(spares):
        if not missing:
            break
        if not missing.isdisjoint(spare.positions):
            kept.append(position)
            missing.difference_update(spare.positions)
    return kept


@lru_cache(maxsize=1024)
def shapes_agree(maps: tuple[AffineMap, ...], shapes: tuple[tuple[int | None, ...], ...]) -> bool:
    """Whether a verifier accepts these static extents side by side.

    A dynamic type between two ops can hide a mismatch, which is harmless in code that never runs.
    """
    loops = match_loops(maps, shapes)
    extents = static(loops.shape)
    if loops.clash or extents is None:
        return not loops.clash
    corners = [0] * len(extents), [extent - 1 for extent in extents]
    return all(
        not extent or (isinstance(index, int) and 0 <= index < extent)
        for map, shape in zip(maps, shapes, strict=True)
        if None in map.positions
        for corner in corners
        for index, extent in zip(map(*corner), shape, strict=True)
    )
