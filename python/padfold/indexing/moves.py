"""Where a loop nest that only moves data finds each element of its result."""

from __future__ import annotations

from collections.abc import Sequence

from padfold.ir.dim import Size, product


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
