"""Follows a scalar back through the ops and choices that made it, as far as its reductions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from padfold.smt import Scalar
from padfold.smt.scalars import Applied, Chosen, origin_of
from padfold.smt.terms import Condition, all_of, identity, negate
from padfold.verify.symbolic.context import Context, inside
from padfold.verify.symbolic.reductions.reduction import Ended, Lane


class UndecidedError(Exception):
    """A rule has to be tried twice: where `condition` holds, and where it does not."""

    def __init__(self, condition: Condition) -> None:
        self.condition = condition


class Mention(NamedTuple):
    """A result of a reduction, inside a scalar."""

    lane: Lane
    guard: Condition
    """The choices in the scalar that lead to it."""


class Visit(NamedTuple):
    value: Scalar
    guard: Condition
    user: Applied | None
    """The nearest op that takes it, on the way from the whole."""


def sources_of(value: Scalar) -> Sequence[Scalar]:
    origin = origin_of(value)
    if isinstance(origin, Chosen):
        return origin.then, origin.otherwise
    return origin.operands if isinstance(origin, Applied) else ()


def lane_of(value: Scalar) -> Lane | None:
    origin = origin_of(value)
    return origin.lane if isinstance(origin, Ended) else None


def visits(whole: Scalar) -> Iterator[Visit]:
    """`whole` and all that it is made of, each once, the nearest first."""
    found, seen = [Visit(whole, True, None)], {id(whole)}
    for visit in found:
        yield visit
        value, guard, user = visit
        origin = origin_of(value)
        for position, source in enumerate(sources_of(value)):
            if id(source) in seen:
                continue
            seen.add(id(source))
            if isinstance(origin, Chosen):
                taken = negate(origin.condition) if position else origin.condition
                found.append(Visit(source, all_of(guard, taken), user))
            elif isinstance(origin, Applied):
                found.append(Visit(source, guard, origin))


def lanes_in(value: Scalar) -> list[Mention]:
    """The lanes whose results `value` reads, each once."""
    found: dict[object, Mention] = {}
    for part, guard, _ in visits(value):
        if lane := lane_of(part):
            found.setdefault((lane.reduction, *map(identity, lane.point)), Mention(lane, guard))
    return list(found.values())


def settled(context: Context, condition: Condition) -> bool:
    """Whether `condition` holds, if the present case says so."""
    if not isinstance(decided := context.decide(condition), bool):
        raise UndecidedError(decided)
    return decided


def is_real(context: Context, lane: Lane) -> bool:
    """Whether its point is in bounds. Elsewhere its result is not that of its steps."""
    return settled(context, inside(lane.point, lane.reduction.parallel))
