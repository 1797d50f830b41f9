"""Calls, branches, loops and asserts."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

import numpy as np

from padfold.errors import RunError
from padfold.interpreter.lanes import run_branches
from padfold.interpreter.machine import Frame, Machine, TrapError, executes, plan
from padfold.interpreter.numbers import Array, signed, unsigned, wrap
from padfold.interpreter.tensor import mixed, write_slice
from padfold.ir import Op, hints
from padfold.ir.control import Forall, Function


def call(machine: Machine, function: Function, arguments: Sequence[Array]) -> list[Array]:
    if function.is_declaration:
        raise RunError(f"@{function.symbol} has no body")
    frame, block = Frame(machine), function.body
    if not block.ops[-1].successors:
        return frame.block(block, arguments)
    while True:
        *ops, terminator = block.ops
        frame.values.update(zip(block.arguments, arguments, strict=True))
        # Any later block may read a result, so all are kept.
        frame.steps(plan(ops, (), [result for op in ops for result in op.results]))
        operands = terminator.operands
        if not terminator.successors:
            return [frame.values[value] for value in operands]
        side = 0
        if terminator.name == "cf.cond_br":
            side = 0 if frame.values[operands[0]] else 1
            operands = terminator.segment(1 + side)
        elif terminator.name != "cf.br":
            raise RunError(f"the interpreter cannot execute {terminator.name}", terminator.location)
        block, arguments = terminator.successors[side], [frame.values[value] for value in operands]


@executes("func.call", "util.call")
def _call(op: Op, frame: Frame, *arguments: Array) -> list[Array]:
    callee = op.lookup(op.attr("callee"))
    if not isinstance(callee, Function):
        raise RunError(
            (callee and callee.why_opaque) or f"there is no function @{op.attr('callee')}"
        )
    try:
        return call(frame.machine, callee, arguments)
    except RecursionError:
        raise RunError("calls are nested too deeply") from None


@executes("util.optimization_barrier")
def _barrier(op: Op, frame: Frame, *operands: Array) -> tuple[Array, ...]:
    return operands


@executes("util.assume.int")
def _assume(op: hints.Assume, frame: Frame, *operands: Array) -> tuple[Array, ...]:
    numbers = [int(x) % 2**value.type.bits for x, value in zip(operands, op.operands, strict=True)]
    if not any(all(map(hints.Assumption.holds, each, numbers)) for each in op.alternatives):
        raise TrapError(f"the assumption does not hold for {', '.join(map(str, numbers))}")
    return operands


@executes("flow.tensor.tie_shape")
def _tie_shape(op: Op, frame: Frame, source: Array, *sizes: Array) -> Array:
    extents = [n for n, stated in zip(source.shape, op.type.shape, strict=True) if stated is None]
    if extents != (given := list(map(int, sizes))):
        raise TrapError(f"the dynamic extents are {extents}, not {given}")
    return source


@executes("cf.assert")
def _assert(op: Op, frame: Frame, condition: Array) -> None:
    if not condition.all():
        raise TrapError(f"assertion failed: {op.attr('msg')}")


@executes("scf.if")
def _if(op: Op, frame: Frame, condition: Array) -> list[Array]:
    if condition.ndim:
        return run_branches(op, frame, condition)
    region = op.regions[0 if condition else 1]
    return frame.block(region[0], ()) if region else []


def _trips(lower: int, upper: int, step: int) -> range:
    if step <= 0:
        raise TrapError(f"the step of a loop is {step}, and must be positive")
    return range(lower, upper, step)


@executes("scf.for")
def _for(op: Op, frame: Frame, *operands: Array) -> Sequence[Array]:
    type, body = op.operands[0].type, op.body
    bounds = [unsigned(x, type.bits) if op.attr("unsignedCmp") else signed(x) for x in operands[:3]]
    carried: Sequence[Array] = operands[3:]
    lower, upper, step = map(int, bounds)
    for counter in _trips(lower, upper, step):
        carried = frame.block(body, (np.asarray(wrap(np.array(counter), type)), *carried))
    return carried


@executes("scf.forall")
def _forall(op: Forall, frame: Frame, *operands: Array) -> Sequence[Array]:
    """Every iteration reads the inits, as none may see what another one writes."""
    rest, inserts = iter(operands), op.inserts
    if inserts is None:
        raise RunError("the interpreter cannot execute the ops in this scf.forall.in_parallel")
    bounds = [mixed(op, f"static{part}", rest) for part in ("LowerBound", "UpperBound", "Step")]
    inits = list(rest)
    results = {shared: init.copy() for shared, init in zip(op.shared, inits, strict=True)}
    for counters in product(*map(_trips, *bounds)) if op.counters else [()]:
        frame.block(op.body, [*(np.array(n, np.int64) for n in counters), *inits])
        for insert in inserts:
            source, _, *sizes = (frame.values[value] for value in insert.operands)
            write_slice(insert, source, results[insert.dest], sizes)
    return list(results.values())


@executes("scf.while")
def _while(op: Op, frame: Frame, *inits: Array) -> Sequence[Array]:
    (before,), (after,) = op.regions
    condition, *carried = frame.block(before, inits)
    while condition:
        condition, *carried = frame.block(before, frame.block(after, carried))
    return carried
