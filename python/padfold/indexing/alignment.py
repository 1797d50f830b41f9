"""Where the real channels and heads of a model go when one of its axes grows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from padfold.ir.dim import Size, minimum


class Stretch(NamedTuple):
    """`blocks` runs of `real` entries each, padded with zeros to `new_blocks` runs of `width`.

    An axis grows by a sequence of these, which take its entries in order and are laid end to end.
    """

    blocks: Size
    real: Size
    new_blocks: Size
    width: Size


def with_starts(stretches: Sequence[Stretch]) -> Iterator[tuple[Size, Stretch]]:
    """Each stretch, with the first entry of the old axis that it takes."""
    start: Size = 0
    for stretch in stretches:
        yield start, stretch
        start += stretch.blocks * stretch.real


def spread_channels(width: Size, new_width: Size, group: Size) -> list[Stretch]:
    """Shares the real channels as evenly as can be among the groups of the new width."""
    groups = new_width // group
    least, fuller = width // groups, width % groups
    rest = groups - fuller
    return [Stretch(fuller, least + 1, fuller, group), Stretch(rest, least, rest, group)]


def spare_channels(width: Size, new_width: Size, group: Size) -> Size:
    """What is left once each group has one real channel. If it is negative, no spread will do."""
    return width - new_width // group


def query_heads(heads: Size, kv_heads: Size, new_heads: Size, new_kv_heads: Size) -> list[Stretch]:
    """Query head `h` reads key-value head `h // (heads / kv_heads)`, so each group grows alone."""
    return [Stretch(kv_heads, heads // kv_heads, new_kv_heads, new_heads // new_kv_heads)]


def key_value_heads(kv_heads: Size, new_kv_heads: Size) -> list[Stretch]:
    return [Stretch(1, kv_heads, 1, new_kv_heads)]


def growth_faults(heads: Size, kv_heads: Size, new_heads: Size, new_kv_heads: Size) -> list[Size]:
    """All are 0 if the new counts make equal groups that hold the old ones."""
    return [
        new_heads % new_kv_heads,
        minimum(new_kv_heads - kv_heads, 0),
        minimum(new_heads // new_kv_heads - heads // kv_heads, 0),
    ]


def rank_faults(heads: Size, kv_heads: Size, ranks: Size) -> list[Size]:
    """All are 0 if the ranks divide the heads, and divide or are divided by the key-value heads."""
    return [heads % ranks, minimum(kv_heads % ranks, ranks % kv_heads)]
