"""op(leave(x)) -> leave(op(x)), for each op and layout that the table pairs.

Bias, activation, residual, normalization and softmax then run on the stored tensors, and the next
product finds its operand as it wants it.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from padfold.ir import Builder, Op, linalg, shape_of, tensor
from padfold.ir.view import View
from padfold.patterns.pack import in_lanes, in_order
from padfold.patterns.pack.held import held, permuted, stored
from padfold.patterns.pack.layouts import Layout, leave
from padfold.patterns.pack.passage import Passage
from padfold.patterns.pack.settings import Settings
from padfold.rewriting.pattern import Declined, Outcome, pattern

_STAYS_PLAIN = Declined("it passes on no layout of its operands", quiet=True)


class Rule(NamedTuple):
    op: type[View]
    takes: Callable[[Layout], bool]
    """The layouts that the op passes on."""
    becomes: Callable[[Any, int, Layout], Passage | None]
    """Takes the op, the position of an operand, and the layout that this one is held in."""


def _has_lanes(layout: Layout) -> bool:
    return bool(layout.tiles)


def _is_an_order(layout: Layout) -> bool:
    return not layout.tiles


RULES = (
    Rule(linalg.Structured, _has_lanes, in_lanes.loop_nest),
    Rule(tensor.ExtractSlice, _has_lanes, in_lanes.extract_slice),
    Rule(linalg.Transpose, _is_an_order, in_order.transpose),
    Rule(linalg.Structured, _is_an_order, in_order.loop_nest),
    Rule(tensor.ExtractSlice, _is_an_order, in_order.extract_slice),
    Rule(tensor.Concat, _is_an_order, in_order.concat),
    Rule(tensor.CollapseShape, _is_an_order, in_order.reshape),
    Rule(tensor.ExpandShape, _is_an_order, in_order.reshape),
)


@pattern(*dict.fromkeys(name for rule in RULES for name in rule.op.names))
def stay_packed(op: Op, build: Builder, *, settings: Settings) -> Outcome:
    passage = _passage(op, settings.given)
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
    return [
        build.cast(leave(build, new, layout, shape_of(old)), old.type) for new, layout, old in made
    ]


def _passage(op: Op, given: Collection[Op]) -> Passage | None:
    """The first operand whose layout a rule takes decides the layouts of the others."""
    for at, value in enumerate(op.inputs if isinstance(op, linalg.Structured) else op.operands):
        found = held(value)
        if layout := found.layout if found else permuted(value, given):
            for kind, takes, becomes in RULES:
                if isinstance(op, kind) and takes(layout) and (passage := becomes(op, at, layout)):
                    return passage
    return None
