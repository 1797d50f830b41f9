"""Moves a reshape from between two generics, by splitting the loops of the lower-ranked one."""

from __future__ import annotations

from collections.abc import Sequence

from padfold.indexing.loop_splits import consecutive, joined_index, split_map
from padfold.indexing.reassociation import Groups
from padfold.ir import Builder, Dim, Size, Value, linalg, shape_of, tensor
from padfold.ir.dim import product
from padfold.patterns.generics import remake
from padfold.patterns.reshaping import expand
from padfold.rewriting.pattern import Declined, Outcome, pattern

# Each move adds a loop to a generic, so this also bounds the number of moves.
_MAX_LOOPS = 8
_NO_GAIN = Declined("it does not stand between two generics that could fuse", quiet=True)


@pattern
def expand_producer(reshape: tensor.ExpandShape, build: Builder) -> Outcome:
    """generic(expand(producer(x))) -> generic(producer(expand(x)))."""
    producer = _producer(reshape)
    if producer is None:
        return _NO_GAIN
    groups, sizes = reshape.reassociation, shape_of(reshape.result)
    results = _split(producer, build, len(producer.inputs), groups, sizes, None)
    if isinstance(results, Declined):
        return results
    return build.cast(results[0][0], reshape.type)


@pattern
def expand_consumer(op: linalg.Generic, build: Builder) -> Outcome:
    """generic(collapse(producer)) -> collapse(generic(producer))."""
    outcome = _NO_GAIN
    for operand, value in enumerate(op.inputs):
        reshape = value.op
        if isinstance(reshape, tensor.CollapseShape) and _producer(reshape):
            source = reshape.source
            results = _split(op, build, operand, reshape.reassociation, shape_of(source), source)
            if isinstance(results, Declined):
                outcome = results
                continue
            return [
                build.cast(_collapse(build, new, groups), old.type)
                for old, (new, groups) in zip(op.results, results, strict=True)
            ]
    return outcome


def _collapse(build: Builder, value: Value, groups: Groups) -> Value:
    return value if len(groups) == value.type.rank else build.collapse_shape(value, groups)


def _producer(reshape: tensor.ExpandShape | tensor.CollapseShape) -> linalg.Generic | None:
    """The generic that only this reshape keeps from fusing into its users."""
    source, block = reshape.source, reshape.block
    op = source.op
    if not isinstance(op, linalg.Generic) or source.use_count > 1 or len(op.results) > 1:
        return None
    fusable = op.is_parallel and op.is_pure and op.maps[-1].is_permutation and op.block == block
    read_by_generics = all(
        isinstance(user, linalg.Generic) and user.block == block and operand < len(user.inputs)
        for user, operand in reshape.result.uses
    )
    return op if fusable and read_by_generics and source.type.rank != reshape.type.rank else None


def _split(
    op: linalg.Generic,
    build: Builder,
    operand: int,
    groups: Groups,
    sizes: Sequence[Size],
    expanded: Value | None,
) -> list[tuple[Value, Groups]] | Declined:
    """`op` with the loops that give `operand` these sizes: each result, and how it has grown."""
    operands, iterators = op.operands, op.iterators
    if any(value.type.encoding for value in operands):
        return Declined("an operand has an encoding")
    positions = op.maps[operand].positions
    parts = {
        loop: [sizes[dim] for dim in group]
        for loop, group in zip(positions, groups, strict=True)
        if loop is not None and len(group) > 1
    }
    if not parts or len(parts) < sum(len(group) > 1 for group in groups):
        return Declined("the reshaped dimensions are not indexed by loops of their own")
    for loop, extents in parts.items():
        whole = product(extents)
        if isinstance(whole, int) and op.loop_shape[loop] not in (None, whole):
            return Declined("the static shapes contradict each other")
    split = consecutive([len(parts.get(loop, [1])) for loop in range(len(iterators))])
    kinds = [kind for kind, group in zip(iterators, split, strict=True) for _ in group]
    if len(kinds) > _MAX_LOOPS:
        return Declined(f"a generic would have more than {_MAX_LOOPS} loops")
    plans = [plan for map in op.maps if (plan := split_map(map, split))]
    if len(plans) < len(operands) or plans[operand][1] != groups:
        return Declined("a loop that would split is part of an index expression")
    # Computed here, so that the body does not compute them in each iteration.
    parts = {
        loop: [n if isinstance(n, int) else Dim.of(build.index(n)) for n in extents]
        for loop, extents in parts.items()
    }

    def grown(position: int) -> Value:
        value, regrouping = operands[position], plans[position][1]
        if position == operand and expanded is not None:
            return expanded
        shape: list[Size] = []
        for loop, extent in zip(op.maps[position].positions, shape_of(value), strict=True):
            shape += [extent] if loop is None else parts.get(loop, [extent])
        if len(shape) > len(regrouping) and isinstance(value.op, tensor.Empty):
            return build.empty(shape, value.type.element)
        return expand(build, value, regrouping, shape)

    def index(loop: int) -> Value:
        counters = [Dim.of(build.loop_index(part)) for part in split[loop]]
        return build.index(joined_index(counters, parts.get(loop, [1])))

    def body(*arguments: Value) -> Sequence[Value]:
        return build.inline(op.body, arguments, index)

    new, first = [grown(position) for position in range(len(operands))], len(op.inputs)
    results = remake(op, build, new[:first], new[first:], [map for map, _ in plans], body, kinds)
    return [(result, plan[1]) for result, plan in zip(results, plans[first:], strict=True)]
