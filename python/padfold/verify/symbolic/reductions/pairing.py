"""Finds the pairs of reductions that a proof needs to show equal.

A new reduction first looks for a twin in the original, under a guessed link between their parallel
loops. From then on it reads as its twin, so a proof about a deep network never looks further back
than one layer.

Where no guess fits, as with a tile inside a loop, the programs give the map themselves: a claim
that cannot be proved names the two reductions, each with the point at which it is read.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import z3

from padfold.smt import Scalar
from padfold.smt.terms import Condition, Term, all_of, identity, implies, lower, negate
from padfold.verify.symbolic.context import Context, Index, inside
from padfold.verify.symbolic.firsts import ByFirst
from padfold.verify.symbolic.matching import Match, match
from padfold.verify.symbolic.reductions import links
from padfold.verify.symbolic.reductions.induction import Lane, lanes_agree
from padfold.verify.symbolic.reductions.links import Link
from padfold.verify.symbolic.reductions.reduction import Reduction, agree

# How many guesses at a twin are tried: with floats uninterpreted, then exactly.
_GUESSES, _EXACT_GUESSES = 16, 2
# How many pairs of reductions in one claim are tried, and how many claims may wait on each other.
_MEETINGS, _DEPTH = 64, 6
# After this many reductions in a row without a twin, the rest look for none.
_MISSES = 4
# With more originals than this, those whose first step is the new one's are tried first.
_FEW = 2


def _first_step(reduction: Reduction, point: Index) -> Sequence[Scalar]:
    return reduction.step(point, [0] * len(reduction.reduced), reduction.start(point))


def _at_origin(reduction: Reduction) -> Sequence[Scalar]:
    return _first_step(reduction, [0] * len(reduction.parallel.extents))


class _Guess(NamedTuple):
    old: Reduction
    parallel: Link | Match
    reduced: Link

    @property
    def is_one_to_one(self) -> bool:
        return isinstance(self.parallel, Link) and self.parallel.is_one_to_one


class Mention(NamedTuple):
    """A result of a reduction, inside a term."""

    lane: Lane
    guard: Condition
    """The choices in the term that lead to it."""


class Reductions:
    """The reductions of one proof."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._named: dict[str, Reduction] = {}
        self._taken: set[Reduction] = set()
        self._alone: set[Reduction] = set()
        self._tiles: list[list[Reduction]] = []
        self._depth = 0
        self._by_first = ByFirst(context, _at_origin)
        self._misses = 0
        self.originals: list[Reduction] = []
        """Those that may become twins, the likeliest first."""
        self.unpaired: list[str] = []
        """Why a proof may fail: a sentence for each new reduction that found no twin."""
        self.suspects: dict[Reduction, Sequence[Condition]] = {}
        """Per reduction without a twin, the goal at which its likeliest pairing failed."""

    @contextmanager
    def tile(self) -> Iterator[list[Reduction]]:
        """Collects the reductions of one trip of a tiled loop. They look for no twin."""
        self._tiles.append([])
        try:
            yield self._tiles[-1]
        finally:
            self._tiles.pop()

    @property
    def is_in_tile(self) -> bool:
        return bool(self._tiles)

    def enter(self, reduction: Reduction, side: str, source: str) -> None:
        """Take note of a reduction that a machine on `side` has met. `source` describes its op."""
        is_outermost = not self._tiles
        is_original = is_outermost and side == "before"
        if not reduction.is_written_out:
            self._named[reduction.name] = reduction
            for made in self._tiles:
                made.append(reduction)
            if not is_original:
                self._alone.add(reduction)
        if is_original and reduction.reduced:
            self.originals.append(reduction)
            self._by_first.add(reduction)
        is_new = is_outermost and side == "after"
        if is_new and not (self._pair(reduction) or reduction.is_written_out):
            self.unpaired.append(f"no reduction of the original matches the {source}")

    def _pair(self, new: Reduction) -> bool:
        """Look for a twin of `new`."""
        if not new.reduced or self._misses >= _MISSES:
            return False
        likely = self._by_first.like(new) if len(self.originals) > _FEW else ()
        is_paired = self._pair_among(likely, new) or self._pair_among(self.originals, new)
        self._misses = 0 if is_paired else self._misses + (not new.is_written_out)
        return is_paired

    def _pair_among(self, olds: Sequence[Reduction], new: Reduction) -> bool:
        alike = [old for old in olds if list(old.types) == list(new.types)]
        if new.is_written_out:
            # It needs a twin only if the original's is not written out as well.
            free = (old for old in alike if old not in self._taken and not old.is_written_out)
            alike = list(free)
        alike.sort(key=lambda old: (old in self._taken, old.is_written_out))
        searches = [(_GUESSES, False), (0 if new.is_written_out else _EXACT_GUESSES, True)]
        # Reductions that read one without a twin are likely to find none either.
        for count, exact in [(2, False)] if self.unpaired else searches:
            guesses = self._guesses(alike, new)
            if exact:
                # A wrong guess at regrouped loops is slow to refute, and far likelier than a right
                # one whose proof needs exact floats.
                guesses = (guess for guess in guesses if guess.is_one_to_one)
            for old, parallel, reduced in itertools.islice(guesses, count):
                there, here, in_both = parallel.any_shared(self._context)
                with self._context.within(in_both):
                    is_twin = self._agree(Lane(old, there), Lane(new, here), reduced, exact)
                if is_twin:
                    new.twin = old, parallel
                    self._taken.add(old)
                    self.suspects.pop(new, None)
                    return True
        return False

    def _guesses(self, olds: list[Reduction], new: Reduction) -> Iterator[_Guess]:
        context = self._context
        for old in olds:
            boxes = old.parallel.extents, new.parallel.extents
            # Padding keeps the loops as they are. Any other layout is best read off the programs.
            found = None
            if old.parallel.roles != new.parallel.roles:
                found = match(context, *boxes, partial(_first_step, old), partial(_first_step, new))
            for reduced in links.keeping_order(context, old.reduced, new.reduced):
                if found is not None:
                    yield _Guess(old, found, reduced)
                for parallel in links.in_any_order(context, old.parallel, new.parallel):
                    # Padding, or its removal, moves all extents one way.
                    if len(parallel.growth | reduced.growth) < 2:
                        yield _Guess(old, parallel, reduced)

    def _agree(self, old: Lane, new: Lane, link: Link, exact: bool) -> bool:
        def holds(claim: Condition) -> bool:
            if self.holds(claim, exact):
                return True
            self.suspects.setdefault(new.reduction, self._context.goal(claim))
            return False

        return lanes_agree(old, new, link, holds)

    def holds(self, claim: Condition, exact: bool = True) -> bool:
        """`Context.holds`, with the help of equalities between the reductions in `claim`."""
        context = self._context
        if not self._alone or self._depth >= _DEPTH:
            return context.holds(claim, exact)
        if context.holds(claim, exact=False):
            return True
        self._depth += 1
        try:
            pairs = itertools.islice(self._meetings(self.mentions(claim)), _MEETINGS)
            learnt = [self._relate(*pair) for pair in pairs]
        finally:
            self._depth -= 1
        return (exact or any(learnt)) and context.holds(claim, exact)

    def _meetings(self, found: list[Mention]) -> Iterator[tuple[Mention, Mention]]:
        """Pairs of mentions whose equality nothing has shown yet."""
        for first, second in itertools.combinations(found, 2):
            a, b = first.lane.reduction, second.lane.reduction
            if a is not b and {a, b} & self._alone and list(a.types) == list(b.types):
                yield first, second

    def _relate(self, first: Mention, second: Mention) -> bool:
        """Try to learn that the two are equal, where the claim reads both."""
        context, lanes = self._context, (first.lane, second.lane)
        bounds = (inside(point, reduction.parallel.extents) for reduction, point in lanes)
        both = all_of(first.guard, second.guard, *bounds)
        if context.decide(both) is False:
            return False
        # Anything may stand for an undefined value, so for equality each must stand for the other.
        ways = [lanes, lanes[::-1]]
        ways = [way for way in ways if way[0].reduction.is_defined][:1] or ways
        with context.apart(both):
            for old, new in ways:
                guesses = links.keeping_order(context, old.reduction.reduced, new.reduction.reduced)
                if not any(self._agree(old, new, link, exact=False) for link in guesses):
                    return False
        for way in ways:
            context.learn(implies(both, agree(*(side.own(point) for side, point in way))))
        return True

    def mentions(self, term: Term) -> list[Mention]:
        """The lanes whose results `term` reads, each once."""
        found: dict[object, Mention] = {}
        seen = set()
        stack: list[tuple[Term, Condition]] = [] if isinstance(term, int) else [(term, True)]
        while stack:
            term, guard = stack.pop()
            if term.get_id() in seen:
                continue
            seen.add(term.get_id())
            children = term.children()
            if z3.is_app_of(term, z3.Z3_OP_ITE):
                choice, then, otherwise = children
                stack += [(choice, guard), (otherwise, all_of(guard, negate(choice)))]
                stack.append((then, all_of(guard, choice)))
            elif reduction := self._named.get(term.decl().name().partition(".")[0]):
                lane = Lane(reduction, [lower(child) for child in children])
                found.setdefault((reduction, *map(identity, children)), Mention(lane, guard))
            else:
                stack += ((child, guard) for child in children)
        return list(found.values())
