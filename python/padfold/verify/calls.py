"""Lets the proof of a function serve its callers, so that a chain of calls costs linear time."""

from __future__ import annotations

from collections.abc import Mapping

from padfold.ir import Module, Op, Value, linalg
from padfold.ir.control import Function
from padfold.verify.programs.program import CALLS, makes_poison
from padfold.verify.symbolic.computed import overwritten


def callees_first(named: Mapping[str, Function]) -> list[str]:
    """The names, each after those of the functions that it calls, unless they call it too."""
    names = {function: name for name, function in named.items()}
    done: dict[str, None] = {}
    entered, stack = set[str](), [*named][::-1]
    while stack:
        if (name := stack[-1]) in entered:
            done.setdefault(stack.pop())
            continue
        entered.add(name)
        callees = (op.lookup(op.attr("callee")) for op in named[name].walk() if op.name in CALLS)
        known = (names.get(callee) for callee in callees if isinstance(callee, Function))
        stack += [other for other in known if other is not None and other not in entered]
    return list(done)


def proofs_serve_callers(module: Module) -> bool:
    """Whether no caller can tell a function from one that is proved to stand for it.

    Such a proof takes the arguments to be defined, and lets a computed NaN have any payload.
    """
    ops = module.walk()
    return not makes_poison(ops) and not any(map(_sees_more_than_a_proof, ops))


def _sees_more_than_a_proof(op: Op) -> bool:
    if op.name == "tensor.empty":
        return any(_reads(user, op.result) for user in op.result.users)
    return op.name.endswith((".bitcast", ".copysign"))


def _reads(op: Op, tensor: Value) -> bool:
    unread = [1] if isinstance(op, linalg.Pack | linalg.Unpack) else overwritten(op)
    return any(value == tensor for n, value in enumerate(op.operands) if n not in unread)
