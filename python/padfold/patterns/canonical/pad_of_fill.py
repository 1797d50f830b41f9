"""pad(fill(v)) with v -> a larger fill(v)."""

from __future__ import annotations

from padfold.analysis.scalars import same_scalar
from padfold.indexing.slabs import padded_shape
from padfold.ir import Builder, linalg, shape_of, size_of, tensor
from padfold.rewriting.pattern import Declined, Outcome, pattern


@pattern
def grow_fill(pad: tensor.Pad, build: Builder) -> Outcome:
    fill, border = pad.source.op, pad.border
    if not isinstance(fill, linalg.Fill):
        return Declined("its source is not a fill", quiet=True)
    if reason := pad.kept_because:
        return Declined(reason)
    if fill.element is None or not same_scalar(fill.element, border):
        return Declined("the border is not known to be the fill's value")
    low, high = ([size_of(amount) for amount in side] for side in (pad.low, pad.high))
    if any(isinstance(amount, int) and amount < 0 for amount in (*low, *high)):
        return Declined("the pad has a negative amount")
    sizes = zip(pad.type.shape, padded_shape(shape_of(pad.source), low, high), strict=True)
    shape = [size if extent is None else extent for extent, size in sizes]
    whole = build.empty(shape, pad.type.element, pad.type.encoding)
    return build.cast(build.fill(fill.element, whole), pad.type)
