"""The extents of a padded op, and where a packing loop keeps each tile."""

from __future__ import annotations

from collections.abc import Sequence

from padfold.ir.dim import Node, Size, ceil_div, evaluate, maximum, minimum


def round_up(extent: Size, multiple: int) -> Size:
    """The least multiple that is not below `extent`."""
    return ceil_div(extent, multiple) * multiple


def window_extent(index: Size, loops: Sequence[Size], extent: Size) -> Size:
    """What a dimension of `extent` grows to, if it is read at `index` in loops of these extents.

    `index` is a result of an indexing map, and never falls as a loop advances. The dimension
    does not shrink: a strided window may leave its last elements unread.
    """
    return maximum(extent, evaluate(index, lambda loop: loops[loop.position] - 1) + 1)


def rises(index: Size) -> bool:
    """Whether an index never falls as a loop advances."""
    if isinstance(index, int):
        return True
    return all(
        factor > 0 and (not isinstance(term, Node) or _is_rising_quotient(term))
        for term, factor in index.terms.items()
    )


def _is_rising_quotient(node: Node) -> bool:
    divides = node.operator in ("floordiv", "ceildiv")
    return divides and isinstance(node.right, int) and node.right > 0 and rises(node.left)


def trip_count(lower: Size, upper: Size, step: Size) -> Size:
    return maximum(ceil_div(upper - lower, step), 0)


def trip_of(counter: Size, lower: Size, step: Size) -> Size:
    """How many iterations came before this one: the place of its tile among the packed ones."""
    return (counter - lower) // step


def counter_at(trip: Size, lower: Size, step: Size) -> Size:
    return lower + trip * step


def clipped(offset: Size, box: Size, limit: Size) -> Size:
    """The size of the tile at `offset`: its whole box, or what is left before `limit`."""
    return minimum(box, limit - offset)
