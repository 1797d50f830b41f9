"""The pass that does ahead of time whatever depends on constants alone."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import ClassVar, Literal

from padfold.errors import OptionError
from padfold.ir import Constant, Op
from padfold.passes.base import Pass, option
from padfold.rewriting.driver import Driver


def parse_size(text: str) -> int | str:
    """A number of bytes, as `max-growth` takes it."""
    if text == "unlimited":
        return text
    match = re.fullmatch(r"(\d+(?:\.\d+)?)(?:([kmgt])(i?)(b?)|b?)", text.lower())
    if match is None:
        raise ValueError("write a size such as 4096, 64KiB or 2GB, or unlimited")
    number, prefix, binary, byte = match.groups()
    base = 1000 if byte and not binary else 1024
    return int(float(number) * base ** ("kmgt".index(prefix) + 1 if prefix else 0))


class FoldConstants(Pass):
    """Fold pads, transposes, slices, packs and exact arithmetic into the constants they act on.

    `max_growth` is the most bytes that one fold may add. By default that is 1 MiB, or as many
    as the fold frees if that is more.
    """

    flag: ClassVar[str] = "fold-constants"

    max_growth: int | Literal["unlimited"] | None = option(None, parse_size)

    def _validate(self) -> None:
        growth = self.max_growth
        if growth not in (None, "unlimited") and not (isinstance(growth, int) and growth >= 0):
            raise OptionError(f"--fold-constants: max-growth is bytes or unlimited, not {growth!r}")

    def run(self, driver: Driver) -> None:
        from padfold.patterns.fold import elementwise, gather, moves, tensor_ops
        from padfold.patterns.fold.folder import Folder

        module, folder = driver.module, Folder(self.max_growth)
        patterns = [
            *tensor_ops.PATTERNS,
            *moves.PATTERNS,
            gather.fold_gather,
            *elementwise.PATTERNS,
        ]
        if module.walk("scf.for"):
            from padfold.patterns.fold import packing_loops

            patterns += packing_loops.PATTERNS
        named = module._symbol_uses()
        driver.apply([pattern.bind(folder=folder) for pattern in patterns])
        # A private global goes with its last load, as a constant op goes with its last use.
        unused = named.keys() - module._symbol_uses().keys()
        if dead := [op for op in module.walk("util.global") if _is_dead_weight(op, unused)]:
            with driver.edit("drop_globals") as editor:
                editor.commit((), (), dead)


def _is_dead_weight(op: Op, unused: Collection[str]) -> bool:
    is_unused = op.attr("sym_name") in unused and op.attr("sym_visibility") == "private"
    return is_unused and isinstance(op.attr("initial_value"), Constant)
