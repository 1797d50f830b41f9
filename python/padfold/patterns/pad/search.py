"""Finds neutral values: the usual ones first, and then whatever Z3 can construct."""

from __future__ import annotations

import heapq
import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice

from padfold import smt
from padfold.ir import Constant, Type, Value, linalg
from padfold.patterns.pad.questions import Lane, Plan, Question
from padfold.patterns.pad.standard import usual_values
from padfold.patterns.pad.trials import Trial, bytes_of
from padfold.rewriting.pattern import Declined
from padfold.smt import Scalar
from padfold.smt.terms import Condition, lower

_CANDIDATES = 80
_PROOFS = 8
_ROUNDS = 6
# The work that one question to Z3 may take, in the nominal seconds of `smt.Budget`.
_SECONDS = 2.0
# A large body gets fewer candidates, so that about this many of its ops are evaluated in all.
_EVALUATIONS = 20_000
# Z3 seldom finds a float that is not a usual one, and is slow to give up.
_FLOAT_GUESS_SECONDS = 0.25
# Values for everything arbitrary. They refute most wrong candidates without a solver.
_SAMPLES = (1, -0.0, -1, 0, math.inf)

Borders = Mapping[int, bytes]


def search(
    op: linalg.Structured, question: Question, preferred: Sequence[Sequence[bytes]], thorough: bool
) -> Plan | Declined:
    """Unless it is `thorough`, only the preferred values are tried."""
    try:
        lanes = tuple(
            lane
            for lane in question.lanes
            if lane.kept or not _is_neutral(op, question._replace(lanes=(lane,)), {})
        )
        question = question._replace(lanes=lanes)
        options = {
            operand: _options(op, operand, preferred[operand], thorough)
            for operand in sorted({operand for lane in lanes for operand in lane.padded})
        }
        # Values that suit every accumulator come first: the checker proves those step by step.
        found = _try(op, question._replace(no_negative_zero=frozenset()), options)
        if found is None and thorough and question.no_negative_zero:
            found = _try(op, question, options)
        # No float cancels an infinity, and Z3 would be slow to find that out.
        reached = [op.operands[n].type.element for lane in lanes for n in _reached(op, lane)]
        if found is None and thorough and all(type.kind != "float" for type in reached):
            found = _construct(op, question, {}, list(options))
    except smt.UnsupportedError as error:
        return Declined(f"no padding value can be proved harmless, as {error}")
    if found is None:
        return Declined(_obstacle(op, question))
    return _plan(op, question, found)


def complete(
    op: linalg.Structured, question: Question, given: Sequence[bytes | None], start: bytes | None
) -> Plan | Declined:
    """`start` is the value of every element of the only init, if that is known."""
    fixed = {operand: raw for operand, raw in enumerate(given) if raw is not None}
    free = sorted({operand for lane in question.lanes for operand in lane.padded} - fixed.keys())
    options = {operand: _options(op, operand, (), True) for operand in free}
    options |= {operand: {raw: 0} for operand, raw in fixed.items()}
    try:
        found = _try(op, question, options)
        if found is None:
            found = _construct(op, question, fixed, free)
        if found is None and start is not None and not free:
            found = fixed if _is_neutral_from(op, question, fixed, start) else None
        if found is None:
            return Declined(_counterexample(op, question, next(_combinations(options))))
    except smt.UnsupportedError as error:
        return Declined(f"they cannot be checked, as {error}")
    return _plan(op, question, found)


def _plan(op: linalg.Structured, question: Question, borders: Borders) -> Plan:
    arguments = enumerate(op.body.arguments)
    values = tuple(
        Constant.from_bytes(a.type, borders[n]) if n in borders else None for n, a in arguments
    )
    return Plan(values, frozenset(lane.loop for lane in question.lanes), {})


def _options(
    op: linalg.Structured, operand: int, preferred: Sequence[bytes], thorough: bool
) -> dict[bytes, int]:
    """The values to try, each with its cost. Passing over a preferred one costs most."""
    type = op.body.arguments[operand].type
    used = [value for inner in op.walk() for value in inner.operands]
    others = [*usual_values(type), *filter(None, (_constant_as(value, type) for value in used))]
    ordered = dict.fromkeys([*preferred, *(others if thorough else ())])
    return {raw: n + 8 * bool(preferred and raw not in preferred) for n, raw in enumerate(ordered)}


def _constant_as(value: Value, type: Type) -> bytes | None:
    """A constant of the body. An integer may meet the operand after a cast, as an offset does."""
    if type.kind in ("int", "index") and (number := value.as_int) is not None:
        return (number % (1 << type.bits)).to_bytes(type.width, "little")
    constant = value.constant if value.type == type else None
    return constant.tobytes() if constant else None


def _combinations(options: Mapping[int, Mapping[bytes, int]]) -> Iterator[dict[int, bytes]]:
    """Cheapest first, and among equals those that change an earlier operand."""
    operands = sorted(options, reverse=True)
    lists = [list(options[operand].items()) for operand in operands]
    start = (0,) * len(lists)
    queue, seen = [(0, start)], {start}
    while queue:
        _, places = heapq.heappop(queue)
        yield {n: choices[at][0] for n, choices, at in zip(operands, lists, places, strict=True)}
        for step in range(len(lists)):
            after = (*places[:step], places[step] + 1, *places[step + 1 :])
            if after[step] < len(lists[step]) and after not in seen:
                seen.add(after)
                cost = sum(choices[at][1] for choices, at in zip(lists, after, strict=True))
                heapq.heappush(queue, (cost, after))


def _try(
    op: linalg.Structured, question: Question, options: Mapping[int, Mapping[bytes, int]]
) -> Borders | None:
    candidates = list(islice(_combinations(options), _CANDIDATES))
    if len(options) > 2:
        # With many operands, one value for all of them is far down the list, and often right.
        shared = [raw for raw in options[min(options)] if all(raw in o for o in options.values())]
        candidates += [dict.fromkeys(options, raw) for raw in shared]
    cost = len(op.walk()) * max(1, len(question.lanes))
    affordable = candidates[: max(2, _EVALUATIONS // cost)]
    likely = (borders for borders in affordable if _refutation(op, question, borders) is None)
    return next((b for b in islice(likely, _PROOFS) if _is_neutral(op, question, b)), None)


def _scalars(op: linalg.Structured, borders: Borders) -> dict[int, Scalar]:
    arguments = op.body.arguments
    return {n: smt.constant(arguments[n].type, raw) for n, raw in borders.items()}


def _harm(trial: Trial, question: Question, borders: Mapping[int, Scalar]) -> Condition:
    lanes = question.lanes
    return smt.any_of(
        *(trial.harm(question, x, trial.arguments(question, x, borders)) for x in lanes)
    )


def _is_neutral(op: linalg.Structured, question: Question, borders: Borders) -> bool:
    harm = _harm(Trial(op), question, _scalars(op, borders))
    return harm is False or smt.solve(harm, seconds=_SECONDS).status == "unsat"


def _is_neutral_from(
    op: linalg.Structured, question: Question, borders: Borders, start: bytes
) -> bool:
    """By induction: they are neutral for the first accumulator, and no iteration ends that."""
    types = [argument.type for argument in op.body.arguments]
    before = smt.variable(types[-1])
    step = Trial(op).run([*map(smt.variable, types[:-1]), before])
    trial = Trial(op)
    for lane in question.lanes:
        *inputs, own = trial.arguments(question, lane, _scalars(op, borders))
        first, old, new = (
            trial.harm(question, lane, [*inputs, accumulator if lane.kept else own])
            for accumulator in (smt.constant(types[-1], start), before, step.values[0])
        )
        broken = smt.any_of(first, smt.all_of(smt.negate(old), new))
        if smt.solve(broken, seconds=10 * _SECONDS).status != "unsat":
            return False
    return True


def _sampled(
    op: linalg.Structured, number: float, chosen: Mapping[Hashable, bytes] | None = None
) -> Trial:
    def pick(key: Hashable, type: Type) -> Scalar:
        return smt.constant(type, (chosen or {}).get(key) or _sample(type, number))

    return Trial(op, pick)


def _sample(type: Type, number: float) -> bytes:
    if type.kind in ("int", "index"):
        return (int(min(number, 7)) % (1 << type.bits)).to_bytes(type.width, "little")
    with suppress(ValueError, OverflowError):
        return type.encode(complex(number, number) if type.kind == "complex" else float(number))
    return bytes(type.width)


def _refutation(
    op: linalg.Structured, question: Question, borders: Borders
) -> tuple[Trial, Lane] | None:
    scalars = _scalars(op, borders)
    for number in _SAMPLES:
        trial = _sampled(op, number)
        for lane in question.lanes:
            if lower(trial.harm(question, lane, trial.arguments(question, lane, scalars))) is True:
                return trial, lane
    return None


def _construct(
    op: linalg.Structured, question: Question, fixed: Borders, free: Sequence[int]
) -> Borders | None:
    """Solve for values that pass the samples, and add each counterexample to the samples."""
    arguments = op.body.arguments
    unknowns = {operand: smt.variable(arguments[operand].type) for operand in free}
    samples = [_sampled(op, number) for number in _SAMPLES]
    floats = any(unknown.type.kind in ("float", "complex") for unknown in unknowns.values())
    seconds = _FLOAT_GUESS_SECONDS if floats else _SECONDS
    for _ in range(_ROUNDS if free else 0):
        harms = [_harm(trial, question, _scalars(op, fixed) | unknowns) for trial in samples]
        guess = smt.solve(smt.negate(smt.any_of(*harms)), seconds=seconds)
        if guess.status != "sat":
            break
        borders = {**fixed, **{n: smt.read(guess.model, value) for n, value in unknowns.items()}}
        trial = Trial(op)
        check = smt.solve(_harm(trial, question, _scalars(op, borders)), seconds=_SECONDS)
        if check.status != "sat":
            return borders if check.status == "unsat" else None
        samples.append(_replayed(op, trial, check))
    return None


def _replayed(op: linalg.Structured, trial: Trial, answer: smt.Answer) -> Trial:
    return _sampled(op, 0, {key: smt.read(answer.model, v) for key, v in trial.picked.items()})


def _reached(op: linalg.Structured, lane: Lane) -> list[int]:
    """The inputs whose real elements a padded iteration brings into a real result."""
    others = lane.moving - lane.padded if lane.kept else ()
    return [operand for operand in others if operand < len(op.inputs) and op.reads(operand)]


def _obstacle(op: linalg.Structured, question: Question) -> str:
    for lane in question.lanes:
        if reach := _reached(op, lane):
            return (
                f"the padded window of loop {lane.loop} reaches real elements of operand "
                f"{min(reach)}, and no padding value cancels them"
            )
    if any(lane.kept for lane in question.lanes):
        return "no padding value was found that leaves the result unchanged"
    return "no padding value was found that keeps the padded iterations from trapping"


def _counterexample(op: linalg.Structured, question: Question, borders: Borders) -> str:
    scalars, found = _scalars(op, borders), _refutation(op, question, borders)
    for lane in question.lanes if found is None else ():
        trial = Trial(op)
        harm = trial.harm(question, lane, trial.arguments(question, lane, scalars))
        if (answer := smt.solve(harm, seconds=_SECONDS)).status == "sat":
            found = _replayed(op, trial, answer), lane
            break
    if found is None:
        return "they could not be proved harmless within the solver's limit"
    trial, lane = found
    arguments, first = trial.arguments(question, lane, scalars), len(op.inputs)
    outcome = trial.run(arguments)
    reads = ", ".join(_show(value) or "?" for value in arguments[:first])
    start = f"counterexample: a padded iteration of loop {lane.loop} reads ({reads})"
    for result in sorted(lane.kept):
        old, new = arguments[first + result], outcome.values[result]
        if lower(outcome.trap) is not True and lower(smt.agrees(old, new)) is not True:
            if (after := _show(new)) is None:
                return f"possible {start} and is not known to keep the accumulator {_show(old)}"
            return f"{start} and turns the accumulator {_show(old)} into {after}"
    return f"{start} and traps"


def _show(value: Scalar) -> str | None:
    raw = bytes_of(value)
    return None if raw is None else str(value.type.decode(raw))
