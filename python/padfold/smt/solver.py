"""Solves in stages: functions uninterpreted, then with cheap lemmas, then with exact ones."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

import z3

from padfold.smt.scalars import WIDE, fits
from padfold.smt.terms import LEMMAS, Condition, Lemmas, Term, all_of, lift

# Lemmas mention new applications, whose lemmas mention more. Two rounds reach those that matter.
_ROUNDS = 2


class Answer(NamedTuple):
    status: Literal["unsat", "sat", "unknown"]
    """Only "unsat" is certain: a model may give `exp` a value that it does not have."""
    model: Any = None


def applications(terms: Iterable[Term], seen: dict[int, Term]) -> Iterator[Term]:
    """Each application of an uninterpreted function, once. `seen` keeps visited terms alive."""
    stack = list(terms)
    while stack:
        term = stack.pop()
        if term.get_id() not in seen:
            seen[term.get_id()] = term
            if term.decl().kind() == z3.Z3_OP_UNINTERPRETED:
                yield term
            stack += term.children()


def lemmas(goal: Term, exact: bool, extra: Mapping[str, Lemmas]) -> list[Term]:
    """What is known about the functions in `goal`."""
    found: list[Term] = []
    seen: dict[int, Term] = {}
    frontier = [goal]
    for _ in range(_ROUNDS):
        facts = []
        for term in applications(frontier, seen):
            name = term.decl().name()
            known = LEMMAS.get(name) or extra.get(name) or Lemmas()
            wanted = [known.cheap, known.exact] if exact else [known.cheap]
            facts += [lemma(term, *term.children()) for lemma in wanted if lemma]
            if name.endswith(WIDE):
                facts.append(fits(term))
        frontier = [lift(fact) for fact in facts if fact is not True]
        found += frontier
    return found


def solve(
    *conditions: Condition,
    seconds: float = 10.0,
    exact: bool = True,
    extra: Mapping[str, Lemmas] | None = None,
) -> Answer:
    """Whether the conditions can all hold. To prove a claim, solve its negation."""
    deadline = time.monotonic() + seconds
    goal = z3.simplify(lift(all_of(*conditions)))
    answer, tried = Answer("unknown"), -1
    for stage in range(3 if exact else 2):
        known = lemmas(goal, stage == 2, extra or {}) if stage else []
        if len(known) == tried:
            continue
        tried, left = len(known), deadline - time.monotonic()
        if left <= 0:
            return Answer("unknown", answer.model)
        solver = z3.Solver() if stage == 2 else z3.SimpleSolver()
        solver.set(timeout=max(1, int(1000 * min(left, 4e6))))
        solver.add(goal, *known)
        status = solver.check()
        if status == z3.unsat:
            return Answer("unsat")
        if status == z3.sat:
            answer = Answer("sat", solver.model())
        elif "interrupted" in solver.reason_unknown():
            raise KeyboardInterrupt
        else:
            answer = Answer("unknown", answer.model)
    return answer
