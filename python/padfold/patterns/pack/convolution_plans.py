"""The forms that a convolution may take, and how long each would run."""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum
from functools import lru_cache
from itertools import count
from math import prod
from typing import NamedTuple

from padfold.analysis.windows import Sliding
from padfold.ir import linalg
from padfold.ir.view import static
from padfold.patterns.pack.costs import (
    CACHE,
    HALF_ROWS,
    HEIGHTS,
    ROWS,
    Costs,
    Tile,
    channels_first_rate,
    convolution_tile,
    halves_time,
    product_time,
    rounded,
    tiles,
)

MOST_STRIPS = 32
"""Each strip is written out, and so adds to the time that a compiler takes."""
_MOST_TAPS = 64
# Two tensors of more bytes pass the 32 MiB above which glibc keeps no freed block.
_LARGEST_REUSED = 16 << 20


class Form(Enum):
    GATHERED = "a product of an im2col copy that one generic makes"
    SLICED = "a product of an im2col copy that is put together from slices"
    SHIFTED = "one product for each tap, on slices of the image"
    JOINED = "one product for each row of taps, on a copy that has those side by side"
    CHANNELS_LAST = "linalg.conv_2d_nhwc_hwcf"
    CHANNELS_FIRST = "linalg.conv_2d_nchw_fchw"


class Plan(NamedTuple):
    time: float
    form: Form
    tile: Tile
    """Its rows are the positions along the last dimension of the image."""


class Shape(NamedTuple):
    """What the time of a convolution depends on. A dynamic batch counts as 1."""

    images: int
    """The batch, times the groups."""
    positions: tuple[int, ...]
    taps: tuple[int, ...]
    strides: tuple[int, ...]
    channels: int
    filters: int
    sums_channels_first: bool
    sums_channels_last: bool
    is_plain: bool
    """It has two windows and one batch loop, no groups, and nothing but `f32`."""
    is_channels_first: bool

    @staticmethod
    def of(op: linalg.Structured, found: Sliding) -> Shape | None:
        """None unless all but the batch is static, and no role but the batch has several loops."""
        extents = op.loop_shape
        windows, batch, groups, channels, filters = found
        roles = [
            static(extents[x] for x in loops)
            for loops in (found.positions, found.taps, groups, channels, filters)
        ]
        known = [role for role in roles if role is not None]
        if len(known) < len(roles) or any(len(role) > 1 for role in known[2:]):
            return None
        positions, taps, *rest = known
        order = [x for x in sorted((*channels, *found.taps)) if extents[x] != 1]
        is_f32 = all(str(value.type.element) == "f32" for value in op.operands)
        return Shape(
            prod(extents[loop] or 1 for loop in batch) * prod(rest[0]),
            positions,
            taps,
            tuple(window.stride for window in windows),
            prod(rest[1]),
            prod(rest[2]),
            order == [x for x in (*channels, *found.taps) if extents[x] != 1],
            order == [x for x in (*found.taps, *channels) if extents[x] != 1],
            is_f32 and len(windows) == 2 and (len(batch), groups) == (1, ()),
            op.name == "linalg.conv_2d_nchw_fchw",
        )

    @property
    def depth(self) -> int:
        return self.channels * prod(self.taps)

    @property
    def lines(self) -> int:
        """The rows of positions in all images."""
        return self.images * prod(self.positions[:-1])

    @property
    def pixels(self) -> int:
        return self.lines * self.positions[-1]


def strip_count(elements: int) -> int:
    """Into how many strips to cut a copy of this many `f32`, so that each stays near."""
    return min(MOST_STRIPS, -(-4 * elements // (2 * CACHE)))


@lru_cache(maxsize=256)
def plans(shape: Shape, costs: Costs, reorders_sums: bool) -> dict[Form, Plan]:
    """The best plan of each form that gives the same result."""
    found = [*_gathered(shape, costs), *_channels_first(shape, costs)]
    if shape.sums_channels_first or reorders_sums:
        found += _sliced(shape, costs)
    if shape.sums_channels_last or reorders_sums:
        found += [*_shifted(shape, costs), *_joined(shape, costs), *_channels_last(shape, costs)]
    return {plan.form: plan for plan in sorted(found, key=lambda plan: -plan.time)}


def _trimming(shape: Shape, costs: Costs, tile: Tile) -> float:
    """The copy that drops padded positions and filters from the result."""
    is_whole = tile.rows == shape.positions[-1] and shape.filters % tile.columns == 0
    elements = 0 if is_whole else shape.pixels * shape.filters
    # The padded image is then as large.
    return elements * (costs.copy + 2 * costs.fresh * (4 * elements > _LARGEST_REUSED))


def _stays_near(elements: int) -> bool:
    """Whether this many `f32` fit the caches of one core and its share of the last one."""
    return 4 * elements <= 4 * CACHE


def _im2col(shape: Shape, costs: Costs, per_element: float, ops: int) -> float:
    elements = shape.pixels * shape.depth
    strips = strip_count(elements)
    # A strip that is too long for the cache goes to memory and back.
    spill = 0 if _stays_near(elements // strips) else 3 * costs.copy
    joining = shape.pixels * shape.filters * costs.copy if strips > 1 else 0
    return elements * (per_element + spill) + strips * (ops + 1) * costs.dispatch + joining


def _gathered(shape: Shape, costs: Costs) -> Iterator[Plan]:
    copying = _im2col(shape, costs, costs.gather, 1)
    rows = shape.pixels // shape.images
    strips = strip_count(shape.pixels * shape.depth)
    strip, is_in_lanes = -(-rows // strips), shape.positions[-1] % HALF_ROWS == 0
    halves = strips * halves_time(
        costs, strip, shape.filters, shape.depth, shape.images, is_in_lanes
    )
    for tile in tiles(costs, rows, shape.depth):
        time = product_time(costs, tile, shape.filters, shape.depth, shape.images)
        yield Plan(min(time, halves) + copying, Form.GATHERED, tile)


def _sliced(shape: Shape, costs: Costs) -> Iterator[Plan]:
    # The first round of copies takes the taps along a row, and is slow if it skips elements.
    first = (costs.copy if shape.strides[-1] == 1 else costs.gather) / prod(shape.taps[:-1])
    per_element = first * prod(shape.strides[:-1]) + costs.copy * (len(shape.taps) > 1)
    copying = _im2col(shape, costs, per_element, sum(shape.taps))
    for tile in tiles(costs, shape.positions[-1], shape.depth):
        time = product_time(costs, tile, shape.filters, shape.depth, shape.lines)
        yield Plan(time + copying + _trimming(shape, costs, tile), Form.SLICED, tile)


def _shifted(shape: Shape, costs: Costs) -> Iterator[Plan]:
    taps = prod(shape.taps)
    for tile in tiles(costs, shape.positions[-1], shape.channels) if taps <= _MOST_TAPS else ():
        each = product_time(costs, tile, shape.filters, shape.channels, shape.lines)
        yield from _summed(Form.SHIFTED, shape, costs, tile, taps, taps * each)


def _joined(shape: Shape, costs: Costs) -> Iterator[Plan]:
    *above, along = shape.taps
    count, depth = prod(above), along * shape.channels
    # With one stride between all positions, IREE may make one loop of them.
    lines = shape.lines if prod(shape.strides[:-1]) == 1 == shape.images else 1
    for tile in (
        tiles(costs, shape.positions[-1], depth) if 1 < along <= _MOST_TAPS // count else ()
    ):
        copied = shape.lines * prod(shape.strides[:-1]) * tile.rows * depth
        if _stays_near(copied):
            whole = tile._replace(rows=lines * tile.rows)
            time = count * max(
                product_time(costs, tile, shape.filters, depth, shape.lines),
                product_time(costs, whole, shape.filters, depth, shape.lines // lines),
            )
            time += copied * (costs.copy / 2 if shape.channels >= costs.lanes else costs.gather)
            yield from _summed(
                Form.JOINED, shape, costs, tile, count, time + along * costs.dispatch
            )


def _summed(
    form: Form, shape: Shape, costs: Costs, tile: Tile, count: int, time: float
) -> Iterator[Plan]:
    """Each of `count` products reads the sums so far, and writes them back."""
    sums = shape.lines * tile.rows * rounded(shape.filters, tile.columns)
    # IREE keeps several such tensors at once, so with large ones the memory would grow too.
    if _stays_near(sums):
        time += count * (sums * costs.copy / 2 + costs.dispatch)
        yield Plan(time + _trimming(shape, costs, tile), form, tile)


def _suits_named_op(shape: Shape) -> bool:
    """IREE drops loops of extent 1, and then no longer knows the op for a convolution."""
    return shape.is_plain and min(*shape.positions, *shape.taps, shape.channels, shape.filters) > 1


def _padded(width: int, height: int) -> int:
    """The shortest row of at least `width` positions whose tile has at least `height`."""
    return next(n for n in count(width) if convolution_tile(n) >= height)


def _channels_last(shape: Shape, costs: Costs) -> Iterator[Plan]:
    if not _suits_named_op(shape):
        return
    width, filters = shape.positions[-1], shape.filters
    columns = min(costs.lanes, rounded(filters, 4 if filters <= 4 else 8))
    vectors = -(-filters // columns)
    # Each tile of positions reads the whole filter, one vector from each of its rows.
    is_near = 4 * shape.depth * filters <= CACHE
    for rows in dict.fromkeys([width, *(_padded(width, height) for height in HEIGHTS)]):
        tile = Tile(rows, columns, shape.channels)
        rate = costs.channels_last * (convolution_tile(rows) + 2) / 10 * (1 if is_near else 0.7)
        lanes = costs.lanes if columns == costs.lanes else costs.lanes // 2
        time = shape.lines * rows * vectors * lanes * shape.depth / rate
        yield Plan(time + _trimming(shape, costs, tile), Form.CHANNELS_LAST, tile)


def _channels_first(shape: Shape, costs: Costs) -> Iterator[Plan]:
    if not (_suits_named_op(shape) and shape.is_channels_first and shape.strides[-1] == 1):
        return
    width = shape.positions[-1]
    unpadded = [width] if convolution_tile(width) in HEIGHTS else []
    for rows in dict.fromkeys([_padded(width, ROWS), *unpadded]):
        tile = Tile(rows, 1, shape.channels)
        rate = channels_first_rate(costs, shape.filters, shape.positions[0], rows)
        time = shape.lines * rows * shape.filters * shape.depth / rate
        yield Plan(time + _trimming(shape, costs, tile), Form.CHANNELS_FIRST, tile)
