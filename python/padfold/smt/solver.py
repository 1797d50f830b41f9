"""Solves in stages: functions uninterpreted, then with ever costlier lemmas about them."""

from __future__ import annotations

import gc
import random
import threading
import time
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

import z3

from padfold.smt.budget import Budget
from padfold.smt.circuits import without_circuits
from padfold.smt.lemmas import Detail, applications, lemmas
from padfold.smt.terms import LEMMAS, Condition, Lemmas, Term, all_of, lift

# Z3 counts its work in units of its own, and does about this many in a second.
UNITS_PER_SECOND = 3_000_000
# How often a wait for Z3 looks up, in seconds.
_POLL = 0.05


class Answer(NamedTuple):
    status: Literal["unsat", "sat", "unknown"]
    """Only "unsat" is certain: a model may give `exp` a value that it does not have."""
    model: Any = None


def _ordinary_inputs(goal: Term, model: Any, extra: Mapping[str, Lemmas]) -> Iterator[Term]:
    """Fixes the inputs of `goal`: indices as in `model`, and bits as floats between 0.5 and 2."""
    for term in applications([goal]):
        if (name := term.decl().name()) in LEMMAS or name in extra:
            continue
        value = model.eval(term, model_completion=True)
        if z3.is_bv(term) and term.size() >= 16:
            place = [model.eval(index, model_completion=True).sexpr() for index in term.children()]
            fraction = random.Random(repr((name, place))).getrandbits(term.size() - 8)
            value = 0x3F << term.size() - 8 | fraction
        yield term == value


def quick_solver(units: int) -> Any:
    """A solver for questions that are too short to need interrupting."""
    solver = z3.SimpleSolver()
    # Z3's own handler would take Ctrl-C for itself, and Python would never hear of it.
    solver.set(rlimit=units, ctrl_c=False)
    return solver


def ask(solver: Any, *conditions: Condition) -> Any:
    """Whether the conditions can hold too. The solver forgets their terms, and so stays quick."""
    question = lift(all_of(*conditions))
    solver.push()
    try:
        z3.Z3_solver_assert(solver.ctx.ref(), solver.solver, question.ast)
        return solver.check()
    finally:
        solver.pop()


def _units_used(solver: Any) -> int:
    """All the work that Z3 has done in this process."""
    statistics = solver.statistics()
    counts = (statistics[n] for n in reversed(range(len(statistics))))
    return next((int(count) for name, count in counts if name == "rlimit count"), 0)


def _check(solver: Any, seconds: float, budget: Budget) -> Any:
    """Run Z3 in another thread, so that this one can stop it at Ctrl-C or at the deadline."""
    solver.set(rlimit=max(1, min(int(seconds * UNITS_PER_SECOND), 2**32 - 1)), ctrl_c=False)
    answers: list[Any] = []

    def work() -> None:
        try:
            answers.append(solver.check())
        except Exception as error:
            answers.append(error)

    used, worker = _units_used(solver), threading.Thread(target=work, daemon=True)
    collects = gc.isenabled()
    try:
        # A collection would free terms while the other thread works on Z3's context.
        gc.disable()
        worker.start()
        while not answers and not budget.is_late:
            worker.join(_POLL)
    finally:
        # No other call into Z3 is safe until this one has returned.
        while worker.ident is not None and not answers:
            solver.interrupt()
            time.sleep(_POLL / 10)
        if collects:
            gc.enable()
    worker.join()
    if isinstance(answers[0], Exception):
        raise answers[0]
    budget.charge((_units_used(solver) - used) % 2**32 / UNITS_PER_SECOND)
    return answers[0]


def solve(
    *conditions: Condition,
    seconds: float = 10.0,
    budget: Budget | None = None,
    exact: bool = True,
    extra: Mapping[str, Lemmas] | None = None,
) -> Answer:
    """Whether the conditions can all hold. To prove a claim, solve its negation.

    It does at most `seconds` of nominal work, which it charges to `budget`.
    """
    budget = budget or Budget(seconds)
    floor = budget.seconds - seconds
    goal = z3.simplify(lift(all_of(*conditions)))
    if (coarse := without_circuits(goal)) is not None:
        solver = z3.SimpleSolver()
        solver.add(all_of(coarse, *lemmas(coarse, Detail.SIZES, extra or {})))
        if _check(solver, min(seconds, budget.left) / 8, budget) == z3.unsat:
            return Answer("unsat")
    answer, tried = Answer("unknown"), -1
    for detail in list(Detail)[: None if exact else Detail.EXACT]:
        known = lemmas(goal, detail, extra or {})
        if len(known) == tried:
            continue
        tried, left = len(known), budget.seconds - floor
        if min(left, budget.left) <= 0:
            return Answer("unknown", answer.model)
        if detail == Detail.EXACT and answer.status == "sat":
            # Most false claims fail on ordinary floats, and there Z3 has only to compute.
            solver = z3.Then(z3.Repeat(z3.Then("simplify", "propagate-values")), "smt").solver()
            solver.add(all_of(goal, *known, *_ordinary_inputs(goal, answer.model, extra or {})))
            if _check(solver, left / 8, budget) == z3.sat:
                return Answer("sat", solver.model())
        solver = z3.Solver() if detail == Detail.EXACT else z3.SimpleSolver()
        solver.add(all_of(goal, *known))
        status = _check(solver, left, budget)
        if status == z3.unsat:
            return Answer("unsat")
        answer = (
            Answer("sat", solver.model()) if status == z3.sat else Answer("unknown", answer.model)
        )
    return answer
