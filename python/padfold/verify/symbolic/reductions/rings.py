"""Shows that two integer expressions with sums in them are equal, by linearity.

Integers wrap, so addition, subtraction, multiplication and truncation obey the laws of a ring. The
difference of the two expressions is multiplied out, as `e + c * sum(s) + d * sum(t) + ...`. If all
the sums run over one box, that is `e + sum(c * s + d * t + ...)`, and it is enough to multiply out
one iteration. That covers zero points: `sum((a - x) * b) = sum(a * b) - x * sum(b)`.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeAlias

import z3

from padfold.ir import Op, Type
from padfold.smt import Scalar, integers
from padfold.smt.lemmas import elements
from padfold.smt.scalars import Applied, Chosen, origin_of
from padfold.smt.terms import (
    Condition,
    Term,
    all_of,
    any_of,
    depends_on,
    implies,
    is_number,
    lower,
    negate,
    same,
)
from padfold.verify.symbolic.context import Context, Index, any_index, inside
from padfold.verify.symbolic.reductions.folds import IrregularError
from padfold.verify.symbolic.reductions.origins import is_real, lane_of, lanes_in, settled
from padfold.verify.symbolic.reductions.overlaps import Overlap, by_position, by_reads
from padfold.verify.symbolic.reductions.reduction import Lane

_Polynomial: TypeAlias = Mapping[tuple[int, ...], int]
"""The coefficient of each product of unknowns, which are numbered."""

_RING = ("arith.addi", "arith.subi", "arith.muli", "arith.trunci")
_WIDENINGS = ("arith.extsi", "arith.extui")
# No expression is multiplied out to more products than this.
_PRODUCTS = 256


def is_ring_op(op: Op) -> bool:
    return op.name in _RING and not op.flags


class _Sum(NamedTuple):
    """The terms that a reduction adds to its first accumulator."""

    lane: Lane
    is_new: bool


class _Ring:
    """Multiplies out scalars, modulo 2 to the width of `type`."""

    def __init__(self, context: Context, type: Type) -> None:
        self._context, self._type, self._modulus = context, type, 2**type.bits
        self.unknowns: list[Term | _Sum] = []
        self.poisons: dict[bool, list[Condition]] = {False: [], True: []}
        """By whether it is the new side, when each scalar that was not taken apart is poison."""
        self.shared: set[object] = set()

    def combined(self, *parts: tuple[int, _Polynomial]) -> _Polynomial:
        """The sum of the parts, each times its factor."""
        found: Counter[tuple[int, ...]] = Counter()
        for factor, part in parts:
            found.update({key: factor * n for key, n in part.items()})
        if len(found) > _PRODUCTS:
            raise IrregularError
        return {key: n % self._modulus for key, n in found.items() if n % self._modulus}

    def times(self, left: _Polynomial, right: _Polynomial) -> _Polynomial:
        pairs = itertools.product(left.items(), right.items())
        return self.combined(*((m * n, {tuple(sorted(a + b)): 1}) for (a, m), (b, n) in pairs))

    def of(self, value: Scalar, is_new: bool, opens: bool) -> _Polynomial:
        """`value` is no narrower than the ring. With `opens`, its reductions become sums."""
        context, origin, lane = self._context, origin_of(value), lane_of(value)
        context.step()
        if isinstance(origin, Chosen) and opens and lanes_in(value):
            taken = origin.then if settled(context, origin.condition) else origin.otherwise
            return self.of(taken, is_new, opens)
        if isinstance(origin, Applied) and self._keeps_low_bits(origin):
            first, *others = (self.of(operand, is_new, opens) for operand in origin.operands)
            if origin.op.name == "arith.muli":
                return self.times(first, *others)
            sign = -1 if origin.op.name == "arith.subi" else 1
            return self.combined((1, first), *((sign, other) for other in others))
        if lane and is_new and lane.reduction.is_original:
            self.shared.add(lane.reduction)
        is_opened = lane and opens and lane.reduction not in self.shared
        if lane and is_opened and len(lane.reduction.types) == 1 and is_real(context, lane):
            start = self.of(lane.start()[0], is_new, opens)
            self.unknowns.append(_Sum(lane, is_new))
            return self.combined((1, start), (1, {(len(self.unknowns) - 1,): 1}))
        # Two uses of one element of `tensor.empty` need not cancel.
        if context.decide(value.blank) is not False:
            raise IrregularError
        self.poisons[is_new].append(value.poison)
        return self._unknown(self._bits(value))

    def _keeps_low_bits(self, origin: Applied) -> bool:
        op, source = origin.op, origin.operands[0].type
        is_widening = op.name in _WIDENINGS and not op.flags
        return is_ring_op(op) or (is_widening and source.bits >= self._type.bits)

    def _bits(self, value: Scalar) -> Term:
        origin, width = origin_of(value), self._type.bits
        # The term of a 64-bit integer is no bit-vector, so a widening is made again.
        if isinstance(origin, Applied) and origin.op.name in _WIDENINGS:
            narrow = integers.bits(origin.operands[0])
            extend = z3.SignExt if origin.op.name == "arith.extsi" else z3.ZeroExt
            return lower(z3.Extract(width - 1, 0, extend(width, narrow)))
        return lower(z3.Extract(width - 1, 0, integers.bits(value)))

    def _unknown(self, bits: Term) -> _Polynomial:
        """An earlier unknown plus a number, if it is that, like a byte with its top bit flipped."""
        if is_number(bits):
            return self.combined((bits.as_long(), {(): 1}))
        earlier = [(n, x) for n, x in enumerate(self.unknowns) if not isinstance(x, _Sum)]
        for number, other in sorted(earlier, key=lambda entry: not same(entry[1], bits)):
            if _names(other) == _names(bits):
                gap = z3.Model().eval(bits - other, model_completion=True)
                if is_number(gap) and self._context.is_evident(bits - other == gap):
                    return self.combined((1, {(number,): 1}), (gap.as_long(), {(): 1}))
        self.unknowns.append(bits)
        return {(len(self.unknowns) - 1,): 1}

    def term(self, of: _Sum, iteration: Index) -> _Polynomial:
        """What one iteration adds to the accumulator."""
        (before,) = of.lane.reduction.accumulators(defined=True)
        (after,) = of.lane.step(iteration, [before])
        added = self.combined(
            *((n, self.of(x, of.is_new, False)) for n, x in ((1, after), (-1, before)))
        )
        if self.depends_on(added, [before.term]):
            raise IrregularError
        return added

    def depends_on(self, polynomial: _Polynomial, variables: Index) -> bool:
        numbers = set(itertools.chain(*polynomial))
        return any(depends_on(self.unknowns[number], variables) for number in numbers)

    @property
    def adds_no_poison(self) -> Condition:
        """Each op that was taken apart gives poison just if an operand is poison."""
        return implies(any_of(*self.poisons[True]), any_of(*self.poisons[False]))


def _names(term: Term) -> set[str]:
    return {name for name, _ in elements([term])}


def are_linearly_equal(context: Context, old: Scalar, new: Scalar) -> bool:
    try:
        return _are_equal(context, _Ring(context, old.type), old, new)
    except IrregularError:
        return False


def _are_equal(context: Context, ring: _Ring, old: Scalar, new: Scalar) -> bool:
    difference = ring.combined((1, ring.of(new, True, True)), (-1, ring.of(old, False, True)))
    sums = {n: x for n, x in enumerate(ring.unknowns) if isinstance(x, _Sum)}
    factors: dict[int | None, dict[tuple[int, ...], int]] = {n: {} for n in (None, *sums)}
    for key, coefficient in difference.items():
        if len(own := [number for number in key if number in sums]) > 1:
            return False
        factors[own[0] if own else None][tuple(n for n in key if n not in sums)] = coefficient
    if not sums:
        return False
    # The others may be padded.
    lead = min(sums.values(), key=lambda x: (x.lane.reduction.iterations, x.is_new)).lane
    box, count = lead.reduction.reduced, lead.reduction.iterations
    if not context.holds(any_of(ring.adds_no_poison, all_of(*(n > 0 for n in box))), exact=False):
        return False
    overlaps = {number: _covering(context, lead, x) for number, x in sums.items()}
    with context.within(inside(iteration := any_index(box), box)):
        terms = {n: ring.term(x, overlaps[n].forth.of(context, iteration)) for n, x in sums.items()}
        each = ring.combined(*((1, ring.times(factors[n], term)) for n, term in terms.items()))
        if not context.holds(ring.adds_no_poison, exact=False):
            return False
    if each and (not isinstance(count, int) or ring.depends_on(each, iteration)):
        return False
    return not ring.combined((1, factors[None]), *([(int(count), each)] if each else []))


def _covering(context: Context, lead: Lane, of: _Sum) -> Overlap:
    """An overlap that has each iteration of `lead`. The other iterations of `of` add nothing."""
    box, own = lead.reduction.reduced, of.lane.reduction.reduced

    def guesses() -> Iterator[Overlap]:
        if of.lane is not lead:
            yield by_reads(context, lead.sample(), of.lane.sample())
        yield by_position(context, box, own)

    def covers(overlap: Overlap) -> bool:
        with context.within(inside(iteration := any_index(box), box)):
            return context.holds(overlap.partner(context, iteration)[1], exact=False)

    if (overlap := next(filter(covers, guesses()), None)) is None:
        raise IrregularError
    with context.within(inside(iteration := any_index(own), own)):
        is_alone = context.decide(negate(overlap.flipped().partner(context, iteration)[1]))
        if is_alone is not False:
            with context.within(is_alone):
                ring = _Ring(context, of.lane.reduction.types[0])
                if ring.term(of, iteration) or not context.is_evident(ring.adds_no_poison):
                    raise IrregularError
    return overlap
