"""Whether the order in which a program sums floats can decide that it traps."""

from __future__ import annotations

from collections.abc import Sequence

from padfold import smt
from padfold.ir import Op, Value, linalg, tensor
from padfold.verify.programs.program import Program


def _is_float(value: Value) -> bool:
    return value.type.element.kind in ("float", "complex")


def _updated(op: linalg.Structured) -> Sequence[Value]:
    """The results, and their running values in the body."""
    return (*op.results, *op.body.arguments[len(op.inputs) :])


def _reached(user: Op, position: int) -> Sequence[Value] | None:
    """The values that take on an operand's elements. None if those may make the op trap."""
    if isinstance(user, tensor.DimOf):
        return ()
    if isinstance(user, linalg.Structured):
        return [user.body.arguments[position]] if position < len(user.inputs) else _updated(user)
    if isinstance(parent := user.parent, linalg.Structured) and user.name == "linalg.yield":
        return _updated(parent)[position :: len(parent.results)] if parent.on_tensors else None
    if smt.is_scalar_op(user):
        return None if user.may_trap else user.results
    # A float is no size and no index, so these ops only move it.
    moves = isinstance(user, linalg.Pack | linalg.Unpack) or user.name.startswith("tensor.")
    if moves and _is_float(user.operands[position]):
        return parent.results if parent and user.name == "tensor.yield" else user.results
    return user.results if user.name == "linalg.softmax" else None


def sums_may_steer(program: Program) -> bool:
    """False only if no value that is computed from a float reduction can cause a trap."""
    ops = set(program.every_op)
    nests = (op for op in ops if isinstance(op, linalg.Structured) and not op.is_parallel)
    pending = [value for op in nests for value in _updated(op) if _is_float(value)]
    pending += [value for op in ops if op.name == "linalg.softmax" for value in op.results]
    seen = set(pending)
    while pending:
        for user, position in pending.pop().uses:
            if user not in ops:
                continue
            if (reached := _reached(user, position)) is None:
                return True
            pending += set(reached) - seen
            seen.update(reached)
    return False
