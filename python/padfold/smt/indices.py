"""Simplifies Z3's integer terms and their comparisons, by way of `digits`."""

from __future__ import annotations

from collections.abc import Hashable, Iterator

import z3

from padfold.smt.digits import Digit, Range, Ranges, Sum, order, total
from padfold.smt.terms import Condition, Integer, Term, all_of, lift, negate, times

_C = z3.main_ctx().ref()
# For `left OP right`: the sign of `left - right`, and the constant, that make it `... >= 0`.
_ORDERS = {z3.Z3_OP_GE: (1, 0), z3.Z3_OP_GT: (1, -1), z3.Z3_OP_LE: (-1, 0), z3.Z3_OP_LT: (-1, -1)}


def _kind(term: Term) -> int:
    return int(z3.Z3_get_decl_kind(_C, z3.Z3_get_app_decl(_C, term.ast)))


def _children(term: Term, kind: type = z3.ArithRef) -> list[Term]:
    count = z3.Z3_get_app_num_args(_C, term.ast)
    return [kind(z3.Z3_get_app_arg(_C, term.ast, n)) for n in range(count)]


class Indices:
    """What some conditions say about the ranges of integers. Its results hold where they do."""

    def __init__(self, outer: Indices | None = None, *conditions: Term) -> None:
        self.ranges: Ranges = Ranges(outer.ranges if outer else None)
        self._atoms: dict[Hashable, Term] = outer._atoms if outer else {}
        """The terms that are no sum and no digit, by a number that follows the order of meeting."""
        self._numbers: dict[int, int] = outer._numbers if outer else {}
        self._terms: dict[Sum, Integer] = outer._terms if outer else {}
        self._sums: dict[int, tuple[Term, Sum]] = {}
        parts = [part for condition in conditions for part in conjuncts(condition)]
        # The bounds on variables, from the first round, simplify the sums of the second.
        for is_first in (True, False):
            for natural in filter(None, map(self._natural, parts)):
                if is_first == (len(natural.terms) == 1) or natural.digit:
                    self.ranges.require_natural(natural)
            self._sums.clear()

    def presume(self, condition: Term) -> None:
        """Take on the comparisons in `condition`, as a guess."""
        for natural in filter(None, map(self._natural, conjuncts(condition))):
            self.ranges.require_natural(natural)

    def sum(self, term: Integer) -> Sum:
        if isinstance(term, int):
            return Sum(term)
        if (key := term.ast.value) not in self._sums:
            self._sums[key] = term, self._parsed(term)
        return self._sums[key][1]

    def _parsed(self, term: Term) -> Sum:
        kind = _kind(term)
        if kind == z3.Z3_OP_ANUM:
            return Sum(int(z3.Z3_get_numeral_string(_C, term.ast)))
        if kind in (z3.Z3_OP_ADD, z3.Z3_OP_SUB, z3.Z3_OP_UMINUS):
            first, *others = map(self.sum, _children(term))
            sign = 1 if kind == z3.Z3_OP_ADD else -1
            head = (-1 if kind == z3.Z3_OP_UMINUS else 1), first
            return self.ranges.merged(total(head, *((sign, other) for other in others)))
        if kind in (z3.Z3_OP_MUL, z3.Z3_OP_IDIV, z3.Z3_OP_MOD):
            match kind == z3.Z3_OP_MUL, list(map(self.sum, _children(term))):
                case True, [known, other] if not known.terms:
                    return total((known.constant, other))
                case True, [other, known] if not known.terms:
                    return total((known.constant, other))
                case False, [value, known] if not known.terms and known.constant > 0:
                    return self.ranges.divided(value, known.constant)[kind == z3.Z3_OP_MOD]
        number = self._numbers.setdefault(term.ast.value, len(self._numbers))
        self._atoms[number] = term
        if kind == z3.Z3_OP_ITE:
            self.ranges.bound(number, self._range_of_choice(term))
        return Sum.of(number)

    def _range_of_choice(self, term: Term) -> Range:
        condition, (_, then, otherwise) = _children(term, z3.BoolRef)[0], _children(term)
        taken = Ranges(self.ranges)
        for natural in filter(None, map(self._natural, conjuncts(condition))):
            taken.require_natural(natural)
        lows, highs = zip(
            taken.of(self.sum(then)), self.ranges.of(self.sum(otherwise)), strict=True
        )
        return min(lows), max(highs)

    def term(self, value: Sum) -> Integer:
        if value not in self._terms:
            parts = [times(n, self._atom(atom)) for atom, n in sorted(value.terms, key=order)]
            parts += [value.constant] * (bool(value.constant) or not parts)
            self._terms[value] = z3.Sum(*map(lift, parts)) if parts[1:] else parts[0]
        return self._terms[value]

    def parts(self, term: Integer) -> list[Integer]:
        """The terms that it is the sum of, but for a constant."""
        return [times(n, self._atom(atom)) for atom, n in sorted(self.sum(term).terms, key=order)]

    def _atom(self, atom: Hashable) -> Term:
        if not isinstance(atom, Digit):
            return self._atoms[atom]
        number = self.term(atom.number)
        scaled = number if atom.unit == 1 else number / atom.unit
        return scaled if atom.base is None else scaled % atom.base

    def _natural(self, condition: Term) -> Sum | None:
        """For a comparison of integers, the sum that it says is at least 0."""
        if (kind := _kind(condition)) == z3.Z3_OP_NOT:
            opposite = self._natural(_children(condition, z3.BoolRef)[0])
            return opposite and total((-1, opposite), (-1, Sum(1)))
        if kind not in _ORDERS:
            return None
        (sign, constant), (left, right) = _ORDERS[kind], map(self.sum, _children(condition))
        return self.ranges.merged(total((sign, left), (-sign, right), (1, Sum(constant))))

    def condition(self, condition: Condition) -> Condition:
        """`condition`, without the comparisons that the ranges settle."""
        if isinstance(condition, bool):
            return condition
        if (natural := self._natural(condition)) is not None:
            low, high = self.ranges.of(natural)
            return low >= 0 or (high >= 0 and self.term(natural) >= 0)
        if (kind := _kind(condition)) == z3.Z3_OP_NOT:
            return negate(self.condition(_children(condition, z3.BoolRef)[0]))
        if kind == z3.Z3_OP_AND:
            return all_of(*map(self.condition, _children(condition, z3.BoolRef)))
        return condition


def conjuncts(condition: Term) -> Iterator[Term]:
    if _kind(condition) != z3.Z3_OP_AND:
        yield condition
        return
    for part in _children(condition, z3.BoolRef):
        yield from conjuncts(part)
