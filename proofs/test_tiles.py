"""When a pad, a slice or a transpose can become part of a pack or an unpack."""

from itertools import permutations

import pytest
import z3
from obligations import prove
from symbolic import non_negative, term, variable

from padfold.indexing.tiles import before_transpose, spare_tiles

COUNT, TILE, EXTENT = map(variable, ("count", "tile", "extent"))
SIZES = [non_negative(COUNT, EXTENT), term(TILE) > 0]
NONE_SPARE = term(spare_tiles(COUNT, TILE, EXTENT)) == 0


def test_no_tile_is_spare_exactly_if_the_extent_ends_in_the_last_one():
    """That is MLIR's rule for a pack and an unpack."""
    count, tile, extent = map(term, (COUNT, TILE, EXTENT))
    prove(
        z3.And((count - 1) * tile < extent, extent <= count * tile) == NONE_SPARE,
        assuming=SIZES,
        wrong=(extent <= count * tile) == NONE_SPARE,
    )


def test_a_pad_to_the_end_of_the_last_tile_cuts_nothing():
    high = z3.Int("high")
    fills = term(EXTENT) + high == term(COUNT) * term(TILE)
    prove(high >= 0, assuming=[*SIZES, NONE_SPARE, fills], wrong=high > 0)


@pytest.mark.parametrize("rank", [3, 4])
def test_a_pack_of_a_transpose_reads_the_renamed_dimensions_of_its_source(rank):
    """Dimension `d` of a transpose is dimension `permutation[d]` of its source."""
    tiles, within, outer = (z3.IntVector(name, rank) for name in ("tile", "within", "outer"))

    def read(inner_dims, outer_order):
        """The index in the plain tensor of one element of a pack."""
        index = {dim: outer[at] for at, dim in enumerate(outer_order)}
        for at, dim in enumerate(inner_dims):
            index[dim] = index[dim] * tiles[at] + within[at]
        return index

    def agrees(renaming, permutation, inner_dims, outer_order):
        old = read(inner_dims, outer_order)
        new = read(*(before_transpose(dims, renaming) for dims in (inner_dims, outer_order)))
        return [new[permutation[dim]] == old[dim] for dim in range(rank)]

    orders = list(permutations(range(rank)))
    layouts = [(inner, outer) for inner in [(), (1,), (2, 0), orders[-1]] for outer in orders[::5]]
    cycle, inverse = [*range(1, rank), 0], [rank - 1, *range(rank - 1)]
    prove(
        [part for order in orders for layout in layouts for part in agrees(order, order, *layout)],
        wrong=agrees(inverse, cycle, *layouts[-1]),
    )
