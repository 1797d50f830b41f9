"""An unpack of rows in lanes -> a transpose, which IREE vectorizes, and a slice."""

from __future__ import annotations

from padfold.indexing.loop_splits import joining
from padfold.ir import Builder, linalg
from padfold.patterns.pack.held import held
from padfold.patterns.pack.layouts import transposed
from padfold.rewriting.pattern import Declined, Outcome, pattern

_STAYS = Declined("it is a plain copy, or has other tiles", quiet=True)


@pattern
def unpack_by_transpose(op: linalg.Unpack, build: Builder) -> Outcome:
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
