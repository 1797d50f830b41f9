"""Calls, branches, loops and asserts."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from padfold.errors import RunError
from padfold.interpreter.lanes import run_branches
from padfold.interpreter.machine import Frame, Machine, TrapError, executes, plan
from padfold.interpreter.numbers import Array, signed, unsigned, wrap
from padfold.interpreter.tensor import insert_slice, mixed
from padfold.ir import Block, Op
from padfold.ir.control import Function


def _run_region(frame: Frame, blocks: Sequence[Block], arguments: Sequence[Array]) -> list[Array]:
    if len(blocks) == 1 and not blocks[0].ops[-1].successors:
        return frame.block(blocks[0], arguments)
    block = blocks[0]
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


def call(machine: Machine, function: Function, arguments: Sequence[Array]) -> list[Array]:
    if function.is_declaration:
        raise RunError(f"@{function.symbol} has no body")
    return _run_region(Frame(machine), function.regions[0], arguments)


@executes("func.call", "util.call")
def _call(op: Op, frame: Frame, *arguments: Array) -> list[Array]:
    callee = op.lookup(op.attr("callee"))
    if not isinstance(callee, Function):
        raise RunError(f"there is no function @{op.attr('callee')}")
    try:
        return call(frame.machine, callee, arguments)
    except RecursionError:
        raise RunError("calls are nested too deeply") from None


@executes("util.optimization_barrier")
def _barrier(op: Op, frame: Frame, *operands: Array) -> tuple[Array, ...]:
    return operands


@executes("cf.assert")
def _assert(op: Op, frame: Frame, condition: Array) -> None:
    if not condition.all():
        raise TrapError(f"assertion failed: {op.attr('msg')}")


@executes("scf.execute_region")
def _execute_region(op: Op, frame: Frame) -> list[Array]:
    return _run_region(frame, op.regions[0], ())


@executes("scf.if")
def _if(op: Op, frame: Frame, condition: Array) -> list[Array]:
    if condition.ndim:
        return run_branches(op, frame, condition)
    region = op.regions[0 if condition else 1]
    return frame.block(region[0], ()) if region else []


@executes("scf.index_switch")
def _switch(op: Op, frame: Frame, selector: Array) -> list[Array]:
    default, *cases = op.regions
    chosen = dict(zip(op.attr("cases"), cases, strict=True)).get(int(selector), default)
    return frame.block(chosen[0], ())


def _trips(lower: int, upper: int, step: int) -> range:
    if step <= 0:
        raise TrapError(f"the step of a loop is {step}, and must be positive")
    return range(lower, upper, step)


@executes("scf.for")
def _for(op: Op, frame: Frame, *operands: Array) -> Sequence[Array]:
    type, body = op.operands[0].type, op.body
    bounds = [unsigned(x, type.bits) if op.attr("unsignedCmp") else signed(x) for x in operands[:3]]
    carried: Sequence[Array] = operands[3:]
    for counter in _trips(*map(int, bounds)):
        carried = frame.block(body, (np.asarray(wrap(np.array(counter), type)), *carried))
    return carried


@executes("scf.while")
def _while(op: Op, frame: Frame, *inits: Array) -> Sequence[Array]:
    (before,), (after,) = op.regions
    condition, *carried = frame.block(before, inits)
    while condition:
        condition, *carried = frame.block(before, frame.block(after, carried))
    return carried


@executes("scf.forall")
def _forall(op: Op, frame: Frame, *operands: Array) -> list[Array]:
    rest = iter(operands)
    bounds = [mixed(op, f"static{name}", rest) for name in ("LowerBound", "UpperBound", "Step")]
    inits, body = list(rest), op.body
    shared = body.arguments[len(bounds[0]) :]
    results = {value: init.copy() for value, init in zip(shared, inits, strict=True)}
    for point in itertools.product(*map(_trips, *bounds)):
        frame.block(body, (*(np.array(counter, np.int64) for counter in point), *inits))
        for insert in body.ops[-1].body.ops:
            part, _, *sizes = (frame.values[value] for value in insert.operands)
            insert_slice(insert, part, results[insert.operands[1]], sizes)
    return list(results.values())
