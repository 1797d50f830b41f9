"""A named linalg op -> the generic with its maps, its loops and its body."""

from __future__ import annotations

from padfold._core import op_names
from padfold.ir import Builder, linalg
from padfold.ir.builder import loop_attributes
from padfold.rewriting.pattern import Outcome, pattern


@pattern(*(name for name in op_names("structured") if name != "linalg.generic"))
def generalize(op: linalg.Structured, build: Builder) -> Outcome:
    # The inherent attributes are spent on the maps and the body. Those of other dialects stay.
    kept = {name: value for name, value in op.attributes.items() if "." in name}
    attributes = kept | loop_attributes(len(op.inputs), op.maps, op.iterators)
    elements = [argument.type for argument in op.body.arguments]
    body = build.block(elements, "linalg.yield", lambda *xs: build.inline(op.body, xs))
    types = [result.type for result in op.results]
    return build.op("linalg.generic", op.operands, types, attributes, (body,)).results
