"""Finds out that the original always traps, so that any program at all could stand for it.

The assumptions say that no op traps, but of a body they speak at most for one index or trip that
the solver may choose. So each body is also tried at a few indices and trips that it has whenever it
has any. If it is sure to trap at one of those, it never ran to its end.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import z3

from padfold import smt
from padfold.smt import UnsupportedError
from padfold.smt.lemmas import applications
from padfold.smt.terms import (
    LEMMAS,
    Condition,
    Integer,
    Term,
    all_of,
    any_of,
    choose,
    lift,
    lower,
    negate,
    same,
)
from padfold.verify.symbolic.context import Context, Index, UnprovedError, any_index, inside
from padfold.verify.symbolic.sites import Site

# The most that one question may take, in nominal seconds.
_SECONDS = 0.25


class Body(NamedTuple):
    """The body of an op or a loop of the original."""

    source: str
    """Describes the op."""
    site: Site
    reached: Condition
    trips: Sequence[tuple[Term, Integer]]
    """Per loop around it, outermost first: the variable for its trip, and how many there are."""


def require_a_run(context: Context, bodies: Sequence[Body]) -> None:
    """Raise if the original is found to trap on every input, or whenever some body runs."""
    if _solve(context, seconds=1).status == "unsat":
        raise UnprovedError("the original traps on every input")
    for body in bodies:
        # A body that reads what is not modelled is not found to trap.
        with suppress(UnsupportedError):
            if _always_traps(context, body):
                message = (
                    f"the original traps on every input that runs the body of the {body.source}"
                )
                raise UnprovedError(message)


def _solve(context: Context, *conditions: Condition, seconds: float = _SECONDS) -> smt.Answer:
    context.step()
    goal = lift(all_of(*context.assumptions, *conditions))
    # Indices need their exact meaning. That of floats takes seconds, and seldom shows a trap.
    exact = not any(map(_is_float_op, applications([goal])))
    budget, lemmas = context.budget, context.lemmas
    return smt.solve(goal, seconds=seconds, budget=budget, exact=exact, extra=lemmas)


def _is_float_op(term: Term) -> bool:
    """The other functions that have lemmas all take or give an integer."""
    return term.decl().name() in LEMMAS and not any(map(z3.is_int, (term, *term.children())))


def _always_traps(context: Context, body: Body) -> bool:
    extents, variables = body.site.extents, [trip for trip, _ in body.trips]
    index, counts = any_index(extents), [count for _, count in body.trips]
    with context.within(body.reached, inside(index, extents)):
        if (trap := lower(body.site.visit(index))) is False:
            return False
        # The assumptions say that the trip which the variables name does not trap. Ask for another.
        others = any_index(counts)
        goal = _on_trips(all_of(*context.conditions, trap), variables, others)
    found = _solve(context, goal)
    if found.status == "unsat":
        return False
    places = [*_corners(extents), *_suspected(found.model, index, extents)]
    with context.within():
        traps = any_of(*map(body.site.visit, places))
    runs = all_of(body.reached, *(extent > 0 for extent in extents))
    # What a loop carries is known for one trip only, so each choice of trips is asked by itself.
    for trips in [*_corners(counts), *_suspected(found.model, others, counts)]:
        reached, trapped = (_on_trips(x, variables, trips) for x in (runs, traps))
        is_sure = _solve(context, reached, negate(trapped)).status == "unsat"
        if is_sure and _solve(context, reached).status != "unsat":
            return True
    return False


def _corners(extents: Index) -> list[Index]:
    """The first and the last index, and for a box of several loops the ends of each."""
    loops = tuple(loop for loop, extent in enumerate(extents) if not same(extent, 1))
    ends = dict.fromkeys([(), loops, *((loop,) for loop in loops)])
    return [[n - 1 if loop in last else 0 for loop, n in enumerate(extents)] for last in ends]


def _suspected(model: Any, variables: Index, extents: Index) -> Iterator[Index]:
    """The index that a model gives the variables, or the nearest one in the box."""
    if model is not None and extents:
        values = (model.eval(lift(x), model_completion=True).as_long() for x in variables)
        yield [choose(x < n, x, n - 1) for x, n in zip(values, extents, strict=True)]


def _on_trips(condition: Condition, variables: Index, trips: Index) -> Condition:
    # The number of an inner loop's trips may depend on the trip of an outer one.
    for variable, trip in zip(reversed(variables), reversed(trips), strict=True):
        condition = z3.substitute(lift(condition), (variable, lift(trip)))
    return lower(condition)
