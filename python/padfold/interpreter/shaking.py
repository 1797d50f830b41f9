"""Moves each float sum at random, by as much as adding its terms in another order might."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from numpy.typing import DTypeLike

from padfold.errors import RunError
from padfold.interpreter.numbers import Array, narrow, widen


class OverflowingSumError(RunError):
    """Some order of its terms may overflow, and another not."""


def bulk(x: Array) -> Array:
    """Magnitudes in f64. An infinity or a NaN counts as 0: it does the same in any order."""
    x = np.abs(widen(np.asarray(x)).astype(np.float64))
    return np.where(np.isfinite(x), x, 0.0)


class Shaker:
    def __init__(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)

    def shaken(
        self, total: Array, magnitude: Array, numbers: Iterable[Array], dtype: DTypeLike
    ) -> Array:
        """`magnitude` adds up those of the terms, which are `numbers` or products of them."""
        one = np.ones((), dtype)
        unit = float(np.nextafter(one, one + one)) - 1
        if not np.isfinite(narrow(np.asarray(magnitude), dtype)).all():
            raise OverflowingSumError("a sum may overflow")
        # Small whole numbers add up exactly in every order.
        is_whole = all((x == np.rint(x)).all() for x in map(bulk, numbers))
        radius = np.where(is_whole & (magnitude <= 2 / unit), 0, 2 * unit * magnitude)
        moved = widen(total) + radius * self._random.uniform(-1, 1, np.shape(total))
        moved = narrow(np.asarray(moved, np.float64), total.dtype)
        return np.where((radius > 0) & np.isfinite(moved), moved, total)
