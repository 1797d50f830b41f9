"""A checkpoint's tensor, lazy, and the moves on it that keep packed elements in whole bytes."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

from padfold._core.data import Data
from padfold.errors import ArgumentError
from padfold.weights.dtypes import DTYPES, encode


class Tensor(NamedTuple):
    """`data` holds the elements in row-major order, in units of whole bytes and in any shape.

    A packed type moves as units. The dimensions after the last one that a move changes are
    merged into one run, whose every length and offset must be a whole number of units.
    """

    dtype: str
    shape: tuple[int, ...]
    data: Data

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
        runs = self.data.reshape([*self.shape[:head], self._units(prod(self.shape[head:]))])
        return Tensor(self.dtype, shape, runs.transpose([*order[:head], head]))

    def padded(self, low: Sequence[int], high: Sequence[int], value: complex | None) -> Tensor:
        border = encode(self.dtype, value)
        shape = tuple(map(sum, zip(self.shape, low, high, strict=True)))
        if shape == self.shape:
            return self
        old, low, high = self._merged(shape, self.shape, low, high)
        return Tensor(self.dtype, shape, self.data.reshape(old).pad(low, high, border))

    def sliced(self, ranges: Sequence[range]) -> Tensor:
        shape = tuple(map(len, ranges))
        if shape == self.shape:
            return self
        starts = [span.start if span else 0 for span in ranges]
        strides = [span.step if len(span) > 1 else 1 for span in ranges]
        if self._is_packed and strides[last := self._last_changed(shape)] > 1:
            # Each run is cut out on its own, so the runs stay a dimension.
            run = self._units(prod(self.shape[last + 1 :]))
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
        return [[*row[:last], self._units(row[last] * run)] for row in rows]

    def _units(self, elements: int) -> int:
        dtype = DTYPES[self.dtype]
        if elements % dtype.group:
            raise ArgumentError(
                f"it would split bytes: {self.dtype} is packed, so its elements move only in "
                f"runs that are multiples of {dtype.group}"
            )
        return elements // dtype.group
