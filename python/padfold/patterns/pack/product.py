"""matmul(a, b) -> unpack(mmt4d(pack(a), pack(b))), and the same for every other product."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from padfold.ir import Builder, Size, Value, linalg
from padfold.packing.choice import Choice, choose
from padfold.packing.layouts import Layout, pack, unpack
from padfold.packing.products import Access, Group, Product, bare_loops, product_of
from padfold.packing.targets import Tiles
from padfold.patterns.pack.flatten import flatten
from padfold.patterns.reshaping import shaped
from padfold.rewriting.pattern import Declined, Outcome, pattern


@pattern
def pack_product(
    op: linalg.Structured, build: Builder, *, tiles: Tiles | Mapping[str, Tiles]
) -> Outcome:
    """A product that is not one of matrices is flattened first, and comes back here."""
    product = product_of(op)
    if isinstance(product, Declined):
        return product
    choice = choose(product, tiles)
    if isinstance(choice, Declined):
        return choice
    return _tiled(op, build, product, choice) or flatten(product, build)


def _tiled(op: linalg.Structured, build: Builder, product: Product, choice: Choice) -> Value | None:
    """None unless each operand has one dimension for each role."""
    left, right, init, (batch, m, n, k), extents, is_convolution = product
    if choice.is_swapped:
        left, right, m, n = right, left, n, m
    outer, tiles = [batch] if batch else [], choice.tiles
    rows = _layout(left, [*outer, m, k], (tiles.m, tiles.k))
    columns = _layout(right, [*outer, n, k], (tiles.n, tiles.k))
    result = _layout(init, [*outer, m, n], (tiles.m, tiles.n))
    if is_convolution or rows is None or columns is None or result is None:
        return None

    def sizes(access: Access) -> list[Size]:
        return [1 if loop is None else extents[loop] for loop in access.map.positions]

    def packed(access: Access, layout: Layout, border: float = 0) -> Value:
        value = build.cast(access.value, shaped(access.value.type, sizes(access)))
        return pack(build, op, value, layout, border)

    # A padded step of K adds 0.0 * -0.0, which is -0.0: the one float that changes no sum.
    pads_k = columns.dims[1] in columns.ragged(sizes(right))
    neutral = -0.0 if pads_k and op.type.element.kind == "float" else 0
    factors = [packed(left, rows), packed(right, columns, neutral)]
    if isinstance(fill := init.value.op, linalg.Fill) and (element := fill.element):
        start = build.fill(element, build.empty(result.shape(sizes(init)), element.type))
    else:
        start = packed(init, result)
    (total,) = build.named("linalg.batch_mmt4d" if batch else "linalg.mmt4d", factors, [start])
    return build.cast(unpack(build, total, result, sizes(init)), op.type)


def _layout(access: Access, groups: Sequence[Group], tiles: tuple[int, int]) -> Layout | None:
    """The layout that puts `groups` in this order and tiles the last two, if each is a dimension."""
    positions = access.map.positions
    if len(positions) != len(groups) or bare_loops(access) is None:
        return None
    if any(len(group) > 1 for group in groups):
        return None
    units = (dim for dim, loop in enumerate(positions) if loop is None)
    order = tuple(positions.index(group[0]) if group else next(units) for group in groups)
    return Layout(order[-2:], tiles, order)
