"""op(slice(x)) -> slice(op(x)), so that a value stays padded until the next op that needs it so."""

from __future__ import annotations

from collections.abc import Mapping

from padfold.indexing.padding import round_up
from padfold.ir import Builder, Module, Op, Value, linalg, tensor
from padfold.ir.shapes import extent_of
from padfold.padding.axes import axes_of, regrown
from padfold.padding.contractions import aligned_loops
from padfold.padding.lanes import cut_dims, whole_of
from padfold.padding.operands import Grown, Made, Widener, cut_back
from padfold.patterns.pad.align import widen
from padfold.rewriting.pattern import Declined, Outcome, Pattern, pattern

_NOT_PADDED = Declined("no operand is a padded value cut back", quiet=True)


def patterns(module: Module, multiple: int, made: Made) -> list[Pattern]:
    wanted = _wanted(module)
    roots = tuple({op.name for op in module.walk() if any(v.type.is_tensor for v in op.results)})
    sink = sink_slice.bind(multiple=multiple, wanted=wanted, made=made)._replace(roots=roots)
    return [sink, extent_of_slice.bind(multiple=multiple)]


@pattern
def sink_slice(
    op: Op, build: Builder, *, multiple: int, wanted: Mapping[Value, set[int]], made: Made
) -> Outcome:
    operands = op.operands
    padded = {
        (position, dim): grown
        for position, value in enumerate(operands)
        for dim, grown in _padding(value, multiple).items()
    }
    if not padded or (isinstance(op, linalg.Structured) and aligned_loops(op)):
        return _NOT_PADDED
    axes = axes_of(op)
    growth = {n: padded[at] for n, axis in axes.items() for at in axis.operands if at in padded}
    if not padded.keys() <= {at for axis in growth for at in axes[axis].operands}:
        return Declined("the op cannot grow along a padded dimension", quiet=True)
    results = op.results
    feeds = any(result in wanted for result in results)
    useful = any(
        any(dim in wanted.get(results[r], ()) for r, dim in axes[axis].results)
        or (feeds and not axes[axis].results)
        for axis in growth
    )
    inputs = op.inputs if isinstance(op, linalg.Structured) else operands
    joins = len(set(inputs)) > 1 and all(_padding(value, multiple) for value in inputs)
    if not (useful or joins):
        return Declined("nothing after it needs the padding", quiet=True)
    if isinstance(op, linalg.Structured):
        return widen(op, build, growth, made, eager_mask=True)

    widener = Widener(build, op, made)
    wide = [
        widener(
            value, {d: growth[a] for a in growth for at, d in axes[a].operands if at == position}
        )
        for position, value in enumerate(operands)
    ]
    extents = {axis: n for axis, (_, n) in growth.items() if isinstance(n, int)}
    cut = {axes[axis].results[0][1]: grown for axis, grown in growth.items()}
    pairs = zip(regrown(build, op, wide, extents), results, strict=True)
    return [cut_back(build, new, cut, old) for new, old in pairs]


@pattern
def extent_of_slice(op: tensor.DimOf, build: Builder, *, multiple: int) -> Outcome:
    """dim(slice(x, sizes)) -> size, so that asking for an extent keeps no slice alive."""
    dim = op.dim
    if not _padding(op.source, multiple) or dim not in range(op.source.type.rank):
        return _NOT_PADDED
    assert isinstance(dim, int)
    return build.index(extent_of(op.source, dim))


def _padding(value: Value, multiple: int) -> dict[int, Grown]:
    """The dimensions in which `value` was cut back from the next multiple, if that is all it is."""
    whole = whole_of(value)
    if whole is None:
        return {}
    growth = {}
    for dim in cut_dims(value, whole):
        real, padded = value.type.shape[dim], whole.type.shape[dim]
        if real is None or padded is None or padded != round_up(real, multiple):
            return {}
        growth[dim] = Grown(real, padded)
    return growth


def _wanted(module: Module) -> dict[Value, set[int]]:
    """The values that lead to a matmul or a convolution, with the dimensions to keep padded."""
    wanted: dict[Value, set[int]] = {}
    for op in reversed(module.walk()):
        aligned = aligned_loops(op) if isinstance(op, linalg.Structured) else ()
        results = op.results
        if not aligned and not any(result in wanted for result in results):
            continue
        operands = op.operands
        for number, axis in axes_of(op).items():
            onward = any(dim in wanted.get(results[r], ()) for r, dim in axis.results)
            # A reduction takes lanes in, which ends the need for a slice as well.
            ends = number in aligned if aligned else onward or not axis.results
            for position, dim in axis.operands:
                wanted.setdefault(operands[position], set()).update([dim] if ends else [])
    return wanted
