"""A generic that only moves data is folded to a view that reads the same elements."""

from itertools import permutations, product

import pytest
import z3
from loop_nests import apply, offset, point, within
from obligations import prove
from offsets import RANKS, derive
from symbolic import term, terms, variable, variables

from padfold.analysis.maps import linear_form, transposition
from padfold.indexing.moves import gather_plan, reach
from padfold.ir.affine import AffineMap, Variable, loops
from padfold.ir.dim import Dim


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


@pytest.mark.parametrize("depth", range(9))
def test_an_index_stays_within_its_reach(depth):
    start, steps, extents = variable("start"), variables("step", depth), variables("n", depth)
    iteration = point("i", depth)
    least, greatest = terms(reach(start, steps, extents))
    index = term(start) + sum(i * by for i, by in zip(iteration, terms(steps), strict=True))
    # The solver stalls on sums of products. So each loop's share is bounded by itself, and then
    # stands in the sum as an unknown.
    shares, products = [], []
    for i, by, extent in zip(iteration, steps, extents, strict=True):
        (low, high), share = terms(reach(0, [by], [extent])), i * term(by)
        shares.append(z3.And(low <= share, share <= high))
        prove(shares[-1], assuming=within([i], [extent]), wrong=low < share)
        products += [share, term(by * (extent - 1))]

    def linear(*formulas):
        unknowns = [(each, z3.Int(f"product{at}")) for at, each in enumerate(products)]
        return [z3.substitute(formula, *unknowns) for formula in formulas]

    prove(
        linear(least <= index, index <= greatest),
        assuming=linear(*shares),
        wrong=linear(index < greatest),
    )


@pytest.mark.parametrize("depth", range(4))
def test_a_linear_form_has_the_value_of_its_index(depth):
    iteration, symbol = terms(loops(depth)), Dim.of(Variable("s", 0))
    claims = []
    for start, *steps in product((-3, 0, 1, 2), repeat=depth + 1):
        index = start + sum(loop * by for loop, by in zip(loops(depth), steps, strict=True))
        form = linear_form(index)
        value = form.start + sum(iteration[loop] * by for loop, by in form.steps.items())
        claims.append(term(index) == value)
        others = [symbol, *(loop // 2 for loop in loops(depth)), *(x * x for x in loops(depth))]
        assert all(linear_form(index + other) is None for other in others)
    prove(claims, wrong=term(index) == value + 1)


@pytest.mark.parametrize("rank", range(1, 5))
def test_a_transposition_moves_each_element_as_the_maps_do(rank):
    iteration, claims = point("i", rank), []
    maps = [AffineMap.select(rank, order) for order in permutations(range(rank))]
    for reads, writes in product(maps, repeat=2):
        source, order = apply(reads, iteration), transposition(reads, writes)
        claims += [
            source[dim] == at for dim, at in zip(order, apply(writes, iteration), strict=True)
        ]
    assert transposition(AffineMap.select(rank, range(1, rank)), maps[0]) is None
    prove(claims, wrong=iteration[0] == 0)
