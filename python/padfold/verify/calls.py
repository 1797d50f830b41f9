"""Lets the proof of a function serve its callers, so that a chain of calls costs linear time."""

from __future__ import annotations

from collections.abc import Mapping

from padfold.ir import Module, Op
from padfold.ir.control import CALLS, Function, callee
from padfold.verify.programs.operands import is_only_overwritten
from padfold.verify.programs.program import makes_poison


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
        callees = (callee(op) for op in named[name].walk() if op.name in CALLS)
        known = (names.get(function) for function in callees if function is not None)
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
        return not is_only_overwritten(op.result)
    return op.name.endswith((".bitcast", ".copysign"))
