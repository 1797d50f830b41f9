"""reshape(reshape(x)) -> one reshape of x, or x."""

from __future__ import annotations

from padfold.indexing.reassociation import collapsed, compose_groups, reassociate, settle
from padfold.ir import Builder, Size, shape_of, tensor
from padfold.patterns.reshaping import collapse, expand
from padfold.rewriting.pattern import Declined, Outcome, pattern


@pattern
def merge_reshapes(second: tensor.CollapseShape | tensor.ExpandShape, build: Builder) -> Outcome:
    middle, first = second.source, second.source.op
    if middle.type.encoding != second.type.encoding:
        return Declined("it changes the encoding", quiet=True)
    if middle.type.rank == second.type.rank:
        return build.cast(middle, second.type)
    if not isinstance(first, tensor.CollapseShape | tensor.ExpandShape):
        return Declined("its source is not a reshape", quiet=True)
    source = first.source
    if source.type.encoding != middle.type.encoding:
        return Declined("its source changes the encoding", quiet=True)

    if isinstance(first, tensor.CollapseShape) and isinstance(second, tensor.CollapseShape):
        groups = compose_groups(second.reassociation, first.reassociation)
        return build.cast(build.collapse_shape(source, groups), second.type)
    if isinstance(first, tensor.ExpandShape) and isinstance(second, tensor.ExpandShape):
        groups = compose_groups(first.reassociation, second.reassociation)
        return build.cast(expand(build, source, groups, shape_of(second.result)), second.type)

    if isinstance(first, tensor.ExpandShape):
        sizes = shape_of(middle)
        before = collapsed(sizes, first.reassociation)
        after = collapsed(sizes, second.reassociation)
    else:
        before, after = shape_of(source), _expanded_sizes(first, second)
    if (found := reassociate(before, after)) is not None:
        return build.cast(collapse(build, source, found, before), second.type)
    if (found := reassociate(after, before)) is not None:
        return build.cast(expand(build, source, found, after), second.type)
    return Declined("no single reshape is known to do the same")


def _expanded_sizes(
    first: tensor.CollapseShape, second: tensor.CollapseShape | tensor.ExpandShape
) -> tuple[Size, ...]:
    """The sizes after a collapse and an expand, in terms of those before where they must agree."""
    before, after = shape_of(first.source), shape_of(second.result)
    settled = [
        size
        for old, new in zip(first.reassociation, second.reassociation, strict=True)
        for size in settle([after[dim] for dim in new], [before[dim] for dim in old])
    ]
    return tuple(settled) or after
