"""The order of the pass's rewrites."""

from __future__ import annotations

from collections.abc import Mapping

from padfold.ir import linalg
from padfold.patterns.pack.census import Census, count_as_left, is_small
from padfold.patterns.pack.channelwise import slide_by_channel
from padfold.patterns.pack.convolutions import convolve
from padfold.patterns.pack.costs import Costs
from padfold.patterns.pack.fences import fence_gathers, fence_products
from padfold.patterns.pack.flatten import flatten_product
from padfold.patterns.pack.gathers import skip_gathered_copy
from padfold.patterns.pack.settings import Settings
from padfold.patterns.pack.stay_packed import stay_packed
from padfold.patterns.pack.strips import cut_into_strips
from padfold.patterns.pack.targets import Tiles
from padfold.patterns.pack.tied import read_packed_copies
from padfold.patterns.pack.tile import tile_product
from padfold.patterns.pack.unpacking import unpack_by_transpose
from padfold.patterns.pack.weights import MaxGrowth, fold_packed_weights
from padfold.patterns.pack.wide import widen_product
from padfold.patterns.pack.zero_points import narrow_sum, split_zero_points
from padfold.rewriting.driver import Driver
from padfold.rewriting.pattern import Pattern


def pack(
    driver: Driver, tiles: Tiles | Mapping[str, Tiles], costs: Costs | None, max_growth: MaxGrowth
) -> None:
    module = driver.module
    given = set(driver.editor.tensor_ops())
    settings = Settings(tiles, costs, driver.reorders_sums, given, is_small(given), {})

    def bound(*patterns: Pattern) -> list[Pattern]:
        return [each.bind(settings=settings) for each in patterns]

    for extract in module.walk("tensor.extract"):
        if extract.is_live and isinstance(parent := extract.parent, linalg.Generic):
            driver.attempt(skip_gathered_copy, parent)
    driver.apply([narrow_sum, split_zero_points], once=True)
    driver.apply(bound(cut_into_strips), once=True)
    driver.apply(bound(flatten_product), once=True)
    census, forms = Census(driver), bound(slide_by_channel, convolve, widen_product, tile_product)
    # One sweep in program order, so that each op finds its operands already in their layouts.
    driver.apply([*forms, count_as_left.bind(census=census), *bound(stay_packed)], once=True)
    census.report()
    for unpack in module.walk("linalg.unpack"):
        if unpack not in given:
            driver.attempt(unpack_by_transpose, unpack)
    read_packed_copies(driver, given)
    fold_packed_weights(driver, max_growth, given)
    fence_products(driver, given)
    if module.walk("tensor.extract"):
        fence_gathers(driver)
