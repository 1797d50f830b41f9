"""Chooses the form of one product: wide tiles, `linalg.mmt4d`, or as it is."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import islice
from math import prod
from typing import NamedTuple

from padfold.analysis.constants import is_made_of_constants
from padfold.analysis.products import Group, Product, has_window, product_of
from padfold.analysis.windows import Sliding, sliding
from padfold.indexing.packing import row_tile
from padfold.ir import Op, Value, linalg, tensor
from padfold.ir.view import static
from padfold.patterns.pack import convolution_plans
from padfold.patterns.pack.convolution_plans import Form, Plan, Shape
from padfold.patterns.pack.costs import (
    CACHE,
    HALF_ROWS,
    ROWS,
    USUAL_EXTENT,
    Costs,
    Tile,
    halves_time,
    product_time,
    rounded,
    tiles,
)
from padfold.patterns.pack.held import RESHAPES, held
from padfold.patterns.pack.scaled import scaled_factor
from padfold.patterns.pack.settings import Settings
from padfold.patterns.pack.targets import Tiles
from padfold.rewriting.pattern import Declined

_PASSABLE = (linalg.Structured, tensor.ExtractSlice, *RESHAPES)
# How many ops after a product are searched. A longer chain is taken to lead to another one.
_LOOK_AHEAD = 64
# A batch of products no larger than this in M and N gains nothing from tiles.
_SMALL = 16
_MOST_WEIGHT_STRIPS = 16
# In elements of `f32`.
_CACHE_LINE = 16
_DECIDED = Declined(
    "it is a convolution that has its form, or whose remark says why not", quiet=True
)


class Choice(NamedTuple):
    tiles: Tiles
    """For `linalg.mmt4d`, whose rows are the product's N if the factors are swapped."""
    is_swapped: bool


class Wide(NamedTuple):
    tile: Tile
    is_swapped: bool
    reads_in_place: bool = False
    """The right side is not copied into tiles."""
    strips: int = 1
    """In how many parts a quantized weight is widened."""
    gap: int = 0
    """The elements left free after each row of the left side."""
    lanes: int = 0
    """The rows of the left side lie in the lanes of tiles this wide."""
    keeps_tiles: bool = False
    """The result stays in tiles, for the ops after it to work on."""
    takes_halves: bool = False
    """One op computes both halves of the columns, each as a result of its own."""
    gathers_lanes: bool = False
    """im2col writes the tiles of `lanes` itself."""


def choose(product: Product, result: Value, settings: Settings) -> Choice | Wide | Declined:
    op = result.op
    found = sliding(op) if isinstance(op, linalg.Structured) else None
    if found and isinstance(op, linalg.Structured) and _has_own_form(op, found, settings):
        return _DECIDED
    batch, m, n, k = (_extent(product, group) for group in product.loops)
    if m == n == 1 and product.init.value.type.rank < 2:
        return Declined("it is a dot product, which has no rows or columns to tile")
    if isinstance(settings.tiles, Tiles):
        own = settings.tiles
        return Choice(own, own.m == own.n and _prefers_swap(product, result))
    if settings.costs and batch != 1 and m and n and max(m, n) <= _SMALL and not found:
        return Declined("it is a batch of products that are too small to gain from tiles")
    is_wide = _suits_wide_tiles(product, settings)
    if settings.costs and k and is_wide and (wide := _wide(product, result, settings.costs, k)):
        return wide
    return _tiled(product, result, settings.tiles, settings.costs is not None)


def choose_tiles(product: Product, result: Value, settings: Settings) -> Choice | None:
    """What `choose` gives, if that is a `linalg.mmt4d`. No other form is costed."""
    is_static = all(_extent(product, group) for group in product.loops[1:])
    if settings.costs and is_static and _suits_wide_tiles(product, settings):
        return None
    choice = choose(product, result, settings)
    return choice if isinstance(choice, Choice) else None


def _extent(product: Product, group: Group) -> int | None:
    extents = static(product.extents[loop] for loop in group)
    return None if extents is None else prod(extents)


def is_channelwise(op: linalg.Structured, found: Sliding) -> bool:
    """Whether it is a depthwise convolution or a pooling."""
    extents = op.loop_shape
    is_grouped = any(extents[loop] != 1 for loop in found.groups)
    return all(extents[loop] == 1 for loop in found.channels) and (is_grouped or not op.reads(1))


def _has_own_form(op: linalg.Structured, found: Sliding, settings: Settings) -> bool:
    plan = convolution_plan(op, found, settings)
    return is_channelwise(op, found) or (plan is not None and plan.form is not Form.GATHERED)


def convolution_plan(op: linalg.Structured, found: Sliding, settings: Settings) -> Plan | None:
    """None if the op is packed as any other product is."""
    if op not in settings.plans:
        settings.plans[op] = _best_plan(op, found, settings)
    return settings.plans[op]


def _best_plan(op: linalg.Structured, found: Sliding, settings: Settings) -> Plan | None:
    if settings.costs is None or isinstance(settings.tiles, Tiles) or is_channelwise(op, found):
        return None
    product, shape = product_of(op), Shape.of(op, found)
    if not isinstance(product, Product) or shape is None or prod(shape.taps) == 1:
        return None
    if not (found.channels and found.filters and _suits_wide_tiles(product, settings)):
        return None
    plans = convolution_plans.plans(shape, settings.costs, settings.reorders_sums)
    return min(plans.values(), key=lambda plan: plan.time)


def copies_windows(op: linalg.Structured, found: Sliding, settings: Settings) -> bool:
    """Whether packing the op takes an im2col copy."""
    if plan := convolution_plan(op, found, settings):
        return plan.form in (Form.GATHERED, Form.SLICED)
    product = product_of(op)
    return isinstance(product, Product) and not isinstance(
        choose(product, op.result, settings), Declined
    )


def _suits_wide_tiles(product: Product, settings: Settings) -> bool:
    """A kernel that takes two steps of K at once is faster, unless few rows leave it waiting."""
    left, right, total = (str(access.value.type.element) for access in product[:3])
    is_float = total == "f32" and {left, right} <= {"f32", "f16", "bf16"}
    if isinstance(settings.tiles, Tiles) or not is_float:
        return False
    if left != right or settings.tiles[left].k == 1:
        return True
    # Weights that come from memory keep it waiting anyway, and it reads them in one stream.
    sides = (_extent(product, group) or USUAL_EXTENT for group in product.loops[1:3])
    return settings.is_small and min(sides) <= HALF_ROWS


def _wide(product: Product, result: Value, costs: Costs, k: int) -> Wide | None:
    """A weight goes in the tiles. Of two activations, the one along the result's rows does."""
    left, right, init, (_, m, n, depth), *_ = product
    weights = [
        is_made_of_constants(x.value) or scaled_factor(x, own, depth) is not None
        for x, own in ((left, m), (right, n))
    ]
    positions = init.map.positions
    is_m_last = bool(m) and (not n or positions.index(m[-1]) > positions.index(n[-1]))
    is_swapped = weights[0] if weights[0] != weights[1] and m and n else is_m_last
    has_rows = (_extent(product, m) or 0) > costs.lanes
    is_scores = not any(weights) and has_rows and _is_reduced(result)
    if is_scores:
        # Softmax then runs along M, one row of scores in each lane.
        is_swapped = not is_m_last
    if product.is_convolution and n:
        is_swapped = False
    side = product.swapped() if is_swapped else product
    rows, columns = _extent(side, side.loops.m), _extent(side, side.loops.n)
    if columns is None:
        return None
    scaled = None if side.loops.batch else scaled_factor(side.right, side.loops.n, depth)
    is_weight = weights[not is_swapped]
    is_n_last = (side.right.loops or ())[-1:] == side.loops.n[-1:]
    height, batch = rows or USUAL_EXTENT, _extent(product, product.loops.batch) or ROWS
    strips = min(_MOST_WEIGHT_STRIPS, -(-8 * k * columns // CACHE)) if scaled else 1

    def reads_in_place(tile: Tile) -> bool:
        is_split = tile.columns == costs.rates[0][0] and columns % tile.columns == 0
        fits = is_n_last and (is_split or columns == tile.columns)
        return fits and not is_weight and (height <= ROWS or 4 * k * columns <= CACHE // 8)

    def time(tile: Tile) -> float:
        copied = 0.0
        if tile.rows != height:
            copied += tile.rows * k + costs.dispatch / costs.copy / batch
        if tile.rows != height or columns % tile.columns:
            copied += height * columns
        if not is_weight and not reads_in_place(tile):
            copied += k * rounded(columns, tile.columns)
        each = rounded(-(-columns // strips), tile.columns)
        multiplying = product_time(costs, tile, each, k, batch) * rounded(columns, tile.columns)
        return multiplying / each + batch * copied * costs.copy

    tile = min(tiles(costs, height, k), key=time)
    gathers = bool(rows) and _has_rows_of_whole_tiles(side)
    halves = halves_time(costs, height, columns, k, batch, gathers)
    halves += 0 if is_weight else k * columns * costs.copy
    # Attention's products are quicker on the operands as they lie.
    if halves < time(tile) and (is_weight or batch == 1) and not (scaled or is_scores):
        tile = Tile(height, costs.lanes, k)
        return Wide(tile, is_swapped, lanes=HALF_ROWS, takes_halves=True, gathers_lanes=gathers)
    collides = costs.colliding and k % costs.colliding == 0 and min(height, columns // 8) >= ROWS
    gap, lanes = _CACHE_LINE if collides else 0, ROWS if rows is None else _held_lanes(side)
    spare = (rounded(height, lanes or 1) - tile.rows) * columns / costs.rates[0][1]
    if rows and spare > 2 * height * costs.copy:
        # The lanes past the last row would cost more than an unpack.
        lanes = 0
    keeps_tiles, is_in_place = is_scores and not product.is_convolution, reads_in_place(tile)
    if is_in_place and not keeps_tiles:
        # IREE cuts the rows into such tiles itself. It would join ours, and misplace their loop.
        tile = tile._replace(columns=columns)
    return Wide(tile, is_swapped, is_in_place, strips, gap, lanes, keeps_tiles)


def _has_rows_of_whole_tiles(product: Product) -> bool:
    row = product.loops.m[-1:]
    return has_window(product.left.map) and (_extent(product, row) or 1) % HALF_ROWS == 0


def _held_lanes(product: Product) -> int:
    """The width of the tiles in which the left side's rows are at hand, or 0."""
    found, (batch, m, _, k) = held(product.left.value), product.loops
    if found is None or product.left.loops != (*batch, *m, *k):
        return 0
    (lanes,), positions = found.layout.tiles, product.left.map.positions
    is_m = tuple(positions[dim] for dim in found.layout.rows) == m
    return lanes if is_m and lanes % ROWS == 0 else 0


def _is_reduced(result: Value) -> bool:
    """Whether a few elementwise ops lead from `result` to a sum or a maximum along its rows."""
    for _ in range(_LOOK_AHEAD // 8):
        users = [user for user in islice(result.users, 2) if isinstance(user, _PASSABLE)]
        for user in users:
            if isinstance(user, linalg.Structured) and not user.is_parallel:
                last = user.maps[0].positions[-1:]
                return (
                    len(user.inputs) == 1 and None not in last and not user.maps[-1].used & {*last}
                )
        if len(users) != 1 or not users[0].results or isinstance(users[0], linalg.Transpose):
            break
        result = users[0].results[0]
    return False


def _tiled(
    product: Product, result: Value, kernels: Mapping[str, Tiles], is_measured: bool
) -> Choice | Declined:
    factors = [access.value.type.element for access in (product.left, product.right)]
    narrow, total = min(factors, key=lambda type: type.bits), product.init.value.type.element
    sums = ("i32",) if total.kind == "int" else kernels
    if str(narrow) not in kernels or str(total) not in sums:
        return Declined(f"the target has no kernel for {narrow} into {total}")
    full = kernels[str(narrow)]
    if is_measured and str(narrow) == "bf16" and full.k == 1:
        return Declined(f"the target has no fast kernel for {narrow} into {total}")
    m, n = (_extent(product, group) for group in product.loops[1:3])
    # Only the tile of the left side can shrink, so a narrow side goes there.
    narrow_side = min(m or full.m, n or full.m)
    shrunk = full._replace(m=row_tile(narrow_side, full.m))
    return Choice(shrunk, _prefers_swap(product, result) if shrunk == full else narrow_side != m)


def _prefers_swap(product: Product, result: Value) -> bool:
    """Whether M is better in the lanes of the kernel's result, where N would be."""
    left, right = (access.value.constant for access in (product.left, product.right))
    if left is not None and right is None:
        return False
    positions, (_, m, n, _) = product.init.map.positions, product.loops
    # With M last, as in a convolution with channels first, the unpack is then a plain copy.
    is_m_last = bool(m and n) and positions.index(m[-1]) > positions.index(n[-1])
    return is_m_last or (result.type.is_static and _gains_from_lanes(result))


def _gains_from_lanes(result: Value) -> bool:
    """Whether ops that can stay packed lead to a product, a sum, or a residual that is packed."""
    values, seen = [result], set[Op]()
    while values and len(seen) < _LOOK_AHEAD:
        for user in values.pop().users:
            if isinstance(user, linalg.Structured) and not user.is_parallel:
                if not any(map(has_window, user.maps)):
                    return True
            elif isinstance(user, _PASSABLE) and user not in seen:
                if len(user.operands) > 2 and any(map(held, user.operands)):
                    return True
                seen.add(user)
                values += user.results
    return bool(values)
