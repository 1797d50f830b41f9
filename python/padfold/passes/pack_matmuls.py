"""The pass that packs every matmul and convolution into the tiles of a processor's kernels."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal

from padfold.errors import OptionError
from padfold.passes.base import Pass, option, parse_flag
from padfold.passes.fold import check_growth, parse_growth
from padfold.rewriting.driver import Driver

if TYPE_CHECKING:
    from collections.abc import Mapping

    from padfold.patterns.pack.costs import Costs
    from padfold.patterns.pack.targets import Tiles


def _parse_tiles(text: str) -> tuple[int, ...]:
    parts = text.split(",")
    if len(parts) != 3 or not all(part.isascii() and part.isdigit() for part in parts):
        raise ValueError("write three positive integers, as in 16,16,1")
    return tuple(map(int, parts))


@dataclass(frozen=True)
class PackMatmuls(Pass):
    """Make matmuls and convolutions run on a CPU's tiles, and store the weights packed.

    `target` names the processor that will run the model, and is this one by default. `tiles`
    gives M, N and K instead. `max_growth` is as for `FoldConstants`. `self_check` makes the
    compiled model stop if its compiler got the tiles wrong; turn it off for one without asserts.
    """

    flag: ClassVar[str] = "pack-matmuls"

    target: str = option("host", str)
    tiles: tuple[int, int, int] | None = option(None, _parse_tiles)
    max_growth: int | Literal["unlimited"] | None = option(None, parse_growth)
    self_check: bool = option(True, parse_flag)

    def __post_init__(self) -> None:
        from padfold.patterns.pack.targets import tiles_of

        tiles = self.tiles
        check_growth(self.flag, self.max_growth)
        if self.target != "host":
            tiles_of(str(self.target))
        if tiles is None:
            return
        if self.target != "host":
            raise OptionError("--pack-matmuls takes a target or tiles, not both")
        is_triple = isinstance(tiles, tuple | list) and len(tiles) == 3
        if not is_triple or not all(isinstance(n, int) and 1 <= n <= 2**16 for n in tiles):
            raise OptionError(f"--pack-matmuls: tiles are M,N,K from 1 to 65536, not {tiles!r}")

    def run(self, driver: Driver) -> None:
        from padfold.patterns.pack.steps import pack

        pack(driver, *self._target(driver.report.notes), self.max_growth)
        if self.self_check:
            from padfold.patterns.pack.self_check import add_self_checks

            add_self_checks(driver)

    def _target(self, notes: list[str]) -> tuple[Tiles | Mapping[str, Tiles], Costs | None]:
        """The tiles and costs to use. `notes` gains what the user must know to compile."""
        from padfold._core.data import cpu_features
        from padfold.patterns.pack import targets

        if self.tiles is not None:
            return targets.Tiles(*self.tiles), None
        target, is_host = self.target, self.target == "host"
        if is_host:
            target = targets.target_with(cpu_features())
            notes.append(f"the target is this machine's, {target}")
        if target in targets.LEAST_CPUS:
            cpu = "host" if is_host else targets.LEAST_CPUS[target]
            notes.append(f"compile with --iree-llvmcpu-target-cpu={cpu}")
        return targets.tiles_of(target), targets.COSTS.get(target)
