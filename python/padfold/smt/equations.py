"""Guesses the values of index variables that make some sums 0. Nothing here is a proof."""

from __future__ import annotations

from collections.abc import Hashable, Iterable

from padfold.smt.digits import Digit, Sum, order, total
from padfold.smt.indices import Indices
from padfold.smt.terms import Index, Integer, depends_on


def solution(
    indices: Indices, zeros: Iterable[Sum], wanted: Index, spare: Index = ()
) -> list[Integer | None]:
    """A value for each of `wanted`, or None where the sums do not tell.

    The `spare` variables are unknown too. Where the sums leave a choice, they are taken to be 0.
    """
    system = _System(indices, zeros, [*wanted, *spare])
    choices = (indices.sum(variable) for variable in spare)
    while system.advance() or any(map(system.choose_zero, choices)):
        pass
    values = (system.split(indices.sum(variable)) for variable in wanted)
    return [None if unknown.terms else indices.term(known) for unknown, known in values]


class _System:
    def __init__(self, indices: Indices, zeros: Iterable[Sum], unknowns: Index) -> None:
        self._indices, self._ranges, self._unknowns = indices, indices.ranges, unknowns
        self._variables = {atom for x in unknowns for atom, _ in indices.sum(x).terms}
        self._values: dict[Hashable, Sum] = {}
        self._zeros = [zero for zero in zeros if self._is_readable(zero)]

    def _is_readable(self, value: Sum) -> bool:
        """Whether no unknown hides inside another function, as in `x[ids[i]]`."""
        return all(
            self._is_readable(atom.number)
            if isinstance(atom, Digit)
            else atom in self._variables
            or not depends_on(self._indices.term(Sum.of(atom)), self._unknowns)
            for atom, _ in value.terms
        )

    def _value(self, atom: Hashable) -> Sum | None:
        if atom in self._values or atom in self._variables:
            return self._values.get(atom)
        if not isinstance(atom, Digit):
            return Sum.of(atom)
        unknown, number = self.split(atom.number)
        if unknown.terms:
            return None
        digits = self._ranges.divided(number, atom.unit)[0]
        return digits if atom.base is None else self._ranges.divided(digits, atom.base)[1]

    def split(self, value: Sum) -> tuple[Sum, Sum]:
        """The terms that are still unknown, and the value of the rest."""
        found = [(atom, n, self._value(atom)) for atom, n in value.terms]
        known = total((1, Sum(value.constant)), *((n, x) for _, n, x in found if x is not None))
        unknown = frozenset((atom, n) for atom, n, x in found if x is None)
        return Sum(0, unknown), self._ranges.merged(known)

    def choose_zero(self, variable: Sum) -> bool:
        unknown, _ = self.split(variable)
        self._values.update((atom, Sum()) for atom, _ in unknown.terms)
        return bool(unknown.terms)

    def advance(self) -> bool:
        """Solve one more sum, the shortest that can be."""
        pending = [(zero, *self.split(zero)) for zero in self._zeros]
        pending = sorted((x for x in pending if x[1].terms), key=lambda x: len(x[1].terms))
        self._zeros = [zero for zero, _, _ in pending]
        for _, unknown, known in pending:
            if found := self._as_digits(unknown, total((-1, known))):
                self._values.update(found)
                numbers = (atom.number for atom in found if isinstance(atom, Digit))
                self._zeros += filter(None, map(self._assembled, dict.fromkeys(numbers)))
                return True
        return False

    def _as_digits(self, unknown: Sum, value: Sum) -> dict[Hashable, Sum]:
        """The atoms that make `unknown` come to `value`, if they count like digits."""
        terms, found = sorted(unknown.terms, key=lambda x: (-abs(x[1]), order(x))), {}
        for position, (atom, factor) in enumerate(terms):
            low, high = self._ranges.of(Sum(0, frozenset(terms[position + 1 :])))
            if high - low >= abs(factor):
                return {}
            sign, end = (1, Sum(int(low))) if factor > 0 else (-1, Sum(int(high)))
            found[atom], rest = self._ranges.divided(
                total((sign, value), (-sign, end)), abs(factor)
            )
            value = total((sign, rest), (1, end))
        return found

    def _assembled(self, number: Sum) -> Sum | None:
        """The number less what its digits come to, once all of them are known."""
        own = [x for x in self._values if isinstance(x, Digit) and x.number == number]
        parts, unit, (low, high) = [(-1, number)], 1, self._ranges.of(number)
        for digit in sorted(own, key=lambda digit: (digit.unit, digit.base or 0)):
            if digit.unit == unit:
                parts.append((unit, self._values[digit]))
                if digit.base is None or 0 <= low <= high < (unit := unit * digit.base):
                    return total(*parts)
        return None
