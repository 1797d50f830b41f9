"""Solves in stages: functions uninterpreted, then with ever costlier lemmas about them."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

import z3

from padfold.smt.scalars import WIDE, fits
from padfold.smt.terms import LEMMAS, Condition, Lemmas, Term, all_of, lift

# Lemmas mention new applications, whose lemmas mention more. Two rounds reach those that matter.
_ROUNDS = 2
# The stages after the first, which has no lemmas.
_SIZES, _CHEAP, _EXACT = 1, 2, 3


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
    for stage in range((_EXACT if exact else _CHEAP) + 1):
        known = lemmas(goal, stage, extra or {}) if stage else []
        if len(known) == tried:
            continue
        tried, left = len(known), deadline - time.monotonic()
        if left <= 0:
            return Answer("unknown", answer.model)
        solver = z3.Solver() if stage == _EXACT else z3.SimpleSolver()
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
