"""Verifies an edit that is no pattern, by comparing the module with a clone from before it."""

from __future__ import annotations

from collections.abc import Iterator

from padfold._core.compare import cleanup_fault
from padfold.ir import Op
from padfold.rewriting.driver import Edit
from padfold.signatures import Shapes
from padfold.smt import Budget
from padfold.verify.functions import compare_function, missing_function, work_limit
from padfold.verify.programs.idle import without_idle_code
from padfold.verify.programs.modules import Modules, functions, is_private
from padfold.verify.verdicts import FunctionResult


def unproved_parts(edit: Edit) -> Iterator[tuple[Op, FunctionResult]]:
    """Each part of the module that the edit is not proved to keep, with the verdict on it."""
    if edit.is_cleanup and cleanup_fault(edit.before, edit.after) is None:
        return
    before, after = without_idle_code(edit.before), without_idle_code(edit.after)
    modules = Modules(before, after, are_clones=True)
    olds, news = functions(before), functions(after)
    named = after._symbol_uses()
    for name in {**olds, **news}:
        old, new = olds.get(name), news.get(name)
        if old is None or new is None:
            result = missing_function(name, old, new)
        elif is_private(old) and is_private(new) and (edit.narrows or new.symbol not in named):
            # It matters only to its callers, whose proofs look into it.
            continue
        else:
            arguments = new.signature.inputs if edit.narrows else old.signature.inputs
            shapes: Shapes = [type.shape if type.is_tensor else None for type in arguments]
            budget = Budget(work_limit(old))
            result = compare_function(name, old, new, modules, shapes, budget)
        if result is not None and result.verdict != "proved":
            yield old or news[name], result
    if change := modules.outside_change():
        yield edit.before.op, FunctionResult("<module>", "unknown", change)
