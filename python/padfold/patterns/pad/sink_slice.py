"""op(slice(x)) -> slice(op(x)), so that a value stays padded until the next op that needs it so."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import repeat
from typing import NamedTuple, TypeAlias

from padfold.analysis.slices import whole_of
from padfold.indexing.padding import round_up
from padfold.ir import Builder, Op, Type, Value, linalg, tensor
from padfold.ir.shapes import extent_of
from padfold.patterns.pad.align import widen
from padfold.patterns.pad.axes import Axis, axes_of, regrown
from padfold.patterns.pad.bodies import may_trap
from padfold.patterns.pad.borders import cut_dims
from padfold.patterns.pad.contractions import aligned_loops
from padfold.patterns.pad.operands import Grown, Growth, Made, Widener, cut_back, is_overwritten
from padfold.rewriting.pattern import Declined, Outcome, Pattern, pattern

_NOT_PADDED = Declined("no operand is a padded value cut back", quiet=True)
_Padding: TypeAlias = tuple[tuple[int, Grown], ...]
"""The dimensions in which a value was cut back."""


class _Sinking(NamedTuple):
    """How an op grows. The layers of a model repeat, so this is worked out once per kind of op."""

    axes: Growth
    operands: Sequence[Growth]
    results: Sequence[Growth]
    reduces: bool
    """Whether the results lack an axis that grows."""
    is_lanewise: bool
    """Whether every result has every such axis, so that no lane reaches a real element."""
    is_whole: Sequence[bool]
    """Per operand, whether the tensor that it was cut from is just what the op needs."""


def patterns(ops: Sequence[Op], multiple: int, made: Made) -> list[Pattern]:
    """`ops` are those that make tensors, in program order."""
    sink = sink_slice.bind(multiple=multiple, wanted=_wanted(ops), made=made)
    roots = tuple({op.name for op in ops})
    return [replace(sink, roots=roots), extent_of_slice.bind(multiple=multiple)]


@pattern
def sink_slice(
    op: Op, build: Builder, *, multiple: int, wanted: Mapping[Value, set[int]], made: Made
) -> Outcome:
    operands, results = op.operands, op.results
    wholes = list(map(whole_of, operands))
    nest = op if isinstance(op, linalg.Structured) else None
    if not any(wholes) or (nest and aligned_loops(nest)):
        return _NOT_PADDED
    paddings = tuple(map(_padding, operands, wholes, repeat(multiple)))
    if not any(paddings):
        return _NOT_PADDED
    sinking = _sinking(tuple(axes_of(op).items()), paddings, len(results))
    if sinking is None:
        return Declined("the op cannot grow along a padded dimension", quiet=True)
    for result, growth in zip(results, sinking.results, strict=True):
        dims = wanted.get(result)
        if dims is not None and (sinking.reduces or not dims.isdisjoint(growth)):
            break
    else:
        # Where padded values meet, one slice after the op takes the place of several before it.
        inputs = nest.inputs if nest else operands
        if len(set(inputs)) < 2 or not all(paddings[: len(inputs)]):
            return Declined("nothing after it needs the padding", quiet=True)
    if nest and (not sinking.is_lanewise or may_trap(nest)):
        return widen(nest, build, sinking.axes, made, eager_mask=True)

    # The lanes may hold anything.
    widener, wide = Widener(build, op, made), list(operands)
    for at, growth in enumerate(sinking.operands):
        if sinking.is_whole[at] and (whole := wholes[at]):
            wide[at] = whole
        elif growth:
            grow = widener.empty if nest and is_overwritten(nest, at) else widener
            wide[at] = grow(operands[at], growth)
    if nest:
        grown = build.reapplied(nest, wide)
    else:
        extents = {axis: n for axis, (_, n) in sinking.axes.items() if isinstance(n, int)}
        grown = regrown(build, op, wide, extents)
    return list(map(cut_back, repeat(build), grown, sinking.results, results))


@lru_cache(maxsize=1024)
def _sinking(
    axes: tuple[tuple[int, Axis], ...], paddings: tuple[_Padding, ...], results: int
) -> _Sinking | None:
    """None if some padded dimension is along no axis."""
    padded = {(at, dim): grown for at, padding in enumerate(paddings) for dim, grown in padding}
    growth = {n: padded[at] for n, axis in axes for at in axis.operands if at in padded}
    growing = [(axis, growth[n]) for n, axis in axes if n in growth]
    if not padded.keys() <= {at for axis, _ in growing for at in axis.operands}:
        return None
    operands = [
        {dim: grown for axis, grown in growing for at, dim in axis.operands if at == operand}
        for operand in range(len(paddings))
    ]
    return _Sinking(
        growth,
        operands,
        [
            {dim: grown for axis, grown in growing for at, dim in axis.results if at == result}
            for result in range(results)
        ],
        any(not axis.results for axis, _ in growing),
        all(len(dict(axis.results)) == results for axis, _ in growing),
        [bool(cut) and dict(cut) == grown for cut, grown in zip(paddings, operands, strict=True)],
    )


@pattern
def extent_of_slice(op: tensor.DimOf, build: Builder, *, multiple: int) -> Outcome:
    """dim(slice(x, sizes)) -> size, so that asking for an extent keeps no slice alive."""
    dim, source = op.dim, op.source
    if not _padding(source, whole_of(source), multiple) or dim not in range(source.type.rank):
        return _NOT_PADDED
    assert isinstance(dim, int)
    return build.index(extent_of(source, dim))


def _padding(value: Value, whole: Value | None, multiple: int) -> _Padding:
    """Empty unless `value` is only its `whole`, cut back from the next multiples."""
    if whole is None:
        return ()
    short, long = value.type, whole.type
    cut = None if short.is_static and long.is_static else tuple(cut_dims(value, whole))
    return _padding_between(short, long, cut, multiple)


@lru_cache(maxsize=1024)
def _padding_between(
    short: Type, long: Type, cut: tuple[int, ...] | None, multiple: int
) -> _Padding:
    """`cut` lists the dimensions that may differ, where the types alone do not tell."""
    padding = []
    for dim, (real, padded) in enumerate(zip(short.shape, long.shape, strict=True)):
        if real != padded if cut is None else dim in cut:
            if real is None or padded is None or padded != round_up(real, multiple):
                return ()
            padding.append((dim, Grown(real, padded)))
    return tuple(padding)


def _wanted(ops: Sequence[Op]) -> dict[Value, set[int]]:
    """The values that lead to a matmul or a convolution, with the dimensions to keep padded."""
    wanted: dict[Value, set[int]] = {}
    for op in reversed(ops):
        aligned = aligned_loops(op) if isinstance(op, linalg.Structured) else ()
        onward = tuple([wanted.get(result) for result in op.results])
        if not aligned and onward.count(None) == len(onward):
            continue
        kept = tuple([frozenset(dims or ()) for dims in onward])
        operands = op.operands
        for position, dims in _wanted_of_operands(tuple(axes_of(op).items()), aligned, kept):
            wanted.setdefault(operands[position], set()).update(dims)
    return wanted


@lru_cache(maxsize=1024)
def _wanted_of_operands(
    axes: tuple[tuple[int, Axis], ...], aligned: tuple[int, ...], kept: tuple[frozenset[int], ...]
) -> Sequence[tuple[int, list[int]]]:
    """Each operand along some axis, with its dimensions to keep padded. `kept` is per result."""
    found: dict[int, list[int]] = {}
    for number, axis in axes:
        onward = any(dim in kept[result] for result, dim in axis.results)
        # A reduction takes lanes in, which ends the need for a slice as well.
        ends = number in aligned if aligned else onward or not axis.results
        for position, dim in axis.operands:
            found.setdefault(position, []).extend([dim] if ends else [])
    return list(found.items())
