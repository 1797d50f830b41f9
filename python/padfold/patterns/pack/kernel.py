"""The generic that multiplies wide tiles."""

from __future__ import annotations

from collections.abc import Sequence

from padfold.ir import AffineMap, Builder, Size, Value, shape_of
from padfold.patterns.reshaping import shaped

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

    def added(total: Value, *pair: Value) -> Value:
        wide = (
            x if x.type == element else build.value("arith.extf", x, type=element) for x in pair
        )
        return build.value("arith.addf", total, build.value("arith.mulf", *wide))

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


def _steps(build: Builder, value: Value, dim: int, start: int, count: int | None) -> Value:
    """`count` indices of `dim`. Without a count, one index, and the dimension is dropped."""
    offsets: list[Size] = [0] * value.type.rank
    sizes = list(shape_of(value))
    offsets[dim], sizes[dim] = start, count or 1
    kept = [size for at, size in enumerate(sizes) if count or at != dim]
    return build.extract_slice(value, offsets, sizes, None, shaped(value.type, kept))
