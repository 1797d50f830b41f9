"""Shows that two sums agree, by pairing their terms.

Each sum is a list of parts. Overlaps pair terms of a new part with terms of an old one. Suppose:

1. the terms of each pair agree;
2. no term is in two pairs, and one that is in none leaves any accumulator as it is;
3. unless the order is free, both sums meet the pairs in one order, and start with the same one.

Then the sums agree. A zero of either sign will do for rule 2 where the sum cannot be -0.0: it
starts at another number, or has one among its terms if the order is free.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import z3

from padfold import smt
from padfold.ir import Op
from padfold.smt import Scalar, variable
from padfold.smt.formats import bits_of
from padfold.smt.scalars import is_same
from padfold.smt.terms import (
    Condition,
    Integer,
    all_of,
    any_of,
    equal,
    identity,
    implies,
    lift,
    negate,
    product,
    unique,
)
from padfold.verify.symbolic.context import Context, Index, any_index, inside
from padfold.verify.symbolic.matching import Sample, sample
from padfold.verify.symbolic.reductions.folds import Fold, IrregularError, Part
from padfold.verify.symbolic.reductions.overlaps import Overlap, by_position, by_reads
from padfold.verify.symbolic.reductions.reduction import Judge
from padfold.verify.symbolic.tensors import linearize

# After this many wrong guesses at an overlap, the sums are taken to be unlike.
_MISSES = 4


def sums_agree(
    context: Context, op: Op, old: Scalar, new: Scalar, judge: Judge, in_any_order: bool
) -> bool:
    """`op` joins the terms of both."""
    for nested in (False, True) if in_any_order else (False,):
        with suppress(IrregularError):
            fold = Fold(context, op)
            news = fold.in_any_order(new, nested) if in_any_order else fold.in_order(new)
            fold.turn_to_original()
            olds = fold.in_any_order(old, nested) if in_any_order else fold.in_order(old)
            if not in_any_order:
                news = fold.starting_at(news, olds[0].term(()))
                olds = fold.starting_at(olds, news[0].term(()))
            # Where nothing was taken apart, the judge would be asked its own question.
            is_whole = len(olds) == len(news) == 1
            if not is_whole and _Pairing(context, fold, olds, news, judge, in_any_order).holds():
                return True
    return False


class _Run:
    """A part of one sum, and the overlaps that it is in."""

    def __init__(self, context: Context, part: Part, offset: Integer) -> None:
        self._context, self.part, self.box = context, part, part.box
        self.offset = offset
        """How many terms come before it."""
        self.overlaps: list[Overlap] = []

    @cached_property
    def sample(self) -> Sample:
        return sample(self._context, self.box, lambda index: [self.part.term(index)])

    @property
    def is_taken(self) -> bool:
        return not self.box and any(not x.other for x in self.overlaps)

    def position(self, iteration: Index) -> Integer:
        return self._context.lower(self.offset + linearize(self._context, iteration, self.box))

    def paired(self, iteration: Index) -> list[Condition]:
        """Per overlap, whether the iteration is in it."""
        return [overlap.partner(self._context, iteration)[1] for overlap in self.overlaps]


class _Pair(NamedTuple):
    old: _Run
    new: _Run
    overlap: Overlap
    """From the new part to the old one."""


class _Pairing:
    def __init__(
        self,
        context: Context,
        fold: Fold,
        olds: Sequence[Part],
        news: Sequence[Part],
        judge: Judge,
        in_any_order: bool,
    ) -> None:
        self._context, self._fold, self._judge = context, fold, judge
        self._in_any_order = in_any_order
        self._olds, self._news = self._runs(olds), self._runs(news)
        self._pairs: list[_Pair] = []
        self._anchors: list[Scalar] = []
        """Paired terms that stand by themselves. One that is not -0.0 keeps the sum from it."""
        self._misses = 0

    def _runs(self, parts: Sequence[Part]) -> list[_Run]:
        offsets = itertools.accumulate((product(part.box) for part in parts), initial=0)
        return [_Run(self._context, *pair) for pair in zip(parts, offsets, strict=False)]

    def holds(self) -> bool:
        if self._in_any_order:
            self._pair_equal_terms()
        else:
            starts = [runs.pop(0).part.term(()) for runs in (self._olds, self._news)]
            if not self._judge(starts[:1], starts[1:]):
                return False
            self._anchors = starts[1:]
        return (
            all(self._place(run) for run in self._news)
            and all(self._is_accounted_for(run, is_new=True) for run in self._news)
            and all(self._is_accounted_for(run, is_new=False) for run in self._olds)
            and (self._in_any_order or self._keeps_order())
        )

    def _pair_equal_terms(self) -> None:
        """Takes the single terms that both sums have off their lists."""
        waiting: dict[object, list[_Run]] = {}
        for run in (run for run in self._olds if not run.box):
            waiting.setdefault(identity(run.part.term(()).term), []).append(run)
        gone = set()
        for run in (run for run in self._news if not run.box):
            term = run.part.term(())
            if (olds := waiting.get(identity(term.term))) and is_same(olds[-1].part.term(()), term):
                gone |= {run, olds.pop()}
                self._anchors.append(term)
        self._olds, self._news = (
            [x for x in runs if x not in gone] for runs in (self._olds, self._news)
        )

    def _guesses(self, new: _Run) -> Iterator[_Pair]:
        context = self._context

        def in_place() -> Iterator[_Pair]:
            for old in self._olds:
                shift = context.lower(new.offset - old.offset)
                meets = all_of(shift < product(old.box), -shift < product(new.box))
                is_likely = not self._in_any_order or bool(old.box and new.box)
                if is_likely and context.decide(meets) is not False:
                    yield _Pair(old, new, by_position(context, new.box, old.box, shift))

        def alike() -> Iterator[_Pair]:
            names = new.sample.reads.keys()
            olds = [x for x in self._olds if not x.is_taken]
            olds = [
                x for x in olds if names & x.sample.reads.keys() or names == x.sample.reads.keys()
            ]
            for old in sorted(olds, key=lambda old: len(names ^ old.sample.reads.keys())):
                yield _Pair(old, new, by_reads(context, new.sample, old.sample))

        for kind in (alike, in_place) if self._in_any_order else (in_place, alike):
            yield from kind()

    def _place(self, new: _Run) -> bool:
        """Find overlaps for a new part, until none of its terms is left. False to give up."""
        context, iteration = self._context, any_index(new.box)
        partners: set[_Run] = set()
        for pair in self._guesses(new):
            if pair.old in partners or pair.old.is_taken or not self._terms_agree(pair):
                if self._misses > _MISSES:
                    return False
                continue
            self._misses = 0
            partners.add(pair.old)
            self._pairs.append(pair)
            new.overlaps.append(pair.overlap)
            pair.old.overlaps.append(pair.overlap.flipped())
            with context.within(inside(iteration, new.box)):
                if context.decide(any_of(*new.paired(iteration))) is True:
                    break
        return True

    def _terms_agree(self, pair: _Pair) -> bool:
        """Rule 1. False too if the overlap is seen to be empty."""
        context, (old, new, overlap) = self._context, pair
        here = any_index(new.box)
        with context.within(inside(here, new.box)):
            there, is_paired = overlap.partner(context, here)
            if (is_paired := context.decide(is_paired)) is False:
                return False
            with context.within(is_paired):
                are_equal = self._judge([old.part.term(there)], [new.part.term(here)])
        self._misses += not are_equal
        if are_equal and self._in_any_order and is_paired is True and not new.box:
            self._anchors.append(new.part.term(()))
        return are_equal

    def _is_accounted_for(self, run: _Run, is_new: bool) -> bool:
        """Rule 2."""
        context, iteration = self._context, any_index(run.box)
        with context.within(inside(iteration, run.box)):
            paired = [lift(x) for x in run.paired(iteration) if x is not False]
            if paired[1:] and not context.holds(z3.AtMost(*paired, 1), exact=False):
                return False
            if (is_alone := context.decide(negate(any_of(*paired)))) is False:
                return True
            with context.within(is_alone):
                return self._is_neutral(run.part.term(iteration), is_new)

    def _is_neutral(self, term: Scalar, is_new: bool) -> bool:
        context, before = self._context, variable(term.type, "accumulator")
        after = self._fold.joined(before, term)
        idle = smt.agrees(before, after) if is_new else smt.agrees(after, before)
        if context.holds(idle, exact=False):
            return True
        if self._fold.op.name != "arith.addf":
            return False
        plus, minus = bits_of(0.0, term.type), bits_of(-0.0, term.type)
        is_zero = all_of(
            any_of(equal(term.term, plus), equal(term.term, minus)), negate(term.undefined)
        )
        anchored = (all_of(x.term != minus, negate(x.undefined)) for x in self._anchors)
        is_harmless = all_of(is_zero, any_of(equal(term.term, minus), *anchored))
        return context.holds(is_harmless, exact=False)

    def _keeps_order(self) -> bool:
        """Rule 3."""
        context, shifts = self._context, set()

        def any_pair() -> tuple[Integer, Integer, Condition]:
            """The positions of one pair in the old sum and in the new, and what they satisfy."""
            was, now, ways = z3.Int(unique("old")), z3.Int(unique("new")), []
            for old, new, overlap in self._pairs:
                with context.within(is_inside := inside(here := any_index(new.box), new.box)):
                    there, is_paired = overlap.partner(context, here)
                    positions = old.position(there), new.position(here)
                ways.append(all_of(is_inside, is_paired, *map(equal, (was, now), positions)))
            return was, now, any_of(*ways)

        for old, new, overlap in self._pairs:
            with context.within(inside(here := any_index(new.box), new.box)):
                there, _ = overlap.partner(context, here)
                # A single term has no index from which its partner's could be worked out again.
                now = new.position(here if old.box else overlap.back.of(context, there))
                shift = context.lower(old.position(there) - now)
                shifts.add(shift if isinstance(shift, int) else None)
        if len(shifts) <= 1 and None not in shifts:
            return True
        (a, b, first), (c, d, second) = any_pair(), any_pair()
        return context.holds(implies(all_of(first, second, b < d), a < c), exact=False)
