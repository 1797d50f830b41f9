"""What a run of passes did."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from padfold.errors import Location


class Remark(NamedTuple):
    """A candidate that was left alone, and why."""

    location: Location
    pattern: str
    reason: str

    def __str__(self) -> str:
        return f"{self.location}: remark: {self.pattern} declined: {self.reason}"


@dataclass
class PassReport:
    name: str
    seconds: float = 0.0
    applied: Counter[str] = field(default_factory=Counter)
    """Rewrites made, by pattern."""
    remarks: list[Remark] = field(default_factory=list)
    figures: dict[str, int | float] = field(default_factory=dict)
    """What the pass counts besides, by label."""
    ops: tuple[int, int] = (0, 0)
    """Before and after."""
    constant_bytes: tuple[int, int] = (0, 0)
    """Before and after."""
    hit_step_limit: bool = False
    """The pass stopped early. The module is valid, and some rewrites are left."""


@dataclass
class Report:
    passes: list[PassReport] = field(default_factory=list)
    verdicts: Counter[str] = field(default_factory=Counter)
    """With verification: how many rewrites were proved, tested and unknown."""
    unproved: list[Remark] = field(default_factory=list)
    """With verification: each rewrite that was not proved, and what stopped the proof."""

    @property
    def applied(self) -> Counter[str]:
        return sum((report.applied for report in self.passes), Counter())

    @property
    def remarks(self) -> list[Remark]:
        return [remark for report in self.passes for remark in report.remarks]
