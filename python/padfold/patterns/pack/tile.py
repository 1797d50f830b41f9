"""A product of matrices -> unpack(mmt4d(pack(a), pack(b)))."""

from __future__ import annotations

from collections.abc import Sequence

from padfold.analysis.products import Access, Group, Product, product_of
from padfold.analysis.scalars import filler
from padfold.indexing.loop_splits import consecutive, joining
from padfold.indexing.packing import K_BORDERS
from padfold.ir import Builder, Size, Value, linalg, shape_of
from padfold.patterns.pack.choice import Choice, choose
from padfold.patterns.pack.held import held, static_shape, stored
from padfold.patterns.pack.layouts import Layout, enter, leave, transposed
from padfold.patterns.pack.scaled import scaled_factor
from padfold.patterns.pack.settings import Settings
from padfold.patterns.reshaping import collapse, shaped
from padfold.rewriting.pattern import Declined, Outcome, pattern


@pattern
def tile_product(op: linalg.Structured, build: Builder, *, settings: Settings) -> Outcome:
    product = product_of(op)
    if not isinstance(product, Product):
        return Declined(product or "it is no contraction", quiet=product is None)
    choice = choose(product, op.result, settings)
    if isinstance(choice, Declined):
        return choice
    if not isinstance(choice, Choice) or not product.is_flat:
        return Declined("its operands are not matrices")
    left, right, init, (batch, m, n, k), extents, _ = (
        product.swapped() if choice.is_swapped else product
    )
    outer, tile = [batch] if batch else [], choice.tiles

    def sizes(access: Access) -> list[Size]:
        return [1 if loop is None else extents[loop] for loop in access.map.positions]

    def matrix(access: Access) -> Value:
        return build.cast(access.value, shaped(access.value.type, sizes(access)))

    pads_k = (extents[k[0]] if k else 1) % tile.k != 0
    borders = K_BORDERS if pads_k and op.type.element.kind == "float" else (0, 0)
    factors = [
        (None if batch else _scaled(build, access, rows, k, size, tile.k))
        or _factor(build, matrix(access), _layout(access, [*outer, rows, k], size, tile.k), border)
        for access, rows, size, border in zip((left, right), (m, n), tile[:2], borders, strict=True)
    ]
    layout = _layout(init, [*outer, m, n], tile.m, tile.n)
    if element := filler(init.value):
        start = build.fill(element, build.empty(layout.shape(sizes(init)), element.type))
    else:
        start = enter(build, matrix(init), layout)
    (total,) = build.named("linalg.batch_mmt4d" if batch else "linalg.mmt4d", factors, [start])
    return build.cast(leave(build, total, layout, sizes(init)), op.type)


def _layout(access: Access, groups: Sequence[Group], *tiles: int) -> Layout:
    """The layout that has the dimensions of `groups` in this order, and tiles the last two."""
    positions = access.map.positions
    units = (dim for dim, loop in enumerate(positions) if loop is None)
    order = tuple(positions.index(group[0]) if group else next(units) for group in groups)
    return Layout(order, order[-2:], tiles)


def _scaled(build: Builder, access: Access, rows: Group, k: Group, *tiles: int) -> Value | None:
    """A quantized weight is widened in tiles, from narrow tensors that are stored in tiles."""
    scaled = scaled_factor(access, rows, k)
    if scaled is None or scaled.extents[scaled.k[-1]] % tiles[1]:
        return None
    weight = scaled.in_layout(build, tiles)
    return collapse(build, weight, consecutive([1, len(scaled.k), 1, 1]), shape_of(weight))


def _factor(build: Builder, value: Value, layout: Layout, border: float) -> Value:
    """`value` in `layout`. Rows past its last may hold anything: they reach no real element."""
    order, (dim, depth), (lanes, steps), _ = layout
    found, rank = held(value), len(order)
    if found is None or found.layout != Layout.in_lanes(rank, range(dim, dim + 1), lanes):
        return enter(build, value, layout, border)
    packed = stored(build, value, found.layout)
    if steps > 1:
        return enter(build, packed, Layout((*order, rank), (depth,), (steps,)), border)
    packed = transposed(build, packed, [*order, rank])
    sizes = [*static_shape(packed.type), 1]
    return build.expand_shape(packed, joining(range(rank, rank + 2), rank + 2), sizes)
