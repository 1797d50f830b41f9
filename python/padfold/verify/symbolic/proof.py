"""What the two sides of a proof share, and when a value of one agrees with one of the other."""

from __future__ import annotations

import itertools
import math
from collections import deque
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import z3

from padfold import smt
from padfold._core.compare import Digests
from padfold.ir import Constant, Module, Op, Type
from padfold.smt import Scalar, UnsupportedError, bodies
from padfold.smt.scalars import fits, is_scalar_type, is_wide
from padfold.smt.terms import (
    Condition,
    Integer,
    Term,
    all_of,
    between,
    equal,
    product,
    unique,
)
from padfold.verify.symbolic import hoisting
from padfold.verify.symbolic.constants import Constants
from padfold.verify.symbolic.context import (
    LARGEST_EXTENT,
    Context,
    Index,
    Symbolic,
    Tensor,
    Token,
    UnprovedError,
    any_index,
    inside,
    unknown_element,
)
from padfold.verify.symbolic.reductions.pairing import Reductions
from padfold.verify.symbolic.sites import Site
from padfold.verify.symbolic.ties import Ties
from padfold.verify.symbolic.vacuity import Body


class Unmodelled(NamedTuple):
    """An op of the original whose results are unknown values."""

    op: Op
    key: Hashable
    operands: Sequence[Symbolic]
    results: Sequence[Symbolic]
    stage: int
    case: object


class Known(NamedTuple):
    """The results of an op that has been run. The operands are kept alive for its key."""

    operands: Sequence[Symbolic]
    results: Sequence[Symbolic]
    stage: int


@dataclass
class Proof:
    context: Context
    constants: Constants
    digests: Mapping[Module, Digests]
    reductions: Reductions
    thorough: bool = False
    """Write out short loops and reductions, instead of pairing them."""
    defined: bool = True
    """No op makes poison, so a value that the proof does not look into is not poison."""
    untile: bool = False
    """Take tiled loops for functions of the index, instead of pairing them."""
    in_order: bool = False
    """The new program has no race, so one of the original may be run in order, as is its right."""
    ties: Ties | None = None
    could_be_thorough: bool = False
    could_untile: bool = False
    sites: list[Site] = field(default_factory=list)
    risky: list[Body] = field(default_factory=list)
    """The bodies of the original that may trap."""
    trips: list[tuple[Term, Integer]] = field(default_factory=list)
    """For `Body.trips`: the loops that are being run at any one trip."""
    loops: list[Any] = field(default_factory=list)
    nests: list[Sequence[hoisting.Counter]] = field(default_factory=list)
    pure: list[Unmodelled] = field(default_factory=list)
    effects: deque[Unmodelled] = field(default_factory=deque)
    """The original's, in order. The other side takes them off as it repeats them."""
    known: dict[Hashable, Known] = field(default_factory=dict)
    """Results, by op and operands, so that equal ops give the very same values."""

    def data_key(self, constant: Constant) -> Hashable:
        splat = constant.splat
        return (constant.type, splat.tobytes()) if splat else self.constants.tensor(constant)

    def unknown(
        self, type: Type, shape: Index | None = None, defined: bool = False, is_open: bool = False
    ) -> Symbolic:
        """Any value of `type`. If it `is_open`, another run of its op may give another value."""
        name, context, defined = unique("x"), self.context, defined or self.defined
        if is_scalar_type(type):
            scalar = unknown_element(type, name, (), defined, is_open)
            context.assume(fits(scalar.term) if is_wide(type) else True)
            return scalar
        if not bodies.is_modelled_tensor(type):
            return Token(name)
        if shape is None:
            shape = [z3.Int(unique("n")) if extent is None else extent for extent in type.shape]
            self.bound(shape)
        at = partial(unknown_element, type.element, name, defined=defined, is_open=is_open)
        return Tensor(type.element, shape, at, name, defined and not is_open)

    def may_be_blank(self, value: Symbolic) -> bool:
        """Whether it, or an element of it, may be computed from `tensor.empty`."""
        context = self.context
        if not isinstance(value, Tensor):
            return isinstance(value, Scalar) and context.decide(value.blank) is not False
        if value.is_defined:
            return False
        index = any_index(value.shape)
        with suppress(UnsupportedError), context.apart(inside(index, value.shape)):
            return self.may_be_blank(context.read(value, index))
        return True

    def bound(self, shape: Index) -> None:
        """No machine holds a tensor with more elements. Here an extent of 0 counts as 1."""
        known = math.prod(extent or 1 for extent in shape if isinstance(extent, int))
        symbolic = [extent for extent in shape if not isinstance(extent, int)]
        ends = itertools.combinations(range(len(symbolic) + 1), 2)
        counts = (product(symbolic[start:stop]) for start, stop in ends)
        self.context.assume(all_of(*(between(0, n, LARGEST_EXTENT // known + 1) for n in counts)))

    def agree(self, before: Symbolic, after: Symbolic, exact: bool = True) -> Sequence[Condition]:
        """Nothing if `after` is proved to stand for `before`, or else the goal that was not."""
        context = self.context
        if before is after:
            return ()
        if isinstance(before, Scalar) and isinstance(after, Scalar):
            is_proved = self.reductions.agree([before], [after], exact)
            return () if is_proved else context.goal(smt.agrees(before, after))
        if not (isinstance(before, Tensor) and isinstance(after, Tensor)):
            return [False]
        claim = all_of(*map(equal, before.shape, after.shape))
        if not context.holds(claim, exact):
            return context.goal(claim)
        index = any_index(before.shape, after.shape)
        with context.within(claim, inside(index, before.shape)):
            return self.agree(context.read(before, index), context.read(after, index), exact)

    def conclude(self, before: Symbolic, after: Symbolic, what: str) -> None:
        if goal := self.agree(before, after):
            unpaired = list(self.reductions.unpaired.values())
            cause = f", as {unpaired[0]}" if unpaired else ""
            raise UnprovedError(f"the solver could not show that {what} is the same{cause}", goal)
