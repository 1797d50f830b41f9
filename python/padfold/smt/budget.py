"""Limits that count work and not time, so that a slow machine comes to the same answer."""

from __future__ import annotations

import math
import time


class OutOfTimeError(Exception):
    """A budget is used up."""


class Budget:
    """Work that may still be done, in nominal seconds: about what it takes on an idle core.

    Only a `timed` budget also looks at the clock. Nothing that shapes a written module has one.
    """

    def __init__(self, seconds: float, timed: bool = False) -> None:
        self.seconds = seconds
        self.deadline = time.monotonic() + seconds if timed else math.inf
        self._whole: Budget | None = None

    def part(self, seconds: float, timed: bool = False) -> Budget:
        """A budget for one step. What the step spends is spent from this one too."""
        part = Budget(min(seconds, self.seconds), timed)
        part.deadline, part._whole = min(part.deadline, self.deadline), self
        return part

    @property
    def is_timed(self) -> bool:
        return self.deadline < math.inf

    @property
    def left(self) -> float:
        return min(self.seconds, self.deadline - time.monotonic())

    def charge(self, seconds: float) -> None:
        """Count work that has been done."""
        self.seconds -= seconds
        if self._whole is not None:
            self._whole.charge(seconds)

    def spend(self, seconds: float) -> None:
        """Count work that is about to be done, and raise if there is nothing left for it."""
        if self.left <= 0:
            raise OutOfTimeError
        self.charge(seconds)
