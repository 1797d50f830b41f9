"""The pass that does ahead of time whatever depends on constants alone."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, Literal

from padfold.errors import OptionError
from padfold.passes.base import Pass, option
from padfold.rewriting.driver import Driver
from padfold.rewriting.pattern import Pattern
from padfold.units import parse_size


def parse_growth(text: str) -> int | str:
    if text == "unlimited":
        return text
    if (size := parse_size(text)) is None:
        raise ValueError("write a size such as 4096, 64KiB or 2GB, or unlimited")
    return size


def check_growth(flag: str, growth: object) -> None:
    if growth not in (None, "unlimited") and not (isinstance(growth, int) and growth >= 0):
        raise OptionError(f"--{flag}: max-growth is bytes or unlimited, not {growth!r}")


@dataclass(frozen=True)
class FoldConstants(Pass):
    """Fold pads, transposes, slices, packs and exact arithmetic into the constants they act on.

    `max_growth` is the most bytes that one fold may add. By default that is 1 MiB, or as many
    as the fold frees if that is more.
    """

    flag: ClassVar[str] = "fold-constants"

    max_growth: int | Literal["unlimited"] | None = option(None, parse_growth)

    def __post_init__(self) -> None:
        check_growth(self.flag, self.max_growth)

    def run(self, driver: Driver) -> None:
        from padfold.patterns.fold.folder import Folder
        from padfold.patterns.fold.globals import dropping_globals

        folder = Folder(self.max_growth)
        with dropping_globals(driver):
            folder.fold_small_constants(driver)
            driver.apply([pattern.bind(folder=folder) for pattern in _patterns(driver)])


def _patterns(driver: Driver) -> list[Pattern]:
    from padfold.patterns.fold import elementwise, moves, tensor_ops

    names = {op.name for op in driver.editor.tensor_ops()}
    patterns = [*tensor_ops.PATTERNS, *moves.PATTERNS]
    # Trying a pattern costs time even where it does nothing, so the rare ones are left out.
    if "linalg.generic" in names and driver.module.walk("tensor.extract"):
        from padfold.patterns.fold.gather import fold_gather

        patterns.append(fold_gather)
    patterns.append(elementwise.fold_elementwise_generic)
    if not names.isdisjoint(elementwise.ARITHMETIC):
        patterns.append(elementwise.fold_elementwise)
    if "scf.for" in names:
        from padfold.patterns.fold import packing_loops

        patterns += packing_loops.PATTERNS
    return patterns
