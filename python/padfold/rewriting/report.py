"""What a run of passes did."""

from __future__ import annotations

from collections import Counter
from types import SimpleNamespace
from typing import NamedTuple

from padfold.errors import Location


class Remark(NamedTuple):
    """A candidate that was left alone, and why."""

    location: Location
    pattern: str
    reason: str

    def __str__(self) -> str:
        return f"{self.location}: remark: {self.pattern} declined: {self.reason}"


class Unproved(Remark):
    """A rewrite that was made without a proof, and what stopped the proof."""

    def __str__(self) -> str:
        return f"{self.location}: warning: {self.pattern} is not proved, {self.reason}"


class PassReport(SimpleNamespace):
    """What one pass did: the figures that `--stats` shows."""

    def __init__(self, name: str = "") -> None:
        self.name = name
        self.seconds = 0.0
        self.applied = Counter[str]()
        """Rewrites made, by pattern."""
        self.remarks: list[Remark] = []
        self.figures: dict[str, int | float] = {}
        """What the pass counts besides, by label."""
        self.notes: list[str] = []
        """What the user is always told, such as a default that depends on the machine."""
        self.ops: tuple[int, ...] = (0, 0)
        """Before and after."""
        self.constant_bytes: tuple[int, ...] = (0, 0)
        """Before and after."""
        self.hit_step_limit = False
        """The pass stopped early. The module is valid, and some rewrites are left."""


class Report(SimpleNamespace):
    """What `rewrite` did."""

    def __init__(self) -> None:
        self.passes: list[PassReport] = []
        """Per pass, its `name`, `applied`, `remarks`, `notes`, and the `figures` of --stats."""
        self.verdicts = Counter[str]()
        """With verification: how many rewrites were proved, tested and unknown."""
        self.unproved: list[Unproved] = []

    @property
    def applied(self) -> Counter[str]:
        """Rewrites made, by pattern."""
        return sum((report.applied for report in self.passes), Counter())

    @property
    def remarks(self) -> list[Remark]:
        """Each has the `location`, the `pattern` that declined there, and its `reason`."""
        return [remark for report in self.passes for remark in report.remarks]
