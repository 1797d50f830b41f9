"""How long IREE's code takes for each form of a product, in nanoseconds.

The figures of each target are in `targets.py`. `benchmarks/plans.py` checks that the form with the
least time here is the fastest one, or nearly so. The choices of tiles that this file predicts are
made in IREE's `KernelDispatch.cpp`. Should they change, a model is slower, and still right.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

ROWS = 8
"""The most rows of the result that IREE keeps in registers."""
HALF_ROWS = ROWS // 2
"""Those that it keeps for each of two results."""
HEIGHTS = range(ROWS, HALF_ROWS, -1)
"""The rows of the tiles that are worth padding to."""
CACHE = 1 << 20
"""The bytes that a core keeps near."""
LAST_CACHE = 16 << 20
"""The bytes that all cores keep together."""
USUAL_EXTENT = 128
"""What a dynamic size is taken to be."""
# IREE hands a thread at most this many iterations of a loop at a time.
_SHARE = 64
# It makes the shares larger until an op has at most this many.
_SHARES = 16
# The most steps of K that are added after the product, and what each costs beside one within it.
_LONGEST_TAIL, _TAIL_WEIGHT = 8, 3
# Multiply-adds per nanosecond of one vector of 8 sums, each of which waits for the one before.
_ONE_CHAIN = 6
_MOST_COPIED = 12 * CACHE


class Costs(NamedTuple):
    lanes: int
    """The elements of `f32` in a vector."""
    rates: tuple[tuple[int, float], ...]
    """Columns of a tile, the most first, each with a generic's multiply-adds per nanosecond."""
    unrolled: int | None
    """IREE unrolls K by its largest divisor up to 16. Past this one, it halves the widest tile."""
    peels_rows: bool
    """IREE takes `ROWS` rows at a time and then the rest. If not, it takes a divisor of all."""
    channels_last: float
    """Multiply-adds per nanosecond of `linalg.conv_2d_nhwc_hwcf`, with the filter in the cache."""
    channels_first: float
    """The same for `linalg.conv_2d_nchw_fchw`, with a stride of 1 and tiles that are full."""
    halves: float | None = None
    """The same for a product with two results, if that fills the registers better than one."""
    colliding: int | None = None
    """Rows of `f32` whose length is a multiple of this evict each other, which costs a fifth."""
    copy: float = 0.15
    """Per element of a copy that is vectorized."""
    gather: float = 0.45
    """Per element of a copy that is not."""
    fresh: float = 1.2
    """Per element of a tensor so large that the allocator maps it anew for each call."""
    dispatch: float = 1500.0
    """Per op that runs by itself."""


class Tile(NamedTuple):
    """The extents that a generic product runs on."""

    rows: int
    """M, once it is padded."""
    columns: int
    """Those of one tile. N is padded to a multiple of it."""
    depth: int
    """The steps of K that it takes. An elementwise op adds the few that are left."""


def tiles(costs: Costs, m: int, k: int) -> Iterator[Tile]:
    """The tiles worth comparing, for a product of `m` rows and sums of `k` terms."""
    shorter = (n for n in range(k, max(1, k - _LONGEST_TAIL - 1), -1) if _keeps_tile(costs, n))
    depths = dict.fromkeys([k, next(shorter, k)])
    # A lower tile wastes fewer rows, which counts if they are few.
    heights = HEIGHTS if m < _SHARE and not costs.peels_rows else HEIGHTS[:1]
    for rows in dict.fromkeys([m, *(rounded(m, height) for height in heights)]):
        for columns, _ in costs.rates:
            yield from (Tile(rows, columns, depth) for depth in depths)


def product_time(costs: Costs, tile: Tile, n: int, k: int, batch: int = 1) -> float:
    """Of `batch` products in one op."""
    rows, columns, depth = tile
    width = columns
    if columns == costs.rates[0][0] and not _keeps_tile(costs, depth):
        width //= 2
    share = _share_of_rows(rows, _parts(-(-n // columns)) * _parts(batch))
    height = min(rows, ROWS) if costs.peels_rows else _divisor(rows, ROWS)
    if costs.peels_rows and rows % share == 0:
        rows = rows // share * rounded(share, height)
    elif costs.peels_rows and batch == 1:
        rows = rounded(rows, height)
    elif share % height or (costs.peels_rows and rows % height):
        # The last tile of a share is masked, which is as slow as one row at a time.
        height = 1
    # A multiply-add waits for the one before it, so too few accumulators leave the units idle.
    accumulators = (ROWS if rows == 1 else height) * max(1, width // costs.lanes)
    rate = dict(costs.rates)[width] * min(1, (accumulators + 2) / 10)
    return batch * rows * rounded(n, columns) * (depth + _TAIL_WEIGHT * (k - depth)) / rate


def halves_time(costs: Costs, m: int, n: int, k: int, batch: int, is_in_lanes: bool) -> float:
    """As `product_time`, for two results, with the copies into lanes and out of the halves."""
    rows, columns = rounded(m, HALF_ROWS), rounded(n, 2 * costs.lanes)
    copied = rows * (columns + (0 if is_in_lanes else k if rows == m else 2 * k))
    # The copies would add much to the model's memory.
    is_large = 4 * batch * copied > max(_MOST_COPIED, 2 * k * columns)
    if costs.halves is None or n <= costs.lanes or m < ROWS or is_large:
        return math.inf
    return batch * (rows * columns * k / costs.halves + copied * costs.copy) + 4 * costs.dispatch


def _keeps_tile(costs: Costs, depth: int) -> bool:
    return costs.unrolled is None or _divisor(depth, 16) <= costs.unrolled


def _parts(extent: int) -> int:
    """Into how many shares an outer loop is cut, rounded up to a power of two."""
    return _power_from(-(-extent // _first_share(extent)))


def _first_share(extent: int) -> int:
    return min(_SHARE, 1 << max(0, (extent // 8).bit_length() - 1))


def _share_of_rows(rows: int, other_parts: int) -> int:
    """The rows that a thread takes at a time: a divisor of all, if there is a large one."""
    most = min(_SHARE, _power_from(max(ROWS, -(-rows // max(1, _SHARES // other_parts)))))
    if rows % ROWS == 0:
        return ROWS
    share = _divisor(rows, most)
    return share if share == rows or 2 * share >= most else most


def _power_from(number: int) -> int:
    return 1 << (number - 1).bit_length()


def convolution_tile(width: int) -> int:
    """The positions along a row that a named convolution keeps in registers."""
    return _divisor(_share_of_side(width), ROWS)


def _share_of_side(side: int) -> int:
    shares = -(-side // _SHARE)
    return _divisor(side, -(-side // shares))


def channels_first_rate(costs: Costs, filters: int, height: int, width: int) -> float:
    """Of `linalg.conv_2d_nchw_fchw`, with a stride of 1. Its tile has a vector for each filter."""
    # IREE shares the filters among threads first, so a small image leaves few for a tile.
    parts = (height // _share_of_side(height)) * (width // _share_of_side(width))
    most = max(_first_share(filters), _power_from(-(-filters * parts // _SHARES)))
    share = _divisor(filters, min(most, _SHARE))
    rate = min(costs.channels_first, _ONE_CHAIN * (_divisor(share, 2 * ROWS) + 0.4))
    is_masked = costs.peels_rows and share > HALF_ROWS and share % HALF_ROWS
    return rate * (convolution_tile(width) + 2) / 10 / (5 if is_masked else 1)


def channel_multiple(costs: Costs, channels: int) -> int:
    """What to pad the channels of a depthwise convolution to a multiple of.

    IREE's vector is a divisor of a divisor of them, which for 376 is a single element.
    """
    width = _divisor(_divisor(channels, _SHARE), costs.lanes)
    is_good = channels % costs.lanes == 0 or width == channels or 2 * width > costs.lanes
    return 1 if is_good else costs.lanes


def _divisor(number: int, most: int) -> int:
    return next(n for n in range(min(number, most), 0, -1) if number % n == 0)


def rounded(extent: int, multiple: int) -> int:
    return -(-extent // multiple) * multiple
