"""Finds a new constant among the tensors of the original: as it was, padded, regrouped or packed.

Shapes suggest a layout, and a comparison of every element in NumPy confirms it.
"""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from padfold import smt
from padfold.errors import ArgumentError
from padfold.ir import Constant, Value
from padfold.verify.symbolic import tensors
from padfold.verify.symbolic.computed import Computed, first_bytes, same_bits
from padfold.verify.symbolic.context import Context, Tensor

_Shape: TypeAlias = tuple[int, ...]

# No more dimensions than this are regrouped in every possible way.
_REGROUPED = 6
# A dimension without a tile is looked for with less padding than this, unless it keeps its place.
_SLACK = 64
# How many elements must be in their places before all are compared.
_PROBES = 8


class _Layout(NamedTuple):
    """How a constant holds a tensor: transposed, reshaped, padded at the high end, then packed."""

    order: _Shape
    shape: _Shape
    tiled: _Shape = ()
    """The dimensions of `shape` that have an inner tile, in the order of the tiles."""

    def place(self, index: Sequence[int], source: _Shape, packed: _Shape) -> _Shape:
        """Where a constant of shape `packed` has the element at an index into `source`."""
        at, extents = ([each[dim] for dim in self.order] for each in (index, source))
        outer = list(map(int, np.unravel_index(np.ravel_multi_index(at, extents), self.shape)))
        inner = []
        for dim, tile in zip(self.tiled, packed[len(outer) :], strict=True):
            outer[dim], within = divmod(outer[dim], tile)
            inner.append(within)
        return *outer, *inner


def _unpacked_shape(shape: _Shape, tiled: _Shape) -> _Shape:
    rank = len(shape) - len(tiled)
    tiles = dict(zip(tiled, shape[rank:], strict=True))
    return tuple(count * tiles.get(dim, 1) for dim, count in enumerate(shape[:rank]))


def _unpacked_array(array: NDArray[Any], tiled: _Shape) -> NDArray[Any]:
    rank = array.ndim - len(tiled)
    order = sorted(range(array.ndim), key=lambda dim: dim if dim < rank else tiled[dim - rank])
    return array.transpose(order).reshape(_unpacked_shape(array.shape, tiled))


def _groupings(source: _Shape, dims: _Shape, extents: Sequence[range]) -> Iterator[list[_Shape]]:
    """Each way to deal out the dimensions, so that each group has one of its extents."""
    if not extents:
        yield from () if dims else ([],)
        return
    for count in range(len(dims) + 1):
        for group in itertools.combinations(dims, count):
            if math.prod(source[dim] for dim in group) in extents[0]:
                rest = tuple(dim for dim in dims if dim not in group)
                for others in _groupings(source, rest, extents[1:]):
                    yield from ([order, *others] for order in itertools.permutations(group))


@lru_cache(maxsize=1024)
def _layouts(source: _Shape, shape: _Shape) -> list[_Layout]:
    """The ways in which a constant of `shape` could hold `source`. A corner comes first."""
    dims = tuple(dim for dim, extent in enumerate(source) if extent != 1)
    units = [dim for dim, extent in enumerate(source) if extent == 1]
    is_corner = len(source) == len(shape) and all(map(int.__le__, source, shape))
    found = [_Layout(tuple(range(len(source))), source)] * is_corner
    for count in range(min(2, len(shape) // 2), -1, -1):
        if not dims or max(len(dims), len(shape) - count) > _REGROUPED:
            continue
        for tiled in itertools.permutations(range(len(shape) - count), count):
            tiles = dict(zip(tiled, shape[len(shape) - count :], strict=True))
            padded = enumerate(_unpacked_shape(shape, tiled))
            extents = [range(n - tiles.get(dim, _SLACK) + 1, n + 1) for dim, n in padded]
            for groups in _groupings(source, dims, extents):
                real = tuple(math.prod(source[dim] for dim in group) for group in groups)
                found.append(_Layout((*itertools.chain(*groups), *units), real, tiled))
    return found


def _sources(computed: Computed, constant: Constant) -> Iterator[tuple[Value, Tensor]]:
    """The tensors that `constant` may hold. The largest explains the most."""
    shape = constant.shape

    def unlikeness(entry: tuple[int, tuple[Value, Tensor]]) -> tuple[int, ...]:
        position, (value, tensor) = entry
        # A weight comes before what is made of it, as it takes no work to compute.
        rest = (0, -position) if tensor.shape == shape else (1, value.constant is None, position)
        return -math.prod(tensor.shape), *rest

    first, size = first_bytes(constant), math.prod(shape)
    for _, (value, tensor) in sorted(
        enumerate(computed.tensors(constant.type.element)), key=unlikeness
    ):
        if math.prod(tensor.shape) > size:
            continue
        if value.constant is None and not _layouts(tuple(tensor.shape), shape):
            continue
        # Every layout keeps the first element in its place.
        if computed.first(value) == first:
            yield value, tensor


def _layout_in(known: NDArray[Any], array: NDArray[Any]) -> tuple[_Layout, NDArray[Any]] | None:
    """How `array` holds all of `known`, and `array` without its tiles."""
    rng = random.Random(0)
    probes = [tuple(map(rng.randrange, known.shape)) for _ in range(_PROBES if known.ndim else 0)]
    for layout in _layouts(known.shape, array.shape):
        pairs = ((known[i], array[layout.place(i, known.shape, array.shape)]) for i in probes)
        if all(left.tobytes() == right.tobytes() for left, right in pairs):
            plain = _unpacked_array(array, layout.tiled)
            corner: Any = (*map(slice, layout.shape), ...)
            if same_bits(plain[corner], known.transpose(layout.order)):
                return layout, plain
    return None


def recognized(
    context: Context, computed: Computed, constant: Constant, named: Callable[[Constant], Tensor]
) -> tuple[Tensor, Tensor] | None:
    """`constant` in terms of a tensor of the original, and that tensor.

    `named` stands in for the rest of it.
    """
    for value, source in _sources(computed, constant) if all(constant.shape) else ():
        try:
            array = constant.numpy()
        except ArgumentError:
            return None
        known = computed.array(value)
        if known is None or (found := _layout_in(known, array)) is None:
            continue
        (order, shape, tiled), plain = found
        tensor = source
        if order != tuple(range(known.ndim)):
            tensor = tensors.transposed(context, tensor, order)
        if tuple(tensor.shape) != shape:
            tensor = tensors.regrouped(context, tensor, shape)
        if not tiled:
            return _extended(context, tensor, constant, plain, named), source
        whole = _extended(context, tensor, constant.unpacked(tiled, (), plain.shape), plain, named)
        return tensors.packed(context, whole, constant.shape, tiled, (), None), source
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
        if same_bits(part, np.broadcast_to(part.flat[:1].reshape(()), part.shape)):
            raw = constant.sliced(offsets, ones, ones).tobytes()
            border = tensors.uniform(smt.constant(start.element, raw), sizes)
            result = tensors.inserted(context, border, result, offsets, ones)
    return tensors.inserted(context, start, result, [0] * array.ndim, ones)
