"""Where the real channels and heads of a model go when one of its axes grows, and their copies."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from padfold.ir.dim import Size, ceil_div, minimum


class Stretch(NamedTuple):
    """`blocks` runs of `real` entries, each lengthened to `width` by repeating it from its start.

    A list of these takes the entries of an axis in order, and is laid end to end.
    """

    blocks: Size
    real: Size
    width: Size


def with_starts(stretches: Sequence[Stretch]) -> Iterator[tuple[Size, Stretch]]:
    """Each stretch, with the first entry of the old axis that it takes."""
    start: Size = 0
    for stretch in stretches:
        yield start, stretch
        start += stretch.blocks * stretch.real


def appended(count: Size, new_count: Size) -> list[Stretch]:
    return [Stretch(1, count, new_count)]


def spread_channels(width: Size, new_width: Size) -> list[Stretch]:
    """Puts the new channels among the real ones, with as few as can be next to each other."""
    blocks = minimum(width, new_width - width)
    longer, least = new_width % blocks, new_width // blocks
    return [
        Stretch(longer, ceil_div(width, blocks), least + 1),
        Stretch(blocks - longer, width // blocks, least),
    ]


def spare_channels(width: Size, new_width: Size, group: Size) -> Size:
    """If it is negative, some `group` channels in a row are all new, however they are spread."""
    return width * group - new_width


class Heads(NamedTuple):
    """Query head `h` reads key-value head `h // group`."""

    query: Size
    key_value: Size

    @property
    def group(self) -> Size:
        return self.query // self.key_value


def replicas(old: Heads, new: Heads) -> Size:
    """How many of the new groups it takes to hold the query heads of one old group."""
    return ceil_div(old.group, new.group)


def query_heads(old: Heads, new: Heads) -> list[list[Stretch]]:
    """Two steps: each old group fills whole new groups, and then whole groups are repeated."""
    filled = replicas(old, new) * new.group
    return [
        [Stretch(old.key_value, old.group, filled)],
        appended(old.key_value * filled, new.query),
    ]


def key_value_heads(old: Heads, new: Heads) -> list[list[Stretch]]:
    """The two steps that keep up with those of `query_heads`."""
    each = replicas(old, new)
    return [[Stretch(old.key_value, 1, each)], appended(old.key_value * each, new.key_value)]


def growth_faults(old: Heads, new: Heads) -> list[Size]:
    """All are 0 if the new counts make equal groups, and enough of them to hold the old ones."""
    needed = old.key_value * replicas(old, new)
    return [new.query % new.key_value, minimum(new.key_value - needed, 0)]


def rank_faults(heads: Heads, ranks: Size) -> list[Size]:
    """All are 0 if the ranks divide the heads, and divide or are divided by the key-value heads."""
    return [heads.query % ranks, minimum(heads.key_value % ranks, ranks % heads.key_value)]


def doubled(real: Size, width: Size) -> Size:
    """The length after one round of halving, in which no entry gets more than one new copy."""
    return minimum(2 * real, width)


class Unit(NamedTuple):
    """A quantised tensor keeps `entries` adjacent entries of a matrix in `elements` of its own:
    8 nibbles in 1 word, 32 values of three bits in 3 words, or 128 inputs under 1 scale."""

    entries: Size = 1
    elements: Size = 1


def stored_length(length: Size, unit: Unit) -> Size:
    return ceil_div(length, unit.entries) * unit.elements


def stored_stretch(stretch: Stretch, inner: Size, unit: Unit) -> Stretch:
    """The stretch of a tensor's own elements, where each head or channel has `inner` entries."""
    real, width = (stored_length(count * inner, unit) for count in (stretch.real, stretch.width))
    return Stretch(stretch.blocks, real, width)


def unit_faults(stretch: Stretch, inner: Size, unit: Unit) -> list[Size]:
    """All are 0 if the stretch moves and repeats only whole units."""
    return [count * inner % unit.entries for count in (stretch.real, stretch.width)]
