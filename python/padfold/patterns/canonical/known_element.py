"""tensor.extract of a constant, a fill or listed elements -> that element."""

from __future__ import annotations

from padfold.indexing.loop_splits import joined_index
from padfold.ir import Builder, linalg, tensor
from padfold.ir.view import static
from padfold.rewriting.pattern import Declined, Outcome, pattern

_OPEN = Declined("the element is not known", quiet=True)


@pattern
def extract_known_element(op: tensor.Extract, build: Builder) -> Outcome:
    source = op.source
    producer, index, shape = source.op, static(op.indices), static(source.type.shape)
    if isinstance(producer, linalg.Fill):
        return producer.element or _OPEN
    if producer is None or index is None or shape is None:
        return _OPEN
    if not all(0 <= at < extent for at, extent in zip(index, shape, strict=True)):
        return Declined("the index is out of bounds")
    if producer.name == "tensor.from_elements":
        offset = joined_index((0, *index), (1, *shape))
        assert isinstance(offset, int)
        return producer.operands[offset]
    constant, ones = source.constant, [1] * len(index)
    # `arith.constant` makes no signed or unsigned scalar.
    if constant is None or str(op.type).startswith(("si", "ui")):
        return _OPEN
    element = constant.sliced(index, ones, ones).splat
    return _OPEN if element is None else build.constant(element)
