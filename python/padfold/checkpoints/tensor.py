"""A checkpoint's tensor, lazy, and the moves on it that keep packed elements in whole bytes."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

from padfold._core.data import Data, Document, Source
from padfold.checkpoints.dtypes import DTYPES, FLOATS, encode, known
from padfold.errors import ArgumentError

# A mean is taken over a strip of columns at a time, which bounds the memory for its sums.
_NARROWEST_STRIP, _WIDEST_STRIP = 1 << 8, 1 << 15
# Where a row is scattered over the file, a strip has about this many elements, to stay in cache.
_CACHED = 1 << 20


class Tensor(NamedTuple):
    """`data` holds the elements in row-major order, in units of whole bytes and in any shape.

    A packed type moves as units. The dimensions after the last one that a move changes are
    merged into one run, whose every length and offset must be a whole number of units.
    """

    dtype: str
    shape: tuple[int, ...]
    data: Data

    @staticmethod
    def zeros(dtype: str, shape: Sequence[int]) -> Tensor:
        """All zero bits. The shape must fill whole units."""
        width = known(dtype).width
        return Tensor(dtype, tuple(shape), Data.splat([_units(dtype, prod(shape))], bytes(width)))

    @staticmethod
    def joined(parts: Sequence[Tensor], axis: int) -> Tensor:
        """The parts one after the other along `axis`. They agree in type and in other extents."""
        if len(parts) == 1:
            return parts[0]
        dtype, shape = parts[0].dtype, parts[0].shape
        outer, inner = prod(shape[:axis]), prod(shape[axis + 1 :])
        rows = [p.data.reshape([outer, _units(dtype, p.shape[axis] * inner)]) for p in parts]
        extent = sum(part.shape[axis] for part in parts)
        return Tensor(dtype, (*shape[:axis], extent, *shape[axis + 1 :]), Data.concat(rows, 1))

    def window(self, axis: int, start: int, size: int) -> Tensor:
        """The `size` entries of one axis from `start` on."""
        if size == self.shape[axis]:
            return self
        ranges = [range(extent) for extent in self.shape]
        ranges[axis] = range(start, start + size)
        return self.sliced(ranges)

    def reshaped(self, shape: Sequence[int]) -> Tensor:
        return Tensor(self.dtype, tuple(shape), self.data)

    def transposed(self, order: Sequence[int]) -> Tensor:
        shape = tuple(self.shape[dim] for dim in order)
        moved = [dim for dim in order if self.shape[dim] != 1]
        if moved == sorted(moved):
            return self.reshaped(shape)
        if not self._is_packed:
            return Tensor(self.dtype, shape, self.data.reshape(self.shape).transpose(order))
        head = 1 + max(place for place, dim in enumerate(order) if place != dim)
        runs = self.data.reshape([*self.shape[:head], _units(self.dtype, prod(self.shape[head:]))])
        return Tensor(self.dtype, shape, runs.transpose([*order[:head], head]))

    def padded(self, low: Sequence[int], high: Sequence[int], value: complex | None) -> Tensor:
        border = encode(self.dtype, value)
        shape = tuple(map(sum, zip(self.shape, low, high, strict=True)))
        if shape == self.shape:
            return self
        old, low, high = self._merged(shape, self.shape, low, high)
        return Tensor(self.dtype, shape, self.data.reshape(old).pad(low, high, border))

    def padded_with_mean(self, axis: int, low: int, high: int) -> Tensor:
        """Each new entry of the axis is the mean of the present ones. This reads the elements."""
        if self.dtype not in FLOATS:
            raise ArgumentError(f"a mean needs one of {', '.join(FLOATS)}")
        if not low and not high:
            return self
        if not self.shape[axis]:
            raise ArgumentError(f"dimension {axis} is empty, so it has no mean")
        before, after = self.shape[:axis], self.shape[axis + 1 :]
        mean = self._mean(axis).reshape([*before, 1, *after])
        shapes = [(*before, count, *after) for count in (low, high)]
        first, last = (Tensor(self.dtype, shape, mean.broadcast(shape)) for shape in shapes)
        return Tensor.joined([first, self, last], axis)

    def _mean(self, axis: int) -> Data:
        rows, width = self.shape[axis], self.data.width
        columns = self.data.size // rows
        if (element := self.data.splat_value) is not None:
            return Data.splat([columns], element)
        others = [dim for dim in range(len(self.shape)) if dim != axis]
        matrix = self.transposed([axis, *others]).data.reshape([rows, columns])
        run = prod(self.shape[axis + 1 :])
        step = min(max(run, _CACHED // rows, _NARROWEST_STRIP), _WIDEST_STRIP)
        strips = (
            matrix.slice([0, left], [rows, min(step, columns - left)], [1, 1])
            for left in range(0, columns, step)
        )
        format = DTYPES[self.dtype].mlir
        return Data.collect([columns], width, (strip.mean_row(format) for strip in strips))

    def halves(self) -> tuple[Tensor, Tensor]:
        """Two tensors that add up to this one exactly. They differ only where it is subnormal."""
        format = DTYPES[self.dtype].mlir
        larger, smaller = (self.data.halved(format, rounds_up) for rounds_up in (True, False))
        return self._replace(data=larger), self._replace(data=smaller)

    def sliced(self, ranges: Sequence[range]) -> Tensor:
        shape = tuple(map(len, ranges))
        if shape == self.shape:
            return self
        starts = [span.start if span else 0 for span in ranges]
        strides = [span.step if len(span) > 1 else 1 for span in ranges]
        if self._is_packed and strides[last := self._last_changed(shape)] > 1:
            # Each run is cut out on its own, so the runs stay a dimension.
            run = _units(self.dtype, prod(self.shape[last + 1 :]))
            old, starts, sizes, strides = (
                [*row[: last + 1], end]
                for row, end in ((self.shape, run), (starts, 0), (shape, run), (strides, 1))
            )
        else:
            old, starts, sizes = self._merged(shape, self.shape, starts, shape)
        data = self.data.reshape(old).slice(starts, sizes, strides[: len(old)])
        return Tensor(self.dtype, shape, data)

    @property
    def _is_packed(self) -> bool:
        return DTYPES[self.dtype].group > 1

    def _last_changed(self, shape: Sequence[int]) -> int:
        return max(dim for dim, extent in enumerate(shape) if extent != self.shape[dim])

    def _merged(self, shape: Sequence[int], *rows: Sequence[int]) -> list[list[int]]:
        """Per-dimension amounts of a move to `shape`, with the last counted in units."""
        if not self._is_packed:
            return [list(row) for row in rows]
        last = self._last_changed(shape)
        run = prod(self.shape[last + 1 :])
        return [[*row[:last], _units(self.dtype, row[last] * run)] for row in rows]


class Entry(NamedTuple):
    """A tensor as its file holds it. The range counts from the start of the file."""

    dtype: str
    shape: tuple[int, ...]
    source: Source
    start: int
    stop: int
    note: bytes = b""
    """What the file's format keeps beside this tensor. It is lost when the tensor changes."""

    def tensor(self) -> Tensor:
        width = known(self.dtype).width
        data = self.source.data([(self.stop - self.start) // width], width, self.start, self.stop)
        return Tensor(self.dtype, self.shape, data)


class Contents(NamedTuple):
    """What one file holds."""

    entries: dict[str, Entry | Tensor]
    """In the order of their data. One that is no range of the file, as a splat, is a Tensor."""
    metadata: str | None = None
    """A JSON object, spelled exactly as the file spells it."""


def nbytes(tensor: Entry | Tensor) -> int:
    return tensor.stop - tensor.start if isinstance(tensor, Entry) else tensor.data.nbytes


def append(document: Document, tensor: Entry | Tensor) -> None:
    """An untouched tensor goes in as a plain range of its file, which the kernel can copy."""
    if isinstance(tensor, Entry):
        document.copy(tensor.source, tensor.start, tensor.stop)
    else:
        document.raw(tensor.data)


def _units(dtype: str, elements: int) -> int:
    group = DTYPES[dtype].group
    if elements % group:
        raise ArgumentError(
            f"it would split bytes: {dtype} is packed, so its elements move only in "
            f"runs that are multiples of {group}"
        )
    return elements // group
