"""Finds a new constant among the tensors of the original: as it was, padded, regrouped or packed.

Shapes suggest a layout, and a comparison of every element in NumPy confirms it.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from padfold import smt
from padfold.errors import ArgumentError
from padfold.ir import Constant, Value
from padfold.verify.symbolic import tensors
from padfold.verify.symbolic.computed import Computed
from padfold.verify.symbolic.context import Context, Tensor

_Shape: TypeAlias = tuple[int, ...]

# No more dimensions than this are regrouped in every possible way.
_REGROUPED = 5


class _Layout(NamedTuple):
    """How a constant holds a tensor: transposed, reshaped, padded at the high end, then packed."""

    order: _Shape
    shape: _Shape
    tiles: int
    """How many of the last dimensions of `shape` are packed, each with an inner tile."""


def _unpacked_shape(shape: _Shape, tiles: int) -> _Shape:
    rank = len(shape) - tiles
    inner = (1,) * (rank - tiles) + shape[rank:]
    return tuple(count * tile for count, tile in zip(shape[:rank], inner, strict=True))


def _unpacked_array(array: NDArray[Any], tiles: int) -> NDArray[Any]:
    first = array.ndim - 2 * tiles
    pairs = ((first + n, first + tiles + n) for n in range(tiles))
    order = [*range(first), *itertools.chain(*pairs)]
    return array.transpose(order).reshape(_unpacked_shape(array.shape, tiles))


@cache
def _layouts(source: _Shape, shape: _Shape) -> list[_Layout]:
    """The ways in which a constant of `shape` could hold `source`, other than in a corner."""
    dims, found = [dim for dim, extent in enumerate(source) if extent != 1], []
    units = [dim for dim, extent in enumerate(source) if extent == 1]
    for tiles in range(min(2, len(shape) // 2), -1, -1):
        padded = _unpacked_shape(shape, tiles)
        slack = (1,) * (len(padded) - tiles) + shape[len(padded) :]
        least = math.prod(extent - tile + 1 for extent, tile in zip(padded, slack, strict=True))
        if max(len(dims), len(padded)) > _REGROUPED:
            continue
        if not least <= math.prod(source) <= math.prod(padded):
            continue
        for places in itertools.product(range(len(padded)), repeat=len(dims)):
            dealt = list(zip(dims, places, strict=True))
            groups = [[dim for dim, place in dealt if place == n] for n in range(len(padded))]
            real = tuple(math.prod(source[dim] for dim in group) for group in groups)
            if all(0 <= p - r < tile for p, r, tile in zip(padded, real, slack, strict=True)):
                found.append(_Layout((*itertools.chain(*groups), *units), real, tiles))
    return found


def _same_bits(left: NDArray[Any], right: NDArray[Any]) -> bool:
    """The arrays may differ in shape, and are compared in row-major order."""
    return left.flat[:8].tobytes() == right.flat[:8].tobytes() and left.tobytes() == right.tobytes()


def _guesses(computed: Computed, constant: Constant) -> Iterator[tuple[Value, Tensor, _Layout]]:
    known, shape = list(computed.tensors(constant.type.element)), constant.shape
    corners = [
        (value, tensor, _Layout(tuple(range(len(shape))), tuple(tensor.shape), 0))
        for value, tensor in reversed(known)
        if len(tensor.shape) == len(shape) and all(map(int.__le__, tensor.shape, shape))
    ]
    # The largest and latest tensor explains the most.
    yield from sorted(corners, key=lambda guess: -math.prod(guess[1].shape))
    # A weight comes before what is made of it, as it takes no work to compute.
    for value, tensor in sorted(known, key=lambda entry: entry[0].constant is None):
        for layout in _layouts(tuple(tensor.shape), shape):
            yield value, tensor, layout


def recognized(
    context: Context, computed: Computed, constant: Constant, named: Callable[[Constant], Tensor]
) -> Tensor | None:
    """`constant` in terms of a tensor of the original. `named` stands in for the rest of it."""
    arrays: dict[int, NDArray[Any]] = {}
    for value, tensor, layout in _guesses(computed, constant):
        if not arrays:
            try:
                arrays[0] = constant.numpy()
            except ArgumentError:
                return None
        known = computed.array(value)
        # Every layout keeps the first element in its place.
        if known is None or known.flat[:1].tobytes() != arrays[0].flat[:1].tobytes():
            continue
        if layout.tiles not in arrays:
            arrays[layout.tiles] = _unpacked_array(arrays[0], layout.tiles)
        plain = arrays[layout.tiles]
        corner: Any = (*map(slice, layout.shape), ...)
        if not _same_bits(plain[corner], known.transpose(layout.order)):
            continue
        if layout.order != tuple(range(known.ndim)):
            tensor = tensors.transposed(context, tensor, layout.order)
        if tuple(tensor.shape) != layout.shape:
            tensor = tensors.regrouped(context, tensor, layout.shape)
        if not layout.tiles:
            return _extended(context, tensor, constant, plain, named)
        inner = range(plain.ndim - layout.tiles, plain.ndim)
        whole = _extended(context, tensor, constant.unpacked(inner, (), plain.shape), plain, named)
        return tensors.packed(context, whole, constant.shape, inner, (), None)
    return None


def _extended(
    context: Context,
    start: Tensor,
    constant: Constant,
    array: NDArray[Any],
    named: Callable[[Constant], Tensor],
) -> Tensor:
    """`start`, and around it whichever blocks of `constant` hold a single value."""
    if start.shape == constant.shape:
        return start
    result, ones = named(constant), [1] * array.ndim
    cuts = zip(start.shape, array.shape, strict=True)
    spans: list[Sequence[range]] = [[range(n), range(n, m)][: 1 + (n < m)] for n, m in cuts]
    for block in list(itertools.product(*spans))[1:]:
        offsets, sizes = [span.start for span in block], [len(span) for span in block]
        part = array[tuple(slice(span.start, span.stop) for span in block)]
        if _same_bits(part, np.broadcast_to(part.flat[:1].reshape(()), part.shape)):
            raw = constant.sliced(offsets, ones, ones).tobytes()
            border = tensors.uniform(smt.constant(start.element, raw), sizes)
            result = tensors.inserted(context, border, result, offsets, ones)
    return tensors.inserted(context, start, result, [0] * array.ndim, ones)
