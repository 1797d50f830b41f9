"""A tensor that is put together from slices, one insert after another.

Once the patches cover all of it, it no longer reads what they were inserted into. If they are also
evenly spaced windows on one tensor, as in an im2col copy, it is one view of that tensor.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from padfold.smt import Scalar
from padfold.smt.terms import all_of, equal, same, times
from padfold.verify.symbolic import tensors
from padfold.verify.symbolic.context import Context, Index, Tensor

# No more patches than this are looked at together.
_PATCHES = 256


class Window(NamedTuple):
    """Element `i` is `source[offsets + i * strides]`, where `i` has the dimensions `kept`."""

    source: Tensor
    offsets: Index
    strides: Index
    kept: Sequence[int]

    def place(self, index: Index) -> Index:
        own = dict(zip(self.kept, index, strict=True))
        axes = enumerate(zip(self.offsets, self.strides, strict=True))
        return [first + times(own.get(dim, 0), step) for dim, (first, step) in axes]


@dataclass(eq=False)
class Slice(Tensor):
    window: Window | None = None


class Patch(NamedTuple):
    """`part` is inserted at `offsets + i * strides`, where `i` has the dimensions `kept`."""

    part: Tensor
    offsets: Index
    sizes: Index
    strides: Index
    kept: Sequence[int]


@dataclass(eq=False)
class _Patchwork(Tensor):
    patches: Sequence[Patch] = ()
    spans: Sequence[Sequence[range]] = ()
    """Per patch and dimension, the indices that it has. A dynamic dimension counts as one index."""


def sliced(context: Context, window: Window, shape: Index) -> Tensor:
    source = window.source

    def at(index: Index) -> Scalar:
        return context.read(source, window.place(index))

    return Slice(source.element, shape, at, is_defined=source.is_defined, window=window)


def patched(context: Context, dest: Tensor, patch: Patch) -> Tensor:
    """The patch lies in bounds, and has no element twice."""
    plain, span = _inserted(context, dest, patch), _span(context, patch, dest.shape)
    earlier = dest if isinstance(dest, _Patchwork) else _Patchwork(dest.element, (), dest.at)
    if span is None or len(earlier.patches) >= _PATCHES:
        return plain
    patches, spans = [*earlier.patches, patch], [*earlier.spans, span]
    if not _cover(spans, [n if isinstance(n, int) else 1 for n in dest.shape]):
        return _Patchwork(
            dest.element, dest.shape, plain.at, None, plain.is_defined, None, patches, spans
        )
    return _stacked(context, patches, spans, dest.shape) or _joined(context, patches, dest.shape)


def _spread(context: Context, patch: Patch) -> Tensor:
    return tensors.viewed(context, patch.part, patch.sizes, lambda i: [i[d] for d in patch.kept])


def _inserted(context: Context, dest: Tensor, patch: Patch) -> Tensor:
    return tensors.inserted(context, _spread(context, patch), dest, patch.offsets, patch.strides)


def _span(context: Context, patch: Patch, shape: Index) -> list[range] | None:
    """None unless it is static, but for dynamic dimensions that it has whole."""
    found = []
    for first, size, step, extent in zip(
        patch.offsets, patch.sizes, patch.strides, shape, strict=True
    ):
        if not isinstance(extent, int):
            if (
                context.decide(all_of(equal(first, 0), equal(size, extent), equal(step, 1)))
                is not True
            ):
                return None
            first, size, step, extent = 0, 1, 1, 1
        if not all(isinstance(n, int) for n in (first, size, step)) or size < 1 or step < 1:
            return None
        found.append(range(first, first + size * step, step))
        if first < 0 or found[-1][-1] >= extent:
            return None
    return found


def _cover(spans: Sequence[Sequence[range]], shape: Sequence[int]) -> bool:
    """Whether each element is in exactly one of them."""

    def meet(left: range, right: range) -> bool:
        start = max(left.start, right.start)
        # The indices that both have repeat with this period.
        ends = start, min(start + left.step * right.step, left.stop, right.stop)
        return any(at in left and at in right for at in range(*ends))

    if sum(math.prod(map(len, span)) for span in spans) != math.prod(shape):
        return False
    return not any(all(map(meet, *pair)) for pair in itertools.combinations(spans, 2))


def _joined(context: Context, patches: Sequence[Patch], shape: Index) -> Tensor:
    """An element that is in no other patch is in the first."""
    first, *others = patches

    def place(index: Index) -> Index:
        return tensors.steps_to(index, first.offsets, first.strides)

    result = tensors.viewed(context, _spread(context, first), shape, place)
    for patch in others:
        result = _inserted(context, result, patch)
    return result


def _stacked(
    context: Context, patches: Sequence[Patch], spans: Sequence[Sequence[range]], shape: Index
) -> Tensor | None:
    """One view, if patch `n` is index `n` of a dimension, and reads `n` even steps further on."""
    dims = [dim for dim, column in enumerate(zip(*spans, strict=True)) if len(set(column)) > 1]
    if len(dims) != 1 or shape[dims[0]] != len(patches):
        return None
    (dim,), windows = dims, []
    patches = sorted(patches, key=lambda patch: patch.offsets[dim])
    for patch in patches:
        window = patch.part.window if isinstance(patch.part, Slice) else None
        if window is None or list(patch.kept) != list(patches[0].kept):
            return None
        windows.append(window)
    first = windows[0]
    pitch = [context.lower(b - a) for a, b in zip(first.offsets, windows[1].offsets, strict=True)]

    def shifted(count: object) -> Window:
        moved = (at + times(count, step) for at, step in zip(first.offsets, pitch, strict=True))
        return first._replace(offsets=list(map(context.lower, moved)))

    for count, window in enumerate(windows):
        offsets = map(context.lower, window.offsets)
        is_alike = window.source is first.source and list(window.kept) == list(first.kept)
        pairs = zip(
            (*offsets, *window.strides), (*shifted(count).offsets, *first.strides), strict=False
        )
        if not is_alike or not all(same(*pair) for pair in pairs):
            return None

    def place(index: Index) -> Index:
        within = [0 if d == dim else index[d] for d in patches[0].kept]
        return shifted(index[dim]).place(within)

    return tensors.viewed(context, first.source, shape, place)
