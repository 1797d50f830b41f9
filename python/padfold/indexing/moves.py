"""Where a loop nest that only moves data finds each element of its result."""

from __future__ import annotations

from collections.abc import Sequence

from padfold.ir.dim import Size, maximum, minimum, product


def gather_plan(
    shape: Sequence[Size], starts: Sequence[Size], steps: Sequence[Sequence[Size]], loops: int
) -> tuple[Size, list[Size]]:
    """The offset and strides at which a source of `shape` is read, in linear elements.

    Dimension `d` of the source is indexed by `starts[d] + sum(steps[d][k] * i[k])`.
    """
    row_major = [product(shape[dim + 1 :]) for dim in range(len(shape))]
    offset = sum(start * stride for start, stride in zip(starts, row_major, strict=True))
    pairs = list(zip(steps, row_major, strict=True))
    return offset, [sum(row[loop] * stride for row, stride in pairs) for loop in range(loops)]


def reach(start: Size, steps: Sequence[Size], extents: Sequence[Size]) -> tuple[Size, Size]:
    """The least and the greatest `start + sum(steps[k] * i[k])` in loops that are not empty."""
    travels = [step * (extent - 1) for step, extent in zip(steps, extents, strict=True)]
    least = start + sum(minimum(travel, 0) for travel in travels)
    return least, start + sum(maximum(travel, 0) for travel in travels)
