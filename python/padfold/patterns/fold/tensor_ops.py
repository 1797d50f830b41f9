"""Index-space ops of the tensor dialect, and packs, on constants -> constants."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import wraps
from typing import TypeVar

from padfold.errors import ArgumentError
from padfold.indexing.reassociation import collapsed
from padfold.ir import Builder, Constant, Op, Value, linalg, shape_of, size_of, tensor
from padfold.ir.view import DYNAMIC, Mixed, static
from padfold.patterns.fold.folder import NOT_CONSTANT, Folder, is_storable
from padfold.rewriting.pattern import Declined, Outcome, Pattern, pattern

_Root = TypeVar("_Root", bound=Op)
_MAX_RANK = 64
_AT_RUN_TIME = Declined("an amount, offset, size or stride is known only at run time")


def fold(transform: Callable[[_Root, Constant, Folder], Constant | Declined]) -> Pattern:
    """The pattern that applies `transform` to an op whose first operand is a constant."""

    @wraps(transform)
    def function(op: _Root, build: Builder, *, folder: Folder) -> Outcome:
        source = folder.source(op.operands[0])
        try:
            result = source if isinstance(source, Declined) else transform(op, source, folder)
        except (ArgumentError, OverflowError) as error:
            # The op would trap at run time, or its result is too large to index.
            return Declined(error.message if isinstance(error, ArgumentError) else "sizes overflow")
        if isinstance(result, Declined):
            return result
        return folder.emit(build, op, result, [v for v in op.operands if v.type.is_tensor])

    return pattern(function)


def _numbers(entries: Sequence[Mixed]) -> tuple[int, ...] | None:
    return static(map(size_of, entries))


def _list(op: Op, name: str) -> tuple[int, ...] | None:
    """The numbers of a list such as `low` or `sizes`. Most often its attribute has them all."""
    entries: tuple[int, ...] = op.attr(f"static_{name}")
    return _numbers(getattr(op, name)) if DYNAMIC in entries else entries


@fold
def fold_pad(pad: tensor.Pad, source: Constant, _: Folder) -> Constant | Declined:
    low, high = _list(pad, "low"), _list(pad, "high")
    if low is None or high is None or pad.nofold:
        return Declined(pad.kept_because or _AT_RUN_TIME.reason)
    if min((0, *low, *high)) < 0:
        return Declined("the pad has a negative amount")
    if not any(low) and not any(high):
        return source
    if (border := pad.border) is None:
        return Declined("the padding value is computed inside the region")
    if (value := border.constant) is None:
        return Declined("the padding value is not a constant")
    return source.padded(low, high, value)


@fold
def fold_extract_slice(op: tensor.ExtractSlice, source: Constant, _: Folder) -> Constant | Declined:
    offsets, sizes, strides = _list(op, "offsets"), _list(op, "sizes"), _list(op, "strides")
    if offsets is None or sizes is None or strides is None:
        return _AT_RUN_TIME
    return _reshaped(source.sliced(offsets, sizes, strides), [sizes[dim] for dim in op.kept])


@fold
def fold_insert_slice(
    op: tensor.InsertSlice, part: Constant, folder: Folder
) -> Constant | Declined:
    offsets, sizes, strides = _list(op, "offsets"), _list(op, "sizes"), _list(op, "strides")
    dest, empty = folder.source(op.dest), op.dest.op
    # Any value will do for the elements of an empty tensor.
    if isinstance(empty, tensor.Empty) and (shape := _numbers(empty.sizes)) is not None:
        dest = Constant.of(0, op.type.element).broadcast(shape)
    if isinstance(dest, Declined):
        return dest
    if offsets is None or sizes is None or strides is None:
        return _AT_RUN_TIME
    if part.shape != tuple(sizes[dim] for dim in op.kept):
        return Declined("the source does not have the size of the slice")
    return dest.inserted(_reshaped(part, sizes), offsets, strides)


@fold
def fold_concat(op: tensor.Concat, first: Constant, folder: Folder) -> Constant | Declined:
    others = []
    for other in map(folder.source, op.operands[1:]):
        if isinstance(other, Declined):
            return other
        others.append(other)
    return first.concatenated(others, op.dim)


@fold
def fold_collapse(op: tensor.CollapseShape, source: Constant, _: Folder) -> Constant | Declined:
    return source.reshaped(static(collapsed(source.shape, op.reassociation)) or ())


@fold
def fold_expand(op: tensor.ExpandShape, source: Constant, _: Folder) -> Constant | Declined:
    sizes = _numbers(op.sizes)
    if sizes is None:
        return _AT_RUN_TIME
    if source.shape != collapsed(sizes, op.reassociation):
        return Declined("the output_shape does not regroup the source")
    return source.reshaped(sizes)


@fold
def fold_reshape(op: tensor.Reshape, source: Constant, folder: Folder) -> Constant | Declined:
    shape = _entries(op.shape, folder)
    return _AT_RUN_TIME if shape is None else source.reshaped(shape)


@fold
def fold_cast(op: tensor.Cast, source: Constant, _: Folder) -> Constant | Declined:
    """A cast that forgets extents is what a fold leaves behind, so it stays."""
    return source if op.type.is_static else NOT_CONSTANT


@fold
def fold_pack(op: linalg.Pack, source: Constant, _: Folder) -> Constant | Declined:
    tiles, border = _numbers(op.inner_tiles), op.border
    if tiles is None or (shape := static(shape_of(op.dest))) is None:
        return _AT_RUN_TIME
    element = border and border.constant
    if border is not None and border.op is not None and border.op.name == "ub.poison":
        # Any value may stand for poison.
        element = Constant.of(0, border.type)
    if border is not None and element is None:
        return Declined("the padding value is not a constant")
    packed = source.packed(op.inner_dims, tiles, op.outer_order, element)
    return packed if packed.shape == shape else Declined("the destination has tiles to spare")


@fold
def fold_unpack(op: linalg.Unpack, source: Constant, _: Folder) -> Constant | Declined:
    tiles, shape = _numbers(op.inner_tiles), static(shape_of(op.dest))
    if tiles is None or shape is None:
        return _AT_RUN_TIME
    if source.shape[len(shape) :] != tiles:
        return Declined("the source does not have these tiles")
    return source.unpacked(op.inner_dims, op.outer_order, shape)


@pattern
def fold_generate(op: tensor.Generate, build: Builder, *, folder: Folder) -> Outcome:
    """A generate that yields one constant is a splat."""
    element, shape = op.element and op.element.constant, _numbers(op.sizes)
    if element is None:
        return NOT_CONSTANT
    if shape is None:
        return _AT_RUN_TIME
    if not is_storable(shape, element.type.width):
        return Declined("the size of the result is out of range")
    return folder.emit(build, op, element.broadcast(shape), [])


def _reshaped(constant: Constant, shape: Sequence[int]) -> Constant:
    return constant if constant.shape == tuple(shape) else constant.reshaped(shape)


def _entries(shape: Value, folder: Folder) -> tuple[int, ...] | None:
    """The integers in a tensor of rank 1."""
    if shape.op is not None and shape.op.name == "tensor.from_elements":
        return _numbers(shape.op.operands)
    constant = folder.known(shape)
    if constant is None or constant.shape[0] > _MAX_RANK:
        return None
    return tuple(constant.sliced([at], [1], [1]).item() for at in range(constant.shape[0]))


PATTERNS = [
    fold_pad,
    fold_extract_slice,
    fold_insert_slice,
    fold_concat,
    fold_collapse,
    fold_expand,
    fold_reshape,
    fold_cast,
    fold_pack,
    fold_unpack,
    fold_generate,
]
