"""Why an op that was hoisted out of loops cannot trap: some iteration of the original did the same.

What is assumed of a loop's body holds at whichever iteration its symbolic counter names. A hoisted
op does not depend on that counter, so a proof about it may single out any iteration.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from padfold.smt.scalars import fits
from padfold.smt.terms import Condition, Integer, all_of, floor_div, implies

_TRIED = 24


@dataclass(eq=False)
class Counter:
    """A loop of the original, whose counter is `base + variable * step`."""

    variable: Integer
    base: Integer
    step: Integer
    first: Integer

    def near(self, value: Integer) -> Condition:
        """Names the iteration at `value`. It can always be met, so it excludes no input."""
        wanted = floor_div(value - self.base, self.step)
        return implies(fits(wanted), self.variable == wanted)


def iterations(
    nests: Sequence[Sequence[Counter]], counters: Sequence[Integer]
) -> Iterator[Condition]:
    """Ways to let loops of a nest follow these new counters, while the others stay at the start."""

    def ways() -> Iterator[Condition]:
        for count in reversed(range(len(counters) + 1)):
            for nest in filter(None, nests):
                for loops, values in itertools.product(
                    itertools.combinations(range(len(nest)), count),
                    itertools.combinations(counters, count),
                ):
                    chosen = dict(zip(loops, values, strict=True))
                    yield all_of(*(c.near(chosen.get(n, c.first)) for n, c in enumerate(nest)))

    return itertools.islice(ways(), _TRIED)
