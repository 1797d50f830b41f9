"""Finds the sums and reductions in two scalars that a proof needs to show equal.

To the solver, a reduction is an unknown function. So before it compares two scalars, each part of
the new one that a rule shows to stand for a part of the old one is replaced by that part. The two
are read at the same index, which spares the rules any guess at how the results are laid out.

A reordered float sum is replaced likewise. It is never taken to be equal: it is not, and the solver
could prove anything from that.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from padfold.smt import Scalar, bodies
from padfold.smt.scalars import Applied, Chosen, is_same, origin_of, select
from padfold.smt.terms import Condition, all_of, any_of, identity, negate
from padfold.verify.symbolic.context import Context
from padfold.verify.symbolic.reductions import links
from padfold.verify.symbolic.reductions.folds import ASSOCIATIVE, Fold, is_fold
from padfold.verify.symbolic.reductions.induction import lanes_agree
from padfold.verify.symbolic.reductions.origins import (
    UndecidedError,
    Visit,
    is_real,
    lane_of,
    lanes_in,
    sources_of,
    visits,
)
from padfold.verify.symbolic.reductions.reduction import Ended, Judge, Reduction, agree, last_op
from padfold.verify.symbolic.reductions.rings import are_linearly_equal, is_ring_op
from padfold.verify.symbolic.reductions.sums import sums_agree

# How many comparisons in a row may fail before the search for parts ends.
_MISSES = 16
# How many pairs of parts of two scalars are tried with the exact meaning of floats.
_EXACT_PAIRS = 2
# How many comparisons may wait on each other, and how many cases within cases a rule may ask for.
_DEPTH, _SPLITS = 8, 8
# No part is looked for under more ops than this.
_LEVELS = 128


class Reductions:
    """The reductions of one proof."""

    def __init__(self, context: Context, reorders_sums: bool = False) -> None:
        self._context, self.reorders_sums = context, reorders_sums
        self._tiles: list[list[Reduction]] = []
        self._depth = self._misses = 0
        self.count = 0
        self.unpaired: dict[Reduction, str] = {}
        """Why a proof may fail: a sentence for each new reduction that is not yet explained."""
        self.suspects: dict[Reduction, Sequence[Condition]] = {}
        """For some of those, the goal at which a comparison with the original failed."""

    @contextmanager
    def tile(self) -> Iterator[list[Reduction]]:
        """Collects the reductions of one trip of a tiled loop."""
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
        if reduction.is_written_out:
            return
        for made in self._tiles:
            made.append(reduction)
        self.count += 1
        reduction.is_original = side == "before" and not self._tiles
        if side == "after" and not self._tiles:
            self.unpaired[reduction] = f"no reduction of the original matches the {source}"

    def agree(self, olds: Sequence[Scalar], news: Sequence[Scalar], exact: bool = True) -> bool:
        """Whether each new scalar is proved to stand for the old one, in the present case."""
        context, claim = self._context, agree(olds, news)
        if claim is True or not (self.count or self.reorders_sums):
            return context.holds(claim, exact)
        self._depth += 1
        try:
            for is_exact in (False, True)[: 1 + exact]:
                if self._depth == 1:
                    self._misses = 0
                elif not self.has_hope:
                    return context.is_evident(claim)
                if self._depth <= _DEPTH:
                    news = list(map(partial(self._aligned, exact=is_exact), olds, news))
                if context.holds(agree(olds, news), is_exact):
                    return True
                self._misses += 1
        finally:
            self._depth -= 1
        return False

    @property
    def has_hope(self) -> bool:
        """Without a limit, a claim that is false would be tried in ever more ways."""
        return self._misses < _MISSES

    def _aligned(self, old: Scalar, new: Scalar, exact: bool) -> Scalar:
        return _Alignment(self, self._context, old, new, exact).result

    def stands_for(self, old: Scalar, new: Scalar, exact: bool, splits: int = 0) -> Condition:
        """Where `new` is proved to stand for `old`."""
        try:
            if is_proved := self._by_some_rule(old, new, partial(self._judge, new, exact), exact):
                self._explain(new)
                self._misses *= self._depth > 1
            return is_proved
        except UndecidedError as undecided:
            cases = undecided.condition, negate(undecided.condition)
        found = []
        for case in cases if splits < _SPLITS else ():
            with self._context.within(case):
                found.append(self.stands_for(old, new, exact, splits + 1))
        if found and all(where is True for where in found):
            return True
        return any_of(*map(all_of, cases, found))

    def _judge(
        self, whole: Scalar, exact: bool, olds: Sequence[Scalar], news: Sequence[Scalar]
    ) -> bool:
        if self.agree(olds, news, exact):
            return True
        if (lane := lane_of(whole)) and not self._context.is_hiding:
            self.suspects.setdefault(lane.reduction, self._context.goal(agree(olds, news)))
        return False

    def _explain(self, new: Scalar) -> None:
        pending = [new]
        while pending and self.unpaired:
            for lane, _ in lanes_in(pending.pop()):
                if self.unpaired.pop(lane.reduction, None):
                    self.suspects.pop(lane.reduction, None)
                    pending += lane.start()

    def _by_some_rule(self, old: Scalar, new: Scalar, judge: Judge, exact: bool) -> bool:
        context = self._context
        ops = (op for op in map(last_op, (new, old)) if op and is_fold(op))
        op = next((op for op in ops if op.type.element == old.type), None)
        rest = _without_common_terms(Fold(context, op), old, new) if op else ()
        if rest and judge(rest[:1], rest[1:]):
            return True
        name = op.name if op and not exact else None
        is_free = name in ASSOCIATIVE or (name == "arith.addf" and self.reorders_sums)
        rules: list[Callable[[], object]] = [
            lambda: _by_induction(context, old, new, judge, exact),
            lambda: _by_writing_out(context, old, new, judge),
            lambda: op and name and sums_agree(context, op, old, new, judge, is_free),
            lambda: not exact and old.type.kind == "int" and are_linearly_equal(context, old, new),
        ]
        # A reordered sum has as many steps as the original, and each way to pair those must fail.
        if name == "arith.addf" and is_free:
            rules.reverse()
        return any(self.has_hope and rule() for rule in rules)


def _without_common_terms(fold: Fold, old: Scalar, new: Scalar) -> Sequence[Scalar]:
    """What is left of the two without the last terms that both add. Nothing if there are none."""
    rest: Sequence[Scalar] = ()
    while True:
        olds, news = fold.operands(old), fold.operands(new)
        places = ((m, n) for m, a in enumerate(olds) for n, b in enumerate(news) if is_same(a, b))
        if (place := next(places, None)) is None:
            return rest
        old, new = rest = olds[1 - place[0]], news[1 - place[1]]


def _by_induction(context: Context, old: Scalar, new: Scalar, judge: Judge, exact: bool) -> bool:
    was, now = origin_of(old), origin_of(new)
    if not (isinstance(was, Ended) and isinstance(now, Ended)) or was.position != now.position:
        return False
    a, b = was.lane.reduction, now.lane.reduction
    if list(a.types) != list(b.types) or not (
        is_real(context, was.lane) and is_real(context, now.lane)
    ):
        return False
    guesses = links.keeping_order(context, a.reduced, b.reduced)
    return lanes_agree(was.lane, now.lane, guesses, judge, exact)


def _by_writing_out(context: Context, old: Scalar, new: Scalar, judge: Judge) -> bool:
    """One is a short reduction, and the other has no reduction of its own."""
    sides = [old, new]
    for side, value in enumerate(sides):
        end = origin_of(value)
        if not (isinstance(end, Ended) and end.lane.reduction.is_short):
            continue
        if lane_of(sides[1 - side]) is None and is_real(context, end.lane):
            sides[side] = end.lane.written_out()[end.position]
            own = {lane.reduction for lane, _ in lanes_in(sides[side])}
            is_plain = all(lane.reduction in own for lane, _ in lanes_in(sides[1 - side]))
            return is_plain and judge(sides[:1], sides[1:])
    return False


class _Alignment:
    """Replaces parts of `new` by the parts of `old` that they stand for."""

    def __init__(
        self, reductions: Reductions, context: Context, old: Scalar, new: Scalar, exact: bool
    ) -> None:
        self._reductions, self._context, self._exact = reductions, context, exact
        self._pairs_left = _EXACT_PAIRS if exact else math.inf
        olds, news = list(visits(old)), list(visits(new))
        terms = [{identity(visit.value.term) for visit in side} for side in (olds, news)]
        self._common = terms[0] & terms[1]
        self._open = self._with_own_reductions(olds) | self._with_own_reductions(news)
        self._olds = [x for x in olds if self._is_head(x)] if self._may_differ(olds) else []
        self.result = self._replaced(Visit(new, True, None), {}, 0) if self._olds else new

    def _may_differ(self, olds: Sequence[Visit]) -> bool:
        return bool(self._open) or any(self._is_free_sum(visit.value) for visit in olds)

    def _is_free_sum(self, value: Scalar) -> bool:
        origin = origin_of(value)
        is_sum = isinstance(origin, Applied) and origin.op.name == "arith.addf"
        return is_sum and self._reductions.reorders_sums

    def _with_own_reductions(self, side: Sequence[Visit]) -> set[int]:
        """The scalars that read a result of a reduction which the other side does not read."""
        users: dict[int, list[Scalar]] = {}
        for value, _, _ in side:
            for source in sources_of(value):
                users.setdefault(id(source), []).append(value)
        pending = [x for x, _, _ in side if lane_of(x) and identity(x.term) not in self._common]
        found = set(map(id, pending))
        while pending:
            fresh = [x for x in users.get(id(pending.pop()), ()) if id(x) not in found]
            found.update(map(id, fresh))
            pending += fresh
        return found

    def _is_head(self, visit: Visit) -> bool:
        """Whether it is the whole scalar, a reduction, or the last op of a sum."""
        origin, user = origin_of(visit.value), visit.user
        if isinstance(origin, Chosen) or identity(visit.value.term) in self._common:
            return False
        if user is None or not isinstance(origin, Applied):
            return user is None or isinstance(origin, Ended)
        if is_ring_op(origin.op):
            return not is_ring_op(user.op)
        return is_fold(origin.op) and user.op.name != origin.op.name

    def _is_promising(self, old: Scalar, new: Scalar) -> bool:
        was, now = lane_of(old), lane_of(new)
        if old.type != new.type or not (self._pairs_left and self._reductions.has_hope):
            return False
        if was and now:
            return was.reduction is not now.reduction
        names = {op and op.name for op in map(last_op, (old, new))}
        if len(names) > 1 and old.type.kind != "int":
            return False
        is_free = self._is_free_sum(old) and self._is_free_sum(new)
        return is_free or not self._open.isdisjoint((id(old), id(new)))

    def _replaced(self, visit: Visit, done: dict[int, Scalar], level: int) -> Scalar:
        """`done` holds what has been replaced in the present case."""
        new = visit.value
        if identity(new.term) in self._common or level > _LEVELS or not self._reductions.has_hope:
            return new
        if id(new) not in done:
            done[id(new)] = self._searched(visit, done, level)
        return done[id(new)]

    def _searched(self, visit: Visit, done: dict[int, Scalar], level: int) -> Scalar:
        context, new, origin = self._context, visit.value, origin_of(visit.value)
        if isinstance(origin, Chosen):
            return self._by_cases(origin, visit, done, level)
        found: list[tuple[Condition, Scalar]] = []
        for old, guard, _ in self._olds if self._is_head(visit) else ():
            if not self._is_promising(old, new):
                continue
            if (guard := context.decide(guard)) is False:
                continue
            with context.within(guard):
                where = all_of(guard, self._reductions.stands_for(old, new, self._exact))
            self._pairs_left -= where is False
            found.append((where, old))
            if context.decide(any_of(*(where for where, _ in found))) is True:
                new = found.pop()[1]
                break
        else:
            new = self._rebuilt(new, done, level)
        for where, old in found:
            new = select(where, old, new)
        return new

    def _by_cases(
        self, choice: Chosen, visit: Visit, done: dict[int, Scalar], level: int
    ) -> Scalar:
        context, (condition, *branches) = self._context, choice
        if isinstance(taken := context.decide(condition), bool):
            return self._replaced(visit._replace(value=branches[not taken]), done, level + 1)
        for side, case in enumerate((taken, negate(taken))):
            if sources_of(branches[side]) or lane_of(branches[side]):
                with context.within(case):
                    branch = visit._replace(value=branches[side])
                    branches[side] = self._replaced(branch, {}, level + 1)
        return select(condition, *branches)

    def _rebuilt(self, new: Scalar, done: dict[int, Scalar], level: int) -> Scalar:
        if not isinstance(origin := origin_of(new), Applied):
            return new
        operands = [
            self._replaced(Visit(x, True, origin), done, level + 1) for x in origin.operands
        ]
        if all(map(is_same, operands, origin.operands)):
            return new
        return bodies.scalar_op(self._context, origin.op, operands).values[0]
