"""op(leave(x)) -> leave(op(x)), for each op and layout that the table pairs.

Bias, activation, residual, normalization and softmax then run on the stored tensors, and the next
product finds its operand as it wants it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from padfold.ir import Builder, Op, linalg, shape_of, tensor
from padfold.patterns.pack import in_lanes
from padfold.patterns.pack.held import held, stored
from padfold.patterns.pack.layouts import Layout, leave
from padfold.patterns.pack.passage import Passage
from padfold.rewriting.pattern import Declined, Outcome, pattern

_STAYS_PLAIN = Declined("it passes on no layout of its operands", quiet=True)


class Rule(NamedTuple):
    op: type[linalg.Structured | tensor.ExtractSlice]
    takes: Callable[[Layout], bool]
    """The layouts that the op passes on."""
    becomes: Callable[[Any, int, Layout], Passage | None]
    """Takes the op, the position of an operand, and the layout that this one is held in."""


def _has_lanes(layout: Layout) -> bool:
    return bool(layout.tiles)


RULES = (
    Rule(linalg.Structured, _has_lanes, in_lanes.loop_nest),
    Rule(tensor.ExtractSlice, _has_lanes, in_lanes.extract_slice),
)


@pattern(*dict.fromkeys(name for rule in RULES for name in rule.op.names))
def stay_packed(op: Op, build: Builder) -> Outcome:
    passage = _passage(op)
    if passage is None:
        return _STAYS_PLAIN
    operands = list(op.operands)
    for at, layout in passage.operands.items():
        if at in passage.overwritten:
            shape = layout.shape(shape_of(operands[at]))
            operands[at] = build.empty(shape, operands[at].type.element)
        else:
            operands[at] = stored(build, operands[at], layout)
    made = zip(passage.make(build, operands), passage.results, op.results, strict=True)
    return [leave(build, new, layout, shape_of(old)) for new, layout, old in made]


def _passage(op: Op) -> Passage | None:
    """The first operand whose layout a rule takes decides the layouts of the others."""
    for at, value in enumerate(op.inputs if isinstance(op, linalg.Structured) else op.operands):
        if found := held(value):
            for kind, takes, becomes in RULES:
                applies = isinstance(op, kind) and takes(found.layout)
                if applies and (passage := becomes(op, at, found.layout)):
                    return passage
    return None
