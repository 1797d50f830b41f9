"""Reassociations are well formed and keep the linear offset of every element."""

import random
from itertools import combinations, pairwise, product

import pytest
import z3
from loop_nests import apply, large_nests, offset, point, sweep, within
from obligations import prove
from symbolic import non_negative, same, term, variable, variables

from padfold.indexing.coverage import swept_loops
from padfold.indexing.reassociation import (
    collapsed,
    common_shape,
    compose_groups,
    reassociate,
    settle,
    waypoint,
)
from padfold.ir import dim


def is_well_formed(groups, long, short):
    """MLIR's rule: consecutive groups that use each dimension. Only unit extents go to rank 0."""
    if not short:
        return groups == () and all(extent == 1 for extent in long)
    flat = [part for group in groups for part in group]
    return all(groups) and len(groups) == len(short) and flat == list(range(len(long)))


def collapse(index, shape, groups):
    return [offset([index[d] for d in group], [shape[d] for d in group]) for group in groups]


def keeps_offsets(long, short, groups):
    """Of the element whose index is 0 in the unit dimensions, and anything in the others."""
    index = [0 if extent == 1 else z3.Int(f"i{d}") for d, extent in enumerate(long)]
    sizes = [
        z3.Product(z3.IntVal(1), *(term(long[d]) for d in group)) == term(extent)
        for group, extent in zip(groups, short, strict=True)
    ]
    return z3.And(offset(collapse(index, long, groups), short) == offset(index, long), *sizes)


def groupings(rank):
    for count in range(rank):
        for cuts in combinations(range(1, rank), count):
            yield tuple(tuple(range(*ends)) for ends in pairwise((0, *cuts, rank)))


def with_units(core, limit):
    """Each shape up to rank `limit` that is `core` but for unit extents."""
    for rank in range(len(core), limit + 1):
        for places in combinations(range(rank), len(core)):
            yield tuple(core[places.index(d)] if d in places else 1 for d in range(rank))


a, b = variables("n", 2)
MISGROUPED = keeps_offsets((a, 1, b), (a, b), ((0, 1, 2), ()))


def generalised(shape):
    """A variable for each extent but the unit ones. What holds of it holds of `shape`."""
    names = iter(variables("n", len(shape)))
    return tuple(1 if extent == 1 else next(names) for extent in shape)


@pytest.mark.parametrize("count", range(7))
def test_unit_dimensions_come_and_go_by_a_collapse_and_an_expand(count):
    """Each dimension is unit, static or dynamic. Equal and zero extents could mislead a search."""
    kinds = product(*((3, extent) for extent in variables("n", count)))
    plans = set()
    for core in {*kinds, (a,) * count, (0,) * count, (0, a, 0, b, 2, 0)[:count]}:
        steps = set()
        for source, target in product(with_units(core, 6), repeat=2):
            middle = waypoint(source, target)
            steps |= {(source, middle), (target, middle)}
        for long, short in steps:
            groups = reassociate(long, short)
            assert groups is not None
            assert is_well_formed(groups, long, short)
            assert [n for n in long if n != 1] == [n for n in short if n != 1]
            plans.add((generalised(long), generalised(short), groups))
    prove([keeps_offsets(*plan) for plan in plans], wrong=MISGROUPED)


@pytest.mark.parametrize("rank", range(1, 9))
def test_any_reassociation_that_is_found_keeps_offsets(rank):
    rng, every = random.Random(rank), list(groupings(rank))
    plans = []
    for _ in range(30):
        long = [rng.choice([1, 2, 3, variable(f"n{d}")]) for d in range(rank)]
        short = list(collapsed(long, rng.choice(every)))
        assert reassociate(long, short) is not None
        for asked in (short, short[::-1], short[1:], [*short, 1]):
            if (groups := reassociate(long, asked)) is not None:
                assert is_well_formed(groups, long, asked)
                plans.append((tuple(long), tuple(asked), groups))
    prove([keeps_offsets(*plan) for plan in set(plans)], wrong=MISGROUPED)


@pytest.mark.parametrize("count", range(1, 6))
def test_a_reshape_by_way_of_the_common_shape_keeps_offsets(count):
    """Both shapes are products of the same factors. The search sees each factor as a prime."""
    primes, factors = (2, 3, 5, 7, 11)[:count], variables("n", count)
    claims = []
    for order in {tuple(range(count)), (*range(count)[1::-1], *range(2, count))}:
        for first, second in product(groupings(count), repeat=2):
            second = tuple(tuple(order[dim] for dim in group) for group in second)
            middle = common_shape(collapsed(primes, first), collapsed(primes, second))
            sides = []
            for groups in (first, second):
                down = reassociate(collapsed(primes, groups), middle)
                shape = collapsed(factors, groups)
                assert is_well_formed(down, shape, middle)
                sides.append(collapsed(shape, down))
                claims.append(keeps_offsets(shape, sides[-1], down))
            claims.append(same(*sides))
    prove([z3.simplify(claim, som=True) for claim in set(claims)], wrong=MISGROUPED)


def test_any_two_shapes_of_one_size_collapse_to_their_common_shape():
    """Checked for every shape up to rank 3 and extent 6, where factors repeat and may be 1."""
    shapes = [shape for rank in range(4) for shape in product(range(1, 7), repeat=rank)]
    for source, target in product(shapes, repeat=2):
        if dim.product(source) == dim.product(target):
            middle = common_shape(source, target)
            assert is_well_formed(reassociate(source, middle), source, middle)
            assert is_well_formed(reassociate(target, middle), target, middle)


@pytest.mark.parametrize("rank", range(2, 9))
def test_composed_groups_do_both_collapses(rank):
    rng, shape, index = random.Random(rank), variables("n", rank), point("i", rank)
    pairs = [(coarse, fine) for fine in groupings(rank) for coarse in groupings(len(fine))]
    claims = []
    for coarse, fine in rng.sample(pairs, min(len(pairs), 15)):
        twice = collapse(collapse(index, shape, fine), collapsed(shape, fine), coarse)
        once = collapse(index, shape, compose_groups(coarse, fine))
        claims += [x == y for x, y in zip(once, twice, strict=True)]
    prove(
        claims,
        wrong=offset(index, shape) == offset(index[::-1], shape[::-1]),
        example=[term(extent) == 2 for extent in shape],
    )


def test_settled_sizes_are_the_same_sizes():
    def claim(sizes, equal, settled):
        return z3.Implies(
            term(dim.product(sizes)) == term(dim.product(equal)), same(sizes, settled)
        )

    c, d = variables("m", 2)
    ours = [(a,), (a, 4), (2, a, 2), (0, a), (a, b), (3, a)]
    theirs = [(c,), (4, c), (c, 0), (c, d), (1, c, 3), (12,)]
    assert settle((2, a, 2), (4, c)) == (2, c, 2)
    prove(
        [claim(x, y, settle(x, y)) for x, y in product(ours, theirs)],
        assuming=non_negative(a, b, c, d),
        wrong=claim((0, a), (c, 0), (0, c)),
    )


@pytest.mark.parametrize("count", range(2, 9))
def test_a_copy_under_equal_sweeps_keeps_offsets(count):
    rng, iteration = random.Random(count), point("i", count)
    claims = {True: [], False: []}
    for map, shape, loop_shape in large_nests(count, 8):
        swept = swept_loops(map, shape, loop_shape)
        for order in (swept, swept[::-1]):
            other, other_shape = sweep(rng, loop_shape, order)
            at = [z3.IntVal(0) if n == 1 else i for i, n in zip(iteration, loop_shape, strict=True)]
            kept = offset(apply(map, at), shape) == offset(apply(other, at), other_shape)
            agree = swept_loops(other, other_shape, loop_shape) == swept
            claims[agree].append(kept if agree else z3.Implies(within(at, loop_shape), kept))
    assert len(claims[True]) >= 8
    extents = [z3.Int(f"n{loop}") == 2 for loop in range(count)]
    prove(claims[True], wrong=claims[False], example=extents)
