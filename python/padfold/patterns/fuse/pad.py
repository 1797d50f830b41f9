"""pad(all-parallel op) -> that op, writing into the interior of a filled tensor."""

from __future__ import annotations

from collections.abc import Sequence

from padfold.indexing.coverage import reaches_all
from padfold.indexing.slabs import interior, padded_shape, slabs
from padfold.ir import Builder, Dim, Op, Size, Value, linalg, shape_of, size_of, tensor
from padfold.ir.dim import evaluate, leaves
from padfold.ir.shapes import Extent
from padfold.rewriting.pattern import Declined, Outcome, pattern

# How many scalar ops deep an amount or a border is recomputed before the producer.
_DEPTH = 6


@pattern
def fuse_pad(pad: tensor.Pad, build: Builder, boundary: bool = False) -> Outcome:
    source, border = pad.source, pad.border
    producer = source.op
    if not isinstance(producer, linalg.Structured):
        return Declined("its source is not the result of a linalg op")
    if reason := pad.kept_because or _obstacle(pad, producer):
        return Declined(reason)
    if border is None:
        return Declined("the padding value depends on the index")
    amounts = [size_of(amount) for amount in (*pad.low, *pad.high)]
    if any(isinstance(amount, int) and amount < 0 for amount in amounts):
        return Declined("the pad has a negative amount")
    rank = source.type.rank
    grown = padded_shape(shape_of(source), amounts[:rank], amounts[rank:])
    if any(isinstance(size, int) and size >= 2**63 for size in grown):
        return Declined("the padded size overflows")

    # Before the producer, the new op can serve all of the old one's users.
    needed = [border, *(leaf for amount in amounts for leaf in leaves(amount))]
    place: Op = producer
    if not all(_is_available(leaf, producer, _DEPTH) for leaf in needed):
        users = [user for result in producer.results for user in result.users if user != pad]
        if not producer.is_pure or not all(map(pad.result.dominates, users)):
            return Declined("the producer must run before the amounts or the value are known")
        place = pad

    with build.before(place):
        amounts = [evaluate(amount, lambda leaf: _size(build, leaf, place)) for amount in amounts]
        low, high = amounts[:rank], amounts[rank:]
        shape = shape_of(producer.inits[source.index])
        border = _recompute(build, border, place)
        whole = build.empty(padded_shape(shape, low, high), pad.type.element, pad.type.encoding)
        if 0 in shape or 0 in whole.type.shape:
            # There is no interior, and MLIR rejects some empty slices.
            return build.cast(build.fill(border, whole), pad.type)
        if boundary:
            for slab in slabs(shape, low, high):
                offsets, sizes = _computed(build, slab.offsets), _computed(build, slab.sizes)
                part = build.fill(border, build.extract_slice(whole, offsets, sizes))
                whole = build.insert_slice(part, whole, offsets, sizes)
        else:
            whole = build.fill(border, whole)

        box = interior(shape, low)
        offsets = _computed(build, box.offsets)
        # The slice has the producer's own type, so what is dynamic there stays dynamic.
        extents = zip(source.type.shape, box.sizes, strict=True)
        sizes = [build.index(size) if extent is None else extent for extent, size in extents]
        operands = list(producer.operands)
        operands[len(producer.inputs) + source.index] = build.extract_slice(whole, offsets, sizes)
        results = build.clone(producer, operands).results
        whole = build.insert_slice(results[source.index], whole, offsets, sizes)
    for old, new in zip(producer.results, results, strict=True):
        build.replace(old, new)
    if not producer.is_pure:
        build.erase(producer)
    return build.cast(whole, pad.type)


def _obstacle(pad: tensor.Pad, producer: linalg.Structured) -> str | None:
    init, type = len(producer.inputs) + pad.source.index, pad.source.type
    if not producer.is_parallel:
        return "its producer is a reduction"
    if producer.block != pad.block:
        return "its producer stands outside its region"
    if producer.reads(init):
        return "its producer reads its init"
    if not reaches_all(producer.maps[init], type.shape, producer.loop_shape):
        return "its producer may write only part of its result"
    if type.encoding != pad.type.encoding:
        return "the pad changes the encoding"
    return None


def _computed(build: Builder, sizes: Sequence[Size]) -> list[int | Value]:
    """A slice and its insertion share these values, which is how a bufferizer pairs them."""
    return [size if isinstance(size, int) else build.index(size) for size in sizes]


def _is_available(leaf: Value | Extent, place: Op, depth: int) -> bool:
    """Whether it is known before `place`, or follows by scalar ops from values that are."""
    if isinstance(leaf, Extent):
        return leaf.value.dominates(place)
    op = leaf.op
    if leaf.dominates(place):
        return True
    if op is None or depth == 0 or leaf.type.is_tensor or op.regions or not op.is_pure:
        return False
    # A division or an extract may rely on an assert that stands after `place`.
    if op.may_trap and not _is_safe(op):
        return False
    if isinstance(op, tensor.DimOf) and (size := size_of(leaf)) != Dim.of(leaf):
        return all(_is_available(part, place, depth - 1) for part in leaves(size))
    return all(_is_available(operand, place, depth - 1) for operand in op.operands)


def _is_safe(op: Op) -> bool:
    """Whether a constant operand keeps it from trapping: a dimension, divisor or exponent."""
    if isinstance(op, tensor.DimOf):
        return op.dim in range(op.source.type.rank)
    return op.is_elementwise and (op.operands[-1].as_int or 0) > 0


def _recompute(build: Builder, value: Value, place: Op) -> Value:
    op = value.op
    if op is None or value.dominates(place):
        return value
    if isinstance(op, tensor.DimOf) and (size := size_of(value)) != Dim.of(value):
        return build.index(evaluate(size, lambda leaf: _size(build, leaf, place)))
    operands = [_recompute(build, operand, place) for operand in op.operands]
    return build.clone(op, operands).results[value.index]


def _size(build: Builder, leaf: Value | Extent, place: Op) -> Size:
    return Dim.of(leaf if isinstance(leaf, Extent) else _recompute(build, leaf, place))
