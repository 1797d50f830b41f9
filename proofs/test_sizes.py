"""Sizes and maps keep their values when they are simplified, composed and inverted.

Leaves are unbounded integers. Factors and the forms of the expressions are enumerated.
"""

import random
from itertools import permutations, product

import pytest
import z3
from loop_nests import any_map, apply, equal, point
from obligations import prove
from symbolic import OPERATORS, floor_div, floor_mod, term, variable

from padfold.ir import dim
from padfold.ir.affine import AffineMap

x, y = variable("x"), variable("y")
X, Y = z3.Ints("x y")
# Each size, beside the same expression built by Z3 alone.
FORMS = [
    (x * a + y * b + c, X * a + Y * b + c)
    for a, b, c in product((-4, 1, 6), (0, -2, 3), (-7, 0, 5))
] + [(x // 4 * 6 + 1, X / 4 * 6 + 1), (x % 3 - y, X % 3 - Y), (5, z3.IntVal(5))]
PAIRS = list(product(FORMS[::2], FORMS[::3]))


def test_solver_division_rounds_as_python_does():
    cases = list(product(range(-7, 8), (-3, -1, 2, 5)))
    claims = [
        z3.And(floor_div(a, divisor) == a // b, floor_mod(a, divisor) == a % b)
        for a, b in cases
        for divisor in (b, z3.IntVal(b))
    ]
    prove(claims, wrong=[z3.IntVal(a) / b == a // b for a, b in cases])


def test_sums_and_products():
    prove([term(size) == meant for size, meant in FORMS], wrong=term(x + 1) == X)
    prove([term(a + b) == A + B for (a, A), (b, B) in PAIRS], wrong=term(x + y) == X - Y)
    prove([term(a - b) == A - B for (a, A), (b, B) in PAIRS], wrong=term(3 - x) == X - 3)
    prove([term(a * b) == A * B for (a, A), (b, B) in PAIRS[::9]], wrong=term(x * y) == X * X)


@pytest.mark.parametrize("operator", ["floordiv", "ceildiv", "mod"])
@pytest.mark.parametrize("divisor", [-2, 1, 2, 3, 4])
def test_division_by_a_constant(operator, divisor):
    shipped, meant = dim.OPERATORS[operator], OPERATORS[operator]
    prove(
        [term(shipped(size, divisor)) == meant(value, divisor) for size, value in FORMS],
        wrong=term(shipped(x, divisor)) == meant(X, divisor) + 1,
    )


@pytest.mark.parametrize(("operator", "other"), [("min", "max"), ("max", "min")])
def test_minimum_and_maximum(operator, other):
    def claims(meant):
        shipped = dim.OPERATORS[operator]
        return [term(shipped(a, b)) == OPERATORS[meant](A, B) for (a, A), (b, B) in PAIRS]

    prove(claims(operator), wrong=claims(other))


@pytest.mark.parametrize("rank", range(1, 9))
def test_composing_applies_the_inner_map_first(rank):
    rng, at = random.Random(rank), point("i", rank)
    pairs = [(any_map(rng, rank, rank), any_map(rng, rank, rank)) for _ in range(6)]
    prove(
        [equal(apply(f.compose(g), at), apply(f, apply(g, at))) for f, g in pairs],
        wrong=[equal(apply(f.compose(g), at), apply(g, apply(f, at))) for f, g in pairs],
    )


@pytest.mark.parametrize("rank", range(3, 9))
def test_the_inverse_undoes_a_permutation(rank):
    rng, at = random.Random(rank), point("i", rank)
    sampled = (rng.sample(range(rank), rank) for _ in range(20))
    maps = [AffineMap.select(rank, p) for p in (permutations(range(rank)) if rank < 5 else sampled)]
    prove(
        [equal(apply(map.inverse, apply(map, at)), at) for map in maps],
        wrong=[equal(apply(map, apply(map, at)), at) for map in maps],
    )
