"""The copies around packed activations: one kind is not needed, and one has a faster form."""

from __future__ import annotations

from padfold.indexing.loop_splits import joining
from padfold.ir import Builder, linalg, tensor
from padfold.patterns.pack.held import held
from padfold.patterns.pack.layouts import transposed
from padfold.rewriting.pattern import Declined, Outcome, pattern

_STAYS = Declined("it is another kind of copy", quiet=True)


@pattern
def skip_gathered_copy(op: linalg.Generic, build: Builder) -> Outcome:
    """generic(x[i, j, ...]) -> x, which would otherwise have to be unpacked to be read.

    That is what a broadcast over dynamic sizes turns out to be, once the sizes are known.
    """
    extract = op.body.yielded[0].op if len(op.results) == 1 else None
    if not isinstance(extract, tensor.Extract) or not op.is_pure or not op.maps[-1].is_identity:
        return _STAYS
    source = extract.source
    if source.type != op.type or not op.type.is_static or not source.dominates(op):
        return _STAYS
    loops = {inner.result: inner.attr("dim") for inner in op.index_ops}
    for dim, (index, extent) in enumerate(zip(extract.operands[1:], op.type.shape, strict=True)):
        if loops.get(index) != dim and (extent, index.as_int) != (1, 0):
            return _STAYS
    return source


@pattern
def unpack_by_transpose(op: linalg.Unpack, build: Builder) -> Outcome:
    """An unpack of rows in lanes -> a transpose, which IREE vectorizes, and a slice."""
    found = held(op.result)
    if found is None or len(found.tiling.dims) > 1:
        return _STAYS
    order, (dim,), *_ = found.tiling
    rank = len(order)
    if dim == rank - 1:
        return _STAYS
    permutation = [*map(order.index, range(rank))]
    permutation.insert(dim + 1, rank)
    rows = transposed(build, op.source, permutation)
    rows = build.collapse_shape(rows, joining(range(dim, dim + 2), rank + 1))
    return rows if rows.type == op.type else build.corner(rows, op.type)
