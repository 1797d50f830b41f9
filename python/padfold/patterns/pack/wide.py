"""A product -> a generic that multiplies rows of the left side by wide tiles of the right side.

The left side and the result keep their rows as they are, so activations go from one product to the
next without being packed. IREE compiles this form to faster code than its `mmt4d` kernel.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from padfold.analysis.constants import is_made_of_constants
from padfold.analysis.products import Access, Group, Product, product_of
from padfold.analysis.scalars import filler
from padfold.indexing.loop_splits import joining
from padfold.indexing.windows import strips
from padfold.ir import AffineMap, Builder, Size, Type, Value, linalg, shape_of
from padfold.ir.dim import ceil_div
from padfold.patterns.pack.choice import Wide, choose
from padfold.patterns.pack.costs import CACHE, ROWS, Tile
from padfold.patterns.pack.fences import behind_a_fence
from padfold.patterns.pack.held import held, stored
from padfold.patterns.pack.im2col import gathered_in_lanes
from padfold.patterns.pack.kernel import multiply_add, multiply_add_halves
from padfold.patterns.pack.layouts import Layout, enter, leave, padded, transposed
from padfold.patterns.pack.matrices import (
    BATCH,
    K,
    M,
    N,
    from_matrix,
    natural_order,
    part_sizes,
    reached,
    to_matrix,
)
from padfold.patterns.pack.scaled import Scaled, scaled_factor
from padfold.patterns.pack.settings import Settings
from padfold.patterns.reshaping import collapse, expand
from padfold.rewriting.pattern import Declined, Outcome, pattern

_ANOTHER_FORM = Declined("tile_product packs it, or says why not", quiet=True)


@pattern
def widen_product(op: linalg.Structured, build: Builder, *, settings: Settings) -> Outcome:
    product = product_of(op)
    plan = choose(product, op.result, settings) if isinstance(product, Product) else None
    if not isinstance(plan, Wide) or not isinstance(product, Product):
        return _ANOTHER_FORM
    return build.cast(widened(build, product, plan), op.type)


def widened(build: Builder, product: Product, plan: Wide) -> Value:
    product = product.swapped() if plan.is_swapped else product
    _, right, init, (batch, m, n, k), extents, _ = product
    outer, tile = [batch] if batch else [], plan.tile
    shape = part_sizes([*outer, m, n], extents)
    rows, element = _left(build, product, plan), filler(init.value)
    height = ceil_div(shape[-2], plan.lanes) * plan.lanes if plan.lanes else tile.rows
    if plan.keeps_tiles and element and not plan.lanes:
        scores = _in_lanes(build, rows, _right(build, product, plan), element, shape, tile)
        return from_matrix(build, scores, init, [*outer, n, m], extents)
    start = element or to_matrix(build, init, [*outer, m, n], extents)
    total = in_tiles(build, start, [*shape[:-2], height, shape[-1]], tile.columns)
    if not batch and (scaled := scaled_factor(right, n, k)):
        total = _by_strips(build, rows, scaled, total, plan)
    else:
        total = _multiplied(build, rows, _right(build, product, plan), total, plan)
    return from_matrix(build, from_tiles(build, total, shape), init, [*outer, m, n], extents)


class _Side(NamedTuple):
    """A factor, ready for the kernel."""

    value: Value
    loops: str
    """A letter for each dimension: `b`atch, tiles of `m` and `n`, rows `i`, columns `j`, `k`."""


def _left(build: Builder, product: Product, plan: Wide) -> _Side:
    """Its elements are read one at a time, so they may lie in any order that stays in the cache."""
    groups, extents, tile = product.loops, product.extents, plan.tile
    element = product.init.value.type.element
    if plan.gathers_lanes:
        tiles = behind_a_fence(build, gathered_in_lanes(build, product, plan.lanes))
        return _Side(widen(build, tiles, element), "b" * bool(groups.batch) + "mki")
    access = reached(build, product.left, extents)
    roles = ((BATCH,) if groups.batch else ()) + (M, K)
    if not plan.lanes and access.loops is not None and groups.m:
        natural = tuple(natural_order(access.map, roles, groups))
        roles = natural if natural[-1] == K or 4 * tile.rows * tile.depth <= CACHE // 4 else roles
    matrix = to_matrix(build, access, [groups[role] for role in roles], extents)
    loops = "".join("bi k"[role] for role in roles)
    if plan.lanes:
        # IREE masks a tile of a dynamic size, so such rows go in whole tiles too.
        return _Side(
            widen(build, _rows_in_lanes(build, matrix, plan.lanes), element), f"{loops[:-2]}mki"
        )
    own = zip(roles, shape_of(matrix), strict=True)
    sizes = [tile.rows if role == M else size for role, size in own]
    if plan.gap and roles[-1] == K and matrix.type.element == element:
        matrix = padded(build, matrix, [*sizes[:-1], sizes[-1] + plan.gap])
        matrix = build.extract_slice(behind_a_fence(build, matrix), [0] * len(sizes), sizes)
    return _Side(widen(build, padded(build, matrix, sizes), element), loops)


def _rows_in_lanes(build: Builder, matrix: Value, lanes: int) -> Value:
    rank = matrix.type.rank
    layout = Layout.in_lanes(rank, range(rank - 2, rank - 1), lanes)
    if (found := held(matrix)) and found.layout == layout:
        return stored(build, matrix, layout)
    *outer, m, k = shape_of(matrix)
    if lanes < ROWS:
        # A pack that pads such short tiles itself is masked, and so is the op before it.
        matrix = padded(build, matrix, [*outer, ceil_div(m, lanes) * lanes, k])
    # IREE vectorizes a pack only if it has two tiles, as those for `linalg.mmt4d` do.
    packed = enter(build, matrix, Layout(layout.order, (rank - 2, rank - 1), (lanes, 1)))
    return build.collapse_shape(packed, joining(range(rank, rank + 2), rank + 2))


def _right(build: Builder, product: Product, plan: Wide) -> _Side:
    groups, extents, columns = product.loops, product.extents, plan.tile.columns
    access, outer = reached(build, product.right, extents), [groups.batch] if groups.batch else []
    if not plan.reads_in_place:
        tiles = weight_tiles(build, access, outer, groups.n, groups.k, extents, columns)
        return _Side(tiles, "b" * len(outer) + "nkj")
    roles = [*natural_order(access.map, (BATCH, K)[1 - len(outer) :], groups), N]
    matrix = to_matrix(build, access, [groups[role] for role in roles], extents)
    loops = "".join("b nk"[role] for role in roles)
    return _Side(in_tiles(build, matrix, shape_of(matrix), columns), f"{loops}j")


def weight_tiles(
    build: Builder,
    access: Access,
    outer: Sequence[Group],
    n: Group,
    k: Group,
    extents: Sequence[Size],
    columns: int,
) -> Value:
    """`[outer..., N / columns, K, columns]`."""

    def make() -> Value:
        parts, have = [*outer, n, k], access.loops or ()
        # The parts keep the order that they have, so that one copy puts them in place.
        places = [have.index(part[-1]) if part and have else -1 for part in parts]
        order = sorted(range(len(parts)), key=places.__getitem__)
        matrix = to_matrix(build, access, [parts[at] for at in order], extents)
        dims = tuple(map(order.index, range(len(parts))))
        across = dims[-2]
        if is_made_of_constants(matrix):
            return enter(build, matrix, Layout(dims, (across,), (columns,)))
        # At run time IREE vectorizes a transpose, and not a pack with one tile.
        sizes = list(shape_of(matrix))
        count = ceil_div(sizes[across], columns)
        matrix = padded(build, matrix, [*sizes[:across], count * columns, *sizes[across + 1 :]])
        sizes[across : across + 1] = count, columns
        matrix = expand(build, matrix, joining(range(across, across + 2), len(sizes)), sizes)
        return transposed(build, matrix, [*(dim + (dim > across) for dim in dims), across + 1])

    return build.shared(("tiles", access, *outer, n, k, columns), make)


def in_tiles(build: Builder, start: Value, shape: Sequence[Size], columns: int) -> Value:
    """A tensor padded to `shape`, or a scalar to fill it with, with its last dimension split."""
    *rest, n = shape
    count = ceil_div(n, columns)
    sizes = [*rest, count, columns]
    if not start.type.is_tensor:
        return build.fill(start, build.empty(sizes, start.type))
    whole = padded(build, start, [*rest, count * columns])
    return expand(build, whole, joining(range(len(rest), len(sizes)), len(sizes)), sizes)


def from_tiles(build: Builder, value: Value, shape: Sequence[Size]) -> Value:
    """The inverse of `in_tiles`."""
    rank, is_one_tile = value.type.rank, value.type.shape[-2] == 1
    value = collapse(build, value, joining(range(rank - 2, rank), rank), shape_of(value))
    if list(shape_of(value)) == list(shape):
        return value
    if is_one_tile and value.type.is_static:
        # IREE would move the slice into the product, and so undo its padding.
        value = behind_a_fence(build, value)
    return build.extract_slice(value, [0] * len(shape), shape)


def widen(build: Builder, value: Value, element: Type) -> Value:
    """An activation is widened once, ahead of the product. A weight stays narrow."""
    if value.type.element == element:
        return value

    def make() -> Value:
        rank, dest = value.type.rank, build.empty(shape_of(value), element)
        maps = [AffineMap.identity(rank)] * 2

        def body(narrow: Value, _: Value) -> Value:
            return build.value("arith.extf", narrow, type=element)

        return build.generic([value], [dest], maps, ["parallel"] * rank, body)[0]

    return build.shared(("widen", value, element), make)


def _multiplied(build: Builder, rows: _Side, columns: _Side, total: Value, plan: Wide) -> Value:
    """IREE keeps the last two parallel loops in registers: a tile's rows `i` and columns `j`."""
    batch, tiles = ("b" if "b" in rows.loops else ""), ("m" if "m" in rows.loops else "")
    names = rows.loops, columns.loops, f"{batch}{tiles}inj"
    loops = [[*map(f"{batch}n{tiles}ijk".index, own)] for own in names]
    if not tiles:
        return multiply_add(build, [rows.value, columns.value, total], loops, plan.tile.depth)
    sizes = [*shape_of(rows.value)[:-2], plan.lanes, *shape_of(total)[-2:]]
    groups = joining(range(len(batch), len(batch) + 2), len(sizes))
    if element := filler(total):
        total = build.fill(element, build.empty(sizes, element.type))
    else:
        total = expand(build, total, groups, sizes)
    operands = rows.value, columns.value, total
    if plan.takes_halves:
        total = multiply_add_halves(build, operands, loops, len(batch))
    else:
        total = multiply_add(build, operands, loops, plan.tile.depth)
    return collapse(build, total, groups, sizes)


def _in_lanes(
    build: Builder, rows: _Side, columns: _Side, start: Value, shape: Sequence[Size], tile: Tile
) -> Value:
    """The transposed product, as an unpack of whole tiles. IREE is slow on ragged ones."""
    *outer, m, n = shape
    layout, batch = (
        Layout.in_lanes(len(shape), range(len(outer), len(outer) + 1), tile.columns),
        "b" * len(outer),
    )
    total = build.fill(start, build.empty(layout.shape([*outer, n, tile.rows]), start.type))
    names = rows.loops, columns.loops, f"{batch}nij"
    loops = [[*map(f"{batch}nijk".index, own)] for own in names]
    total = multiply_add(build, [rows.value, columns.value, total], loops, tile.depth)
    if tile.rows != m:
        # IREE would move the slice into the product, and so undo the padding of its rows.
        total, sizes = behind_a_fence(build, total), layout.shape([*outer, n, m])
        total = build.extract_slice(total, [0] * len(sizes), sizes)
    return leave(build, total, layout, [*outer, n, m])


def _by_strips(build: Builder, rows: _Side, scaled: Scaled, total: Value, plan: Wide) -> Value:
    """Widens a few tiles of a quantized weight at a time, and uses them while they are near."""
    height, count, columns = shape_of(total)
    assert isinstance(count, int)
    parts, element = [], filler(total)
    for start, length in strips(count, -(-count // plan.strips)):
        sizes = [height, length, columns]
        if element:
            init = build.fill(element, build.empty(sizes, element.type))
        else:
            init = build.extract_slice(total, [0, start, 0], sizes)
        weights = scaled.tiles(build, plan.tile.columns, range(start, start + length))
        parts.append(_multiplied(build, rows, _Side(weights, "nkj"), init, plan))
    return build.concat(parts, 1)
