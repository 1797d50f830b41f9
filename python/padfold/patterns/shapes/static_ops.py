"""op(cast(x), constant sizes) -> cast(op(x)), for the ops of tensor, linalg and arith."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import wraps
from math import prod
from typing import Any, TypeVar

from padfold._core import op_names
from padfold.indexing.reassociation import common_shape, reassociate
from padfold.ir import Builder, Op, Value, linalg, tensor
from padfold.ir.loops import match_loops
from padfold.ir.shapes import Shape, collapsed_type_shape, padded_type_shape, type_shape
from padfold.ir.view import Mixed, fold, static
from padfold.patterns.reshaping import collapse, expand
from padfold.patterns.shapes.casts import (
    ContradictionError,
    is_dynamic,
    known_type,
    meet,
    require_valid,
    sharpened,
    valid_offsets,
)
from padfold.rewriting.pattern import Declined, Outcome, Pattern, pattern

_Root = TypeVar("_Root", bound=Op)
_NOTHING_NEW = Declined("nothing more is known of its shapes", quiet=True)
PATTERNS: list[Pattern] = []


def refines(*names: str) -> Callable[[Callable[[_Root, Builder], Op | Value | None]], None]:
    """Registers a function that builds the op anew, or a value of other ops that do the same."""

    def register(rebuild: Callable[[_Root, Builder], Op | Value | None]) -> None:
        @wraps(rebuild)
        def function(op: Any, build: Builder) -> Outcome:
            if not any(is_dynamic(value.type) for value in (*op.operands, *op.results)):
                return _NOTHING_NEW
            new = rebuild(op, build)
            if new is None or (isinstance(new, Op) and _tensors(new) == _tensors(op)):
                return _NOTHING_NEW
            pairs = zip(new.results if isinstance(new, Op) else [new], op.results, strict=True)
            results = [build.cast(value, old.type) for value, old in pairs]
            require_valid(build)
            return results

        PATTERNS.append(pattern(*names)(function))

    return register


def _tensors(op: Op) -> list[object]:
    return [value.type for value in (*op.operands, *op.results) if value.type.kind != "index"]


def _sized(sizes: Sequence[Mixed], shape: Shape) -> list[Mixed]:
    """`sizes`, with the static extents of `shape` in the place of values."""
    return [size if n is None else n for size, n in zip(sizes, shape, strict=True)]


@refines(*linalg.Structured.names)
def static_loops(op: linalg.Structured, build: Builder) -> Op | None:
    """An extent that one operand gives a loop holds for every operand that has the loop."""
    types = [known_type(value) for value in op.operands]
    if not op.on_tensors:
        return None
    loops = match_loops(op.maps, tuple(type.shape for type in types))
    if loops.clash:
        loop, position, extent = loops.clash
        raise ContradictionError(
            f"loop {loop} of {op.name} has the extent {loops.shape[loop]}, "
            f"but operand {position}, a {types[position]}, gives it {extent}"
        )
    operands = [
        sharpened(build, value, loops.shape_under(map)) if value.type.is_tensor else value
        for value, map in zip(op.operands, op.maps, strict=True)
    ]
    return build.clone(op, operands, [value.type for value in operands[len(op.inputs) :]])


@refines(
    *op_names("elementwise"),
    "linalg.softmax",
    "tensor.bitcast",
    "bufferization.materialize_in_destination",
)
def static_elementwise(op: Op, build: Builder) -> Op | None:
    """All of its tensors have one shape."""
    types = [known_type(value) for value in (*op.operands, *op.results)]
    ranked = [type for type in types if type.is_tensor]
    if not ranked or not op.results or any(type.kind == "memref" for type in types):
        return None
    common = ranked[0]
    for type in ranked:
        common = meet(common, type.shape)
    operands = [
        sharpened(build, value, common.shape) if is_dynamic(value.type) else value
        for value in op.operands
    ]
    return build.clone(op, operands, [meet(result.type, common.shape) for result in op.results])


@refines("tensor.empty", "tensor.generate", "tensor.splat", "bufferization.alloc_tensor")
def static_allocation(op: Op, build: Builder) -> Op | None:
    count, leading = op.type.shape.count(None), op.operands[: op.name == "tensor.splat"]
    is_alloc = op.name == "bufferization.alloc_tensor"
    if is_alloc and op.segment(0) != op.operands:
        return None
    rest = iter(op.operands[len(leading) : len(leading) + count])
    sizes = [fold(next(rest)) if extent is None else extent for extent in op.type.shape]
    dynamic = [size for size in sizes if isinstance(size, Value)]
    groups = [dynamic, (), ()] if is_alloc else [leading, dynamic]
    return build.remade(op, groups, [meet(op.type, type_shape(sizes))])


@refines("tensor.extract", "tensor.insert", "tensor.dim", "tensor.rank")
def static_access(op: Op, build: Builder) -> Op | Value:
    operands = [sharpened(build, value) for value in op.operands]
    if op.name == "tensor.rank" and operands[0].type.is_tensor:
        return build.index(operands[0].type.rank)
    return build.clone(op, operands, [operands[1].type if op.name == "tensor.insert" else op.type])


@refines("tensor.pad")
def static_pad(op: tensor.Pad, build: Builder) -> Op | None:
    source, low, high = sharpened(build, op.source), op.low, op.high
    if any(isinstance(amount, int) and amount < 0 for amount in (*low, *high)):
        return None
    shape = padded_type_shape(source.type.shape, low, high)
    return build.remade(op, [[source]], [meet(op.type, shape)], low=low, high=high)


@refines("tensor.extract_slice")
def static_extract_slice(op: tensor.ExtractSlice, build: Builder) -> Op:
    source, sizes = sharpened(build, op.source), op.sizes
    type = meet(op.type, type_shape([sizes[dim] for dim in op.kept]))
    offsets = valid_offsets(build, op.offsets, source, sizes)
    lists = {"offsets": offsets, "sizes": sizes, "strides": op.strides}
    return build.remade(op, [[source]], [type], None, **lists)


@refines("tensor.insert_slice")
def static_insert_slice(op: tensor.InsertSlice, build: Builder) -> Op:
    sizes, kept, dest = list(op.sizes), op.kept, sharpened(build, op.dest)
    source = sharpened(build, op.source, type_shape([sizes[dim] for dim in kept]))
    for dim, extent in zip(kept, source.type.shape, strict=True):
        sizes[dim] = sizes[dim] if extent is None else extent
    offsets = valid_offsets(build, op.offsets, dest, sizes)
    lists = {"offsets": offsets, "sizes": sizes, "strides": op.strides}
    return build.remade(op, [[source], [dest]], [dest.type], None, **lists)


@refines("tensor.concat")
def static_concat(op: tensor.Concat, build: Builder) -> Op:
    def across(shape: Shape) -> Shape:
        return [None if dim == op.dim else extent for dim, extent in enumerate(shape)]

    type = op.type
    for part in op.operands:
        type = meet(type, across(known_type(part).shape))
    parts = [sharpened(build, part, across(type.shape)) for part in op.operands]
    if lengths := static(part.type.shape[op.dim] for part in parts):
        type = meet(type, [sum(lengths) if dim == op.dim else None for dim in range(type.rank)])
    return build.clone(op, parts, [type])


@refines("tensor.collapse_shape")
def static_collapse(op: tensor.CollapseShape, build: Builder) -> Op:
    source = sharpened(build, op.source)
    shape = collapsed_type_shape(source.type.shape, op.reassociation)
    return build.clone(op, [source], [meet(op.type, shape)])


def _completed(shape: Shape, count: int | None) -> Shape:
    """`shape`, with its one unknown extent found from the number of elements."""
    rest = prod(extent for extent in shape if extent is not None)
    if count is None or shape.count(None) != 1 or rest == 0:
        return shape
    if count % rest:
        raise ContradictionError(f"{count} elements do not divide into groups of {rest}")
    return [count // rest if extent is None else extent for extent in shape]


@refines("tensor.expand_shape")
def static_expand(op: tensor.ExpandShape, build: Builder) -> Op:
    stated, counts = meet(op.type, type_shape(op.sizes)).shape, known_type(op.source).shape
    groups = [
        _completed([stated[dim] for dim in group], count)
        for group, count in zip(op.reassociation, counts, strict=True)
    ]
    shape = [extent for group in groups for extent in group] or stated
    # A group with a dynamic extent needs a dynamic source, even if its product is known.
    products = collapsed_type_shape(shape, op.reassociation)
    source = sharpened(build, op.source, products)
    source = build.cast(source, source.type.with_shape(products))
    sizes = _sized(op.sizes, shape)
    return build.remade(op, [[source]], [op.type.with_shape(shape)], output_shape=sizes)


def _entries(shape: Value) -> Shape | None:
    """The numbers in a shape tensor, as far as they are known."""
    if shape.op is not None and shape.op.name == "tensor.from_elements":
        return [entry.as_int for entry in shape.op.operands]
    if (constant := shape.constant) is not None:
        return [constant.sliced([at], [1], [1]).item() for at in range(constant.shape[0])]
    length = shape.type.shape[0]
    return None if length is None else [None] * length


@refines("tensor.reshape")
def static_reshape(op: tensor.Reshape, build: Builder) -> Op | Value | None:
    """Between static shapes it becomes a collapse and an expand, which other passes see through."""
    source, sizes = sharpened(build, op.source), sharpened(build, op.shape)
    if (entries := _entries(sizes)) is None:
        return None
    before = static(source.type.shape) if source.type.is_tensor else None
    type = meet(op.type, entries)
    type = meet(type, _completed(type.shape, None if before is None else prod(before)))
    after = static(type.shape)
    if before is None or after is None or type.encoding or source.type.encoding:
        return build.clone(op, [source, sizes], [type])
    if prod(before) != prod(after):
        raise ContradictionError(f"a {source.type} cannot be reshaped to a {type}")
    middle = common_shape(before, after)
    down, up = reassociate(before, middle), reassociate(after, middle)
    if down is None or up is None:
        return build.clone(op, [source, sizes], [type])
    return expand(build, collapse(build, source, down, before), up, after)


@refines(*linalg.Pack.names, *linalg.Unpack.names)
def static_tiling(op: linalg.Pack | linalg.Unpack, build: Builder) -> Op:
    is_pack = isinstance(op, linalg.Pack)
    plain, packed = (op.source, op.dest) if is_pack else (op.dest, op.source)
    rank = plain.type.rank
    plain = sharpened(build, plain)
    packed = sharpened(build, packed, [*[None] * rank, *type_shape(op.inner_tiles)])
    groups = [[plain], [packed], op.segment(2)] if is_pack else [[packed], [plain]]
    tiles = _sized(op.inner_tiles, packed.type.shape[rank:])
    return build.remade(op, groups, [groups[1][0].type], inner_tiles=tiles)


@refines("tensor.gather", "tensor.scatter")
def static_gather(op: Op, build: Builder) -> Op | None:
    """Their verifier ties every extent to another, so all become static or none does."""
    operands = [sharpened(build, value) for value in op.operands]
    if not all(value.type.is_static for value in operands):
        return None
    if op.name == "tensor.scatter":
        return build.clone(op, operands, [operands[1].type])
    dims, batch = op.attr("gather_dims"), operands[1].type.shape[:-1]
    rest = [1 if dim in dims else n for dim, n in enumerate(operands[0].type.shape)]
    if len(batch) + len(rest) != op.type.rank:
        rest = [n for dim, n in enumerate(rest) if dim not in dims]
    return build.clone(op, operands, [meet(op.type, [*batch, *rest])])
