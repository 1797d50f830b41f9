"""Checks two modules against each other, function by function."""

from __future__ import annotations

import dataclasses
import os
import time
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import TypeAlias

from padfold import interrupts
from padfold._core import load
from padfold.errors import ArgumentError
from padfold.ir import Module
from padfold.ir.control import Function
from padfold.smt import Budget
from padfold.smt.ops import may_poison
from padfold.verify.limits import last_before
from padfold.verify.programs.files import File, is_private
from padfold.verify.programs.fingerprints import Fingerprints
from padfold.verify.programs.program import RETURNS, Program
from padfold.verify.refuting import inputs
from padfold.verify.refuting.replay import Tester
from padfold.verify.symbolic.prover import Claim, Failure, prove
from padfold.verify.verdicts import CheckResult, Counterexample, FunctionResult, Verdict

_Source: TypeAlias = Module | str | os.PathLike[str]

TIMEOUT = 60.0
_FOREVER = 1e8
_UNCONFIRMED = (
    "the results were far apart in a run that sums in any order, "
    "and the time limit passed before an exact run could confirm it"
)
_CUT_OFF = "the time limit passed, or memory ran out"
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
    progress: Callable[[str], object] | None = None,
) -> CheckResult:
    """Whether each function of `after` computes what its namesake in `before` does.

    Both are modules or paths. `timeout` is in seconds per function, and `progress` is called with
    each function's name as its check starts.
    """
    if not timeout > 0:
        raise ArgumentError(f"the time limit must be a positive number of seconds, not {timeout}")
    modules = [x if isinstance(x, Module) else load(x) for x in (before, after)]
    olds, news = map(_functions, modules)
    files = {module: File(module) for module in modules}
    results = []
    for name in {**olds, **news}:
        old, new, start = olds.get(name), news.get(name), time.monotonic()
        if progress:
            progress(name)
        if old is not None and new is not None:
            result = _check_function(
                name, old, new, files, Budget(min(timeout, _FOREVER), timed=True)
            )
        elif not is_private(old or news[name]):
            missing = "the second program" if old else "the first program"
            result = FunctionResult(name, "differs", f"{missing} has no such function")
        else:
            # A private function matters only to its callers, whose checks look into it.
            continue
        results.append(dataclasses.replace(result, seconds=time.monotonic() - start))
    if _outside(files[modules[0]]) != _outside(files[modules[1]]):
        reason = "an op outside the functions has changed, and such ops are not modelled"
        results.append(FunctionResult(_OUTSIDE, "unknown", reason))
    if not results:
        raise ArgumentError("the programs have no function to compare")
    return CheckResult(tuple(results))


def _outside(file: File) -> list[Hashable]:
    """Initializers, public globals, and functions of other dialects."""
    prints = Fingerprints(file)
    return [prints.op(op) for op in file.loose if not is_private(op)]


def _functions(module: Module) -> dict[str, Function]:
    """By name, which for a function of a nested module is `module::function`."""
    found: dict[str, Function] = {}
    for function in (op for op in module.walk() if isinstance(op, Function)):
        path, parent = [function.symbol], function.parent
        while parent is not None and parent != module.op:
            path += [parent.attr("sym_name")] if parent.attr("sym_name") else []
            parent = parent.parent
        name = "::".join(reversed(path))
        # Modules without names may each define the same function.
        while name in found:
            name += "'"
        found[name] = function
    return found


def _signature_change(old: Function, new: Function) -> str | None:
    if is_private(new) and not is_private(old):
        return "it is public before, and private after"
    for word, olds, news in (
        ("argument", old.signature.inputs, new.signature.inputs),
        ("result", old.signature.results, new.signature.results),
    ):
        if len(olds) != len(news):
            return f"the number of {word}s is {len(olds)} before, and {len(news)} after"
        for position, (was, now) in enumerate(zip(olds, news, strict=True)):
            if was != now:
                return f"{word} {position} is {was} before, and {now} after"
    return None


def _is_straight(function: Function) -> bool:
    return len(function.regions[0]) == 1 and function.body.ops[-1].name in RETURNS


def _program(function: Function) -> Program:
    """A function that branches is a program of one op, which only the interpreter runs."""
    body = function.body
    if _is_straight(function):
        return Program(body.arguments, body.ops[:-1], body.yielded)
    return Program(body.arguments, [function], ())


def claim_of(old: Function, new: Function, files: Mapping[Module, File] | None = None) -> Claim:
    before, after = _program(old), _program(new)
    defined = not any(map(may_poison, before.every_op + after.every_op))
    files = files or {op.module: File(op.module) for op in (old, new)}
    return Claim(before, after, defined=defined, files=files)


def _is_identical(old: Function, new: Function, files: Mapping[Module, File]) -> bool:
    # Counting the ops first spares most pairs the reading of their weights.
    if len(old.walk()) != len(new.walk()):
        return False
    try:
        return Fingerprints(files[old.module]).op(old) == Fingerprints(files[new.module]).op(new)
    except RecursionError:
        return False


def _check_function(
    name: str, old: Function, new: Function, files: Mapping[Module, File], budget: Budget
) -> FunctionResult:
    if change := _signature_change(old, new):
        return FunctionResult(name, "differs", f"the signatures differ: {change}")
    if old.is_declaration != new.is_declaration:
        return FunctionResult(name, "unknown", "only one of the programs gives it a body")
    if old.is_declaration or _is_identical(old, new, files):
        return FunctionResult(name, "proved", "it is unchanged")
    claim, late = claim_of(old, new, files), FunctionResult(name, "unknown", _CUT_OFF)
    inputs.prepare(claim)
    results = _results(name, claim, _is_straight(old) and _is_straight(new), budget)
    return last_before(budget.deadline, results, late)


def _results(name: str, claim: Claim, straight: bool, budget: Budget) -> Iterator[FunctionResult]:
    """What is known so far, before each step that may not end in time. The last is the verdict."""
    tester, limit = Tester(claim, budget), budget.left

    def unproved(failure: Failure) -> FunctionResult:
        verdict: Verdict = "tested" if tester.runs else "unknown"
        return FunctionResult(name, verdict, explain(tester, failure), runs=tester.runs)

    found = None
    if not tester.is_costly:
        found = tester.glance(_FIRST_ROUNDS, min(1.0, limit / 10))
    elif (arrays := tester.screen(limit / 4)) is not None:
        yield FunctionResult(name, "unknown", _UNCONFIRMED)
        if not (found := tester.replay(arrays)) and budget.left <= 0:
            return
    failure = Failure("only functions of one block that end in a return are modelled")
    if not found and straight:
        yield unproved(Failure(_CUT_OFF))
        stopped, _ = prove(claim, budget.part(budget.left - limit / 4, timed=True))
        if stopped is None:
            yield FunctionResult(name, "proved", runs=tester.runs)
            return
        failure = stopped
    if not found:
        yield unproved(failure)
    if found := found or refute(tester, failure):
        yield FunctionResult(name, "differs", found.summary, found, tester.runs)
    else:
        yield unproved(failure)


def refute(tester: Tester, failure: Failure, seconds: float = 4.0) -> Counterexample | None:
    """Look for a counterexample to a claim that has no proof."""
    if found := tester.search(_FIRST_ROUNDS, seconds / 8):
        return found
    part = tester.budget.part(min(seconds, tester.budget.left / 2))
    for arrays in () if tester.obstacle else inputs.witnesses(failure, part):
        if found := tester.replay(arrays):
            return found
    return tester.search(_LATER_ROUNDS, seconds)


def explain(tester: Tester, failure: Failure) -> str:
    """What stopped the proof, and what the runs came to."""
    if tester.runs:
        return f"{failure.reason}; {tester.runs} run{'s agree' if tester.runs > 1 else ' agrees'}"
    trapped = "the original traps on every input that was tried"
    obstacle = tester.obstacle or (trapped if tester.traps else "none ended in time")
    return f"{failure.reason}; there was no run, as {obstacle}"
