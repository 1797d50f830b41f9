"""generic(fill or splat constant) -> a generic whose body uses the scalar."""

from __future__ import annotations

from padfold.ir import Builder, Value, linalg
from padfold.patterns.generics import Trimmed
from padfold.rewriting.pattern import Declined, Outcome, pattern

_NONE = Declined("it reads no fill and no splat", quiet=True)


@pattern
def inline_uniform_input(op: linalg.Generic, build: Builder) -> Outcome:
    known = {
        operand: scalar
        for operand, value in enumerate(op.inputs)
        if value.type.is_tensor and op.reads(operand) and (scalar := _scalar(value, build))
    }
    if not known or not op.results:
        return _NONE
    return Trimmed(op, range(len(op.results)), known).build(build)


def _scalar(value: Value, build: Builder) -> Value | None:
    if isinstance(fill := value.op, linalg.Fill):
        return fill.element
    constant = value.constant
    splat = constant.splat if constant else None
    # `arith.constant` makes no signed or unsigned scalar.
    if splat is None or str(splat.type).startswith(("si", "ui")):
        return None
    return build.constant(splat)
