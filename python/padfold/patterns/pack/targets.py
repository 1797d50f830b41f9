"""The tiles that each processor's matmul kernels take, and which processor this one is."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NamedTuple

from padfold.errors import OptionError, suggest
from padfold.patterns.pack.costs import Costs


class Tiles(NamedTuple):
    """The extents of one tile of a product, along its rows, its columns and its sum."""

    m: int
    n: int
    k: int


# Tiles by the element type of the factors. They are IREE's, and a test compares them with it.
_BASES: Mapping[str, Mapping[str, Tiles]] = {
    "avx2": {
        **dict.fromkeys(("f32", "f16", "bf16"), Tiles(8, 8, 1)),
        "i8": Tiles(8, 8, 2),
    },
    "avx512": {
        **dict.fromkeys(("f32", "f16", "bf16"), Tiles(16, 16, 1)),
        "i8": Tiles(16, 16, 2),
    },
    "avx512bf16": {
        **dict.fromkeys(("f32", "f16"), Tiles(16, 16, 1)),
        **dict.fromkeys(("bf16", "i8"), Tiles(16, 16, 2)),
    },
    "neon": dict.fromkeys(("f32", "f16", "bf16"), Tiles(8, 8, 1)),
}
# What each of Arm's extensions changes. Of two that name a type, the later one is faster.
_NEON_EXTENSIONS: Mapping[str, Mapping[str, Tiles]] = {
    "dotprod": {"i8": Tiles(8, 8, 4)},
    "i8mm": {"i8": Tiles(8, 8, 8)},
    "bf16": {"bf16": Tiles(8, 8, 4)},
}
_AVX512 = Costs(
    lanes=16,
    rates=((32, 56), (16, 46), (8, 36)),
    unrolled=4,
    peels_rows=False,
    channels_last=48,
    channels_first=40,
)
COSTS = {
    "avx2": Costs(
        lanes=8,
        rates=((8, 40),),
        unrolled=None,
        peels_rows=True,
        channels_last=14,
        channels_first=14,
        halves=48,
        colliding=1024,
    ),
    "avx512": _AVX512,
    "avx512bf16": _AVX512,
}
"""The targets that were measured. On the others, whatever can be an `mmt4d` is one."""
LEAST_CPUS = {"avx2": "x86-64-v3", "avx512": "x86-64-v4", "avx512bf16": "cooperlake"}
"""LLVM's name for the least processor of a target, where its default one is too narrow.

IREE splits a tile that would fill all vector registers, yet its kernel reads the parts as if
they were whole tiles. Arm's tiles fit the registers of every 64-bit Arm processor.
"""
_CHOICES = f"{', '.join(_BASES)}; neon takes any of +{', +'.join(_NEON_EXTENSIONS)}"


def tiles_of(target: str) -> dict[str, Tiles]:
    """The tiles of a target such as `avx2` or `neon+i8mm+bf16`, by the factors' element type."""
    base, *extensions = target.split("+")
    known = _NEON_EXTENSIONS if base == "neon" else {}
    if base not in _BASES or any(name not in known for name in extensions):
        hint = suggest(target, [*_BASES, *(f"neon+{name}" for name in _NEON_EXTENSIONS), "host"])
        raise OptionError(f"--pack-matmuls: the targets are host, {_CHOICES}; not {target!r}{hint}")
    tiles = dict(_BASES[base])
    for name, changes in known.items():
        if name in extensions:
            tiles |= changes
    return tiles


def target_with(features: Collection[str]) -> str:
    """The target with these features. A wrong tile is ruinous, so none is ever guessed."""
    if "avx512f" in features:
        return "avx512bf16" if "avx512bf16" in features else "avx512"
    if "avx2" in features and "fma" in features:
        return "avx2"
    if "neon" in features:
        return "+".join(["neon", *(name for name in _NEON_EXTENSIONS if name in features)])
    raise OptionError(
        "--pack-matmuls: no tiles are known for this processor; name the one that will run the "
        f'model, as in --pack-matmuls="target=avx2" (the targets are {_CHOICES})'
    )
