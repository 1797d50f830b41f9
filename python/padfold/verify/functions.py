"""Checks two modules against each other, function by function."""

from __future__ import annotations

import dataclasses
import math
import os
import time
from collections.abc import Callable, Iterator
from typing import TypeAlias

from padfold import interrupts
from padfold.errors import ArgumentError
from padfold.ir import Module
from padfold.ir.control import RETURNS, Function
from padfold.signatures import Shapes, entry_function, input_types
from padfold.smt import Budget
from padfold.verify.calls import callees_first, proofs_serve_callers
from padfold.verify.external import Files, bound, unread_change
from padfold.verify.limits import last_before
from padfold.verify.programs.idle import without_idle_code
from padfold.verify.programs.iree import without_wrapping
from padfold.verify.programs.modules import Modules, functions, is_private, unmodelled_change
from padfold.verify.programs.program import Program, makes_poison
from padfold.verify.refuting import inputs
from padfold.verify.refuting.replay import Tester
from padfold.verify.symbolic.prover import Claim, Failure, prove
from padfold.verify.verdicts import CheckResult, Counterexample, FunctionResult, Place, Verdict

_Source: TypeAlias = Module | str | os.PathLike[str]

TIMEOUT = 600.0
# The limit on a function's check, in nominal seconds: this much, and more for each of its ops.
_SECONDS, _SECONDS_PER_OP = 20.0, 0.02
_FOREVER = 1e8
_CUT_OFF = "the check was killed, as happens when memory runs out"
_LATE = "the time limit passed, and a longer timeout may give another verdict"
_ANY_ORDER = "up to the order of sums"
# The name under which a change outside the functions is reported.
_OUTSIDE = "<module>"
# Inputs tried before the solver, and after it has failed.
_FIRST_ROUNDS, _LATER_ROUNDS = 24, 300


@interrupts.reliable()
def check(
    before: _Source,
    after: _Source,
    *,
    timeout: float = TIMEOUT,
    input_shapes: Shapes | None = None,
    function: str | None = None,
    progress: Callable[[str], object] | None = None,
    before_parameters: Files = (),
    after_parameters: Files = (),
    reorder_sums: bool = False,
    effort: float = 1.0,
) -> CheckResult:
    """Whether each function of `after` computes what its namesake in `before` does.

    Both are modules or paths. `progress` is called with each function's name as its check starts.

    The work on a function is limited, and `effort` multiplies that limit. Work is counted and not
    timed, so each machine gives the same verdict, unless the check takes `timeout` seconds.

    With `input_shapes`, such as `[(1, 128), None]`, one function is compared only on inputs of
    those shapes: the one named `function`, or else @main or the only public one.

    `before_parameters` and `after_parameters` are the files of each program's external weights, as
    `padfold.parameters.Parameters` takes them.

    With `reorder_sums`, a float sum may add the same terms in any order and grouping.
    """
    if not timeout > 0:
        raise ArgumentError(f"the time limit must be a positive number of seconds, not {timeout}")
    if not effort > 0:
        raise ArgumentError(f"the effort must be a positive number, not {effort}")
    if function is not None and input_shapes is None:
        raise ArgumentError("a function is named only to say which one the input shapes are for")
    loaded = bound(before, before_parameters), bound(after, after_parameters)
    first, second = (without_idle_code(without_wrapping(side.module)) for side in loaded)
    modules = Modules(first, second)
    entry = None if input_shapes is None else entry_function(modules.before, function)
    if entry is not None and input_shapes is not None:
        # This raises if the shapes do not fit, before any time is spent on other functions.
        input_types(entry, input_shapes)
    olds, news = functions(modules.before), functions(modules.after)
    found, reuses = {}, len(olds) > 1 and all(map(proofs_serve_callers, (first, second)))
    for name in dict.fromkeys([*callees_first(olds), *news]):
        old, new, start = olds.get(name), news.get(name), time.monotonic()
        if progress:
            progress(name)
        if old is None or new is None:
            result = missing_function(name, old, new)
        else:
            shapes = input_shapes if old == entry else None
            deadline = start + timeout if timeout < _FOREVER else math.inf
            budget = Budget(min(effort * work_limit(old), _FOREVER), deadline)
            result = compare_function(name, old, new, modules, shapes, budget, reorder_sums)
            if reuses and result.verdict == "proved" and shapes is None:
                modules.take_for_equal(name, old, new)
        if result is not None:
            found[name] = dataclasses.replace(result, seconds=time.monotonic() - start)
    results = [found[name] for name in {**olds, **news} if name in found]
    if change := modules.outside_change() or unread_change(*loaded):
        results.append(FunctionResult(_OUTSIDE, "unknown", change))
    if not results:
        cause = next((f": {op.why_opaque}" for op in first._set_aside() if op.why_opaque), "")
        raise ArgumentError(f"the programs have no function to compare{cause}")
    return CheckResult(tuple(results), reorder_sums)


def work_limit(function: Function) -> float:
    """In nominal seconds. The ops of the functions that it calls count too."""
    ops = () if function.is_declaration else _program(function).every_op
    return _SECONDS + _SECONDS_PER_OP * len(ops)


def missing_function(
    name: str, old: Function | None, new: Function | None
) -> FunctionResult | None:
    """A private function gets no verdict, since the checks of its callers look into it."""
    if all(one is None or is_private(one) for one in (old, new)):
        return None
    missing = "the second program" if old else "the first program"
    return FunctionResult(name, "differs", f"{missing} has no such function")


def _is_straight(function: Function) -> bool:
    return len(function.regions[0]) == 1 and function.body.ops[-1].name in RETURNS


def _program(function: Function) -> Program:
    """A function that branches is a program of one op, which only the interpreter runs."""
    body = function.body
    if _is_straight(function):
        return Program(body.arguments, body.ops[:-1], body.yielded)
    return Program(body.arguments, [function], ())


def claim_of(
    old: Function,
    new: Function,
    modules: Modules | None = None,
    shapes: Shapes | None = None,
    reorder_sums: bool = False,
) -> Claim:
    before, after = _program(old), _program(new)
    modules = modules or Modules(old.module, new.module)
    return Claim(
        before,
        after,
        derived={} if modules.are_clones else None,
        defined=not makes_poison(before.every_op + after.every_op),
        digests=modules.digests,
        narrowed=None if shapes is None else input_types(old, shapes),
        reorders_sums=reorder_sums,
    )


def compare_function(
    name: str,
    old: Function,
    new: Function,
    modules: Modules,
    shapes: Shapes | None,
    budget: Budget,
    reorder_sums: bool = False,
) -> FunctionResult:
    """The verdict on one pair of functions, for inputs of `shapes` if those are given."""
    if change := modules.signature_change(old, new, shapes):
        if type := unmodelled_change(old, new):
            reason = f"the signature has changed, and {type} is not modelled: {change}"
            return FunctionResult(name, "unknown", reason)
        return FunctionResult(name, "differs", f"the signatures differ: {change}")
    if old.is_declaration != new.is_declaration:
        return FunctionResult(name, "unknown", "only one of the programs gives it a body")
    if old.is_declaration or modules.is_identical(old, new):
        result = FunctionResult(name, "proved", "it is unchanged")
    else:
        claim = claim_of(old, new, modules, shapes, reorder_sums)
        inputs.prepare(claim)
        results = _results(name, claim, _is_straight(old) and _is_straight(new), budget)
        result = last_before(budget.deadline, results, FunctionResult(name, "unknown", _CUT_OFF))
        if budget.is_late and result.verdict != "proved":
            result = _timed_out(result)
    if result.verdict == "proved" and (attribute := modules.attribute_change(old, new)):
        reason = f"it computes the same, but its attribute {attribute} has changed"
        return FunctionResult(name, "unknown", reason)
    return result


def _timed_out(result: FunctionResult) -> FunctionResult:
    """Whatever else seems to have stopped the proof, the clock may be behind it."""
    runs = f"; {_agreeing(result.runs)}" if result.runs else ""
    reason = result.reason if result.verdict == "differs" else _LATE + runs
    return dataclasses.replace(result, reason=reason, timed_out=True)


def _results(name: str, claim: Claim, straight: bool, budget: Budget) -> Iterator[FunctionResult]:
    """What is known so far, before each step that may not end in time. The last is the verdict."""
    tester, limit = Tester(claim, budget), budget.left

    suspected: Place | None = None

    def unproved(failure: Failure) -> FunctionResult:
        verdict: Verdict = "tested" if tester.runs else "unknown"
        reason = explain(tester, failure)
        return FunctionResult(name, verdict, reason, runs=tester.runs, place=suspected)

    found = None
    # An edit by a pass is nearly always right, so its proof comes first.
    if claim.derived is None:
        rounds, seconds = (
            (1, limit / 3) if tester.is_costly else (_FIRST_ROUNDS, min(1, limit / 10))
        )
        if not (found := tester.glance(rounds, seconds)) and (suspected := tester.suspicion()):
            yield unproved(Failure(_CUT_OFF))
            found = tester.pursue(suspected, seconds)
    failure = Failure("only functions of one block that end in a return are modelled")
    if not found and straight:
        yield unproved(Failure(_CUT_OFF))
        stopped, _ = prove(claim, budget.part(budget.left - limit / 4))
        if stopped is None:
            yield FunctionResult(name, "proved", _ANY_ORDER * claim.reorders_sums, runs=tester.runs)
            return
        failure = stopped
    if not found:
        yield unproved(failure)
        found = refute(tester, failure)
    if not found:
        yield unproved(failure)
        return
    result = FunctionResult(name, "differs", found.summary, found, tester.runs)
    yield result
    yield dataclasses.replace(result, place=tester.locate(found))


def refute(tester: Tester, failure: Failure, seconds: float = 4.0) -> Counterexample | None:
    """Look for a counterexample to a claim that has no proof."""
    if found := tester.search(_FIRST_ROUNDS, seconds / 8):
        return found
    part = tester.budget.part(min(seconds, tester.budget.left / 2))
    for arrays in () if tester.obstacle else inputs.witnesses(failure, part):
        if found := tester.replay(arrays):
            return found
    return tester.search(_LATER_ROUNDS, seconds)


def _agreeing(runs: int) -> str:
    return f"{runs} run{'s agree' if runs > 1 else ' agrees'}"


def explain(tester: Tester, failure: Failure) -> str:
    """What stopped the proof, and what the runs came to."""
    if tester.runs:
        return f"{failure.reason}; {_agreeing(tester.runs)}"
    trapped = "the original traps on every input that was tried"
    obstacle = tester.obstacle or (
        trapped if tester.traps else "none ended within the limit on work"
    )
    return f"{failure.reason}; there was no run, as {obstacle}"
