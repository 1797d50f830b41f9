"""A gather that only copies or broadcasts -> its source, or a generic that reads it by a map.

An export makes such a gather of each broadcast over dynamic sizes. It reads the source at
`extent == 1 ? 0 : i`, which is `i` if the result has that extent too. IREE does not vectorize it.
"""

from __future__ import annotations

from functools import partial, reduce

from padfold.analysis.bounds import same_size
from padfold.ir import AffineMap, Builder, Size, Type, Value, linalg, shape_of, tensor
from padfold.rewriting.pattern import Declined, Outcome, pattern

# The predicate of `arith.cmpi` for "equal".
IS_EQUAL = 0
_STAYS = Declined("it is another kind of gather", quiet=True)


@pattern
def skip_gathered_copy(op: linalg.Generic, build: Builder) -> Outcome:
    """Where sizes are not known to agree, the program tests them, and else gathers as before."""
    extract = op.body.yielded[0].op if len(op.results) == 1 else None
    if not isinstance(extract, tensor.Extract) or not op.is_pure or not op.maps[-1].is_identity:
        return _STAYS
    source, extents = extract.source, shape_of(op.result)
    if not source.dominates(op) or source.type.encoding or op.type.encoding or not op.is_parallel:
        return _STAYS
    loops = {inner.result: inner.attr("dim") for inner in op.index_ops}
    reads, unsure = list[int | None](), list[tuple[Size, Size]]()
    for index, own in zip(extract.operands[1:], shape_of(source), strict=True):
        index = _unless_one(index, own)
        if own == 1 and index.as_int == 0:
            reads.append(None)
        elif (loop := loops.get(index)) is None or loop in reads:
            return _STAYS
        else:
            reads.append(loop)
            if not same_size(own, extents[loop]):
                unsure.append((own, extents[loop]))
    if any(isinstance(own, int) and isinstance(extent, int) for own, extent in unsure):
        return _STAYS
    if not unsure:
        return _read(build, op, source, reads)
    tests = [
        build.value("arith.cmpi", *map(build.index, pair), type=Type("i1"), predicate=IS_EQUAL)
        for pair in dict.fromkeys(unsure)
    ]
    agrees = reduce(partial(build.value, "arith.andi"), tests)
    branches = [
        build.block([], "scf.yield", lambda: _read(build, op, source, reads)),
        build.block([], "scf.yield", lambda: build.clone(op).result),
    ]
    return build.op("scf.if", [agrees], [op.type], None, branches).result


def _read(build: Builder, op: linalg.Generic, source: Value, reads: list[int | None]) -> Value:
    """`reads` has the loop of each dimension of `source`, or None for one of extent 1."""
    shape, index = op.type.shape, op.maps[-1].results
    stated = [1 if loop is None else shape[loop] for loop in reads]
    is_copy = len(reads) == len(shape) and all(
        loop == dim or (loop, shape[dim]) == (None, 1) for dim, loop in enumerate(reads)
    )
    source = build.cast(source, source.type.with_shape(stated))
    if is_copy:
        return source
    own = AffineMap(len(index), [0 if loop is None else index[loop] for loop in reads])
    return build.generic([source], op.inits, [own, op.maps[-1]], op.iterators, lambda x, _: x)[0]


def _unless_one(index: Value, extent: Size) -> Value:
    """What `extent == 1 ? 0 : i` is if the loop has that extent, and 0 if `extent` is 1."""
    select = index.op
    if select is None or select.name != "arith.select" or select.operands[1].as_int != 0:
        return index
    compare = select.operands[0].op
    if compare is None or compare.name != "arith.cmpi" or compare.attr("predicate") != IS_EQUAL:
        return index
    size, one = compare.operands
    if one.as_int != 1 or not same_size(size, extent):
        return index
    return select.operands[1 if extent == 1 else 2]
