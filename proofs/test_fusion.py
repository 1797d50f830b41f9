"""A fused generic reads the element that its producer wrote, and keeps every loop bound."""

import random
from itertools import product

import pytest
import z3
from loop_nests import any_map, apply, equal, large_nests, point, within
from obligations import prove

from padfold.indexing.fusion import bounding, fuse_maps, shapes_agree
from padfold.ir.affine import AffineMap, loops


def fusions(count):
    """The first has identity maps beside the written one: any other is a substitution into it."""
    rng, nests = random.Random(count), list(large_nests(count, 10))
    written, shape, loop_shape = nests[0]
    yield (AffineMap.identity(count), written), shape, loop_shape, AffineMap.identity(len(shape))
    for written, shape, loop_shape in nests:
        maps = (any_map(rng, count, rng.randint(0, 8)), written)
        yield maps, shape, loop_shape, any_map(rng, rng.randint(1, 8), len(shape))


@pytest.mark.parametrize("count", range(1, 9))
def test_composed_maps_read_what_the_producer_read(count):
    def claim(maps, shape, loop_shape, read, shift):
        # A producer with several results has more maps after the written one.
        maps = (*maps, AffineMap.identity(count))
        fused = fuse_maps(maps, 1, read)
        consumer, producer = point("c", read.dims), point("p", count)
        wrote = [index + shift for index in apply(maps[1], producer)]
        same = [
            equal(apply(new, consumer), apply(old, producer))
            for old, new in zip(maps, fused.maps, strict=True)
        ]
        return z3.Implies(
            z3.And(within(producer, loop_shape), equal(wrote, apply(read, consumer))),
            z3.And(equal(apply(fused.iteration, consumer), producer), *same),
        )

    cases = list(fusions(count))
    prove([claim(*case, 0) for case in cases], wrong=[claim(*case, 1) for case in cases])


def test_a_bare_loop_claims_only_extents_that_were_equal_before():
    def extents_match(map, shape, loop_shape, skipped=()):
        bare = [(dim, loop) for dim, loop in enumerate(map.positions) if loop is not None]
        return z3.And([shape[dim] == loop_shape[loop] for dim, loop in bare if dim not in skipped])

    def claim(maps, read, trust_pins):
        fused = fuse_maps(maps, 1, read)
        operand, result = point("a", len(maps[0].results)), point("r", len(read.results))
        producer, consumer = point("p", maps[0].dims), point("c", read.dims)
        before = z3.And(
            extents_match(maps[0], operand, producer),
            extents_match(maps[1], result, producer),
            extents_match(read, result, consumer),
        )
        pinned = [dim for position, dim, _ in fused.pinned if position == 0 and not trust_pins]
        return z3.Implies(before, extents_match(fused.maps[0], operand, consumer, pinned))

    i, j = loops(2)
    window = (AffineMap(2, [i + j]), AffineMap.identity(2)), AffineMap(2, [i, 0])
    cases = [window, *((maps, read) for n in range(1, 9) for maps, _, _, read in fusions(n))]
    prove([claim(*case, False) for case in cases], wrong=claim(*window, True))


def test_spares_give_back_each_loop_bound():
    def claim(kept, spares, chosen):
        meant, seen = point("n", 8), point("s", 8)
        given = {loop for map in (*kept, *chosen) for loop in map.positions} - {None}
        wanted = {loop for map in (*kept, *spares) for loop in map.positions} - {None}
        known = z3.And([seen[loop] == meant[loop] for loop in given])
        return z3.Implies(known, z3.And([seen[loop] == meant[loop] for loop in wanted]))

    rng = random.Random(0)
    cases = [[[any_map(rng, 8, 5) for _ in range(n)] for n in (2, 5)] for _ in range(40)]
    prove(
        [claim(a, b, [b[position] for position in bounding(a, b, 8)]) for a, b in cases],
        wrong=[claim(a, b, []) for a, b in cases],
    )


def test_static_shapes_that_agree_hold_every_window():
    (i, j), at = loops(2), point("i", 2)
    whole, cases = AffineMap.identity(2), []
    for index, extent, loop_shape in product(
        [i, j, 1, i + j, i * 2 + j, i - 1, 2 - j, (i + j) // 2], range(1, 7), [(1, 3), (3, 2)]
    ):
        map = AffineMap(2, [index])
        reads_inside = z3.Implies(within(at, loop_shape), within(apply(map, at), [extent]))
        cases.append((shapes_agree((whole, map), (loop_shape, (extent,))), reads_inside))
    claims = [claim for agree, claim in cases if agree]
    assert len(claims) >= 40
    prove(claims, wrong=[claim for _, claim in cases])
