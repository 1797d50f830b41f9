"""An operand of a structured op, seen through its map: an array with one axis per loop."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator, Sequence
from math import prod
from typing import TypeAlias

import numpy as np
from numpy.lib.stride_tricks import as_strided

from padfold.analysis.maps import checked_form
from padfold.interpreter import affine
from padfold.interpreter.lanes import grids
from padfold.interpreter.machine import TrapError
from padfold.interpreter.numbers import Array
from padfold.interpreter.tensor import check_bounds
from padfold.ir import AffineMap

Tile: TypeAlias = Sequence[range]
"""A box of iterations: one range per loop."""


def loop_extents(maps: Sequence[AffineMap], shapes: Sequence[Sequence[int]]) -> tuple[int, ...]:
    """Each loop's extent, on which all operands must agree."""
    found: dict[int, tuple[int, int]] = {}
    for operand, (map, shape) in enumerate(zip(maps, shapes, strict=True)):
        for loop, extent in zip(map.positions, shape, strict=True):
            if loop is not None and found.setdefault(loop, (extent, operand))[0] != extent:
                raise TrapError(
                    f"loop {loop} has extent {found[loop][0]} in operand {found[loop][1]}, "
                    f"and {extent} in operand {operand}"
                )
    return tuple(found[loop][0] for loop in range(len(found)))


def tiles(extents: Sequence[int], split: Collection[int], limit: int) -> Iterator[Tile]:
    """Boxes in loop order: up to `limit` iterations of the `split` loops, by all of the others."""
    cuts = []
    for loop, extent in reversed(list(enumerate(extents))):
        step = extent
        if loop in split:
            step, limit = max(1, min(extent, limit)), limit // extent
        cuts.append([range(at, min(at + step, extent)) for at in range(0, extent, step)])
    return itertools.product(*reversed(cuts))


class Access:
    """A loop that the map does not use has an axis of 1. No loop may be empty."""

    def __init__(self, array: Array, map: AffineMap, extents: Sequence[int], operand: int) -> None:
        self._array, self._map = array, map
        self.shape = tuple(n if loop in map.used else 1 for loop, n in enumerate(extents))
        self._view: Array = None
        if map.is_projection:
            order = sorted(range(array.ndim), key=lambda dim: map.positions[dim] or 0)
            spread = (slice(None) if loop in map.used else None for loop in range(len(extents)))
            self._view = array.transpose(order)[(*spread, ...)]
            return
        for dim, index in enumerate(self._indices([range(n) for n in self.shape])):
            check_bounds(index, array.shape[dim], f"dimension {dim} of operand {operand}")
        forms = [form for result in map.results if (form := checked_form(result))]
        if len(forms) == array.ndim:
            strides = [0] * len(extents)
            for (_, factors), stride in zip(forms, array.strides, strict=True):
                for loop, factor in factors.items():
                    strides[loop] += factor * stride if extents[loop] > 1 else 0
            # The bounds were checked above. Some small floats cannot pass through as_strided.
            corner = array[tuple(slice(start, None) for start, _ in forms)]
            self._view = as_strided(corner.view(f"V{array.itemsize}"), self.shape, strides)
            self._view = self._view.view(array.dtype)

    def _indices(self, tile: Tile) -> list[Array]:
        return affine.apply(self._map, grids(tile))

    def _slices(self, tile: Tile) -> tuple[object, ...]:
        pairs = zip(tile, self.shape, strict=True)
        return (*(slice(None) if n == 1 else slice(r.start, r.stop) for r, n in pairs), ...)

    def read(self, tile: Tile) -> Array:
        if self._view is None:
            return self._array[tuple(self._indices(tile))]
        return self._view[self._slices(tile)]

    def write(self, tile: Tile, values: Array) -> None:
        """No two iterations of `tile` may name one element."""
        if self._view is None:
            self._array[tuple(self._indices(tile))] = values
        else:
            self._view[self._slices(tile)] = values

    def determined(self) -> frozenset[int]:
        """Loops on which two iterations agree if they name the same element."""
        plain = frozenset(loop for loop in self._map.positions if loop is not None)
        if plain == self._map.used:
            return plain
        indices = self._indices([range(n) for n in self.shape])
        places = np.unique(np.ravel_multi_index(indices, self._array.shape))
        return self._map.used if len(places) == prod(self.shape) else plain
