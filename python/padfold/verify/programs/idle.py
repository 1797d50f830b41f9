"""Functions that are shown to do nothing, such as a self-check whose asserts all hold.

A function without arguments that reads only constants, and whose ops each have one right result,
does the same at every call. So one run decides all calls. If that run ends without a trap, and
there is no result, then a call changes nothing and may stand anywhere among other effects.
"""

from __future__ import annotations

import math

import numpy as np

from padfold import smt
from padfold._core import Editor
from padfold.errors import Error
from padfold.interpreter.control import call
from padfold.interpreter.machine import Machine
from padfold.ir import Module, Op, control, linalg
from padfold.ir.control import CALLS, RETURNS, Function
from padfold.ir.view import static
from padfold.smt.budget import Budget, OutOfTimeError
from padfold.verify.limits import metered
from padfold.verify.programs.operands import has_race, is_only_overwritten
from padfold.verify.programs.program import Program

# The most that the run may take: in iterations, and in nominal seconds of Python.
_WORK, _SECONDS = 2**24, 1.0
# Besides scalar ops and loop nests, these have one result for given operands, or else trap.
_DETERMINED = {
    *RETURNS,
    *linalg.Pack.names,
    *linalg.Unpack.names,
    *("scf.for", "scf.if", "scf.yield", "linalg.index", "linalg.yield"),
    *("tensor.collapse_shape", "tensor.expand_shape", "tensor.from_elements", "tensor.splat"),
    *("tensor.extract", "tensor.insert", "tensor.extract_slice", "tensor.dim", "tensor.cast"),
}


def _is_determined(op: Op) -> bool:
    if not all(value.type.is_static for value in op.results):
        return False
    if op.name == "tensor.empty":
        return is_only_overwritten(op.result)
    if smt.is_scalar_op(op):
        return smt.is_exact(op)
    if isinstance(op, linalg.Structured):
        return op.on_tensors and not has_race(op)
    return op.name in _DETERMINED or (len(op.results) == 1 and op.result.constant is not None)


def _trips(loop: control.For) -> float:
    bounds = static([loop.lower, loop.upper, loop.step])
    if bounds is None or min(bounds) < 0 or not bounds[2]:
        return math.inf
    return max(1, (bounds[1] - bounds[0]) / bounds[2] + 1)


def is_idle(function: Function) -> bool:
    signature = function.signature
    if signature.inputs or signature.results or len(function.regions[0]) != 1:
        return False
    ops = function.walk()
    if not all(map(_is_determined, ops)):
        return False
    trips = math.prod(_trips(op) for op in ops if isinstance(op, control.For))
    if Program((), ops, ()).work > _WORK / trips:
        return False
    try:
        with metered(Budget(_SECONDS)), np.errstate(all="ignore"):
            call(Machine(exact=True, strict=True, hides_nans=True), function, ())
    except (Error, OutOfTimeError):
        return False
    return True


def _idle_functions(module: Module) -> set[Op]:
    found = (op for name in Function.names for op in module.walk(name))
    return {op for op in found if isinstance(op, Function) and is_idle(op)}


def _runs_as_written(op: Op) -> bool:
    """Whether only known ops stand between `op` and its function."""
    parent = op.parent
    while parent is not None and parent.name in ("scf.for", "scf.if"):
        parent = parent.parent
    return isinstance(parent, Function)


def _calls(module: Module, functions: set[Op]) -> list[Op]:
    calls = (op for name in CALLS if functions for op in module.walk(name))
    return [op for op in calls if control.callee(op) in functions and _runs_as_written(op)]


def idle_calls(module: Module) -> list[Op]:
    return _calls(module, _idle_functions(module))


def without_idle_code(module: Module) -> Module:
    """`module`, or a clone in which the idle functions are empty and nothing calls them."""
    if not _idle_functions(module):
        return module
    clone = module.clone()
    editor, functions = Editor(clone), _idle_functions(clone)
    bodies = (op for function in functions for op in reversed(function.body.ops[:-1]))
    for op in [*_calls(clone, functions), *bodies]:
        # Erasing an op also erases the pure ops that only it used.
        if op.is_live:
            editor.begin(op)
            editor.commit((), (), [op])
    return clone
