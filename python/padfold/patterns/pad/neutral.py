"""What padded iterations must read, so that they change no real element and cannot trap.

The answers are cached by body, and Z3 is imported only for a question that needs it.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

from padfold.analysis.scalars import uniform
from padfold.ir import Constant, linalg
from padfold.patterns.pad import standard
from padfold.patterns.pad.bodies import (
    avoids_negative_zero,
    fingerprint,
    has_negative_zero,
    may_trap,
    raw,
)
from padfold.patterns.pad.questions import Lane, Plan, Question
from padfold.rewriting.pattern import Declined

T = TypeVar("T")
Choices: TypeAlias = Sequence[Constant]

_CACHE: dict[Hashable, Any] = {}
_CACHE_SIZE = 4096


def plan(
    op: linalg.Structured,
    loops: Mapping[int, bool],
    preferred: Callable[[int], Choices],
    *,
    target: Constant | None = None,
    eager_mask: bool = False,
) -> Plan | Declined:
    """How to lengthen these loops. With each comes whether it is `Lane.witnessed`.

    The `preferred` values of an operand are tried first, and with `eager_mask` a mask comes next.
    With a `target`, padded iterations are to write that value into the lanes of the result.
    """
    count, traps = len(op.operands), may_trap(op)
    if not traps and not (target and loops) and _writes_only_lanes(op, loops):
        return Plan((None,) * count, frozenset(), {})
    question = _question(op, loops, target)
    lanes = question.lanes
    if target is not None and (moved := _moved_operand(op, lanes)) is not None:
        values = tuple(target if operand == moved else None for operand in range(count))
        return Plan(values, frozenset(loops), {})
    maskable = isinstance(op, linalg.Generic) and any(lane.kept for lane in lanes)
    read = {operand for lane in lanes for operand in lane.padded}
    choices = tuple(
        tuple(value.tobytes() for value in preferred(operand)) if operand in read else ()
        for operand in range(count)
    )
    thorough = not (maskable and eager_mask)
    found: Plan | Declined = Declined("no lane is known")
    if thorough or (read and all(choices[operand] for operand in read)):
        found = _search(op, question, choices, thorough)
    if isinstance(found, Plan) or not maskable:
        return found
    masks = {
        result: frozenset(lane.loop for lane in lanes if result in lane.kept)
        for result in sorted({result for lane in lanes for result in lane.kept})
    }
    if not traps:
        return Plan((None,) * count, frozenset(), masks)
    unkept = tuple(lane._replace(kept=frozenset()) for lane in lanes)
    found = _search(op, question._replace(lanes=unkept), choices, True)
    return found._replace(masks=masks) if isinstance(found, Plan) else found


def complete(
    op: linalg.Structured, loops: Mapping[int, bool], given: Sequence[Constant | None]
) -> Plan | Declined:
    """The `given` values with the missing ones found, or a counterexample."""
    if not may_trap(op) and _writes_only_lanes(op, loops):
        return Plan(tuple(given), frozenset(), {})
    question = _question(op, loops, None)
    from padfold.patterns.pad import search

    fixed = tuple(map(raw, given))
    start = uniform(op.inits[0]) if len(op.inits) == 1 else None
    return _cached(search.complete, op, question, fixed, raw(start))


def yielded(
    op: linalg.Structured, known: Sequence[Constant | None], result: int
) -> Constant | None:
    """What the body yields on these elements, if that is one value whatever the others are."""
    value = op.body.yielded[result]
    if value in op.body.arguments:
        return known[value.index]
    given = tuple(map(raw, known))
    bits = standard.yielded(op, given, result)
    if bits is standard.ASK_SOLVER:
        from padfold.patterns.pad import trials

        bits = _cached(trials.yielded, op, given, result)
    return None if bits is None else Constant.from_bytes(value.type, bits)


def _writes_only_lanes(op: linalg.Structured, loops: Mapping[int, bool]) -> bool:
    """Whether every result has all of these loops, so that no padded iteration is seen."""
    return all(loop in map.positions for map in op.maps[len(op.inputs) :] for loop in loops)


def _question(
    op: linalg.Structured, loops: Mapping[int, bool], target: Constant | None
) -> Question:
    maps, first = op.maps, len(op.inputs)
    # An init that several iterations write holds its border only until the first of them.
    readers = [n for n, map in enumerate(maps) if op.reads(n) and (n < first or map.is_permutation)]
    lanes = tuple(
        Lane(
            loop,
            frozenset(n for n in readers if loop in maps[n].positions),
            frozenset(n for n, map in enumerate(maps) if loop in map.used),
            frozenset(
                r for r, map in enumerate(maps[first:]) if target or loop not in map.positions
            ),
            witnessed,
        )
        for loop, witnessed in sorted(loops.items())
    )
    still = [n < first and not map.used & loops.keys() for n, map in enumerate(maps)]
    known = [uniform(value) if still[n] else None for n, value in enumerate(op.operands)]
    results = () if target else range(len(op.results))
    spared = frozenset(r for r in results if _is_past_negative_zero(op, r, lanes))
    return Question(lanes, tuple(map(raw, known)), raw(target), spared)


def _is_past_negative_zero(op: linalg.Structured, result: int, lanes: Sequence[Lane]) -> bool:
    """A sum cannot be -0.0 once its start or one of its terms is not."""
    operand, total = len(op.inputs) + result, op.body.yielded[result]
    accumulator = op.body.arguments[operand]
    witnessed = [lane.witnessed for lane in lanes if result in lane.kept]
    if not witnessed or total == accumulator or not avoids_negative_zero(total, [accumulator]):
        return False
    if (start := uniform(op.inits[result])) and not has_negative_zero(start):
        return True
    # Under a projection, the first iteration that writes an element is then a real one.
    return all(witnessed) and op.maps[operand].is_projection and avoids_negative_zero(total)


def _moved_operand(op: linalg.Structured, lanes: Sequence[Lane]) -> int | None:
    """The operand that the body only hands on, if it has every one of these lanes."""
    value, *_ = op.body.yielded
    moves = len(op.body.ops) == 1 and value in op.body.arguments
    return value.index if moves and all(value.index in lane.padded for lane in lanes) else None


def _search(
    op: linalg.Structured, question: Question, choices: Sequence[Sequence[bytes]], thorough: bool
) -> Plan | Declined:
    if (found := standard.search(op, question, choices, thorough)) is not standard.ASK_SOLVER:
        return found
    from padfold.patterns.pad import search

    return _cached(search.search, op, question, choices, thorough)


def _cached(function: Callable[..., T], op: linalg.Structured, *arguments: Hashable) -> T:
    key = function, fingerprint(op), len(op.inputs), arguments
    if key not in _CACHE:
        if len(_CACHE) >= _CACHE_SIZE:
            _CACHE.clear()
        _CACHE[key] = function(op, *arguments)
    answer: T = _CACHE[key]
    return answer
