"""Solves in stages: functions uninterpreted, then with ever costlier lemmas about them."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

import z3

from padfold.smt.budget import Budget
from padfold.smt.scalars import WIDE, fits
from padfold.smt.terms import LEMMAS, Condition, Lemmas, Term, all_of, lift

# Lemmas mention new applications, whose lemmas mention more. Two rounds reach those that matter.
_ROUNDS = 2
# The stages after the first, which has no lemmas.
_SIZES, _CHEAP, _EXACT = 1, 2, 3
# Z3 counts its work in units of its own, and does about this many in a second.
UNITS_PER_SECOND = 3_000_000
# How often a wait for Z3 looks up, in seconds.
_POLL = 0.05


class Answer(NamedTuple):
    status: Literal["unsat", "sat", "unknown"]
    """Only "unsat" is certain: a model may give `exp` a value that it does not have."""
    model: Any = None


def applications(terms: Iterable[Term], seen: dict[int, Term]) -> Iterator[Term]:
    """Each application of an uninterpreted function, once. `seen` keeps visited terms alive."""
    # Z3's C interface is ten times quicker here than a Python object per subterm.
    c = z3.main_ctx().ref()
    for root in terms:
        stack = [root.as_ast()]
        while stack:
            ast = stack.pop()
            if (key := z3.Z3_get_ast_id(c, ast)) in seen:
                continue
            seen[key] = root
            if z3.Z3_get_decl_kind(c, z3.Z3_get_app_decl(c, ast)) == z3.Z3_OP_UNINTERPRETED:
                yield _wrapped(ast)
            stack += (z3.Z3_get_app_arg(c, ast, n) for n in range(z3.Z3_get_app_num_args(c, ast)))


def _wrapped(ast: Any) -> Term:
    """A term of the class that its sort calls for."""
    term = z3.ExprRef(ast)
    return term.decl()(*term.children())


def _is_about_sizes(term: Term) -> bool:
    return bool(z3.is_int(term) or term.decl().name().startswith("bits"))


def lemmas(goal: Term, stage: int, extra: Mapping[str, Lemmas]) -> list[Term]:
    """What is known about the functions in `goal`, as far as this stage goes."""
    found: list[Term] = []
    seen: dict[int, Term] = {}
    frontier = [goal]
    for _ in range(_ROUNDS):
        facts = []
        for term in applications(frontier, seen):
            if stage == _SIZES and not _is_about_sizes(term):
                continue
            name = term.decl().name()
            known = LEMMAS.get(name) or extra.get(name) or Lemmas()
            wanted = [known.cheap, known.exact] if stage == _EXACT else [known.cheap]
            facts += [lemma(term, *term.children()) for lemma in wanted if lemma]
            if name.endswith(WIDE):
                facts.append(fits(term))
        frontier = [lift(fact) for fact in facts if fact is not True]
        found += frontier
    return found


def quick_solver(units: int) -> Any:
    """A solver for questions that are too short to need interrupting."""
    solver = z3.SimpleSolver()
    # Z3's own handler would take Ctrl-C for itself, and Python would never hear of it.
    solver.set(rlimit=units, ctrl_c=False)
    return solver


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
    try:
        worker.start()
        while not answers and time.monotonic() < budget.deadline:
            worker.join(_POLL)
    finally:
        # No other call into Z3 is safe until this one has returned.
        while worker.ident is not None and not answers:
            solver.interrupt()
            time.sleep(_POLL / 10)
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
    answer, tried = Answer("unknown"), -1
    for stage in range((_EXACT if exact else _CHEAP) + 1):
        known = lemmas(goal, stage, extra or {}) if stage else []
        if len(known) == tried:
            continue
        tried, left = len(known), budget.seconds - floor
        if min(left, budget.left) <= 0:
            return Answer("unknown", answer.model)
        solver = z3.Solver() if stage == _EXACT else z3.SimpleSolver()
        solver.add(goal, *known)
        status = _check(solver, left, budget)
        if status == z3.unsat:
            return Answer("unsat")
        answer = (
            Answer("sat", solver.model()) if status == z3.sat else Answer("unknown", answer.model)
        )
    return answer
