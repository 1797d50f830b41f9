"""A convolution -> several on strips of its image, so that no im2col copy is large."""

from __future__ import annotations

from math import prod

from padfold.analysis.scalars import filler
from padfold.analysis.windows import sliding
from padfold.indexing.windows import reach, strips, tap_start
from padfold.ir import Builder, Size, linalg, shape_of
from padfold.patterns.pack.choice import copies_windows
from padfold.patterns.pack.convolution_plans import strip_count
from padfold.patterns.pack.costs import ROWS, rounded
from padfold.patterns.pack.settings import Settings
from padfold.rewriting.pattern import Declined, Outcome, pattern

_WHOLE = Declined("it needs no large copy", quiet=True)


@pattern
def cut_into_strips(op: linalg.Structured, build: Builder, *, settings: Settings) -> Outcome:
    found = sliding(op)
    if found is None or not copies_windows(op, found, settings):
        return _WHOLE
    extents, window = op.loop_shape, found.windows[0]
    # Windows that do not overlap copy no more than the image.
    if all((extents[x.tap] or 0) <= x.stride for x in found.windows):
        return _WHOLE
    copied = prod(extent or 1 for loop, extent in enumerate(extents) if loop not in found.filters)
    count = strip_count(copied)
    rows, taps = extents[window.position], extents[window.tap]
    if count == 1 or rows is None or taps is None or rows == 1:
        return _WHOLE
    length = rounded(-(-rows // count), ROWS if len(found.windows) == 1 else 1)
    # Equal strips share their code, and their proof.
    length = next((n for n in range(length, length * 3 // 2 + 1) if rows % n == 0), length)
    image, filter, init = op.operands
    dim, parts = op.maps[2].positions.index(window.position), []
    for start, size in strips(rows, length):
        offsets: list[Size] = [0] * image.type.rank
        sizes = list(shape_of(image))
        offsets[window.dim] = tap_start(start, 0, window.stride, window.dilation)
        sizes[window.dim] = reach(size, taps, window.stride, window.dilation)
        part = build.extract_slice(image, offsets, sizes)
        offsets, sizes = [0] * init.type.rank, list(shape_of(init))
        offsets[dim], sizes[dim] = start, size
        if element := filler(init):
            sums = build.fill(element, build.empty(sizes, element.type))
        else:
            sums = build.extract_slice(init, offsets, sizes)
        parts.append(build.clone(op, [part, filter, sums], [sums.type]).result)
    return build.cast(build.concat(parts, dim), op.type)
