"""Limits that count work and not time, so that a slow machine comes to the same answer."""

from __future__ import annotations

import math
import time

USED_UP = "the limit on work was reached"


class OutOfTimeError(Exception):
    """A budget is used up."""


class Budget:
    """Work that may still be done, in nominal seconds: about what it takes on an idle core.

    Past its `deadline`, a time of `time.monotonic`, nothing is left. Only a check has one.
    """

    def __init__(self, seconds: float, deadline: float = math.inf) -> None:
        self.seconds = seconds
        self.deadline = deadline
        self._whole: Budget | None = None

    def part(self, seconds: float) -> Budget:
        """A budget for one step. What the step spends is spent from this one too."""
        part = Budget(min(seconds, self.seconds), self.deadline)
        part._whole = self
        return part

    @property
    def is_late(self) -> bool:
        return time.monotonic() >= self.deadline

    @property
    def left(self) -> float:
        return min(self.seconds, 0) if self.is_late else self.seconds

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
