"""The axes along which an op can grow: the dimensions that must be padded together."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from padfold.analysis.maps import window_loops
from padfold.ir import AffineMap, Builder, Op, Type, Value, linalg, size_of, tensor
from padfold.ir.shapes import type_shape
from padfold.rewriting.pattern import Declined

# Below this, an extent still fits 64 bits when it is rounded up.
LONGEST = 1 << 62
NOT_PLAIN = Declined(
    "an operand is a buffer, has an encoding, is too large, or holds no numbers of up to 128 bits"
)
REGROUPINGS = (tensor.CollapseShape, tensor.ExpandShape)


class Axis(NamedTuple):
    operands: tuple[tuple[int, int], ...]
    """Each operand that has the axis, with its dimension."""
    results: tuple[tuple[int, int], ...]


def axes_of(op: Op) -> Mapping[int, Axis]:
    """By loop for a linalg op, by the first operand's dimension for any other.

    The real elements of a result depend on the lanes of an axis only if it lacks that axis.
    """
    results = op.results
    if not results or not _are_plain(op.functional_type):
        return {}
    if isinstance(op, linalg.Structured):
        return _loop_axes(op.maps, len(results))
    if isinstance(op, REGROUPINGS):
        is_collapse = isinstance(op, tensor.CollapseShape)
        return _reshape_axes(is_collapse, op.reassociation, op.source.type, op.type)
    tensors = [position for position, value in enumerate(op.operands) if value.type.is_tensor]
    return {
        old: Axis(tuple((t, old) for t in tensors), tuple((r, new) for r in range(len(results))))
        for old, new in _carried_dims(op)
    }


@lru_cache(maxsize=1024)
def _loop_axes(maps: tuple[AffineMap, ...], results: int) -> Mapping[int, Axis]:
    windows, sides = window_loops(maps), (maps, maps[len(maps) - results :])
    return {
        loop: Axis(*(_places([map.positions for map in side], loop) for side in sides))
        for loop in range(maps[0].dims)
        if loop not in windows
    }


@lru_cache(maxsize=1024)
def _reshape_axes(
    is_collapse: bool, groups: tuple[tuple[int, ...], ...], old: Type, new: Type
) -> Mapping[int, Axis]:
    """A dimension is handed on whole if the others of its group have the extent 1."""
    parts = old.shape if is_collapse else new.shape
    axes = {}
    for whole, group in enumerate(groups):
        part = next((dim for dim in group if parts[dim] != 1), group[0])
        before, after = (part, whole) if is_collapse else (whole, part)
        if old.shape[before] is not None and old.shape[before] == new.shape[after]:
            axes[before] = Axis(((0, before),), ((0, after),))
    return axes


def is_plain(op: Op) -> bool:
    """Whether it works on numbers, and on tensors of numbers that can grow and have no encoding."""
    return _are_plain(op.functional_type)


@lru_cache(maxsize=1024)
def _are_plain(signature: Type) -> bool:
    return all(map(_is_plain, (*signature.inputs, *signature.results)))


def _is_plain(type: Type) -> bool:
    if type.element.kind not in ("int", "index", "float", "complex") or type.element.bits > 128:
        return False
    if not type.is_tensor:
        return type == type.element
    return type.encoding is None and all(n is None or n < LONGEST for n in type.shape)


def _places(positions: Sequence[Sequence[int | None]], loop: int) -> tuple[tuple[int, int], ...]:
    return tuple(
        (value, dim)
        for value, dims in enumerate(positions)
        for dim, d in enumerate(dims)
        if d == loop
    )


def _carried_dims(op: Op) -> Iterator[tuple[int, int]]:
    """The static dimensions that an op hands on whole, each with its place in the result."""
    if not op.operands or not op.results[0].type.is_tensor:
        return
    old, new = op.operands[0].type.shape, op.results[0].type.shape
    pairs: list[tuple[int, int]] = []
    match op:
        case tensor.Pad() if not op.kept_because and op.border is not None:
            pairs = [
                (d, d) for d, ends in enumerate(zip(op.low, op.high, strict=True)) if ends == (0, 0)
            ]
        case tensor.ExtractSlice():
            offsets, strides = op.offsets, op.strides
            pairs = [(d, at) for at, d in enumerate(op.kept) if (offsets[d], strides[d]) == (0, 1)]
        case tensor.Concat() if all(value.type.is_static for value in op.operands):
            pairs = [(dim, dim) for dim in range(len(old)) if dim != op.dim]
        case tensor.Cast():
            pairs = [(dim, dim) for dim in range(len(old))]
        case _ if op.is_elementwise and not op.may_trap:
            pairs = [(dim, dim) for dim in range(len(old))]
    yield from ((a, b) for a, b in pairs if old[a] is not None and old[a] == new[b])


def regrown(
    build: Builder, op: Op, operands: Sequence[Value], extents: Mapping[int, int]
) -> tuple[Value, ...]:
    """An op that is not linalg's, on operands whose axes have grown to `extents`."""
    axes = axes_of(op)
    grown = {axes[axis].results[0][1]: extent for axis, extent in extents.items()}
    types = [resized(result.type, grown) for result in op.results]
    match op:
        case tensor.ExpandShape():
            shape = [grown.get(dim, size) for dim, size in enumerate(op.sizes)]
            expanded = build.expand_shape(operands[0], op.reassociation, shape)
            return (build.cast(expanded, types[0]),)
        case tensor.ExtractSlice():
            sizes = [extents.get(dim, size_of(size)) for dim, size in enumerate(op.sizes)]
            kept = [sizes[dim] for dim in op.kept]
            type = types[0].with_shape(type_shape(kept))
            part = build.extract_slice(operands[0], op.offsets, sizes, op.strides, type)
            return (build.cast(part, types[0]),)
    return build.clone(op, operands, types).results


def resized(type: Type, extents: Mapping[int, int | None]) -> Type:
    return type.with_shape([extents.get(dim, extent) for dim, extent in enumerate(type.shape)])
