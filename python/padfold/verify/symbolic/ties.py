"""Ties each new tensor to one of the original that it is shown to equal, in whatever layout.

From then on the new tensor reads the original's. The proof of the next tie hides what both sides
are made from, so it looks at a few ops only, and a network's proof grows with its depth.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from contextlib import suppress

import z3

from padfold import smt
from padfold.ir import Op, Value, linalg
from padfold.smt import Scalar, UnsupportedError
from padfold.smt.scalars import WIDE, is_wide, unknown
from padfold.smt.terms import Condition, Lemmas, Term, all_of, between, call, equal, same, unique
from padfold.verify.programs.operands import overwritten
from padfold.verify.symbolic import lineage, tensors
from padfold.verify.symbolic.arrangements import layouts, same_layout
from padfold.verify.symbolic.constants import Constants
from padfold.verify.symbolic.context import Context, Index, Symbolic, Tensor, any_index, inside
from padfold.verify.symbolic.lineage import New, Old, Region
from padfold.verify.symbolic.matching import Map
from padfold.verify.symbolic.reductions.pairing import Reductions

# How many tensors of the original are tried for one new tensor.
_CANDIDATES = 3
# The search ends after this many misses in a row, or this far from the last ties.
_MISSES, _FRONTIER = 6, 64


class Ties:
    def __init__(self, context: Context, reductions: Reductions, constants: Constants) -> None:
        self._context, self._reductions, self._constants = context, reductions, constants
        self._olds: dict[Tensor, Old] = {}
        self._news: dict[Tensor, New] = {}
        self._uniform: set[Tensor] = set()
        """Those that are made from no input and no weight, on either side."""
        self._tied: dict[Tensor, Tensor] = {}

    def _old(self, tensor: Tensor) -> Old:
        """A tensor that no op was seen to make is an input."""
        if tensor not in self._olds:
            self._olds[tensor] = Old(tensor)
        return self._olds[tensor]

    def note(self, value: Value, result: Tensor, read: Sequence[Symbolic], is_new: bool) -> Tensor:
        """Take note of a result of an op that reads these values. Returns what stands for it."""
        if result in self._olds:
            self._olds[result].is_tied |= is_new
        if any(result in known for known in (self._olds, self._news, self._uniform)):
            return self._tied.get(result, result)
        op, step = value.op, lineage.step_of(value)
        assert op is not None
        sources = [x for x in read if isinstance(x, Tensor) and x not in self._uniform]
        if (source := self._constants.sources.get(result, result)) is not result:
            sources = [source] * (source not in self._uniform)
        if not sources and result.name is None:
            self._uniform.add(result)
            return result
        # An element that is not modelled does no harm unless the proof needs it.
        with suppress(UnsupportedError):
            if is_new and sources:
                made = [self._news.get(x) or New(frozenset({self._old(x)})) for x in sources]
                self._news[result] = lineage.following(made, step, lineage.reduces(op))
                if op.operands or op.regions:
                    self._search(value, result, step)
            elif not is_new:
                olds = list(map(self._old, sources))
                flags = lineage.reduces(op), lineage.is_continued(value)
                self._olds[result] = Old(result, olds, step, *flags)
                result.stand_in = self._stand_in(value, result)
        return self._tied.get(result, result)

    def _stand_in(self, value: Value, tensor: Tensor) -> Callable[[Index], Scalar] | None:
        """Unknown elements, with the flags that are the same for all."""
        context, name = self._context, unique("hidden")
        known: Sequence[Condition] = False, False, None, False
        if not tensor.is_defined:
            if context.conditions:
                return None
            index = any_index(tensor.shape)
            with context.within(inside(index, tensor.shape)), context.hiding(lambda _: True):
                known = context.read(tensor, index)[2:]

        def at(index: Index) -> Scalar:
            flags = (
                flag if isinstance(flag, bool) else call(f"{name}.{n}", index, z3.BoolSort())
                for n, flag in enumerate(known)
            )
            return Scalar(tensor.element, unknown(tensor.element, name, index), *flags)

        def is_symmetric(term: Term, *index: Term) -> Condition:
            """A folded transpose of such a constant is the constant itself."""
            pairs = self._constants.computed.symmetries(value)
            swaps = ({a: b, b: a} for a, b in pairs)
            mirrored = ([index[swap.get(d, d)] for d in range(len(index))] for swap in swaps)
            return all_of(*(term == at(other).term for other in mirrored))

        context.lemmas[name + WIDE * is_wide(tensor.element)] = Lemmas(is_symmetric)
        return at

    def _search(self, value: Value, new: Tensor, step: str) -> None:
        made = self._news[new]
        if made.misses >= _MISSES or len(made.frontier) > _FRONTIER:
            self._news[new] = New(frozenset(), misses=_MISSES)
            return
        if not value.use_count or (step and lineage.is_continued(value)):
            return
        # A new constant that is not explained has no user in the original.
        roots = frozenset(root for root in lineage.roots_of(made.frontier) if root.users)
        if not (region := Region(roots or lineage.roots_of(made.frontier))).made:
            return
        olds = self._candidates(region, value, new, step)[:_CANDIDATES]

        def hides(tensor: Tensor) -> bool:
            old = self._olds.get(tensor)
            return old in made.frontier or bool(old and old.is_tied and old not in region.made)

        with self._context.hiding(hides):
            if any(self._tie(old, new, step) for old in olds):
                return
        if step and made.reduces:
            nearby = (x for x in region.reductions_nearby() if x.tensor.element == new.element)
            olds = olds or list(nearby)[:_CANDIDATES]
            # What was hidden may matter, and so may the exact meaning of floats.
            tries = [*((old, False) for old in olds), *((old, True) for old in olds[:1])]
            if not any(self._tie(old, new, step, exact) for old, exact in tries):
                self._news[new] = dataclasses.replace(made, misses=made.misses + bool(tries))

    def _candidates(self, region: Region, value: Value, new: Tensor, step: str) -> list[Old]:
        """The likeliest first. One that only moves elements is tied only in the same layout."""
        made = self._news[new]
        may_reduce = made.reduces or lineage.repeats_step(value)

        def fits(old: Old) -> bool:
            theirs = region.made[old]
            if old.tensor.element != new.element or theirs.computes != made.computes:
                return False
            if not step:
                return _have_one_shape(self._context, old.tensor, new)
            if made.reduces:
                return bool(old.step)
            return old.step == step and (may_reduce or not theirs.reduces)

        def distance(old: Old) -> tuple[object, ...]:
            # A bias of zeros is no link: a tie past it would leave the new bias without a partner.
            links = (user for user in old.users if len(user.sources) > 1)
            is_link = old.is_continued and any(user in region.made for user in links)
            is_unlike = region.made[old].reduces != made.reduces
            return is_unlike, is_link, old.step != step, old.is_tied, old.number

        return sorted(filter(fits, region.from_all()), key=distance)

    def _tie(self, old: Old, new: Tensor, step: str, exact: bool = False) -> bool:
        """Tie them if they are equal, in a layout that is guessed."""
        context, shape = self._context, old.tensor.shape
        for layout in layouts(context, old.tensor, new) if step else [same_layout(new)]:
            here = any_index(new.shape)
            with context.within(inside(here, new.shape)):
                there = layout.of(context, here)
                fits = [context.decide(between(0, *x)) for x in zip(there, shape, strict=True)]
                if context.decide(all_of(*fits)) is False:
                    continue
                with context.within(*fits):
                    was, now = context.read(old.tensor, there), context.read(new, here)
                    if self._news[new].computes:
                        is_equal = self._reductions.agree([was], [now], exact)
                    else:
                        is_equal = context.is_evident(smt.agrees(was, now))
            if not is_equal:
                continue
            # The ops that follow are then known to be the original's, if they are unchanged.
            old.is_tied, tied = True, old.tensor
            if not (_have_one_shape(context, tied, new) and all(map(same, there, here))):
                tied = _redirected(context, tied, new, layout, [fit is not True for fit in fits])
                self._news[tied] = New(frozenset({old}))
            self._tied[new] = tied
            return True
        return False


def read_by(op: Op) -> list[Value]:
    """The values whose elements make a difference to the op."""
    unread = set(overwritten(op))
    if isinstance(op, linalg.Structured):
        unread.update(n for n in range(len(op.inputs)) if not op.reads(n))
    return [*(x for n, x in enumerate(op.operands) if n not in unread), *op.captures]


def _have_one_shape(context: Context, old: Tensor, new: Tensor) -> bool:
    pairs = map(equal, old.shape, new.shape)
    return len(old.shape) == len(new.shape) and context.decide(all_of(*pairs)) is True


def _redirected(
    context: Context, old: Tensor, new: Tensor, layout: Map, is_partial: Sequence[bool]
) -> Tensor:
    """`new`, reading `old` wherever the layout finds an element of it."""

    def at(index: Index) -> Scalar:
        there = layout.of(context, index)
        dims = zip(there, old.shape, is_partial, strict=True)
        shared = all_of(*(between(0, at, extent) for at, extent, is_asked in dims if is_asked))
        reads = (lambda: context.read(old, there), lambda: context.read(new, index))
        return tensors.either(context, shared, *reads)

    return Tensor(new.element, new.shape, at, is_defined=new.is_defined)
