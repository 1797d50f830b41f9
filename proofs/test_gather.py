"""A generic that only moves data is folded to a view that reads the same elements."""

import pytest
from loop_nests import offset, point
from offsets import RANKS, derive
from symbolic import term, terms, variables

from padfold.indexing.moves import gather_plan


@pytest.mark.parametrize(("rank", "depth"), [(r, d) for r in RANKS for d in {0, 2, r, 8}])
def test_the_gather_reads_the_element_that_the_map_names(rank, depth):
    shape, starts, iteration = variables("n", rank), variables("start", rank), point("i", depth)
    steps = [variables(f"step{dim}_", depth) for dim in range(rank)]

    def along(start, strides):
        return term(start) + sum(i * by for i, by in zip(iteration, terms(strides), strict=True))

    index = list(map(along, starts, steps))
    read = along(*gather_plan(shape, starts, steps, depth))
    derive(
        read == offset(index, shape),
        wrong=read == (offset(index[::-1], shape[::-1]) if rank > 1 else offset(index, shape) + 1),
        example=[(terms(shape), 2), (iteration, 1)],
    )
