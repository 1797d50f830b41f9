"""Answers the usual questions about padding values without Z3, which is slow to import.

Each function returns `ASK_SOLVER` for a question that is not one of those. `proofs/` proves the
table. The other answers come from running the body on the very values in question.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from enum import Enum
from itertools import islice, product

from padfold._core import op_names
from padfold.analysis.bodies import multiply_add
from padfold.analysis.scalars import is_integer
from padfold.ir import Constant, Op, Type, Value, linalg
from padfold.patterns.pad.bodies import may_trap
from padfold.patterns.pad.questions import Lane, Plan, Question
from padfold.rewriting.pattern import Declined


class Open(Enum):
    ASK_SOLVER = 0


ASK_SOLVER = Open.ASK_SOLVER

# Pairs of factors whose product, added to any number, gives that number. The first is the default.
NEUTRAL_FACTORS: dict[tuple[str, str], tuple[tuple[float, float], ...]] = {
    ("arith.mulf", "arith.addf"): ((-0.0, 0.0), (0.0, -0.0)),
    ("arith.muli", "arith.addi"): ((0, 0),),
}
FLOAT_TYPES = tuple(map(Type, ("f16", "bf16", "f32", "f64")))
_MOST_CANDIDATES = 80
_INTEGER_OPS, _FLOAT_OPS = frozenset(op_names("integer")), frozenset(op_names("float"))


def usual_values(type: Type) -> list[bytes]:
    """The identities of the usual operators, and the factors that make them."""
    if type.kind in ("int", "index"):
        half = 1 << type.bits - 1
        numbers = [n % (2 * half) for n in (0, 1, -1, -half, half - 1)]
        return [number.to_bytes(type.width, "little") for number in numbers]
    if type.kind == "complex":
        parts = [(0.0, 0.0), (-0.0, -0.0), (-0.0, 0.0), (0.0, -0.0), (1.0, 0.0)]
        return [type.encode(complex(*pair)) for pair in parts]
    found = []
    for real in (0.0, -0.0, 1.0, -math.inf, math.inf, math.nan, -1.0):
        with suppress(ValueError, OverflowError):
            found.append(type.encode(real))
    return found


def search(
    op: linalg.Structured, question: Question, preferred: Sequence[Sequence[bytes]], thorough: bool
) -> Plan | Declined | Open:
    """As `search.search`."""
    if not thorough or may_trap(op) or any(inner.flags for inner in op.body.ops):
        return ASK_SOLVER
    lanes = [lane for lane in question.lanes if lane.kept]
    if question.target is None:
        return _factors(op, lanes, preferred)
    return ASK_SOLVER if any(preferred) else _reaching_target(op, question, lanes)


def _factors(
    op: linalg.Structured, lanes: Sequence[Lane], preferred: Sequence[Sequence[bytes]]
) -> Plan | Open:
    """For `init + a * b`, where every padded iteration reads the borders of both `a` and `b`."""
    arguments, found = op.body.arguments, multiply_add(op)
    if len(arguments) != 3 or found is None:
        return ASK_SOLVER
    names = found.multiply.name, found.add.name
    if names not in NEUTRAL_FACTORS or not all(x.only_widens for x in (found.term, *found.factors)):
        return ASK_SOLVER
    if {factor.source for factor in found.factors} != set(arguments[:2]):
        return ASK_SOLVER
    types = [value.type for inner in op.body.ops for value in inner.operands]
    is_modelled = all(type in FLOAT_TYPES or is_integer(type) for type in types)
    if not is_modelled or not all(lane.padded >= {0, 1} for lane in lanes) or any(preferred[2]):
        return ASK_SOLVER
    pairs = [
        [
            Constant.of(number, argument.type)
            for number, argument in zip(pair, arguments, strict=False)
        ]
        for pair in NEUTRAL_FACTORS[names]
    ]
    listed = [{pair[side].tobytes() for pair in pairs} for side in (0, 1)]
    # The solver may find a partner for any other value that the lanes hold already.
    if not all(listed[side].issuperset(preferred[side]) for side in (0, 1)):
        return ASK_SOLVER
    best = max(pairs, key=lambda pair: sum(pair[n].tobytes() in preferred[n] for n in (0, 1)))
    return Plan((*best, None), frozenset(lane.loop for lane in lanes), {})


def _reaching_target(
    op: linalg.Structured, question: Question, lanes: Sequence[Lane]
) -> Plan | Declined | Open:
    """Borders on which the body yields the target, whatever the operands without one hold."""
    arguments = op.body.arguments

    def yields(lane: Lane, borders: dict[int, bytes]) -> list[bytes | Open | None]:
        known = [borders[n] if n in lane.padded else raw for n, raw in enumerate(question.known)]
        return [yielded(op, known, result) for result in lane.kept]

    for lane in (lane for lane in lanes if not lane.padded):
        if any(found not in (question.target, ASK_SOLVER) for found in yields(lane, {})):
            return Declined(f"no operand has the padded lanes of loop {lane.loop}")
    operands = sorted({operand for lane in lanes for operand in lane.padded})
    candidates = product(*(dict.fromkeys(usual_values(arguments[n].type)) for n in operands))
    for candidate in islice(candidates, _MOST_CANDIDATES):
        borders = dict(zip(operands, candidate, strict=True))
        if all(found == question.target for lane in lanes for found in yields(lane, borders)):
            values = [
                Constant.from_bytes(argument.type, borders[n]) if n in borders else None
                for n, argument in enumerate(arguments)
            ]
            return Plan(tuple(values), frozenset(lane.loop for lane in lanes), {})
    return ASK_SOLVER


def yielded(
    op: linalg.Structured, known: Sequence[bytes | None], result: int
) -> bytes | Open | None:
    """What the body yields on these elements. None claims nothing, and so is always safe."""
    values: dict[Value, bytes | Open | None] = dict(zip(op.body.arguments, known, strict=True))

    def read(value: Value) -> bytes | Open | None:
        if value in values:
            return values[value]
        constant = None if value.type.is_tensor else value.constant
        return constant.tobytes() if constant else None

    for inner in op.body.ops[:-1]:
        if inner.operands:
            found = _result(inner, [read(value) for value in inner.operands])
            values.update(dict.fromkeys(inner.results, found))
    return read(op.body.yielded[result])


def _result(op: Op, operands: Sequence[bytes | Open | None]) -> bytes | Open | None:
    if op.flags or ASK_SOLVER in operands:
        return ASK_SOLVER
    if op.name == "arith.select" and isinstance(condition := operands[0], bytes):
        return operands[1] if condition[0] & 1 else operands[2]
    known = [raw for raw in operands if isinstance(raw, bytes)]
    if len(known) < len(operands):
        return ASK_SOLVER if any(_may_decide(op.name, raw) for raw in known) else None
    found = op._fold(known)
    return ASK_SOLVER if found is None else None if isinstance(found, str) else found


def _may_decide(name: str, operand: bytes) -> bool:
    """Whether this operand alone may give the op's result, as in x & 0."""
    if name in ("arith.andi", "arith.muli"):
        return not any(operand)
    return name in _INTEGER_OPS and name not in ("arith.addi", "arith.subi", "arith.xori")


def needed(op: linalg.Structured, result: int) -> set[int]:
    """Operands without which `yielded` gives None: a float op needs every one of its own."""
    found, seen = set[int](), set[Op]()
    pending, body = [op.body.yielded[result]], op.body
    while pending:
        value = pending.pop()
        if (inner := value.op) is None:
            found.update([value.index] if value.block == body else ())
        elif inner.name in _FLOAT_OPS and inner not in seen:
            seen.add(inner)
            pending += inner.operands
    return found
