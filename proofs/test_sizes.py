"""Sizes and maps keep their values when they are simplified, composed and inverted.

Leaves are unbounded integers. Factors and the forms of the expressions are enumerated.
"""

import random
from itertools import combinations, permutations, product

import pytest
import z3
from loop_nests import any_map, apply, equal, point
from obligations import prove
from symbolic import OPERATORS, floor_div, floor_mod, term, terms, variable, variables

from padfold.ir import dim
from padfold.ir.affine import AffineMap, Variable, loops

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


@pytest.mark.parametrize("operator", ["floordiv", "ceildiv", "mod"])
def test_division_by_a_size(operator):
    shipped, meant = dim.OPERATORS[operator], OPERATORS[operator]
    prove(
        [term(shipped(size, y)) == meant(value, Y) for size, value in FORMS[2::3]],
        assuming=Y != 0,
        wrong=term(shipped(5, y)) == meant(Y, 5),
    )


def test_sizes_that_compare_equal_are_equal():
    def claims(same):
        return [A == B for (a, A), (b, B) in product(FORMS, repeat=2) if same(a, b)]

    prove(claims(lambda a, b: a == b), wrong=claims(lambda a, b: isinstance(a - b, int)))


@pytest.mark.parametrize(("operator", "other"), [("min", "max"), ("max", "min")])
def test_minimum_and_maximum(operator, other):
    def claims(meant):
        shipped = dim.OPERATORS[operator]
        close = [((x + gap, X + gap), (x, X)) for gap in range(-2, 3)]
        return [term(shipped(a, b)) == OPERATORS[meant](A, B) for (a, A), (b, B) in PAIRS + close]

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


@pytest.mark.parametrize("count", [1, 2])
def test_what_a_map_is_said_to_be_it_is(count):
    d, s = loops(count), dim.Dim.of(Variable("s", 0))
    results = [*d, 0, s, *(form for i in d for form in (i + 1, i * 2, i // 2, s % (i + 1), s - i))]
    maps = [AffineMap(count, c, 1) for rank in range(3) for c in product(results, repeat=rank)]
    one, other, symbol = point("i", count), point("j", count), z3.Int("s")

    def facts(map, used):
        here, there = apply(map, one, [symbol]), apply(map, other, [symbol])
        yield equal(terms(map(*variables("i", count), variable("s"))), here)
        yield from (here[n] == one[at] for n, at in enumerate(map.positions) if at is not None)
        yield z3.Implies(z3.And([one[n] == other[n] for n in used]), equal(here, there))
        if map.is_permutation:
            yield equal(apply(map.inverse, here), one)
        if map.is_projection:
            yield z3.Implies(z3.Distinct(symbol, *one), z3.Distinct(symbol, *here))
        if map.is_identity:
            yield len(here) == count and equal(here, one)

    claims = [fact for map in maps for fact in facts(map, map.used)]
    twins = ((f, g) for f, g in combinations(maps, 2) if f == g)
    claims += [equal(apply(f, one, [symbol]), apply(g, one, [symbol])) for f, g in twins]
    prove(claims, wrong=facts(AffineMap(count, d, 1), used=()))


@pytest.mark.parametrize("rank", range(1, 9))
def test_a_map_keeps_its_value_when_it_is_written_and_read_back(rank):
    rng, at, symbol = random.Random(rank), point("i", rank), z3.Int("s")
    s, last = dim.Dim.of(Variable("s", 0)), loops(rank)[-1]
    more = [last * s - 1, dim.ceil_div(last - s, 3) * -2, (last + 1) % s]
    maps = [AffineMap(rank, [*any_map(rng, rank, rank).results, *more], 1) for _ in range(4)]

    def claims(given):
        return [
            equal(apply(map.attribute.value, at, [given]), apply(map, at, [symbol])) for map in maps
        ]

    prove(claims(symbol), assuming=symbol > 0, wrong=claims(symbol + 1))
