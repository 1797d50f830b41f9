"""Pads, slices and casts that change nothing -> their source."""

from __future__ import annotations

from padfold.ir import Builder, Size, Type, Value, shape_of, size_of, tensor
from padfold.rewriting.pattern import Declined, Outcome, pattern

_WORKS = Declined("it does something", quiet=True)


@pattern
def drop_pad(pad: tensor.Pad, build: Builder) -> Outcome:
    """pad(x) by nothing -> x."""
    if any(size_of(amount) != 0 for amount in (*pad.low, *pad.high)):
        return _WORKS
    return (
        Declined(reason) if (reason := pad.kept_because) else as_type(build, pad.source, pad.type)
    )


@pattern
def drop_cast(cast: tensor.Cast, build: Builder) -> Outcome:
    """cast(x) to its own type -> x, and cast(cast(x)) -> cast(x)."""
    source = cast.source
    if source.type == cast.type:
        return source
    return (
        as_type(build, source.op.source, cast.type)
        if isinstance(source.op, tensor.Cast)
        else _WORKS
    )


@pattern
def drop_extract_slice(op: tensor.ExtractSlice, build: Builder) -> Outcome:
    """The whole of x -> x, and the slice that x was just inserted as -> x."""
    if _is_whole(op, op.source):
        return as_type(build, op.source, op.type)
    inserted = op.source.op
    if isinstance(inserted, tensor.InsertSlice) and _is_same_part(op, inserted):
        return as_type(build, inserted.source, op.type)
    return _WORKS


@pattern
def drop_insert_slice(op: tensor.InsertSlice, build: Builder) -> Outcome:
    """x over the whole of y -> x, and nothing, or a slice of y in its own place, into y -> y."""
    part = op.source.op
    if isinstance(part, tensor.ExtractSlice) and part.source == op.dest and _is_same_part(part, op):
        return op.dest
    if 0 in op.source.type.shape:
        return op.dest
    return as_type(build, op.source, op.type) if _is_whole(op, op.dest) else _WORKS


def _box(op: tensor.ExtractSlice | tensor.InsertSlice) -> list[tuple[Size, ...]]:
    return [tuple(map(size_of, entries)) for entries in (op.offsets, op.sizes, op.strides)]


def _is_whole(op: tensor.ExtractSlice | tensor.InsertSlice, whole: Value) -> bool:
    rank = whole.type.rank
    return _box(op) == [(0,) * rank, shape_of(whole), (1,) * rank]


def _is_same_part(extract: tensor.ExtractSlice, insert: tensor.InsertSlice) -> bool:
    # Under a stride of 0, several elements of the part share one place.
    strided = all(isinstance(stride, int) and stride for stride in insert.strides)
    return strided and _box(extract) == _box(insert) and extract.kept == insert.kept


def as_type(build: Builder, value: Value, type: Type) -> Outcome:
    """`value` as `type`, where a cast can do that."""
    own = value.type
    if own == type:
        return value
    if not (own.is_tensor and type.is_tensor) or own.rank != type.rank:
        return _WORKS
    extents = zip(own.shape, type.shape, strict=True)
    if own.encoding != type.encoding or any(None not in (a, b) and a != b for a, b in extents):
        return _WORKS
    return build.cast(value, type)
