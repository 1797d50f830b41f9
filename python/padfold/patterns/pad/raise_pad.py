"""pad(op(weight), v) -> op(pad(weight, u)), so that the pad reaches a constant and folds."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from padfold.analysis.constants import DEPTH
from padfold.analysis.scalars import same_bits, uniform
from padfold.ir import Builder, Constant, Op, Value, linalg, tensor
from padfold.patterns.pad import neutral
from padfold.patterns.pad.axes import Axis, axes_of, regrown
from padfold.patterns.pad.masks import masked
from padfold.patterns.pad.operands import Growth, Widener, grown_empty, high_padding, pad_high
from padfold.rewriting.pattern import Declined, Outcome, pattern

# A weight with other users is padded as a copy, which is worth it only while it is small.
_SMALL = 1 << 18


@pattern
def raise_pad(pad: tensor.Pad, build: Builder) -> Outcome:
    padding, source = high_padding(pad), pad.source
    if padding is None or source.op is None:
        return Declined("it is no plain pad of an op's result", quiet=True)
    op, (cut, border) = source.op, padding
    if isinstance(op, linalg.Fill) and same_bits(uniform(source), border):
        return build.cast(Widener(build, pad, {})(source, cut), pad.type)
    axes = _towards_weights(source, cut, DEPTH)
    if axes is None:
        return Declined("it does not lead to constants", quiet=True)
    if op.is_elementwise:
        from padfold.patterns.fuse.convert_elementwise import convert_elementwise

        generic = convert_elementwise(op, build)
        if isinstance(generic, Declined):
            return generic
        value = generic if isinstance(generic, Value) else generic[0]
        return build.clone(pad, [value, *pad.operands[1:]]).result
    growth = {number: cut[axis.results[0][1]] for number, axis in axes.items()}
    growths = [
        {dim: growth[n] for n, axis in axes.items() for at, dim in axis.operands if at == position}
        for position in range(len(op.operands))
    ]
    if isinstance(op, linalg.Structured):
        raised = _through_loops(op, build, growth, growths, border)
        return raised if isinstance(raised, Declined) else build.cast(raised, pad.type)
    operands = [
        pad_high(build, value, grown, border)
        for value, grown in zip(op.operands, growths, strict=True)
    ]
    extents = {axis: n for axis, (_, n) in growth.items() if isinstance(n, int)}
    return build.cast(regrown(build, op, operands, extents)[0], pad.type)


def _through_loops(
    op: linalg.Structured,
    build: Builder,
    loops: Growth,
    growths: Sequence[Growth],
    border: Constant,
) -> Value | Declined:
    plan = neutral.plan(op, dict.fromkeys(loops, False), lambda _: [], target=border)
    if isinstance(plan, Declined):
        return plan
    operands = [
        pad_high(build, value, growth, filler)
        for value, growth, filler in zip(op.inputs, growths, plan.values, strict=False)
    ]
    operands.append(grown_empty(build, op.inits[0], growths[-1]))
    if not plan.masks:
        return build.reapplied(op, operands)[0]
    limits = {0: {loop: real for loop, (real, _) in loops.items()}}
    return masked(build, op, operands, limits, build.constant(border))[0]


def _towards_weights(value: Value, dims: Collection[int], depth: int) -> dict[int, Axis] | None:
    """The op's axes for these dimensions, if each operand along them ends in constants.

    That asks less than `is_made_of_constants`: an operand without these axes may be anything.
    """
    op: Op | None = value.op
    if op is None or depth == 0 or value.use_count != 1 or len(op.results) != 1 or not op.is_pure:
        return None
    inputs = op.operands
    if isinstance(op, linalg.Structured):
        inputs = op.inputs
        if not op.maps[-1].is_permutation or op.reads(len(inputs)):
            return None
    axes = {n: axis for n, axis in axes_of(op).items() if any(d in dims for _, d in axis.results)}
    if len(axes) != len(dims) or isinstance(op, tensor.Pad | linalg.Fill):
        return None
    for position, operand in enumerate(inputs):
        along = [dim for axis in axes.values() for at, dim in axis.operands if at == position]
        constant = operand.constant
        if not along or (constant and (operand.use_count == 1 or constant.nbytes <= _SMALL)):
            continue
        if _towards_weights(operand, along, depth - 1) is None:
            return None
    return axes


PATTERNS = [raise_pad]
