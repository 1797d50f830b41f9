"""The generics that multiply wide tiles."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from padfold.analysis.scalars import filler
from padfold.indexing.loop_splits import joining
from padfold.ir import AffineMap, Builder, Size, Type, Value, shape_of
from padfold.patterns.pack.fences import behind_a_fence
from padfold.patterns.pack.gathers import IS_EQUAL
from padfold.patterns.reshaping import collapse, shaped

Loops = Sequence[int]
"""The loop of each dimension of an operand."""


def multiply_add(
    build: Builder, operands: Sequence[Value], loops: Sequence[Loops], depth: int
) -> Value:
    """`init + left * right`, summed in order over the last loop, which is K.

    The product takes `depth` steps. An elementwise op adds the rest, and IREE fuses it with the
    product. That gives K a length that IREE tiles well, without the copy that a pad would take.
    """
    *factors, init = operands
    k, element = max(loops[0]), init.type.element
    length = factors[0].type.shape[loops[0].index(k)]
    assert length is not None

    added = partial(_added, build)

    def steps(start: int, count: int | None) -> list[Value]:
        pairs = zip(factors, loops, strict=False)
        return [_steps(build, value, own.index(k), start, count) for value, own in pairs]

    maps = [AffineMap.select(k + 1, own) for own in loops]
    inputs = factors if depth == length else steps(0, depth)
    iterators = [*["parallel"] * k, "reduction"]
    (total,) = build.generic(inputs, [init], maps, iterators, lambda a, b, c: added(c, a, b))
    if depth == length:
        return total

    def tail(running: Value, *elements: Value) -> Value:
        for at in range(0, len(elements) - 1, 2):
            running = added(running, *elements[at : at + 2])
        return running

    inputs = [value for step in range(depth, length) for value in steps(step, None)]
    whole = AffineMap.identity(k)
    pair = [AffineMap.select(k, (loops[2].index(x) for x in own if x != k)) for own in loops[:2]]
    maps, dest = [whole, *pair * (length - depth), whole], build.empty(shape_of(total), element)
    return build.generic([total, *inputs], [dest], maps, ["parallel"] * k, tail)[0]


def multiply_add_halves(
    build: Builder, operands: Sequence[Value], loops: Sequence[Loops], halved: int
) -> Value:
    """The same, by a generic with one result for each half of the loop `halved` of the right side.

    Each element of the left side is then loaded once for two tiles. Of an odd number of tiles,
    both halves take the middle one.
    """
    left, right, init = operands
    k, dim, sizes = max(loops[0]), loops[2].index(halved), list(shape_of(init))
    count = init.type.shape[dim]
    assert count is not None
    starts, sizes[dim] = (0, count // 2), (half := count - count // 2)
    rights = [_steps(build, right, loops[1].index(halved), start, half) for start in starts]
    if element := filler(init):
        inits = [build.fill(element, build.empty(sizes, element.type))] * 2
    else:
        # IREE fails to compile an op that accumulates into two slices of one tensor.
        inits = [behind_a_fence(build, _steps(build, init, dim, start, half)) for start in starts]

    def body(shared: Value, *elements: Value) -> list[Value]:
        return [_added(build, elements[2 + at], shared, elements[at]) for at in (0, 1)]

    maps = [AffineMap.select(k + 1, loops[at]) for at in (0, 1, 1, 2, 2)]
    low, high = build.generic([left, *rights], inits, maps, [*["parallel"] * k, "reduction"], body)
    if count % 2 == 0:
        return _joined(build, low, high, dim)
    return build.concat([_steps(build, low, dim, 0, starts[1]), high], dim)


def _joined(build: Builder, low: Value, high: Value, dim: int) -> Value:
    """Their concatenation, as a generic, which IREE fuses with the ops after it."""
    sizes, element = list(shape_of(low)), low.type.element
    sizes.insert(dim, 2)
    rank = len(sizes)
    own = AffineMap.select(rank, (loop for loop in range(rank) if loop != dim))

    def pick(first: Value, second: Value, _: Value) -> Value:
        pair = build.loop_index(dim), build.index(0)
        is_first = build.value("arith.cmpi", *pair, type=Type("i1"), predicate=IS_EQUAL)
        return build.value("arith.select", is_first, first, second, type=element)

    maps, dest = [own, own, AffineMap.identity(rank)], build.empty(sizes, element)
    (both,) = build.generic([low, high], [dest], maps, ["parallel"] * rank, pick)
    return collapse(build, both, joining(range(dim, dim + 2), rank), sizes)


def _added(build: Builder, total: Value, *pair: Value) -> Value:
    type = total.type
    wide = (x if x.type == type else build.value("arith.extf", x, type=type) for x in pair)
    return build.value("arith.addf", total, build.value("arith.mulf", *wide))


def _steps(build: Builder, value: Value, dim: int, start: int, count: int | None) -> Value:
    """`count` indices of `dim`. Without a count, one index, and the dimension is dropped."""
    offsets: list[Size] = [0] * value.type.rank
    sizes = list(shape_of(value))
    offsets[dim], sizes[dim] = start, count or 1
    kept = [size for at, size in enumerate(sizes) if count or at != dim]
    return build.extract_slice(value, offsets, sizes, None, shaped(value.type, kept))
