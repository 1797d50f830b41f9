"""Typed views of functions and loops."""

from __future__ import annotations

from padfold._core import Op, Type, Value
from padfold.ir.tensor import ParallelInsertSlice
from padfold.ir.view import Mixed, View, fold

CALLS = ("func.call", "util.call")
RETURNS = ("func.return", "util.return")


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


def callee(call: Op) -> Function | None:
    """The function that an op of `CALLS` names. None if that is opaque, or in another module."""
    name = call.attr("callee")
    found = call.lookup(name) if isinstance(name, str) else None
    return found if isinstance(found, Function) else None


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


class Forall(View, names=["scf.forall"]):
    """Independent iterations, each of which writes its own slices of the results."""

    __slots__ = ()

    @property
    def lowers(self) -> tuple[Mixed, ...]:
        return self._mixed("staticLowerBound", self.segment(0))

    @property
    def steps(self) -> tuple[Mixed, ...]:
        return self._mixed("staticStep", self.segment(2))

    @property
    def inits(self) -> tuple[Value, ...]:
        return self.segment(3)

    @property
    def counters(self) -> tuple[Value, ...]:
        return self.body.arguments[: len(self.lowers)]

    @property
    def shared(self) -> tuple[Value, ...]:
        """The arguments of the body that stand for the results, one per init."""
        return self.body.arguments[len(self.lowers) :]

    @property
    def inserts(self) -> list[ParallelInsertSlice] | None:
        """What each iteration writes. None if an unknown op writes too."""
        ops = self.body.ops[-1].body.ops
        inserts = [op for op in ops if isinstance(op, ParallelInsertSlice)]
        return inserts if len(inserts) == len(ops) else None
