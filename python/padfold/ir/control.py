"""Typed views of functions and loops."""

from __future__ import annotations

from padfold._core import Type, Value
from padfold.ir.view import Mixed, View, fold


class Function(View, names=["func.func", "util.func"]):
    __slots__ = ()

    @property
    def symbol(self) -> str:
        return str(self.attr("sym_name"))

    @property
    def signature(self) -> Type:
        signature: Type = self.attr("function_type")
        return signature

    @property
    def is_declaration(self) -> bool:
        return not self.regions[0]


class For(View, names=["scf.for"]):
    """The body's arguments are the counter, then one per init."""

    __slots__ = ()

    @property
    def lower(self) -> Mixed:
        return fold(self.operands[0])

    @property
    def upper(self) -> Mixed:
        return fold(self.operands[1])

    @property
    def step(self) -> Mixed:
        return fold(self.operands[2])

    @property
    def inits(self) -> tuple[Value, ...]:
        return self.operands[3:]

    @property
    def counter(self) -> Value:
        return self.body.arguments[0]
