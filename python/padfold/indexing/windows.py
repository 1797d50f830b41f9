"""Which elements of an image the taps of a window read."""

from __future__ import annotations

from padfold.ir.dim import Size


def tap_start(first: Size, tap: Size, stride: int, dilation: int) -> Size:
    """Where `tap` reads for position `first`. Each later position reads one `stride` further."""
    return first * stride + tap * dilation


def reach(positions: Size, taps: Size, stride: int, dilation: int) -> Size:
    """How many elements lie from the first one that is read to the last."""
    return tap_start(positions - 1, taps - 1, stride, dilation) + 1


def strips(extent: int, length: int) -> list[tuple[int, int]]:
    """The start and the length of each strip of a loop. Only the last may be shorter."""
    return [(start, min(length, extent - start)) for start in range(0, extent, length)]
