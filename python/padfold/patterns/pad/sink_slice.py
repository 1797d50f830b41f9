"""op(slice(x)) -> slice(op(x)), so that a value stays padded until the next op that needs it so."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from padfold.indexing.padding import round_up
from padfold.ir import Builder, Op, Type, Value, linalg, tensor
from padfold.ir.shapes import extent_of
from padfold.padding.axes import Axis, axes_of, regrown
from padfold.padding.contractions import aligned_loops
from padfold.padding.lanes import cut_dims, whole_of
from padfold.padding.operands import Grown, Growth, Made, Widener, cut_back
from padfold.patterns.pad.align import widen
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


def patterns(ops: Sequence[Op], multiple: int, made: Made) -> list[Pattern]:
    """`ops` are those that make tensors, in program order."""
    sink = sink_slice.bind(multiple=multiple, wanted=_wanted(ops), made=made)
    roots = tuple({op.name for op in ops})
    return [sink._replace(roots=roots), extent_of_slice.bind(multiple=multiple)]


@pattern
def sink_slice(
    op: Op, build: Builder, *, multiple: int, wanted: Mapping[Value, set[int]], made: Made
) -> Outcome:
    operands, results = op.operands, op.results
    paddings = tuple([_padding(value, multiple) for value in operands])
    if not any(paddings) or (isinstance(op, linalg.Structured) and aligned_loops(op)):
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
        inputs = op.inputs if isinstance(op, linalg.Structured) else operands
        if len(set(inputs)) < 2 or not all(paddings[: len(inputs)]):
            return Declined("nothing after it needs the padding", quiet=True)
    if isinstance(op, linalg.Structured):
        return widen(op, build, sinking.axes, made, eager_mask=True)
    wide = list(map(Widener(build, op, made), operands, sinking.operands))
    extents = {axis: n for axis, (_, n) in sinking.axes.items() if isinstance(n, int)}
    parts = zip(regrown(build, op, wide, extents), sinking.results, results, strict=True)
    return [cut_back(build, *part) for part in parts]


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
    return _Sinking(
        growth,
        [
            {dim: grown for axis, grown in growing for at, dim in axis.operands if at == operand}
            for operand in range(len(paddings))
        ],
        [
            {dim: grown for axis, grown in growing for at, dim in axis.results if at == result}
            for result in range(results)
        ],
        any(not axis.results for axis, _ in growing),
    )


@pattern
def extent_of_slice(op: tensor.DimOf, build: Builder, *, multiple: int) -> Outcome:
    """dim(slice(x, sizes)) -> size, so that asking for an extent keeps no slice alive."""
    dim = op.dim
    if not _padding(op.source, multiple) or dim not in range(op.source.type.rank):
        return _NOT_PADDED
    assert isinstance(dim, int)
    return build.index(extent_of(op.source, dim))


def _padding(value: Value, multiple: int) -> _Padding:
    """Empty unless `value` is only a tensor cut back from the next multiples."""
    whole = whole_of(value)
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
