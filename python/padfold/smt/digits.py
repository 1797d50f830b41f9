"""Index expressions as sums of digits, simplified by the ranges of their variables.

Packing and reshaping divide an index, and a later op multiplies the parts together again. Z3 takes
seconds to see that `(16 * a + b) / 16` is `a` when such steps nest. Here they cancel at once.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

Range: TypeAlias = tuple[float, float]
"""The least and the greatest value. Each is an `int`, or infinite."""

_ANY: Range = (-math.inf, math.inf)


class Digit(NamedTuple):
    """`(number // unit) % base`. The leading digit has no base."""

    number: Sum
    unit: int
    base: int | None


class Sum(NamedTuple):
    """`constant`, plus each atom times its factor. An atom is a `Digit`, or any unknown integer."""

    constant: int = 0
    terms: frozenset[tuple[Hashable, int]] = frozenset()

    @staticmethod
    def of(atom: Hashable) -> Sum:
        return Sum(0, frozenset({(atom, 1)}))

    @property
    def digit(self) -> Digit | None:
        """The digit that it is, if it is no more than that."""
        if self.constant or len(self.terms) != 1:
            return None
        ((atom, factor),) = self.terms
        return atom if factor == 1 and isinstance(atom, Digit) else None

    def split(self, divisor: int) -> tuple[Sum, Sum]:
        """`a` and `b` such that it is `a * divisor + b`, with all that can be in `a`."""
        whole = frozenset((atom, n // divisor) for atom, n in self.terms if n % divisor == 0)
        rest = frozenset((atom, n) for atom, n in self.terms if n % divisor)
        return Sum(self.constant // divisor, whole), Sum(self.constant % divisor, rest)


def total(*parts: tuple[int, Sum]) -> Sum:
    """The sum of the parts, each times its factor."""
    terms: dict[Hashable, int] = {}
    for factor, part in parts:
        for atom, n in part.terms:
            terms[atom] = terms.get(atom, 0) + factor * n
    constant = sum(factor * part.constant for factor, part in parts)
    return Sum(constant, frozenset(term for term in terms.items() if term[1]))


def _floor(bound: float, divisor: int) -> float:
    return bound // divisor if isinstance(bound, int) else bound


def _ratio(part: Iterable[tuple[Hashable, int]], whole: Mapping[Hashable, int]) -> int | None:
    """The number by which each term of `part` is multiplied in `whole`, if there is one."""
    ratios = {divmod(whole.get(atom, 0), n) for atom, n in part}
    ratio, remainder = ratios.pop() if len(ratios) == 1 else (0, 0)
    return ratio if ratio and not remainder else None


class Ranges:
    """Bounds on atoms and on sums of them. Each result holds wherever those bounds do."""

    def __init__(self, outer: Ranges | None = None) -> None:
        self._atoms: dict[Hashable, Range] = dict(outer._atoms) if outer else {}
        self._sums: list[Sum] = list(outer._sums) if outer else []

    def require_natural(self, value: Sum) -> None:
        """From now on, `value` is at least 0."""
        if len(value.terms) > 1:
            self._sums.append(value)
        for atom, n in value.terms if len(value.terms) == 1 else ():
            limit = value.constant // abs(n)
            self.bound(atom, (-limit, math.inf) if n > 0 else (-math.inf, limit))

    def bound(self, atom: Hashable, range: Range) -> None:
        low, high = self._atoms.get(atom, _ANY)
        self._atoms[atom] = max(low, range[0]), min(high, range[1])

    def of(self, value: Sum) -> Range:
        low, high = self._by_atoms(value)
        for natural in self._sums if len(value.terms) > 1 else ():
            if (ratio := _ratio(natural.terms, dict(value.terms))) is not None:
                least, most = self._by_atoms(total((1, value), (-ratio, natural)))
                low, high = (max(low, least), high) if ratio > 0 else (low, min(high, most))
        return low, high

    def _by_atoms(self, value: Sum) -> Range:
        low: float = value.constant
        high: float = value.constant
        for atom, n in value.terms:
            least, most = self._of_atom(atom)
            low, high = (
                (low + n * least, high + n * most) if n > 0 else (low + n * most, high + n * least)
            )
        return low, high

    def _of_atom(self, atom: Hashable) -> Range:
        low, high = self._atoms.get(atom, _ANY)
        if not isinstance(atom, Digit):
            return low, high
        if atom.base is not None:
            return max(low, 0), min(high, atom.base - 1)
        least, most = self.of(atom.number)
        return max(low, _floor(least, atom.unit)), min(high, _floor(most, atom.unit))

    def divided(self, value: Sum, divisor: int) -> tuple[Sum, Sum]:
        """Python's `divmod`, for a positive divisor."""
        whole, rest = value.split(divisor)
        quotient, remainder = self._divided(rest, divisor)
        return self.merged(total((1, whole), (1, quotient))), remainder

    def _divided(self, value: Sum, divisor: int) -> tuple[Sum, Sum]:
        """No factor of `value` is a multiple of the divisor."""
        low, high = (_floor(bound, divisor) for bound in self.of(value))
        if low == high and isinstance(low, int):
            return Sum(low), value._replace(constant=value.constant - low * divisor)
        # With 0 <= b < g, the `b` of `(g * a + b) // (g * c)` makes no difference.
        for common in sorted({math.gcd(n, divisor) for _, n in value.terms} - {1}, reverse=True):
            upper, lower = value.split(common)
            low, high = self.of(lower)
            if low >= 0 and high < common:
                quotient, remainder = self.divided(upper, divisor // common)
                return quotient, total((common, remainder), (1, lower))
        if (digit := value.digit) is not None and (digit.base or divisor) % divisor == 0:
            number, unit, base = digit
            upper = self.divided(number, unit * divisor)[0]
            if base is not None:
                upper = self.divided(upper, base // divisor)[1]
            return upper, Sum.of(Digit(number, unit, divisor))
        return Sum.of(Digit(value, divisor, None)), Sum.of(Digit(value, 1, divisor))

    def merged(self, value: Sum) -> Sum:
        """`value`, with neighbouring digits of one number put together again."""
        while (shorter := self._merged_once(value)) is not None:
            value = shorter
        return value

    def _merged_once(self, value: Sum) -> Sum | None:
        digits = sorted(((x, n) for x, n in value.terms if isinstance(x, Digit)), key=order)
        for (low, n), (high, factor) in itertools.permutations(digits, 2):
            if low.base is None or factor % (n * low.base):
                continue
            number = low.number
            # Z3 writes `(16 * a + b) % 14` as `(2 * a + b) % 14`.
            if total((1, high.number), (-1, number)).split(low.unit * low.base)[1] == Sum():
                number = high.number
            both = self.divided(number, low.unit)[0]
            above = self.divided(both, low.base)[0]
            if high.base is not None and self.divided(above, high.base)[1].digit == high:
                both, above = self.divided(both, low.base * high.base)[1], Sum.of(high)
            if _ratio(above.terms, dict(value.terms)) != n * low.base:
                continue
            # In either case, `both` is `low + low.base * above`.
            found = total((1, value), (-n, Sum.of(low)), (-n * low.base, above), (n, both))
            if _size(found) < _size(value):
                return found
        return None


def order(term: tuple[Any, int]) -> tuple[object, ...]:
    """Sorts the terms of a sum the same way on every run."""
    atom, factor = term
    if not isinstance(atom, Digit):
        return 0, atom, factor
    inner = sorted(map(order, atom.number.terms))
    return 1, inner, atom.number.constant, atom.unit, atom.base or 0, factor


def _size(value: Sum) -> int:
    """How many digits it holds, at any depth."""
    return sum(1 + _size(atom.number) for atom, _ in value.terms if isinstance(atom, Digit))
