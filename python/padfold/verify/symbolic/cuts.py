"""Cuts a proof at tensors that are shown equal, so that later steps never look behind them.

A residual stream runs through every layer of a network. Without cuts, each layer's proof would
read it back to the inputs, and the time would grow with the square of the depth.

Once a new tensor proves equal to one of the original wherever both have an element, the two read
one unknown function from there on. That only forgets facts: it can lose a proof, and never make a
wrong one.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import z3

from padfold.ir import Value, linalg
from padfold.smt import Scalar, UnsupportedError
from padfold.smt.scalars import unknown
from padfold.smt.terms import all_of, call, equal, unique
from padfold.verify.symbolic import tensors
from padfold.verify.symbolic.context import Context, Index, Symbolic, Tensor, any_index, inside
from padfold.verify.symbolic.firsts import ByFirst
from padfold.verify.symbolic.matching import Match, match

# A tensor is worth a cut once a read of it goes through this many ops.
_DEEP = 12
# After a cut, a hard question most likely needs what was forgotten. It gets this many seconds.
_PATIENCE = 1.0


class Cuts:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._depths: dict[Tensor, int] = {}
        self._olds, self._news = ByFirst(context, self._first), ByFirst(context, self._first)
        self._sealed: set[Tensor] = set()

    @property
    def were_made(self) -> bool:
        return bool(self._sealed)

    def note(
        self, value: Value, result: Symbolic, operands: Sequence[Symbolic], is_new: bool
    ) -> Symbolic:
        """Take note of a result of an op that always runs, and return what stands for it."""
        if not isinstance(result, Tensor) or result in self._depths:
            return result
        is_reduced = isinstance(value.op, linalg.Structured) and not value.op.is_parallel
        depths = (self._depths.get(x, 0) for x in operands if isinstance(x, Tensor))
        self._depths[result] = depth = 0 if is_reduced else 1 + max(depths, default=-1)
        if is_new and depth >= _DEEP:
            # An element that is not modelled does no harm unless the proof needs it.
            with suppress(UnsupportedError):
                result = self._cut(result)
        if depth:
            (self._news if is_new else self._olds).add(result)
        return result

    def _first(self, tensor: Tensor) -> list[Scalar]:
        return [self._context.read(tensor, [0] * len(tensor.shape))]

    def _cut(self, new: Tensor) -> Tensor:
        """Only the earliest tensors with one first element are cut. Later ones are their views."""
        olds = () if self._news.like(new) else self._olds.like(new)
        if olds and (link := self._link(olds[0], new)) and self._are_equal(olds[0], new, link):
            self._seal(olds[0])
            return self._redirected(new, olds[0], link)
        return new

    def _link(self, old: Tensor, new: Tensor) -> Match | None:
        read = self._context.read
        reads = (lambda index: [read(old, index)], lambda index: [read(new, index)])
        return match(self._context, old.shape, new.shape, *reads)

    def _are_equal(self, old: Tensor, new: Tensor, link: Match) -> bool:
        context = self._context
        there, here, in_both = link.any_shared(context)
        with context.within(in_both):
            was, now = context.read(old, there), context.read(new, here)
            return context.is_evident(all_of(*map(equal, was[1:], now[1:])))

    def _seal(self, tensor: Tensor) -> None:
        """Forget how the elements are computed, but for the flags that are the same for all."""
        if tensor in self._sealed:
            return
        name, anywhere = unique("cut"), any_index(tensor.shape)
        with self._context.within(inside(anywhere, tensor.shape)):
            _, _, *known = self._context.read(tensor, anywhere)

        def at(index: Index) -> Scalar:
            flags = (
                flag if isinstance(flag, bool) else call(f"{name}.{n}", index, z3.BoolSort())
                for n, flag in enumerate(known)
            )
            return Scalar(tensor.element, unknown(tensor.element, name, index), *flags)

        tensor.at = at
        self._sealed.add(tensor)
        self._context.patience = _PATIENCE

    def _redirected(self, new: Tensor, old: Tensor, link: Match) -> Tensor:
        """`new`, reading `old` wherever the link finds an element of it."""
        context = self._context
        if link.is_identity:
            # The ops that follow are then known to be the original's, if they are unchanged.
            return old

        def at(index: Index) -> Scalar:
            there, shared = link.place(context, index)
            reads = (lambda: context.read(old, there), lambda: context.read(new, index))
            return tensors.either(context, shared, *reads)

        result = Tensor(new.element, new.shape, at, is_defined=new.is_defined)
        self._depths[result] = 0
        return result
