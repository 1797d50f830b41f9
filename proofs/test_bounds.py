"""Bounds are bounds: each rule of the analysis, and the tilings that it is meant for."""

import pytest
import z3
from obligations import prove
from symbolic import term, variable

from padfold.indexing.bounds import Bounds, Range, counter_range
from padfold.ir.dim import ceil_div, maximum, minimum

X, Y, REST, I, J = map(variable, ("x", "y", "rest", "i", "j"))  # noqa: E741
N, TILE = variable("n"), variable("tile")


def between(name):
    return Range(variable(f"{name}_low"), variable(f"{name}_high"))


def holds(ranges):
    lows = [z3.Int(leaf) >= term(low) for leaf, (low, _) in ranges.items() if low is not None]
    return lows + [
        z3.Int(leaf) <= term(high) for leaf, (_, high) in ranges.items() if high is not None
    ]


def check(size, ranges, assuming=()):
    """Both ends hold, and the wrong variant says that the size never moves."""
    low, high = Bounds(ranges).lower(size), Bounds(ranges).upper(size)
    prove(
        [term(low) <= term(size), term(size) <= term(high)],
        assuming=[*holds(ranges), *assuming],
        wrong=term(size) == term(high),
    )


# One step of `Bounds.upper` takes `rest + factor * term` apart. With `rest` and the operands
# as any values between any bounds, these are the steps of an induction over the expression.
TERMS = {
    "leaf": X,
    "min": minimum(X, Y),
    "max": maximum(X, Y),
    **{f"floordiv {k}": X // k for k in (2, 3, 16)},
    **{f"ceildiv {k}": ceil_div(X, k) for k in (2, 3, 16)},
    **{f"mod {k}": X % k for k in (2, 3, 16)},
}


@pytest.mark.parametrize("factor", [1, -1, 6, -48])
@pytest.mark.parametrize("name", TERMS)
def test_each_step_keeps_a_bound(name, factor):
    ranges = {leaf: between(leaf) for leaf in ("x", "y", "rest")}
    check(REST + TERMS[name] * factor, ranges)
    check(REST + TERMS[name] * factor - X * 2, ranges)


def test_a_remainder_is_no_larger_than_a_dividend_that_is_not_negative():
    check(X % 16, {"x": Range(0, N)})
    check(X % 16, {"x": Range(-1, N)})


@pytest.mark.parametrize("factor", [1, -3])
def test_a_product_of_sizes_is_bounded_by_its_factors(factor):
    check(X * Y * factor, {"x": Range(0, N), "y": Range(2, TILE)})


def test_nothing_is_claimed_without_a_bound():
    ranges = {"x": Range(-5, 1), "y": Range(-5, 1), "i": Range(0, None), "j": Range(2, 3)}
    mixed = [(X - 2) * J, J * (X - 2), -(X * J), -(J * X)]
    for size in (X * Y, *mixed, maximum(X, I), I // 4, I - X, X // -2, X % Y):
        bound = Bounds(ranges).upper(size)
        if bound is not None:
            prove(term(size) <= term(bound), assuming=holds(ranges), wrong=term(size) < 0)
    assert Bounds(ranges).upper(minimum(X, I)) == 1


def test_a_counter_stays_in_its_range():
    lower, upper, step, trip = map(variable, ("lower", "upper", "step", "trip"))
    spans = [(upper, step), *((lower + span, by) for span in (1, 7, 8, 9) for by in (1, 4, 8))]
    for end, by in spans:
        low, high = counter_range(lower, end, by)
        counter = term(lower) + term(trip) * term(by)
        prove(
            [term(low) <= counter, counter <= term(high)],
            assuming=[term(by) >= 1, term(trip) >= 0, counter < term(end)],
            wrong=counter < term(high),
        )


@pytest.mark.parametrize(
    "size",
    [minimum(TILE, N - I), minimum(I + TILE, N) - I, minimum(4, minimum(I + TILE, N) - J)],
    ids=["what is left", "end less start", "a tile of a tile"],
)
def test_a_tile_is_never_larger_than_its_box(size):
    ranges = {"i": counter_range(0, N, TILE), "j": counter_range(I, minimum(I + TILE, N), 4)}
    check(size, ranges)
    high = term(Bounds(ranges).upper(size))
    prove(
        [high <= term(TILE), high <= term(N)],
        assuming=[term(TILE) >= 1, term(N) >= 1],
        wrong=high < term(TILE),
    )
