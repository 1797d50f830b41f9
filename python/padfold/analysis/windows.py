"""Recognizes a loop nest that slides a window over an image: a convolution or a pooling."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from padfold.ir import AffineMap, linalg
from padfold.ir.affine import Variable


class Window(NamedTuple):
    """Dimension `dim` of the image is read at `stride * position + dilation * tap`."""

    dim: int
    position: int
    """A parallel loop."""
    tap: int
    """A reduction loop."""
    stride: int
    dilation: int


class Sliding(NamedTuple):
    """The loops of an op on an image and a filter, other than those of its windows, by role."""

    windows: tuple[Window, ...]
    batch: tuple[int, ...]
    """Those of the image and the result. A pooling's channels are among them."""
    groups: tuple[int, ...]
    """Those of all three. A depthwise convolution's channels are these."""
    channels: tuple[int, ...]
    """Those that are summed over."""
    filters: tuple[int, ...]
    """Those of the filter and the result."""

    @property
    def taps(self) -> tuple[int, ...]:
        return tuple(window.tap for window in self.windows)

    @property
    def positions(self) -> tuple[int, ...]:
        return tuple(window.position for window in self.windows)


def sliding(op: linalg.Structured) -> Sliding | None:
    """None unless the operands are an image with a window, a filter, and one init."""
    if op.is_parallel or len(op.operands) != 3 or len(op.results) != 1:
        return None
    return _sliding(*op.maps, op.iterators)


@lru_cache(maxsize=256)
def _sliding(
    image: AffineMap, filter: AffineMap, init: AffineMap, iterators: tuple[str, ...]
) -> Sliding | None:
    reduced = {loop for loop, kind in enumerate(iterators) if kind == "reduction"}
    if not (filter.is_projection and init.is_projection) or image.symbols:
        return None
    if init.used != set(range(len(iterators))) - reduced:
        return None
    windows = []
    for dim, (index, loop) in enumerate(zip(image.results, image.positions, strict=True)):
        if loop is not None:
            continue
        if isinstance(index, int) or index.constant or len(index.terms) != 2:
            return None
        steps = {t.position: n for t, n in index.terms.items() if isinstance(t, Variable) and n > 0}
        taps, positions = steps.keys() & reduced & filter.used, steps.keys() - filter.used - reduced
        if len(taps) != 1 or len(positions) != 1:
            return None
        (tap,), (position,) = taps, positions
        windows.append(Window(dim, position, tap, steps[position], steps[tap]))
    bare = [loop for loop in image.positions if loop is not None]
    if not windows or len(image.used) != len(bare) + 2 * len(windows):
        return None
    found = Sliding(
        tuple(windows),
        tuple(loop for loop in bare if loop in init.used and loop not in filter.used),
        tuple(loop for loop in bare if loop in init.used and loop in filter.used),
        tuple(loop for loop in bare if loop in reduced and loop in filter.used),
        tuple(loop for loop in sorted(init.used & filter.used) if loop not in image.used),
    )
    is_complete = 2 * len(windows) + sum(map(len, found[1:])) == len(iterators)
    return found if is_complete else None
