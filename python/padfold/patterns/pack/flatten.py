"""A contraction or a convolution -> a product of matrices, between copies and reshapes.

Each operand's loops of one role become one dimension. Where they are neighbours, that is a
reshape. Otherwise a generic first copies the elements in that order, which for a convolution's
image is im2col. K is flattened in the order of its loops, so the sum keeps its order.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, pairwise

from padfold.ir import AffineMap, Builder, Size, Value, linalg, shape_of
from padfold.ir.dim import product as size_product
from padfold.packing.choice import Tiling, choose
from padfold.packing.products import Access, Group, Product, bare_loops, product_of
from padfold.patterns.reshaping import collapse, expand
from padfold.rewriting.pattern import Declined, Outcome, pattern

_BATCH, _M, _N, _K = range(4)
_LEFT_TO_TILING = Declined("tile_product packs it as it is, or says why not", quiet=True)


@pattern
def flatten_product(op: linalg.Structured, build: Builder, *, tiles: Tiling) -> Outcome:
    product = product_of(op)
    if isinstance(product, Declined) or isinstance(choose(product, tiles), Declined):
        return _LEFT_TO_TILING
    # A broadcast or a widening is absorbed here, before the next sweep could move it into tiles.
    types = zip(op.functional_type.inputs, (x.value.type for x in product[:2]), strict=False)
    if product.is_flat and all((a.rank, a.element) == (b.rank, b.element) for a, b in types):
        return _LEFT_TO_TILING
    groups, extents = product.loops, product.extents
    batch = [_BATCH] if groups.batch else []
    accesses = product.left, product.right, product.init
    orders = [
        _order(access, [*batch, *roles], groups)
        for access, roles in zip(accesses, [(_M, _K), (_N, _K), (_M, _N)], strict=True)
    ]
    parts = [[groups[role] for role in order] for order in orders]
    left, right = (
        _matrix(build, _reached(build, product, access), part, extents)
        for access, part in zip(accesses[:2], parts, strict=False)
    )
    old = product.init.value
    if isinstance(old.op, linalg.Fill) and (element := old.op.element):
        init = build.fill(element, build.empty(_sizes(parts[2], extents), element.type))
    else:
        init = _matrix(build, product.init, parts[2], extents)
    first = 0 if batch else 1
    maps = [AffineMap.select(4 - first, [role - first for role in order]) for order in orders]
    (result,) = build.named("linalg.contract", [left, right], [init], indexing_maps=maps)
    return _restored(build, result, product.init, parts[2], extents)


def _order(access: Access, roles: Sequence[int], groups: Sequence[Group]) -> list[int]:
    """`roles` in the order that the tensor has them, so that a copy is short or not needed."""

    def place(role: int) -> tuple[int, int]:
        indices = [AffineMap(access.map.dims, [index]).used for index in access.map.results]
        dims = [dim for dim, used in enumerate(indices) if used.intersection(groups[role])]
        # Where a window has loops of two roles, the long one that slides it goes last.
        return max(dims, default=-1), -role

    return sorted(roles, key=place)


def _reached(build: Builder, product: Product, access: Access) -> Access:
    """Cuts off what a window of one element never reaches: an image may be larger than needed."""
    if not product.is_convolution:
        return access
    shape = shape_of(access.value)
    pairs = zip(access.map.positions, shape, strict=True)
    sizes = tuple(size if loop is None else product.extents[loop] for loop, size in pairs)
    if sizes == shape:
        return access
    return access._replace(value=build.extract_slice(access.value, [0] * len(sizes), sizes))


def _sizes(parts: Sequence[Group], extents: Sequence[Size]) -> list[Size]:
    return [size_product(extents[loop] for loop in part) for part in parts]


def _matrix(
    build: Builder, access: Access, parts: Sequence[Group], extents: Sequence[Size]
) -> Value:
    """The elements of `access`, with one dimension for each of `parts`."""
    order = [loop for part in parts for loop in part]
    if bare_loops(access) != order:
        point: list[Size] = [0] * access.map.dims
        for loop, index in zip(order, AffineMap.identity(len(order)).results, strict=True):
            point[loop] = index
        reads = AffineMap(len(order), access.map(*point))
        copy = _copy(build, access.value, reads, [extents[loop] for loop in order])
        access = Access(copy, AffineMap.select(access.map.dims, order))
    joined, sizes = _regrouping(access, parts, extents)
    value = collapse(build, access.value, joined, sizes)
    return expand(build, value, _with_units(parts), _sizes(parts, extents))


def _restored(
    build: Builder, matrix: Value, init: Access, parts: Sequence[Group], extents: Sequence[Size]
) -> Value:
    """The inverse of `_matrix`."""
    order = [loop for part in parts for loop in part]
    value = collapse(build, matrix, _with_units(parts), _sizes(parts, extents))
    if bare_loops(init) == order:
        return build.cast(expand(build, value, *_regrouping(init, parts, extents)), init.value.type)
    filled = [len(part) for part in parts if part]
    joined = [range(*ends) for ends in pairwise([0, *accumulate(filled)])]
    value = expand(build, value, [list(dims) for dims in joined], [extents[x] for x in order])
    positions = init.map.positions
    reads = AffineMap.select(len(positions), map(positions.index, order))
    sizes = [1 if loop is None else extents[loop] for loop in positions]
    return build.cast(_copy(build, value, reads, sizes), init.value.type)


def _copy(build: Builder, source: Value, reads: AffineMap, sizes: Sequence[Size]) -> Value:
    dest, maps = build.empty(sizes, source.type.element), [reads, AffineMap.identity(len(sizes))]
    return build.generic([source], [dest], maps, ["parallel"] * len(sizes), lambda x, _: x)[0]


def _regrouping(
    access: Access, parts: Sequence[Group], extents: Sequence[Size]
) -> tuple[list[list[int]], list[Size]]:
    """The dimensions of `access` that make up each part that has loops, and its sizes."""
    positions = access.map.positions
    starts = [positions.index(part[0]) for part in parts if part]
    sizes = [1 if loop is None else extents[loop] for loop in positions]
    return _runs(starts, len(positions)), sizes


def _with_units(parts: Sequence[Group]) -> list[list[int]]:
    """The reassociation that adds a dimension of 1 for each part that has no loops."""
    return _runs([dim for dim, part in enumerate(parts) if part], len(parts))


def _runs(starts: Sequence[int], rank: int) -> list[list[int]]:
    """The dimensions, cut before each of `starts`. Those before the first go with it."""
    return [list(range(*ends)) for ends in pairwise([0, *starts[1:], rank])] if starts else []
