"""Keeps IREE from merging ops that run far slower together.

It merges nothing across a `tensor.reshape`, which costs nothing at run time.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import cast

from padfold.analysis.products import PACKED_PRODUCTS, has_window
from padfold.ir import AffineMap, Builder, Constant, Op, Type, Value, linalg, shape_of, tensor
from padfold.ir.builder import INDEX
from padfold.ir.dim import product
from padfold.patterns.reshaping import expand
from padfold.rewriting.driver import Driver
from padfold.rewriting.pattern import Outcome, pattern

_REGROUPS = (tensor.CollapseShape, tensor.ExpandShape, tensor.ExtractSlice)


def fence_gathers(driver: Driver) -> None:
    """Fences what is gathered and then broadcast, such as an attention mask.

    IREE would gather it again for each element of each reader. With dynamic sizes, that takes
    several divisions and is not vectorized.
    """
    gathered = set[Value]()
    for op in driver.editor.tensor_ops():
        if isinstance(op, _REGROUPS) and op.source in gathered:
            gathered.update(op.results)
        if not isinstance(op, linalg.Generic) or not op.is_parallel:
            continue
        found = [at for at, value in enumerate(op.inputs) if value in gathered]
        fenced = [at for at in found if _broadcasts_floats(op, at)]
        is_gathered = len(fenced) < len(found) or op.walk("tensor.extract")
        results = _with_fences(driver, op, fenced)
        gathered.update(results if is_gathered else ())


def _broadcasts_floats(op: linalg.Generic, position: int) -> bool:
    used, extents = op.maps[position].used, op.loop_shape
    repeats = any(extent != 1 for loop, extent in enumerate(extents) if loop not in used)
    return repeats and None in extents and op.operands[position].type.element.kind == "float"


def fence_products(driver: Driver, given: Collection[Op]) -> None:
    """Fences transposes off from the products and convolutions that this pass has made.

    IREE would reorder the op's loops to suit the transpose, and it would run 20 times slower.
    """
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
            for at in range(len(inputs)):
                if (whole := _unsliced(op.operands[at])) in after_transpose:
                    driver.attempt(fence_result.bind(index=whole.index), cast("Op", whole.op))
            after_product.update(op.results)
            continue
        fenced = [at for at in turned if inputs[at] in after_product]
        kept = [value for at, value in enumerate(inputs) if at not in fenced]
        is_parallel, results = op.is_parallel, _with_fences(driver, op, fenced)
        if is_parallel and not after_product.isdisjoint(kept):
            after_product.update(results)
        if is_parallel and ((turned and len(inputs) == 1) or not after_transpose.isdisjoint(kept)):
            after_transpose.update(results)


def _unsliced(value: Value) -> Value:
    """A product reads a slice in place. A fence between the two would make it a copy."""
    while isinstance(op := value.op, tensor.ExtractSlice):
        value = op.source
    return value


def _with_fences(driver: Driver, op: Op, positions: Collection[int]) -> Sequence[Value]:
    """The results of `op`, once it reads those operands through a fence."""
    if not positions:
        return op.results
    made: list[Value] = []
    driver.attempt(fence.bind(positions=positions, made=made), op)
    return made


def _is_product(op: linalg.Structured) -> bool:
    if op.is_parallel or len(op.inputs) != 1 + len(op.inits) or op.name in PACKED_PRODUCTS:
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
    operands = [
        behind_a_fence(build, x) if at in positions else x for at, x in enumerate(op.operands)
    ]
    made += build.clone(op, operands).results
    return made


@pattern
def fence_result(op: Op, build: Builder, *, index: int) -> Outcome:
    results = build.clone(op).results
    return [behind_a_fence(build, x) if x.index == index else x for x in results]


def behind_a_fence(build: Builder, value: Value) -> Value:
    sizes = shape_of(value)
    count = product(sizes)
    if isinstance(count, int):
        shape = build.constant(Constant.of(count, Type.tensor([1], INDEX)))
    else:
        # IREE cannot compute a tensor of `index`.
        number = build.value("arith.index_cast", build.index(count), type=Type("i64"))
        shape = build.value("tensor.from_elements", number, type=Type.tensor([1], number.type))
    type = value.type.with_shape([count if isinstance(count, int) else None])
    source = value
    # IREE would move these into the op before them, and then copy the slices that it reads.
    while isinstance(op := source.op, tensor.CollapseShape | tensor.ExpandShape):
        source = op.source
    flat = build.value("tensor.reshape", source, shape, type=type)
    return build.cast(expand(build, flat, (tuple(range(len(sizes))),), sizes), value.type)
