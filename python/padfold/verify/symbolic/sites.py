"""Why a new op cannot trap at any index: some op of the original would have trapped too.

The original traps at no index of any op. Which of those facts matter is a guess, and a wrong guess
costs only time.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

from padfold.smt.terms import Condition, choose, lower, negate, same
from padfold.verify.symbolic.context import Context, Index, any_index, inside

# How many of the original's ops are tried, and in how many ways each is laid over the new one.
_SITES, _PLACEMENTS = 24, 6


class Site(NamedTuple):
    """An op that does something at each index of a box."""

    extents: Index
    visit: Callable[[Index], Condition]
    """When that traps. In the original, the proof also learns that it does not."""
    may_trap: bool


def rule_out(context: Context, site: Site, originals: list[Site], failure: str) -> None:
    """Prove that `site` never traps."""
    index = any_index(site.extents)
    alike = [other for other in originals if len(other.extents) == len(index)]
    alike.sort(key=lambda other: _distance(other.extents, site.extents))

    def suspects(trap: Condition) -> Iterator[Site]:
        # Fusion copies an assert into loops of any rank, and leaves its condition as it was.
        for other in itertools.islice((other for other in originals if other.may_trap), _SITES):
            places = itertools.islice(_placements(other.extents, site.extents, index), _PLACEMENTS)
            if any(same(lower(other.visit(place)), trap) for place in places):
                yield other
        for other in alike[:_SITES]:
            other.visit(index)
            yield other

    with context.within(inside(index, site.extents)):
        trap = lower(site.visit(index))
        if context.decide(trap) is False:
            return
        for other in suspects(trap):
            if context.holds(negate(trap), exact=False):
                # The next op's counterpart most likely comes after this one's.
                cut = next(n for n, known in enumerate(originals) if known is other)
                originals[:] = originals[cut:] + originals[:cut]
                return
        for other in alike[:2]:
            pairs = zip(index, other.extents, strict=True)
            other.visit([choose(at < extent, at, 0) for at, extent in pairs])
        context.prove(negate(trap), failure)


def _placements(old: Index, new: Index, index: Index) -> Iterator[Index]:
    """Indices into `old` whose entries are those of `index`, an index into `new`, in order."""
    wanted = [loop for loop, extent in enumerate(old) if not same(extent, 1)]
    for loops in itertools.combinations(range(len(new)), len(wanted)):
        if not _distance([old[loop] for loop in wanted], [new[loop] for loop in loops]):
            chosen = dict(zip(wanted, loops, strict=True))
            yield [index[chosen[loop]] if loop in chosen else 0 for loop in range(len(old))]


def _distance(left: Index, right: Index) -> int:
    """In how many extents two boxes plainly differ."""
    pairs = zip(left, right, strict=True)
    return sum(a != b for a, b in pairs if isinstance(a, int) and isinstance(b, int))
