"""Masks: a select on `linalg.index` that tells real iterations from padded ones."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import reduce

from padfold.ir import Builder, Size, Type, Value, linalg

_BOOL = Type("i1")
_ULT = 6


def masked(
    build: Builder,
    op: linalg.Structured,
    operands: Sequence[Value],
    limits: Mapping[int, Mapping[int, Size]],
    border: Value | None = None,
) -> tuple[Value, ...]:
    """`op` on `operands`, as a generic whose results ignore some of its iterations.

    Result `r` ignores those at which a loop `l` has reached `limits[r][l]`. They write `border`,
    or without one they leave the element as it is.
    """
    count = len(op.inputs)
    ends = {r: {loop: build.index(n) for loop, n in limits[r].items()} for r in limits}

    def body(*arguments: Value) -> list[Value]:
        results = list(build.inline(op.body, arguments, build.loop_index))
        for r in ends:
            results[r] = select(build, ends[r], results[r], border or arguments[count + r])
        return results

    return build.generic(operands[:count], operands[count:], op.maps, op.iterators, body)


def select(build: Builder, limits: Mapping[int, Value], real: Value, padded: Value) -> Value:
    """`real` while each loop is below its limit, and `padded` from there on."""
    tests = [
        build.value("arith.cmpi", build.loop_index(loop), limit, type=_BOOL, predicate=_ULT)
        for loop, limit in limits.items()
    ]
    inside = reduce(lambda first, second: build.value("arith.andi", first, second), tests)
    return build.value("arith.select", inside, real, padded)


def limits_of(value: Value) -> tuple[dict[int, Value], Value] | None:
    """The limits and the padded value, if `value` is what `select` makes."""
    choice = value.op
    if choice is None or choice.name != "arith.select":
        return None
    limits, tests = {}, [choice.operands[0].op]
    while tests:
        test = tests.pop()
        if test is not None and test.name == "arith.andi" and test.result.use_count == 1:
            tests += [operand.op for operand in test.operands]
            continue
        if test is None or test.name != "arith.cmpi" or test.attr("predicate") != _ULT:
            return None
        index = test.operands[0].op
        if index is None or index.name != "linalg.index" or index.block != choice.block:
            return None
        limits[index.attr("dim")] = test.operands[1]
    return limits, choice.operands[2]


def is_mask(op: linalg.Structured) -> bool:
    return isinstance(op, linalg.Generic) and any(map(limits_of, op.body.yielded))
