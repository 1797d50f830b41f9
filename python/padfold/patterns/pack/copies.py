"""The copies around packed activations: one kind is not needed, and one has a faster form."""

from __future__ import annotations

from padfold.analysis.bounds import same_size
from padfold.indexing.loop_splits import joining
from padfold.ir import Builder, Size, Value, linalg, shape_of, tensor
from padfold.patterns.pack.held import held
from padfold.patterns.pack.layouts import transposed
from padfold.rewriting.pattern import Declined, Outcome, pattern

# The predicate of `arith.cmpi` for "equal".
_IS_EQUAL = 0
_STAYS = Declined("it is another kind of copy", quiet=True)


@pattern
def skip_gathered_copy(op: linalg.Generic, build: Builder) -> Outcome:
    """generic(x[i, j, ...]) -> x, which would otherwise have to be unpacked to be read.

    That is what an export makes of a broadcast over dynamic sizes. It reads `x` at
    `extent == 1 ? 0 : i`, which is `i` if the result has that extent too.
    """
    extract = op.body.yielded[0].op if len(op.results) == 1 else None
    if not isinstance(extract, tensor.Extract) or not op.is_pure or not op.maps[-1].is_identity:
        return _STAYS
    source = extract.source
    if source.type != op.type or not source.dominates(op):
        return _STAYS
    loops = {inner.result: inner.attr("dim") for inner in op.index_ops}
    sizes = zip(extract.operands[1:], shape_of(op.result), shape_of(source), strict=True)
    for dim, (index, extent, own) in enumerate(sizes):
        is_same = loops.get(_unless_one(index, extent)) == dim or (extent, index.as_int) == (1, 0)
        if not is_same or not same_size(extent, own):
            return _STAYS
    return source


def _unless_one(index: Value, extent: Size) -> Value:
    """`i`, if `index` is `extent == 1 ? 0 : i`. Otherwise `index`."""
    select = index.op
    if select is None or select.name != "arith.select" or select.operands[1].as_int != 0:
        return index
    compare = select.operands[0].op
    if compare is None or compare.name != "arith.cmpi" or compare.attr("predicate") != _IS_EQUAL:
        return index
    size, one = compare.operands
    return select.operands[2] if one.as_int == 1 and same_size(size, extent) else index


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
