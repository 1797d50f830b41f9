"""Tiles hold every element with no tile to spare, and a padded step of K changes no sum."""

from itertools import permutations, product
from math import prod

import pytest
import z3
from loop_nests import offset
from obligations import prove
from symbolic import inside, non_negative, same, term, terms, variables

from padfold.indexing.loop_splits import joining
from padfold.indexing.packing import (
    K_BORDERS,
    find_rows,
    joined_shape,
    lane_shares,
    packed_index,
    packed_shape,
    row_tile,
)
from padfold.indexing.reassociation import collapsed

FLOATS = {"f16": (5, 11), "bf16": (8, 8), "f32": (8, 24), "f64": (11, 53)}


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_the_tiles_cover_each_extent_with_none_to_spare(order):
    shape, tiles, dims = variables("n", 3), variables("t", 2), order[1:]
    packed = terms(packed_shape(shape, dims, tiles, order))
    sides = list(zip(packed[1:3], terms(tiles), (term(shape[dim]) for dim in dims), strict=True))
    prove(
        [
            packed[0] == term(shape[order[0]]),
            *(z3.And(count * tile >= n, (count - 1) * tile < n) for count, tile, n in sides),
            *(last == tile for last, tile in zip(packed[3:], terms(tiles), strict=True)),
        ],
        assuming=[non_negative(*shape), *(tile > 0 for tile in terms(tiles))],
        wrong=[count * tile == n for count, tile, n in sides],
    )


@pytest.mark.parametrize("rank", range(1, 6))
def test_joined_rows_are_the_collapse_that_the_pass_writes(rank):
    shape = variables("n", rank)
    spans = [range(start, stop) for start in range(rank) for stop in range(start + 1, rank + 1)]
    prove(
        [same(joined_shape(shape, rows), collapsed(shape, joining(rows, rank))) for rows in spans],
        assuming=non_negative(*shape),
        wrong=term(joined_shape(shape, range(rank))[0]) == 0,
    )


@pytest.mark.parametrize(("before", "rows", "after"), list(product((0, 1, 2), (1, 2), (0, 1, 2))))
def test_a_reshape_keeps_the_row_of_each_element(before, rows, after):
    """If a shape splits as `find_rows` asks, an element's row is that of its indices there."""
    rank = before + rows + after
    shape, index = variables("n", rank), variables("i", rank)
    cuts = [slice(0, before), slice(before, before + rows), slice(before + rows, rank)]
    parts = [offset(terms(index[cut]), shape[cut]) for cut in cuts]
    grouped = [prod(shape[cut]) for cut in cuts]
    prove(
        offset(parts, grouped) == offset(terms(index), shape),
        assuming=inside(index, shape),
        wrong=offset(terms(index), shape) == 0,
    )


def test_find_rows_gives_such_a_split():
    """Checked for every shape up to rank 4 and extent 4, as the search compares integers."""
    found = 0
    for shape in product(range(1, 5), repeat=4):
        for before, rows in product((1, 2, 3, 4, 6), (2, 3, 4, 6, 12)):
            if split := find_rows(shape, before, rows):
                start, stop = split.start, split.stop
                assert (prod(shape[:start]), prod(shape[start:stop])) == (before, rows)
                found += 1
    assert found


def test_blocks_of_positions_tile_the_image():
    """Checked for every image up to 32x32, as `gcd` takes integers."""
    blocks = {
        (extents, lanes): lane_shares(extents, lanes)
        for extents in product((1, 2), range(1, 33), range(1, 33))
        for lanes in (2, 8, 16)
    }
    assert blocks[(1, 28, 28), 16] == [1, 4, 4]
    for (extents, lanes), shares in blocks.items():
        if shares is not None:
            assert prod(shares) == lanes
            assert all(extent % share == 0 for extent, share in zip(extents, shares, strict=True))


def test_a_shrunk_tile_is_the_next_power_of_two():
    assert [row_tile(rows, 16) for rows in (1, 2, 3, 4, 5, 8, 9, 999)] == [1, 2, 4, 4, 8, 8, 16, 16]


@pytest.mark.parametrize("element", FLOATS)
def test_a_padded_step_of_k_changes_no_sum(element):
    sort, nearest = z3.FPSort(*FLOATS[element]), z3.RNE()
    total, (left, right) = z3.FP("total", sort), (z3.FPVal(x, sort) for x in K_BORDERS)

    def step(a, b):
        return z3.fpAdd(nearest, total, z3.fpMul(nearest, a, b))

    prove(step(left, right) == total, wrong=step(right, right) == total)


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_a_lookup_finds_its_element_among_the_tiles(order):
    """By MLIR's definition, a pack holds `count * tile + within` at `[count..., within...]`."""
    shape, index, tiles, dims = variables("n", 3), variables("i", 3), (8, 32), order[:0:-1]
    place = packed_index(index, dims, tiles, order)
    held = dict(zip(order, terms(place[:3]), strict=True))
    for dim, tile, within in zip(dims, tiles, terms(place[3:]), strict=True):
        held[dim] = held[dim] * tile + within
    prove(
        [
            inside(place, packed_shape(shape, dims, tiles, order)),
            *(held[dim] == term(index[dim]) for dim in range(3)),
        ],
        assuming=inside(index, shape),
        wrong=same(place[:3], [index[dim] for dim in order]),
    )
