"""An exact run that notes each value of a function, and of the functions that it calls."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from padfold.interpreter.machine import Frame, Machine, plan
from padfold.interpreter.numbers import Array
from padfold.ir import Op, Value, control, linalg, tensor
from padfold.verify.locating.sketches import Sketch
from padfold.verify.programs.operands import overwritten
from padfold.verify.programs.program import Program

# Deeper calls run as one op.
_DEEPEST = 16


@dataclass(eq=False)
class Node:
    """One value of a run. A function that is called twice has two nodes for each of its values."""

    number: int
    """Its position in the run."""
    value: Value
    shape: tuple[int, ...]
    operands: Sequence[Node | None] = ()
    """With those that its regions capture. None for one whose elements are not read."""
    is_move: bool = False
    """Its op only rearranges, repeats or pads elements."""
    is_given: bool = False
    """It is a constant, or a move of constants."""
    sketch: Sketch | None = None
    """None where the elements say nothing new, or may be undefined."""

    @property
    def inputs(self) -> list[Node]:
        return [node for node in self.operands if node is not None]

    @property
    def is_computed(self) -> bool:
        return self.value.op is not None and not (self.is_move or self.is_given)


@dataclass
class Trace:
    program: Program
    arguments: Sequence[Array]
    machine: Machine
    nodes: list[Node] = field(default_factory=list)
    results: Sequence[Node] = ()
    arrays: Sequence[Array] = ()
    """Those of the results. No other is kept, so that memory is as for any run."""

    @staticmethod
    def of(program: Program, arguments: Sequence[Array], machine: Machine) -> Trace:
        """`program` is the body of a function of one block."""
        trace = Trace(program, arguments, machine)
        run = _Run(trace)
        for node, array in run.steps:
            node.sketch = _sketch(node, array)
            trace.nodes.append(node)
        trace.results, trace.arrays = [node for node, _ in run.results], [x for _, x in run.results]
        return trace

    def again(self, wanted: Collection[Node]) -> dict[Node, Array]:
        """The arrays of these nodes, from a run that stops at the last of them."""
        steps = islice(_Run(self).steps, max((node.number + 1 for node in wanted), default=0))
        return {node: x for node, (_, x) in zip(self.nodes, steps, strict=False) if node in wanted}


class _Run:
    def __init__(self, trace: Trace) -> None:
        self._machine, self._count = trace.machine, 0
        self.results: list[tuple[Node, Array]] = []
        """Known once `steps` has ended."""
        self.steps = self._start(trace.program, trace.arguments)

    def _node(self, value: Value, array: Array) -> Node:
        self._count += 1
        return Node(self._count - 1, value, np.shape(array))

    def _start(self, program: Program, arrays: Sequence[Array]) -> Iterator[tuple[Node, Array]]:
        given = [(self._node(*pair), pair[1]) for pair in zip(program.inputs, arrays, strict=True)]
        yield from given
        yield from self._body(program, given, self.results, 0)

    def _body(
        self,
        program: Program,
        arguments: Sequence[tuple[Node, Array]],
        results: list[tuple[Node, Array]],
        depth: int,
    ) -> Iterator[tuple[Node, Array]]:
        frame, nodes = Frame(self._machine), dict[Value, Node]()

        def bind(values: Sequence[Value], pairs: Sequence[tuple[Node, Array]]) -> None:
            for value, pair in zip(values, pairs, strict=True):
                nodes[value], frame.values[value] = pair

        bind(program.inputs, arguments)
        for step in plan(program.ops, (), program.results):
            op = step.op
            if depth < _DEEPEST and (callee := _callee(op)):
                returned: list[tuple[Node, Array]] = []
                passed = [(nodes[value], frame.values[value]) for value in op.operands]
                yield from self._body(callee, passed, returned, depth + 1)
                bind(op.results, returned)
            else:
                frame.steps([step._replace(dead=())])
                skipped, is_move = unread(op), _is_move(op)
                sources = enumerate((*op.operands, *op.captures))
                operands = [None if at in skipped else nodes[value] for at, value in sources]
                for value in op.results:
                    nodes[value] = node = self._node(value, frame.values[value])
                    node.operands, node.is_move = operands, is_move
                    if operands or is_move:
                        node.is_given = is_move and all(x.is_given for x in node.inputs)
                    else:
                        node.is_given = value.constant is not None
                    yield node, frame.values[value]
            for value in step.dead:
                del frame.values[value]
        results += [(nodes[value], frame.values[value]) for value in program.results]


def _callee(op: Op) -> Program | None:
    function = control.callee(op) if op.name in control.CALLS else None
    if function is None or len(function.regions[0]) != 1:
        return None
    *ops, last = function.body.ops
    return (
        Program(function.body.arguments, ops, last.operands)
        if last.name in control.RETURNS
        else None
    )


def unread(op: Op) -> Collection[int]:
    """The positions of the operands whose elements make no difference."""
    if isinstance(op, tensor.DimOf):
        return [0]
    if not isinstance(op, linalg.Structured):
        return overwritten(op)
    return [*overwritten(op), *(at for at in range(len(op.inputs)) if not op.reads(at))]


def _is_move(op: Op) -> bool:
    if isinstance(op, linalg.Structured):
        return len(op.body.ops) == 1
    is_relayout = isinstance(op, linalg.Pack | linalg.Unpack)
    return is_relayout or (op.name.startswith("tensor.") and op.name != "tensor.generate")


def _sketch(node: Node, array: Array) -> Sketch | None:
    op, users = node.value.op, node.value.users
    if node.is_move and node.is_given:
        return None
    if isinstance(op, tensor.InsertSlice) and all(user.name == op.name for user in users):
        return None
    if isinstance(op, tensor.CollapseShape | tensor.ExpandShape | linalg.Transpose):
        return node.inputs[0].sketch
    return Sketch.of(array)
