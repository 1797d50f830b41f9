"""Tells a difference that the order of sums could explain from one that it could not.

Both programs are run again with each sum in another order, and moved at random by more than it may
have been rounded. A sum of small whole numbers is exact, and stays. If no result moves, every bit
counts. Otherwise only a difference far beyond the furthest move does.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

import numpy as np

from padfold.interpreter import TrapError
from padfold.interpreter.shaking import OverflowingSumError, Shaker
from padfold.verify.refuting.inputs import Array

# How many times the furthest move a difference must be.
_MARGIN = 16

Rerun: TypeAlias = Callable[[bool, Shaker], Sequence[Array]]
"""Runs the new program if given True, and else the original, on the inputs in question."""


def _shakes(rounds: int) -> Iterator[tuple[bool, Shaker]]:
    return ((bool(seed % 2), Shaker(seed)) for seed in range(2 * rounds))


def _distance(left: Array, right: Array) -> Array:
    """It is infinite between a NaN and a number."""
    a, b = left.astype(np.complex128), right.astype(np.complex128)
    is_same = (a == b) | np.isnan(a) & np.isnan(b)
    return np.where(is_same, 0.0, np.nan_to_num(np.abs(a - b), nan=np.inf, posinf=np.inf))


def beyond_any_order(
    mask: Array, results: Sequence[Array], position: int, rerun: Rerun, rounds: int
) -> Array:
    """`mask`, less where the order may explain how the two programs' `results` differ."""
    old, new = results
    gap = _distance(old, new) if old.shape == new.shape else np.array(np.inf)
    for is_new, shaker in _shakes(rounds):
        if not mask.any():
            break
        try:
            again = rerun(is_new, shaker)[position]
        except (TrapError, OverflowingSumError):
            return np.zeros_like(mask)
        if again.shape != results[is_new].shape:
            return np.zeros_like(mask)
        if furthest := _distance(results[is_new], again).max(initial=0):
            mask = mask & (gap > _MARGIN * furthest)
    return mask


def traps_in_any_order(rerun: Rerun, rounds: int) -> bool:
    """Whether the new program still traps, and the original still does not."""
    for is_new, shaker in _shakes(rounds):
        try:
            rerun(is_new, shaker)
        except OverflowingSumError:
            return False
        except TrapError:
            if not is_new:
                return False
        else:
            if is_new:
                return False
    return True
