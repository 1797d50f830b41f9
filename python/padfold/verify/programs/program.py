"""A piece of a program to compare with another: a function's body, or the ops of a rewrite."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from padfold.ir import Block, Op, Type, Value, control, linalg
from padfold.ir.control import CALLS

# What a dynamic extent counts as, where sizes are only estimated.
_DYNAMIC = 4
# The nominal seconds of one multiply-add of a product, and of any other scalar op on one element.
_PRODUCT, _SCALAR = 1e-10, 2e-9


@dataclass(frozen=True)
class Program:
    inputs: Sequence[Value]
    ops: Sequence[Op]
    """Each after those that it depends on. They may stand in different blocks."""
    results: Sequence[Value]

    @cached_property
    def every_op(self) -> list[Op]:
        """Those in regions too, and in the functions that are called."""
        found, callees = list(self.ops), set()
        for op in found:
            if op.name in CALLS and (callee := control.callee(op)):
                found += [callee] * (callee not in callees)
                callees.add(callee)
            found += [inner for region in op.regions for block in region for inner in block.ops]
        return found

    @cached_property
    def blocks(self) -> set[Block]:
        """The bodies of the loops and branches that its ops stand in."""
        return {around for block in {op.block for op in self.ops} for around in enclosing(block)}

    @cached_property
    def largest(self) -> int:
        """About how many elements the largest tensor has."""
        values = (*self.inputs, *(result for op in self.every_op for result in op.results))
        return max((_count(value.type.shape) for value in values), default=1)

    @cached_property
    def work(self) -> int:
        """About how many iterations a run takes, if each loop of `scf` runs once."""
        return self.largest + sum(_count(op.loop_shape) for op in self._nests)

    @cached_property
    def seconds(self) -> float:
        """The nominal time that NumPy and the kernel for products take in such a run."""

        def each(op: linalg.Structured) -> float:
            is_product = len(op.inputs) > 1 and not op.is_parallel
            return _PRODUCT if is_product else _SCALAR * len(op.body.ops)

        return _SCALAR * self.largest + sum(_count(op.loop_shape) * each(op) for op in self._nests)

    @property
    def _nests(self) -> list[linalg.Structured]:
        return [op for op in self.every_op if isinstance(op, linalg.Structured) and op.on_tensors]


def makes_poison(ops: Iterable[Op]) -> bool:
    """Whether one of the ops may give poison. An external function may return it."""

    def is_external(call: Op) -> bool:
        callee = control.callee(call)
        return callee is None or callee.is_declaration

    return any(is_external(op) if op.name in CALLS else op.may_poison for op in ops if op.results)


def _count(shape: Sequence[int | None]) -> int:
    return math.prod(_DYNAMIC if extent is None else extent for extent in shape)


def enclosing(block: Block) -> Iterator[Block]:
    """`block` and those around it that a call of their function may skip, innermost first."""
    while (parent := block.parent) is not None and parent.name != "builtin.module":
        if isinstance(parent, control.Function):
            if block != parent.body:
                yield block
            return
        yield block
        block = parent.block


def entry_values(block: Block) -> Sequence[Value]:
    """A loop's bounds and counter, or a branch's condition: what says whether `block` runs."""
    parent = block.parent
    if isinstance(parent, control.For) and is_counted(parent):
        return (*parent.operands[:3], parent.counter)
    return parent.operands if parent is not None and parent.name == "scf.if" else ()


def is_counted(loop: control.For) -> bool:
    """Whether the counter is a signed number of 64 bits."""
    return loop.counter.type in (Type("index"), Type("i64")) and not loop.attr("unsignedCmp")


def is_then(block: Block) -> bool:
    return block.parent is not None and block == block.parent.body
