"""The passes that reshape the graph of ops and leave the weights alone."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, Literal

from padfold.errors import OptionError, suggest
from padfold.passes.base import Pass, option
from padfold.rewriting.driver import Driver

_FILLS = ("whole", "boundary")


class ConvertElementwiseToLinalg(Pass):
    """Turn arith, math and complex ops on tensors into generics."""

    flag: ClassVar[str] = "convert-elementwise-to-linalg"

    def run(self, driver: Driver) -> None:
        from padfold.patterns.fuse.convert_elementwise import convert_all

        convert_all(driver)


class GeneralizeNamedOps(Pass):
    """Turn named linalg ops into generics."""

    flag: ClassVar[str] = "linalg-generalize-named-ops"

    def run(self, driver: Driver) -> None:
        from padfold.patterns.generalize import generalize

        driver.apply([generalize], once=True)


class FuseElementwiseOps(Pass):
    """Merge all-parallel generics into the generics that consume them."""

    flag: ClassVar[str] = "linalg-fuse-elementwise-ops"

    def run(self, driver: Driver) -> None:
        from padfold.patterns.canonical.prune_generic import prune_generic
        from padfold.patterns.canonical.reshape_pair import merge_reshapes
        from padfold.patterns.canonical.resolve_dim import resolve_dim
        from padfold.patterns.fuse.detach_init import detach_init
        from padfold.patterns.fuse.elementwise import fuse_elementwise
        from padfold.patterns.fuse.inline_uniform import inline_uniform_input
        from padfold.patterns.fuse.move_reshape import expand_consumer, expand_producer

        # A use that is dead, or that only wants a shape, must not keep a producer from fusing.
        driver.remove_dead_code()
        driver.apply([resolve_dim])
        driver.apply([fuse_elementwise], bottom_up=True)
        # These run apart from fusion, which would copy a growing body after each of them.
        tidy = [resolve_dim, detach_init, merge_reshapes, inline_uniform_input, prune_generic]
        while driver.apply([*tidy, expand_producer, expand_consumer]):
            if not driver.apply([fuse_elementwise], bottom_up=True):
                break


@dataclass(frozen=True)
class FusePad(Pass):
    """Make the producer of a padded tensor write straight into the padded result."""

    flag: ClassVar[str] = "fuse-pad"
    fill: Literal["whole", "boundary"] = option("boundary", str)

    def __post_init__(self) -> None:
        if self.fill not in _FILLS:
            hint = suggest(str(self.fill), _FILLS)
            raise OptionError(f"--fuse-pad: fill is whole or boundary, not {self.fill!r}{hint}")

    def run(self, driver: Driver) -> None:
        from padfold.patterns.fuse.pad import fuse_pad

        driver.apply([fuse_pad.bind(boundary=self.fill == "boundary")])


class EraseTrivialGenerics(Pass):
    """Replace generics that only copy by their operands."""

    flag: ClassVar[str] = "erase-trivial-generics"

    def run(self, driver: Driver) -> None:
        from padfold.patterns.canonical.trivial_generic import erase_trivial_generic

        driver.apply([erase_trivial_generic])


class Canonicalize(Pass):
    """Remove dead code, fold scalars and sizes, and drop ops that do nothing."""

    flag: ClassVar[str] = "canonicalize"

    def run(self, driver: Driver) -> None:
        from padfold.patterns.canonical.order import PATTERNS

        dead = driver.remove_dead_code()
        driver.apply(PATTERNS)
        driver.report.figures["dead ops"] = dead + driver.remove_dead_code()


class CSE(Pass):
    """Merge pure ops that compute the same values."""

    flag: ClassVar[str] = "cse"

    def run(self, driver: Driver) -> None:
        driver.report.figures["dead ops"] = driver.remove_dead_code()
        driver.report.figures["merged ops"] = driver.merge_equal_ops()
