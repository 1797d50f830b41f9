"""Tensors made from other tensors by moving elements. No function here checks bounds."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence

from padfold.smt import Scalar
from padfold.smt.scalars import select
from padfold.smt.terms import (
    Condition,
    Integer,
    all_of,
    between,
    choose,
    equal,
    factors_of,
    floor_div,
    identity,
    implies,
    lower,
    modulo,
    product,
    same,
    times,
)
from padfold.verify.symbolic.context import Context, Index, Linear, Tensor, inside


def uniform(element: Scalar, shape: Index) -> Tensor:
    return Tensor(element.type, shape, lambda _: element, is_defined=element.undefined is False)


def either(
    context: Context, condition: Condition, then: Callable[[], Scalar], other: Callable[[], Scalar]
) -> Scalar:
    """One of two elements. Only those that the present case allows are built."""
    condition = context.decide(condition)
    if isinstance(condition, bool):
        return then() if condition else other()
    return select(condition, then(), other())


def viewed(
    context: Context, source: Tensor, shape: Index, place: Callable[[Index], Index]
) -> Tensor:
    """The tensor whose element `i` is `source[place(i)]`."""

    def at(index: Index) -> Scalar:
        return context.read(source, place(index))

    return Tensor(source.element, shape, at, is_defined=source.is_defined)


def padded(
    context: Context, source: Tensor, low: Index, shape: Index, border: Callable[[Index], Scalar]
) -> Tensor:
    def hold(at: Integer, before: Integer, extent: Integer) -> Integer:
        """Keeps an index that may be negative in bounds, so that its digits can be simplified."""
        if same(before, 0) or not isinstance(extent, int) or context.is_guessing:
            return at
        return choose(context.indices.condition(between(0, at, extent)), context.lower(at), 0)

    def at(index: Index) -> Scalar:
        shifted = [i - before for i, before in zip(index, low, strict=True)]
        held = list(map(hold, shifted, low, source.shape))
        within = inside(shifted, source.shape)
        return either(context, within, lambda: context.read(source, held), lambda: border(index))

    return Tensor(source.element, shape, at)


def transposed(context: Context, source: Tensor, order: Sequence[int]) -> Tensor:
    shape = [source.shape[dim] for dim in order]
    return viewed(context, source, shape, lambda i: [i[order.index(d)] for d in range(len(order))])


def sliced(
    context: Context, source: Tensor, offsets: Index, sizes: Index, strides: Index
) -> Tensor:
    def place(index: Index) -> Index:
        return [at + times(i, step) for at, i, step in zip(offsets, index, strides, strict=True)]

    return viewed(context, source, sizes, place)


def steps_to(index: Index, offsets: Index, strides: Index) -> Index:
    """The index into a slice whose element is at `index`, if the slice has that element."""
    axes = zip(index, offsets, strides, strict=True)
    return [choose(equal(step, 0), 0, floor_div(i - first, step)) for i, first, step in axes]


def inserted(
    context: Context, part: Tensor, dest: Tensor, offsets: Index, strides: Index
) -> Tensor:
    """`part` has the rank of `dest`. A stride is 0 only where `part` has one element."""

    def at(index: Index) -> Scalar:
        axes = zip(index, offsets, strides, strict=True)
        steps = steps_to(index, offsets, strides)
        hits = [
            same(step, 1) or equal(first + times(count, step), i)
            for count, (i, first, step) in zip(steps, axes, strict=True)
        ]
        return either(
            context,
            all_of(inside(steps, part.shape), *hits),
            lambda: context.read(part, steps),
            lambda: context.read(dest, index),
        )

    return Tensor(dest.element, dest.shape, at, is_defined=part.is_defined and dest.is_defined)


def concatenated(context: Context, parts: Sequence[Tensor], dim: int) -> Tensor:
    if len(parts) == 1:
        return parts[0]
    half = len(parts) // 2
    head, tail = concatenated(context, parts[:half], dim), concatenated(context, parts[half:], dim)
    cut = head.shape[dim]

    def rest(index: Index) -> Scalar:
        return context.read(tail, [*index[:dim], index[dim] - cut, *index[dim + 1 :]])

    def at(index: Index) -> Scalar:
        # A guess reads the first part, and draws no conclusion about the index from that.
        first = index[dim] < cut
        first = first if isinstance(first, bool) else context.is_guessing or first
        return either(context, first, lambda: context.read(head, index), lambda: rest(index))

    shape = [*head.shape[:dim], cut + tail.shape[dim], *head.shape[dim + 1 :]]
    return Tensor(head.element, shape, at)


def _digits_key(context: Context, index: Index, shape: Index) -> object:
    return tuple(identity(context.lower(term)) for term in (*index, *shape[1:]))


def linearize(context: Context, index: Index, shape: Index) -> Integer:
    # Undoing a delinearization by name leaves no division in the term.
    if len(index) > 1 and (made := context.recall(_digits_key(context, index, shape))):
        return made.offset
    offset = 0
    for at, extent in zip(index, shape, strict=True):
        offset = times(offset if isinstance(extent, int) else context.lower(offset), extent) + at
    offset = context.lower(offset)
    if len(index) > 1 and not isinstance(offset, int):
        context.remember(identity(offset), Linear(offset, index, shape))
        if not all(isinstance(extent, int) for extent in shape[1:]):
            context.know(implies(inside(index, shape), between(0, offset, product(shape))))
    return offset


def delinearize(context: Context, offset: Integer, shape: Index) -> Index:
    # Undoing a linearization by name spares the solver its divisions.
    if (made := context.recall(identity(offset))) and len(made.shape) == len(shape):
        undone = all_of(*map(equal, made.shape, shape), inside(made.digits, shape))
        if context.decide(undone) is True:
            return made.digits
    digits, rest = [], offset
    for extent in reversed(shape[1:]):
        rest, digit = _divided(context, rest, extent)
        digits.append(digit)
    index = [rest, *reversed(digits)] if shape else []
    if len(index) > 1 and not isinstance(offset, int):
        context.remember(_digits_key(context, index, shape), Linear(offset, index, shape))
        if not all(isinstance(extent, int) for extent in shape[1:]):
            natural = all_of(*(extent >= 0 for extent in shape), between(0, offset, product(shape)))
            context.know(implies(natural, inside(index, shape)))
    return index


def _divided(context: Context, offset: Integer, extent: Integer) -> tuple[Integer, Integer]:
    """Python's `divmod`. The solver is slow to see that `(a * n + b) // n` is `a`."""
    for part in () if isinstance(extent, int) else context.indices.parts(offset):
        for quotient, factor in itertools.permutations(factors_of(part), 2):
            rest = context.lower(offset - part)
            if context.decide(all_of(equal(factor, extent), between(0, rest, extent))) is True:
                return quotient, rest
    return floor_div(offset, extent), modulo(offset, extent)


def regrouped(context: Context, source: Tensor, shape: Index) -> Tensor:
    """The same elements in the same order. The element counts must be equal."""
    return viewed(context, source, shape, regrouping(context, shape, source.shape))


def regrouping(context: Context, shape: Index, other: Index) -> Callable[[Index], Index]:
    """From an index into `shape` to the one into `other` that has the same linear offset."""
    old = [dim for dim, extent in enumerate(other) if not same(extent, 1)]
    new = [dim for dim, extent in enumerate(shape) if not same(extent, 1)]
    groups = _groups([other[dim] for dim in old], [shape[dim] for dim in new])

    def place(index: Index) -> Index:
        found: list[Integer] = [0] * len(other)
        for olds, news in groups:
            offset = linearize(context, *([x[dim] for dim in new[news]] for x in (index, shape)))
            digits = delinearize(context, offset, [other[dim] for dim in old[olds]])
            for dim, digit in zip(old[olds], digits, strict=True):
                found[dim] = digit
        return found

    return place


def _groups(old: Index, new: Index) -> list[tuple[slice, slice]]:
    """Runs of `old` and of `new` that are seen to hold equally many elements, from the right."""
    groups = []
    old_end, new_end = len(old), len(new)
    for i in reversed(range(1, len(old))):
        count = lower(product(old[i:old_end]))
        starts = (j for j in range(1, new_end) if same(count, lower(product(new[j:new_end]))))
        if (j := next(starts, None)) is not None:
            groups.append((slice(i, old_end), slice(j, new_end)))
            old_end, new_end = i, j
    return [(slice(old_end), slice(new_end)), *groups]


def packed(
    context: Context,
    source: Tensor,
    shape: Index,
    inner_dims: Sequence[int],
    outer_order: Sequence[int],
    border: Scalar | None,
) -> Tensor:
    rank = len(source.shape)
    order = [list(outer_order or range(rank)).index(dim) for dim in range(rank)]
    outer = [shape[at] for at in order]

    def at(index: Index) -> Scalar:
        place = [index[at] for at in order]
        for dim, within, tile in zip(inner_dims, index[rank:], shape[rank:], strict=True):
            place[dim] = linearize(context, [place[dim], within], [outer[dim], tile])
        if border is None:
            return context.read(source, place)
        real = inside(place, source.shape)
        return either(context, real, lambda: context.read(source, place), lambda: border)

    is_defined = source.is_defined and (border is None or border.undefined is False)
    return Tensor(source.element, shape, at, is_defined=is_defined)


def unpacked(
    context: Context,
    source: Tensor,
    shape: Index,
    inner_dims: Sequence[int],
    outer_order: Sequence[int],
) -> Tensor:
    order = outer_order or range(len(shape))
    outer = dict(zip(order, source.shape, strict=False))
    tiles = dict(zip(inner_dims, source.shape[len(shape) :], strict=True))

    def place(index: Index) -> Index:
        split = {d: delinearize(context, index[d], [outer[d], tile]) for d, tile in tiles.items()}
        counts = (split[d][0] if d in split else index[d] for d in order)
        return [*counts, *(within for _, within in split.values())]

    return viewed(context, source, shape, place)
