"""Typed views of IREE's ops that hand a value on, and state a fact about it."""

from __future__ import annotations

import re
from typing import NamedTuple

from padfold._core import Value
from padfold.ir.view import Mixed, View, fold


class Assumption(NamedTuple):
    """Bounds and a divisor of an integer, which is read as unsigned."""

    umin: int = 0
    umax: int = 2**64 - 1
    udiv: int = 1

    def holds(self, unsigned: int) -> bool:
        return self.umin <= unsigned <= self.umax and unsigned % self.udiv == 0


class Assume(View, names=["util.assume.int"]):
    __slots__ = ()

    @property
    def alternatives(self) -> list[tuple[Assumption, ...]]:
        """One of these holds. Each has an assumption for each operand."""
        texts = re.findall(r"<([^>]*)>", str(self.attributes["assumptions"]))
        bounds = (re.findall(r"(\w+)\s*=\s*\+?(\d+)", text) for text in texts)
        found = [Assumption(**{key: int(number) for key, number in each}) for each in bounds]
        count = len(found) // len(self.operands)
        return [tuple(found[row::count]) for row in range(count)]


class TieShape(View, names=["flow.tensor.tie_shape"]):
    __slots__ = ()

    @property
    def source(self) -> Value:
        return self.operands[0]

    @property
    def sizes(self) -> tuple[Mixed, ...]:
        """What the extents of `source` are said to be."""
        rest = iter(self.operands[1:])
        return tuple(fold(next(rest)) if n is None else n for n in self.type.shape)
