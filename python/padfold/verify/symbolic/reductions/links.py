"""Index maps between two boxes of loops, and guesses at which map relates two given boxes.

A link puts the loops of both boxes into groups. Within a group, each side's loops count together
in row-major order, and two points correspond if every group has the same count on both sides. One
side may count further than the other, which is padding. Renaming, splitting, merging and tiling
loops are all links.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from padfold.smt.terms import Condition, Integer, all_of, equal, lower, product, same
from padfold.verify.symbolic.context import Context, Index, any_index, inside
from padfold.verify.symbolic.tensors import delinearize, linearize, regrouping

# No more loops than this are dealt out to groups in every possible way.
_DEALT = 6
# How many of the likeliest guesses of one kind are given.
_GUESSES = 3


class Group(NamedTuple):
    """Positions of loops. A loop that is in no group of a link has an extent of 1."""

    old: tuple[int, ...]
    new: tuple[int, ...]


class Link(NamedTuple):
    old: Index
    new: Index
    groups: tuple[Group, ...]

    def flipped(self) -> Link:
        return Link(self.new, self.old, tuple(Group(new, old) for old, new in self.groups))

    def counts(self, group: Group) -> tuple[Integer, Integer]:
        """How many iterations the group has in the old box, and in the new."""
        return _count(self.old, group.old), _count(self.new, group.new)

    def offset(self, context: Context, group: Group, point: Index) -> Integer:
        """How far the new loops of the group have counted at `point`."""
        return linearize(context, _picked(point, group.new), _picked(self.new, group.new))

    def place(self, context: Context, point: Index) -> tuple[Index, Condition]:
        """The old loops at a point inside the new box, and whether the old box has that point."""
        there: list[Integer] = [0] * len(self.old)
        shared = []
        for group in self.groups:
            olds, news = _picked(self.old, group.old), _picked(self.new, group.new)
            if context.decide(equal(*self.counts(group))) is True:
                digits = regrouping(context, news, olds)(_picked(point, group.new))
            else:
                offset = self.offset(context, group, point)
                digits = delinearize(context, offset, olds)
                shared.append(inside(digits, olds) if olds else equal(offset, 0))
            for loop, digit in zip(group.old, digits, strict=True):
                there[loop] = digit
        return there, all_of(*shared)

    def any_shared(self, context: Context) -> tuple[Index, Index, Condition]:
        """Any point of both boxes: as the old loops, as the new ones, and what it satisfies."""
        first = {loop for group in self.groups if not group.old for loop in group.new}
        here = any_index([1 if loop in first else n for loop, n in enumerate(self.new)])
        there, _ = self.place(context, here)
        # These follow from the two others, but only by arithmetic that the solver is slow at.
        counted = (self.offset(context, g, here) < self.counts(g)[0] for g in self.groups)
        return there, here, all_of(inside(there, self.old), inside(here, self.new), *counted)

    @property
    def growth(self) -> set[bool]:
        """Holds True if a group is known to have grown, and False if one has shrunk."""
        known = (pair for pair in map(self.counts, self.groups) if all(map(_is_static, pair)))
        return {old < new for old, new in known if old != new}

    @property
    def changed(self) -> int:
        """In how many groups the counts may differ."""
        return sum(not same(*self.counts(group)) for group in self.groups)


def _is_static(extent: Integer) -> bool:
    return isinstance(extent, int)


def _picked(values: Index, loops: Sequence[int]) -> Index:
    return [values[loop] for loop in loops]


def _count(box: Index, loops: Sequence[int]) -> Integer:
    return lower(product(_picked(box, loops)))


def _running(box: Index) -> tuple[int, ...]:
    """The loops whose extent is not 1."""
    return tuple(loop for loop, extent in enumerate(box) if not same(extent, 1))


def _link(
    old: Index, new: Index, olds: Sequence[Sequence[int]], news: Sequence[Sequence[int]]
) -> Link:
    groups = (
        Group(*(tuple(loop for loop in side if not same(box[loop], 1)) for side, box in sides))
        for sides in (((a, old), (b, new)) for a, b in zip(olds, news, strict=True))
    )
    return Link(old, new, tuple(group for group in groups if any(group)))


def _one_to_one(old: Index, new: Index) -> Iterator[Link]:
    """Loop by loop: all of them, and then those whose extent is not 1."""
    for olds, news in ((range(len(old)), range(len(new))), (_running(old), _running(new))):
        if len(olds) == len(news):
            yield _link(old, new, [[loop] for loop in olds], [[loop] for loop in news])


def _merged(old: Index, new: Index) -> Link:
    return _link(old, new, [_running(old)], [_running(new)])


def _are_equally_large(context: Context, old: Index, new: Index) -> bool:
    return context.decide(equal(product(old), product(new))) is True


def _runs(loops: Sequence[int], count: int) -> Iterator[list[Sequence[int]]]:
    """Each way to cut the loops into this many runs."""
    for cuts in itertools.combinations(range(1, len(loops)), count - 1):
        yield [loops[a:b] for a, b in itertools.pairwise((0, *cuts, len(loops)))]


def _distinct(links: Iterator[Link]) -> Iterator[Link]:
    seen = set()
    for link in links:
        if (key := frozenset(link.groups)) not in seen and len(link.growth) < 2:
            seen.add(key)
            yield link


def keeping_order(context: Context, old: Index, new: Index) -> Iterator[Link]:
    """Links under which both boxes meet their shared points in the same order.

    That is so because each group is a run of neighbouring loops, and the runs keep their order.
    """

    def guesses() -> Iterator[Link]:
        yield from _one_to_one(old, new)
        olds, news = _running(old), _running(new)
        fewest = min(len(olds), len(news))
        if max(len(olds), len(news)) <= _DEALT and not _are_equally_large(context, old, new):
            cut = (
                _link(old, new, *runs)
                for count in range(fewest, 1, -1)
                for runs in itertools.product(_runs(olds, count), _runs(news, count))
            )
            yield from sorted(_distinct(cut), key=lambda link: link.changed)[:_GUESSES]
        yield _merged(old, new)

    return _distinct(guesses())
