"""The tensor dialect, and the two bufferization ops that work on tensors."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from math import prod

import numpy as np

from padfold.errors import RunError
from padfold.interpreter.lanes import grids, run_lanes
from padfold.interpreter.machine import Frame, TrapError, describe, executes
from padfold.interpreter.numbers import Array, signed
from padfold.ir import Op, tensor
from padfold.ir.dtypes import dtype_of
from padfold.ir.view import DYNAMIC


def mixed(op: Op, attribute: str, operands: Iterator[Array]) -> list[int]:
    """A list such as `[%n, 4]`. It takes as many operands as it needs."""
    return [int(next(operands)) if n == DYNAMIC else n for n in op.attr(attribute, ())]


def _natural(what: str, numbers: Sequence[int]) -> Sequence[int]:
    if min(numbers, default=0) < 0:
        raise TrapError(f"{what} is negative: {min(numbers)}")
    return numbers


def _shape(op: Op, sizes: Iterable[Array]) -> Sequence[int]:
    rest = iter(sizes)
    return _natural("an extent", [int(next(rest)) if n is None else n for n in op.type.shape])


def check_bounds(index: Array, extent: int, what: str) -> None:
    if index.size and (index.min() < 0 or index.max() >= extent):
        worst = index.min() if index.min() < 0 else index.max()
        raise TrapError(f"index {worst} is out of bounds for {what}, of extent {extent}")


def check_shape(what: str, shape: Sequence[int], expected: Sequence[int]) -> None:
    if tuple(shape) != tuple(expected):
        raise TrapError(f"{what} is {describe(shape)}, and must be {describe(expected)}")


def _checked(source: Array, indices: Sequence[Array]) -> tuple[Array, ...]:
    for dim, (index, extent) in enumerate(zip(indices, source.shape, strict=True)):
        check_bounds(index, extent, f"dimension {dim}")
    return tuple(indices)


@executes("tensor.empty")
def _empty(op: Op, frame: Frame, *sizes: Array) -> Array:
    return frame.machine.empty(_shape(op, sizes), op.type)


@executes("bufferization.alloc_tensor")
def _allocate(op: Op, frame: Frame, *operands: Array) -> Array:
    return operands[0] if op.segment(1) else _empty(op, frame, *operands)


@executes("bufferization.materialize_in_destination")
def _materialize(op: Op, frame: Frame, source: Array, dest: Array) -> Array:
    check_shape("the source", source.shape, dest.shape)
    return source


@executes("tensor.splat")
def _splat(op: Op, frame: Frame, element: Array, *sizes: Array) -> Array:
    return np.broadcast_to(element, _shape(op, sizes))


@executes("tensor.from_elements")
def _from_elements(op: Op, frame: Frame, *elements: Array) -> Array:
    return (np.stack(elements) if elements else np.empty(0, dtype_of(op.type))).reshape(
        _shape(op, ())
    )


@executes("tensor.generate")
def _generate(op: Op, frame: Frame, *sizes: Array) -> Array:
    shape = _shape(op, sizes)
    if 0 in shape:
        return np.empty(shape, dtype_of(op.type))
    # An index that the body never reads needs no array, however large the tensor is.
    read = zip(op.body.arguments, shape, strict=True)
    indices = grids([range(extent if index.use_count else 1) for index, extent in read])
    return np.broadcast_to(run_lanes(frame, op.body, indices, frame.indices)[0], shape)


@executes("tensor.pad")
def _pad(op: tensor.Pad, frame: Frame, source: Array, *amounts: Array) -> Array:
    rest = iter(amounts)
    low, high = (_natural("a pad amount", mixed(op, f"static_{s}", rest)) for s in ("low", "high"))
    shape = tuple(map(sum, zip(low, source.shape, high, strict=True)))
    if prod(shape) == source.size:
        return source.reshape(shape)
    result = np.empty(shape, source.dtype)
    interior = tuple(slice(at, at + extent) for at, extent in zip(low, source.shape, strict=True))
    if any(index.use_count for index in op.body.arguments):
        border = np.ones(shape, np.bool_)
        border[interior] = False
        result[border] = run_lanes(frame, op.body, np.nonzero(border), frame.indices)[0]
    else:
        result[...] = frame.block(op.body, [np.array(0)] * len(shape))[0]
    result[interior] = source
    return result


@executes("tensor.cast")
def _cast(op: Op, frame: Frame, source: Array) -> Array:
    """The frame holds every result to its type."""
    return source


@executes("tensor.rank")
def _rank(op: Op, frame: Frame, source: Array) -> Array:
    return np.int64(source.ndim)


@executes("tensor.dim")
def _dim(op: Op, frame: Frame, source: Array, dim: Array) -> Array:
    check_bounds(dim, source.ndim, "the shape")
    return np.array(source.shape, np.int64)[dim]


@executes("tensor.extract")
def _extract(op: Op, frame: Frame, source: Array, *indices: Array) -> Array:
    return source[(*_checked(source, indices), ...)]


@executes("tensor.insert")
def _insert(op: Op, frame: Frame, element: Array, dest: Array, *indices: Array) -> Array:
    result = dest.copy()
    result[_checked(dest, indices)] = element
    return result


def _window(op: Op, whole: Array, operands: Iterable[Array]) -> Array:
    """The view of `whole` that a slice op names, at full rank."""
    rest = iter(operands)
    offsets, sizes, strides = (
        mixed(op, f"static_{n}", rest) for n in ("offsets", "sizes", "strides")
    )
    axes = zip(offsets, _natural("a slice size", sizes), strides, whole.shape, strict=True)
    slices = []
    for dim, (first, size, stride, extent) in enumerate(axes):
        last = first + (size - 1) * stride
        if size and not (0 <= first < extent and 0 <= last < extent):
            raise TrapError(
                f"the slice from {first} to {last} is out of bounds for dimension {dim}, "
                f"of extent {extent}"
            )
        stop = last + (1 if stride >= 0 else -1)
        slices.append(slice(first, stop if stop >= 0 else None, stride or 1) if size else slice(0))
    view = whole[(*slices, ...)]
    # Only a stride of 0 leaves the view smaller than the slice.
    return view if list(view.shape) == sizes else np.broadcast_to(view, sizes)


@executes("tensor.extract_slice")
def _extract_slice(op: tensor.ExtractSlice, frame: Frame, source: Array, *sizes: Array) -> Array:
    view = _window(op, source, sizes)
    return view.reshape([view.shape[dim] for dim in op.kept])


def write_slice(
    op: tensor.InsertSlice | tensor.ParallelInsertSlice,
    part: Array,
    whole: Array,
    sizes: Iterable[Array],
) -> None:
    """Write `part` into `whole`, in place."""
    view = _window(op, whole, sizes)
    check_shape("the source", part.shape, [view.shape[dim] for dim in op.kept])
    if not view.flags.writeable:
        raise TrapError("a stride of 0 writes one element more than once")
    view[...] = part.reshape(view.shape)


@executes("tensor.insert_slice")
def _insert_slice(
    op: tensor.InsertSlice, frame: Frame, part: Array, dest: Array, *sizes: Array
) -> Array:
    result = dest.copy()
    write_slice(op, part, result, sizes)
    return result


@executes("tensor.concat")
def _concat(op: tensor.Concat, frame: Frame, *parts: Array) -> Array:
    dim, first = op.dim, parts[0].shape
    for position, part in enumerate(parts):
        expected = (*first[:dim], part.shape[dim], *first[dim + 1 :])
        check_shape(f"operand {position}", part.shape, expected)
    return np.concatenate(parts, dim)


def _collapsed(shape: Sequence[int], groups: Iterable[Iterable[int]]) -> list[int]:
    return [prod(shape[dim] for dim in group) for group in groups]


def _reshaped(source: Array, shape: Sequence[int]) -> Array:
    if prod(_natural("an extent", shape)) != source.size:
        raise TrapError(f"a tensor {describe(source.shape)} cannot become one {describe(shape)}")
    return source.reshape(shape)


@executes("tensor.collapse_shape")
def _collapse(op: tensor.CollapseShape, frame: Frame, source: Array) -> Array:
    return _reshaped(source, _collapsed(source.shape, op.reassociation))


@executes("tensor.expand_shape")
def _expand(op: tensor.ExpandShape, frame: Frame, source: Array, *sizes: Array) -> Array:
    shape = mixed(op, "static_output_shape", iter(sizes))
    check_shape("the source", source.shape, _collapsed(shape, op.reassociation))
    return _reshaped(source, shape)


@executes("tensor.reshape")
def _reshape(op: Op, frame: Frame, source: Array, shape: Array) -> Array:
    return _reshaped(source, signed(shape).tolist())


def _addressed(
    whole: Array, dims: Sequence[int], indices: Array
) -> tuple[Array, tuple[Array, ...]]:
    """`whole` with `dims` first, and the checked coordinates along them."""
    if indices.shape[-1] != len(dims):
        raise RunError("the indices do not hold one coordinate per indexed dimension")
    coordinates = tuple(np.moveaxis(signed(indices), -1, 0))
    for dim, coordinate in zip(dims, coordinates, strict=True):
        check_bounds(coordinate, whole.shape[dim], f"dimension {dim}")
    return np.moveaxis(whole, dims, range(len(dims))), coordinates


@executes("tensor.gather")
def _gather(op: Op, frame: Frame, source: Array, indices: Array) -> Array:
    dims = op.attr("gather_dims")
    moved, coordinates = _addressed(source, dims, indices)
    result = moved[coordinates]
    if result.ndim == op.type.rank:
        return result
    return np.expand_dims(result, [indices.ndim - 1 + dim for dim in dims])


@executes("tensor.scatter")
def _scatter(op: Op, frame: Frame, source: Array, dest: Array, indices: Array) -> Array:
    dims, result = op.attr("scatter_dims"), dest.copy()
    moved, coordinates = _addressed(result, dims, indices)
    places = indices.reshape(-1, len(dims))
    if len(np.unique(places, axis=0)) != len(places):
        raise TrapError("the indices of a scatter are not unique")
    moved[coordinates] = _reshaped(source, indices.shape[:-1] + moved.shape[len(dims) :])
    return result
