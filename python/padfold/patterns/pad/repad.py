"""pad(slice(x), v) -> x if its lanes hold v, and otherwise x with v selected into its lanes."""

from __future__ import annotations

from collections.abc import Mapping

from padfold.analysis.scalars import same_bits
from padfold.analysis.slices import whole_of
from padfold.ir import AffineMap, Builder, Constant, Size, Value, linalg, shape_of, tensor
from padfold.patterns.pad.axes import axes_of
from padfold.patterns.pad.borders import Borders, cut_dims
from padfold.patterns.pad.masks import masked, select
from padfold.patterns.pad.operands import high_padding
from padfold.rewriting.pattern import Declined, Outcome, pattern

# How many ops that only move data a mask goes up through, to reach one that computes.
_REACH = 4


@pattern
def repad(pad: tensor.Pad, build: Builder) -> Outcome:
    padding, whole = high_padding(pad), whole_of(pad.source)
    if padding is None or whole is None or whole.type != pad.type:
        return Declined("it does not pad a slice back to its source", quiet=True)
    growth, border = padding
    if cut_dims(pad.source, whole) != sorted(growth):
        return Declined("the slice is shorter in a dynamic dimension", quiet=True)
    lanes = Borders()
    limits = {
        dim: real
        for dim, (real, _) in growth.items()
        if not same_bits(lanes.held(whole, dim, real), border)
    }
    if not limits:
        return whole
    if pad.source.use_count == 1 and (fused := _in_producer(build, pad, whole, limits, border)):
        return fused
    rank = whole.type.rank
    ends = {dim: build.index(limit) for dim, limit in limits.items()}
    filler, init = build.constant(border), build.empty(shape_of(whole), whole.type.element)
    (result,) = build.generic(
        [whole],
        [init],
        [AffineMap.identity(rank)] * 2,
        ["parallel"] * rank,
        lambda element, _: select(build, ends, element, filler),
    )
    return build.cast(result, pad.type)


def _in_producer(
    build: Builder,
    pad: tensor.Pad,
    value: Value,
    limits: Mapping[int, Size],
    border: Constant,
    reach: int = _REACH,
) -> Value | None:
    """`value` from a copy of the generic that computes it, so that the mask costs no extra pass."""
    op = value.op
    if op is None or value.use_count != 1 or len(op.results) != 1:
        return None
    if op.block != pad.block or not op.is_pure:
        return None
    axes = axes_of(op)
    along = {n: limits[d] for n, axis in axes.items() for _, d in axis.results if d in limits}
    if len(along) != len(limits):
        return None
    if isinstance(op, linalg.Generic) and op.maps[-1].is_permutation:
        return masked(build, op, op.operands, {0: along}, build.constant(border))[0]
    if isinstance(op, tensor.Pad):
        moves = same_bits(op.border and op.border.constant, border)
    else:
        moves = isinstance(op, linalg.Transpose | tensor.CollapseShape | tensor.ExpandShape)
    if not moves or reach == 0:
        return None
    source, *rest = op.operands
    limits = {axes[axis].operands[0][1]: limit for axis, limit in along.items()}
    fused = _in_producer(build, pad, source, limits, border, reach - 1)
    return fused and build.clone(op, [fused, *rest]).result


PATTERNS = [repad]
