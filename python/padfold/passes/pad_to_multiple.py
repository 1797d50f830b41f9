"""The pass that aligns every matmul and convolution of a model."""

from __future__ import annotations

from dataclasses import MISSING, dataclass, replace

from padfold.errors import OptionError
from padfold.passes.base import Pass, option
from padfold.passes.pad_ops import parse_integer
from padfold.rewriting.driver import Driver


@dataclass(frozen=True)
class PadToMultiple(Pass):
    """Pad every matmul, and every convolution's channels, to a multiple; fold into the weights."""

    flag = "pad-to-multiple"
    positional = "multiple"

    multiple: int = option(MISSING, parse_integer)

    def __post_init__(self) -> None:
        if not isinstance(self.multiple, int) or not 1 <= self.multiple < 2**31:
            raise OptionError(
                "--pad-to-multiple: the multiple must be an integer, at least 1 and below 2^31, "
                f"not {self.multiple!r}"
            )

    def run(self, driver: Driver) -> None:
        from padfold.passes.fold import FoldConstants
        from padfold.patterns.canonical import merge_pads
        from padfold.patterns.pad import align, raise_pad, repad, sink_slice
        from padfold.patterns.pad.contractions import Census
        from padfold.patterns.pad.operands import Made

        before = Census.of(driver.editor.tensor_ops(), self.multiple)
        # What is computed from weights alone is a weight by the time that it is padded.
        FoldConstants().run(driver)
        weights = driver.module._census()[1]
        if before.misaligned:
            # One sweep in program order, so that each op finds its operands already padded.
            made: Made = {}
            aligning = align.align.bind(multiple=self.multiple, made=made)
            sweep = [replace(aligning, roots=tuple(set(before.misaligned)))]
            sweep += sink_slice.patterns(driver.editor.tensor_ops(), self.multiple, made)
            driver.apply(sweep, once=True)
            driver.apply([*repad.PATTERNS, *raise_pad.PATTERNS])
            driver.apply([merge_pads.merge_pads])
            FoldConstants().run(driver)
        after = Census.of(driver.editor.tensor_ops(), self.multiple)
        driver.report.figures.update(after.figures(before))
        driver.report.figures["weight growth in bytes"] = driver.module._census()[1] - weights
