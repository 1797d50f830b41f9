"""The pass that packs every matmul and convolution into the tiles of a processor's kernels."""

from __future__ import annotations

from typing import ClassVar, Literal

from padfold.errors import OptionError
from padfold.passes.base import Pass, option
from padfold.passes.fold import _size
from padfold.rewriting.driver import Driver


def _parse_tiles(text: str) -> tuple[int, ...]:
    parts = text.split(",")
    if len(parts) != 3 or not all(part.isascii() and part.isdigit() for part in parts):
        raise ValueError("write three positive integers, as in 16,16,1")
    return tuple(map(int, parts))


class PackMatmuls(Pass):
    """Turn every matmul and convolution into linalg.mmt4d, and store the weights packed.

    `target` names the processor that will run the model, and is this one by default. `tiles`
    gives M, N and K instead. `max_growth` is as for `FoldConstants`.
    """

    flag: ClassVar[str] = "pack-matmuls"

    target: str = option("host", str)
    tiles: tuple[int, int, int] | None = option(None, _parse_tiles)
    max_growth: int | Literal["unlimited"] | None = option(None, _size)

    def _validate(self) -> None:
        from padfold.packing.targets import tiles_of

        tiles, growth = self.tiles, self.max_growth
        if growth not in (None, "unlimited") and not (isinstance(growth, int) and growth >= 0):
            raise OptionError(f"--pack-matmuls: max-growth is bytes or unlimited, not {growth!r}")
        if self.target != "host":
            tiles_of(str(self.target))
        if tiles is None:
            return
        if self.target != "host":
            raise OptionError("--pack-matmuls takes a target or tiles, not both")
        is_triple = isinstance(tiles, tuple | list) and len(tiles) == 3
        if not is_triple or not all(isinstance(n, int) and 1 <= n <= 2**16 for n in tiles):
            raise OptionError(
                f"--pack-matmuls: tiles are M, N and K from 1 to 65536, not {tiles!r}"
            )

    def run(self, driver: Driver) -> None:
        from padfold.packing import targets
        from padfold.packing.weights import fold_packed_weights
        from padfold.patterns.pack.product import pack_product

        if self.tiles is None:
            target = targets.host() if self.target == "host" else self.target
            pattern = pack_product.bind(tiles=targets.tiles_of(target))
        else:
            pattern = pack_product.bind(tiles=targets.Tiles(*self.tiles))
        driver.apply([pattern])
        fold_packed_weights(driver, self.max_growth)
