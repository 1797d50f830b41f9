"""Keeps IREE from merging a transpose with a product or a convolution that this pass has made.

It would reorder the op's loops to suit the transpose, and the op would then run 20 times slower.
It merges nothing across a `tensor.reshape`, which costs nothing at run time.
"""

from __future__ import annotations

from collections.abc import Collection
from functools import lru_cache

from padfold.analysis.products import PACKED_PRODUCTS, has_window
from padfold.ir import AffineMap, Builder, Constant, Op, Type, Value, linalg, shape_of, tensor
from padfold.ir.builder import INDEX
from padfold.ir.dim import product
from padfold.patterns.reshaping import expand
from padfold.rewriting.driver import Driver
from padfold.rewriting.pattern import Outcome, pattern

_REGROUPS = (tensor.CollapseShape, tensor.ExpandShape, tensor.ExtractSlice)


def add_fences(driver: Driver, given: Collection[Op]) -> None:
    # The values that IREE may compute in one loop nest with such an op, and the transposed ones.
    after_product, after_transpose = set[Value](), set[Value]()
    for op in driver.editor.tensor_ops():
        if isinstance(op, _REGROUPS):
            for values in (after_product, after_transpose):
                values.update(op.results if op.source in values else ())
        if not isinstance(op, linalg.Structured) or not op.results:
            continue
        inputs, turned = op.inputs, _turned(op.maps, len(op.inputs))
        # A convolution that is left as it was meets the transposes of its neighbours too.
        is_ours = _is_product(op) and (op not in given or has_window(op.maps[0]))
        if is_ours:
            fenced = [at for at, x in enumerate(inputs) if x in after_transpose]
        else:
            fenced = [at for at in turned if inputs[at] in after_product]
        results = op.results
        if fenced:
            made: list[Value] = []
            driver.attempt(fence.bind(positions=fenced, made=made), op)
            results = tuple(made)
        kept = [value for at, value in enumerate(inputs) if at not in fenced]
        if is_ours:
            after_product.update(results)
        elif (
            results
            and (new := results[0].op)
            and isinstance(new, linalg.Structured)
            and new.is_parallel
        ):
            if not after_product.isdisjoint(kept):
                after_product.update(results)
            if (turned and len(inputs) == 1) or not after_transpose.isdisjoint(kept):
                after_transpose.update(results)


def _is_product(op: linalg.Structured) -> bool:
    if op.is_parallel or len(op.inputs) != 2 or op.name in PACKED_PRODUCTS:
        return False
    return has_window(op.maps[0]) or op.maps[0].used != op.maps[1].used


@lru_cache(maxsize=1024)
def _turned(maps: tuple[AffineMap, ...], inputs: int) -> tuple[int, ...]:
    """The inputs whose dimensions are in another order than those of the result."""

    def order(map: AffineMap, other: AffineMap) -> list[int | None]:
        return [loop for loop in map.positions if loop in other.used]

    last = maps[-1]
    return tuple(at for at in range(inputs) if order(maps[at], last) != order(last, maps[at]))


@pattern
def fence(
    op: linalg.Structured, build: Builder, *, positions: Collection[int], made: list[Value]
) -> Outcome:
    operands = [_fenced(build, x) if at in positions else x for at, x in enumerate(op.operands)]
    made += build.clone(op, operands).results
    return made


def _fenced(build: Builder, value: Value) -> Value:
    sizes, listing = shape_of(value), Type.tensor([1], INDEX)
    count = product(sizes)
    if isinstance(count, int):
        shape = build.constant(Constant.of(count, listing))
    else:
        shape = build.value("tensor.from_elements", build.index(count), type=listing)
    type = value.type.with_shape([count if isinstance(count, int) else None])
    flat = build.value("tensor.reshape", value, shape, type=type)
    return build.cast(expand(build, flat, (tuple(range(len(sizes))),), sizes), value.type)
