"""The base of typed views: classes that name the operands and attributes of an op."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import ClassVar, TypeAlias

from padfold._core import Op, Value, register_view

Mixed: TypeAlias = int | Value
"""An entry of a list such as `[%n, 4]`."""

DYNAMIC = -(2**63)
"""Stands for an operand in the attribute that holds such a list."""


class View(Op):
    """Ops with the `names` of a subclass come as that subclass."""

    __slots__ = ()
    names: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls, names: Iterable[str] = ()) -> None:
        cls.names = tuple(names)
        for name in cls.names:
            register_view(name, cls)

    def _mixed(self, attribute: str, operands: Sequence[Value]) -> tuple[Mixed, ...]:
        """Constant operands come as integers."""
        rest = iter(operands)
        return tuple(fold(next(rest)) if n == DYNAMIC else n for n in self.attr(attribute, ()))


def fold(value: Value) -> Mixed:
    """The integer that `value` is, or else `value`."""
    number = value.as_int
    return value if number is None else number


def static(entries: Iterable[object]) -> tuple[int, ...] | None:
    """`entries`, if all of them are integers."""
    entries = tuple(entries)
    numbers = tuple(entry for entry in entries if isinstance(entry, int))
    return numbers if len(numbers) == len(entries) else None
