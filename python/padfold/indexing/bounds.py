"""Upper and lower bounds of a size, from the ranges of its leaves."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import NamedTuple

from padfold.ir.dim import OPERATORS, Dim, Node, Size, maximum, minimum

# Each min or max doubles the work, so a question is given up after this many steps.
_STEPS = 2000


class Range(NamedTuple):
    """Both ends are included. None is unbounded."""

    low: Size | None = None
    high: Size | None = None


def counter_range(lower: Size, upper: Size, step: Size) -> Range:
    """The values that a loop's counter takes. The step is positive."""
    span = upper - 1 - lower
    if isinstance(span, int) and isinstance(step, int):
        return Range(lower, lower + span // step * step)
    return Range(lower, upper - 1)


class Bounds:
    """Bounds that hold whenever each leaf lies in its range.

    A range may mention the leaves before it in `ranges`. A leaf that is not there is a
    parameter, which stays in the answer.
    """

    def __init__(self, ranges: Mapping[Hashable, Range]) -> None:
        self._ranges = ranges
        self._order = {leaf: position for position, leaf in enumerate(ranges)}
        self._steps = _STEPS

    def lower(self, size: Size) -> Size | None:
        bound = self.upper(-size)
        return None if bound is None else -bound

    def upper(self, size: Size) -> Size | None:
        if isinstance(size, int):
            return size
        self._steps -= 1
        if self._steps < 0:
            return None
        # Leaves go last, and the latest first, so that `min(i + 4, n) - i` cancels its `i`.
        term = max(size.terms, key=self._urgency)
        factor = size.terms[term]
        rest = size - Dim.of(term) * factor
        if isinstance(term, Node):
            return self._without(term, factor, rest)
        if term not in self._ranges:
            return size
        end = self._ranges[term].high if factor > 0 else self._ranges[term].low
        return None if end is None else self.upper(rest + end * factor)

    def _urgency(self, term: Hashable) -> int:
        if isinstance(term, Node):
            return len(self._order) + (term.operator in ("min", "max"))
        return self._order.get(term, -1)

    def _without(self, node: Node, factor: int, rest: Size) -> Size | None:
        """An upper bound of `rest + factor * node`."""
        operator, left, right = node
        if operator in ("min", "max"):
            first, second = (self.upper(rest + side * factor) for side in (left, right))
            if (operator == "min") == (factor > 0):
                return _tighter(first, second)
            return None if first is None or second is None else maximum(first, second)
        end = self._end(node, high=factor > 0)
        others = None if end is None else self.upper(rest)
        apart = None if end is None or others is None else others + end * factor
        exact = isinstance(right, int) and right > 0 and factor % right == 0
        if not exact or operator not in ("floordiv", "ceildiv"):
            return apart
        # A quotient times its divisor is the dividend, give or take a remainder.
        whole = left - left % right if operator == "floordiv" else left + -left % right
        return _tighter(apart, self.upper(rest + whole * (factor // right)))

    def _end(self, node: Node, high: bool) -> Size | None:
        """One end of the range of a product, a quotient or a remainder."""
        operator, left, right = node
        end = self.upper if high else self.lower
        if operator == "mul":
            if not (self.at_least(left, 0) and self.at_least(right, 0)):
                return None
            first, second = end(left), end(right)
            return None if first is None or second is None else first * second
        if not isinstance(right, int) or right <= 0:
            return None
        if operator == "mod":
            return _tighter(right - 1, end(left) if self.at_least(left, 0) else None) if high else 0
        dividend = end(left)
        quotient: Size | None = None if dividend is None else OPERATORS[operator](dividend, right)
        return quotient

    def at_least(self, size: Size, number: int) -> bool:
        low = self.lower(size)
        return isinstance(low, int) and low >= number


def _tighter(first: Size | None, second: Size | None) -> Size | None:
    if first is None or second is None:
        return second if first is None else first
    return minimum(first, second)
