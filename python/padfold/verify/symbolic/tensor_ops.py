"""The tensor dialect, pack and unpack, and elementwise ops on tensors."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from padfold.ir import Op, hints, linalg, tensor
from padfold.ir.builder import INDEX
from padfold.ir.view import DYNAMIC
from padfold.smt import Evaluation, Scalar, UnsupportedError, bodies, integers
from padfold.smt.scalars import empty_element, observed
from padfold.smt.terms import (
    Condition,
    Integer,
    all_of,
    any_of,
    between,
    choose,
    equal,
    implies,
    negate,
    product,
    times,
)
from padfold.verify.symbolic import patchwork, tensors
from padfold.verify.symbolic.context import Index, Tensor, inside
from padfold.verify.symbolic.machine import Machine, models
from padfold.verify.symbolic.sites import Site


def mixed(machine: Machine, op: Op, attribute: str, operands: Iterator[Scalar]) -> Index:
    """A list such as `[%n, 4]`. It takes as many operands as it needs."""
    entries = op.attr(attribute, ())
    return [machine.size(op, next(operands)) if n == DYNAMIC else n for n in entries]


def _natural(machine: Machine, op: Op, numbers: Index) -> Index:
    machine.require(op, *(number >= 0 for number in numbers))
    return numbers


def _shape(machine: Machine, op: Op, sizes: Sequence[Scalar]) -> Index:
    rest = iter(sizes)
    shape = [machine.size(op, next(rest)) if n is None else n for n in op.type.shape]
    return _natural(machine, op, shape)


def _same_shape(left: Index, right: Index) -> Condition:
    return len(left) == len(right) and all_of(*map(equal, left, right))


@models("tensor.empty")
def _empty(machine: Machine, op: Op, *sizes: Scalar) -> Tensor:
    return tensors.uniform(empty_element(op.type.element), _shape(machine, op, sizes))


@models("tensor.splat")
def _splat(machine: Machine, op: Op, element: Scalar, *sizes: Scalar) -> Tensor:
    return tensors.uniform(element, _shape(machine, op, sizes))


@models("tensor.from_elements")
def _from_elements(machine: Machine, op: Op, *elements: Scalar) -> Tensor:
    if not elements:
        return _empty(machine, op)
    parts = [tensors.uniform(element, [1]) for element in elements]
    flat = tensors.concatenated(machine.context, parts, 0)
    return tensors.regrouped(machine.context, flat, op.type.shape)


@models("tensor.cast")
def _cast(machine: Machine, op: Op, source: Tensor) -> Tensor:
    """The machine holds every result to its type."""
    return source


@models("flow.tensor.tie_shape")
def _tie_shape(machine: Machine, op: Op, source: Tensor, *sizes: Scalar) -> Tensor:
    machine.require(op, _same_shape(source.shape, _shape(machine, op, sizes)))
    return source


@models("util.assume.int")
def _assume(machine: Machine, op: hints.Assume, *operands: Scalar) -> list[Scalar]:
    if any(operand.type.bits != 64 for operand in operands):
        raise UnsupportedError(f"{op.name} on integers of less than 64 bits is not modelled")
    signed = [machine.size(op, operand) for operand in operands]
    numbers = [choose(number < 0, number + 2**64, number) for number in signed]

    def holds(fact: hints.Assumption, number: Integer) -> Condition:
        return all_of(fact.umin <= number, number <= fact.umax, equal(number % fact.udiv, 0))

    machine.require(op, any_of(*(all_of(*map(holds, each, numbers)) for each in op.alternatives)))
    return list(operands)


@models("bufferization.materialize_in_destination")
def _materialize(machine: Machine, op: Op, source: Tensor, dest: Tensor) -> Tensor:
    machine.require(op, _same_shape(source.shape, dest.shape))
    return source


@models("tensor.bitcast")
def _bitcast(machine: Machine, op: Op, source: Tensor) -> Tensor:
    element = op.type.element

    def at(index: Index) -> Scalar:
        old = observed(machine.context.read(source, index))
        term = integers.from_bits(integers.bits(old), element)
        return old._replace(type=element, term=term, computed=False)

    return Tensor(element, source.shape, at)


@models("elementwise")
def _elementwise(machine: Machine, op: Op, *operands: Any) -> list[Tensor]:
    context = machine.context
    shape, *others = (operand.shape for operand in operands if isinstance(operand, Tensor))
    machine.require(op, *(_same_shape(shape, other) for other in others))
    note = machine.guard(shape)

    def run(index: Index) -> Evaluation:
        elements = [context.read(x, index) if isinstance(x, Tensor) else x for x in operands]
        outcome = bodies.scalar_op(context, op, elements)
        note(index, outcome.trap)
        return outcome

    def result(position: int) -> Tensor:
        return Tensor(op.results[position].type.element, shape, lambda i: run(i).values[position])

    machine.visits(op, Site(shape, lambda index: run(index).trap, op.may_trap))
    return [result(position) for position in range(len(op.results))]


def _indexed_body(
    machine: Machine, op: Op, shape: Index, runs: Callable[[Index], Condition]
) -> Callable[[Index], Scalar]:
    """What a body yields at an index. It can trap only where it `runs`."""
    outside, note = machine.captured(op), machine.guard(shape)

    def run(index: Index) -> Evaluation:
        arguments = [Scalar(INDEX, at) for at in index]
        outcome = bodies.run_body(machine.context, op.body, arguments, outside)
        return Evaluation(outcome.values, note(index, all_of(outcome.trap, runs(index))))

    may_trap = any(inner.may_trap for inner in op.walk())
    machine.visits(op, Site(shape, lambda index: run(index).trap, may_trap))
    return lambda index: run(index).values[0]


@models("tensor.generate")
def _generate(machine: Machine, op: Op, *sizes: Scalar) -> Tensor:
    bodies.require_modelled(op)
    shape = _shape(machine, op, sizes)
    return Tensor(op.type.element, shape, _indexed_body(machine, op, shape, lambda _: True))


@models("tensor.pad")
def _pad(machine: Machine, op: Op, source: Tensor, *amounts: Scalar) -> Tensor:
    bodies.require_modelled(op)
    if any(DYNAMIC != n < 0 for n in (*op.attr("static_low"), *op.attr("static_high"))):
        raise UnsupportedError("tensor.pad by a negative amount is not modelled")
    rest = iter(amounts)
    low, high = (mixed(machine, op, name, rest) for name in ("static_low", "static_high"))
    _natural(machine, op, [*low, *high])
    shape = [a + n + b for a, n, b in zip(low, source.shape, high, strict=True)]

    def on_border(index: Index) -> Condition:
        return negate(inside([i - a for i, a in zip(index, low, strict=True)], source.shape))

    border = _indexed_body(machine, op, shape, on_border)
    return tensors.padded(machine.context, source, low, shape, border)


@models("tensor.insert")
def _insert(machine: Machine, op: Op, element: Scalar, dest: Tensor, *indices: Scalar) -> Tensor:
    index, ones = [machine.size(op, at) for at in indices], [1] * len(indices)
    machine.require(op, inside(index, dest.shape))
    return tensors.inserted(machine.context, tensors.uniform(element, ones), dest, index, ones)


def _window(machine: Machine, op: Op, whole: Tensor, operands: Sequence[Scalar]) -> list[Index]:
    rest = iter(operands)
    lists = [mixed(machine, op, f"static_{n}", rest) for n in ("offsets", "sizes", "strides")]
    for first, size, stride, extent in zip(*lists, whole.shape, strict=True):
        ends = (between(0, at, extent) for at in (first, first + times(size - 1, stride)))
        machine.require(op, size >= 0, implies(size > 0, all_of(*ends)))
    return lists


@models("tensor.extract_slice")
def _extract_slice(machine: Machine, op: tensor.ExtractSlice, source: Tensor, *rest: Any) -> Tensor:
    offsets, sizes, strides = _window(machine, op, source, rest)
    window = patchwork.Window(source, offsets, strides, op.kept)
    return patchwork.sliced(machine.context, window, [sizes[dim] for dim in op.kept])


@models("tensor.insert_slice")
def insert_slice(
    machine: Machine,
    op: tensor.InsertSlice | tensor.ParallelInsertSlice,
    source: Tensor,
    dest: Tensor,
    *rest: Scalar,
) -> Tensor:
    offsets, sizes, strides = _window(machine, op, dest, rest)
    kept = op.kept
    distinct = (any_of(size <= 1, step != 0) for size, step in zip(sizes, strides, strict=True))
    machine.require(op, _same_shape(source.shape, [sizes[dim] for dim in kept]), *distinct)
    patch = patchwork.Patch(source, offsets, sizes, strides, kept)
    return patchwork.patched(machine.context, dest, patch)


@models("tensor.concat")
def _concat(machine: Machine, op: tensor.Concat, *parts: Tensor) -> Tensor:
    across = [[n for dim, n in enumerate(part.shape) if dim != op.dim] for part in parts]
    machine.require(op, *(_same_shape(across[0], other) for other in across))
    return tensors.concatenated(machine.context, parts, op.dim)


@models("tensor.collapse_shape")
def _collapse(machine: Machine, op: tensor.CollapseShape, source: Tensor) -> Tensor:
    context, groups = machine.context, op.reassociation
    extents = [[source.shape[dim] for dim in group] for group in groups]
    if not groups:
        machine.require(op, *(equal(extent, 1) for extent in source.shape))
        return tensors.viewed(context, source, (), lambda _: [0] * len(source.shape))

    def place(index: Index) -> Index:
        pairs = zip(index, extents, strict=True)
        return [at for offset, run in pairs for at in tensors.delinearize(context, offset, run)]

    return tensors.viewed(context, source, [product(run) for run in extents], place)


@models("tensor.expand_shape")
def _expand(machine: Machine, op: tensor.ExpandShape, source: Tensor, *sizes: Scalar) -> Tensor:
    context, groups = machine.context, op.reassociation
    shape = _natural(machine, op, mixed(machine, op, "static_output_shape", iter(sizes)))
    extents = [[shape[dim] for dim in group] for group in groups]
    counts = _same_shape(source.shape, [product(run) for run in extents])
    machine.require(op, counts if groups else all_of(*(equal(n, 1) for n in shape)))

    def place(index: Index) -> Index:
        pairs = zip(groups, extents, strict=True)
        return [tensors.linearize(context, [index[d] for d in group], run) for group, run in pairs]

    return tensors.viewed(context, source, shape, place)


@models("tensor.reshape")
def _reshape(machine: Machine, op: Op, source: Tensor, sizes: Tensor) -> Tensor:
    if sizes.element.bits > 64 or not isinstance(sizes.shape[0], int):
        raise UnsupportedError(f"tensor.reshape by {op.operands[1].type} is not modelled")
    entries = [machine.context.read(sizes, [dim]) for dim in range(op.type.rank)]
    given = [machine.size(op, x._replace(term=integers.resize(x, INDEX, True))) for x in entries]
    shape = [extent if n is None else n for extent, n in zip(given, op.type.shape, strict=True)]
    machine.require(op, _same_shape(given, _natural(machine, op, shape)))
    machine.require(op, equal(product(shape), product(source.shape)))
    return tensors.regrouped(machine.context, source, shape)


def _require_tiling(
    machine: Machine,
    op: linalg.Pack | linalg.Unpack,
    plain: Index,
    packed: Index,
    operands: Sequence[Scalar],
    whole: bool,
) -> None:
    """The tiles cover `plain`: exactly, if they must be `whole`."""
    sizes = mixed(machine, op, "static_inner_tiles", iter(operands))
    machine.require(op, _same_shape(sizes, packed[len(plain) :]), *(size > 0 for size in sizes))
    tiles = dict(zip(op.inner_dims, sizes, strict=True))
    for dim, count in zip(op.outer_order or range(len(plain)), packed, strict=False):
        covered = times(count, tiles.get(dim, 1))
        exact = whole or dim not in tiles
        machine.require(op, equal(covered, plain[dim]) if exact else covered >= plain[dim])


@models(*linalg.Pack.names)
def _pack(machine: Machine, op: linalg.Pack, source: Tensor, dest: Tensor, *rest: Scalar) -> Tensor:
    border, sizes = (None, rest) if op.border is None else (rest[0], rest[1:])
    _require_tiling(machine, op, source.shape, dest.shape, sizes, whole=border is None)
    context = machine.context
    return tensors.packed(context, source, dest.shape, op.inner_dims, op.outer_order, border)


@models(*linalg.Unpack.names)
def _unpack(
    machine: Machine, op: linalg.Unpack, source: Tensor, dest: Tensor, *rest: Any
) -> Tensor:
    _require_tiling(machine, op, dest.shape, source.shape, rest, whole=False)
    return tensors.unpacked(machine.context, source, dest.shape, op.inner_dims, op.outer_order)
