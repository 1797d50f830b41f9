"""A simplified index equals the one it came from, wherever the conditions hold."""

import itertools
import operator
import random

import numpy as np
import pytest
import z3

from padfold.smt.indices import Indices
from padfold.smt.terms import all_of, between, choose, lift, lower

NAMES = "abc"
VARIABLES = z3.Ints(" ".join(NAMES))
OPERATORS = {
    z3.Z3_OP_ADD: lambda *terms: sum(terms),
    z3.Z3_OP_SUB: operator.sub,
    z3.Z3_OP_UMINUS: operator.neg,
    z3.Z3_OP_MUL: operator.mul,
    z3.Z3_OP_IDIV: operator.floordiv,
    z3.Z3_OP_MOD: operator.mod,
    z3.Z3_OP_ITE: np.where,
    z3.Z3_OP_LE: operator.le,
    z3.Z3_OP_LT: operator.lt,
    z3.Z3_OP_GE: operator.ge,
    z3.Z3_OP_GT: operator.gt,
    z3.Z3_OP_EQ: operator.eq,
    z3.Z3_OP_NOT: np.logical_not,
    z3.Z3_OP_AND: lambda *parts: np.logical_and.reduce(np.broadcast_arrays(*parts)),
    z3.Z3_OP_OR: lambda *parts: np.logical_or.reduce(np.broadcast_arrays(*parts)),
}
POINTS = dict(zip(NAMES, np.array(list(itertools.product(range(-3, 13), repeat=3))).T, strict=True))


def values(term, known):
    """At every point, by NumPy."""
    if isinstance(term, int):
        return term
    if (key := term.get_id()) not in known:
        if z3.is_int_value(term):
            found = term.as_long()
        elif z3.is_const(term):
            found = z3.is_true(term) if z3.is_bool(term) else POINTS[str(term)]
        else:
            found = OPERATORS[term.decl().kind()](*(values(x, known) for x in term.children()))
        known[key] = term, found
    return known[key][1]


def expression(rng, depth):
    if not depth:
        return rng.choice(VARIABLES)
    x, y = (expression(rng, rng.randrange(depth)) for _ in "xy")
    m, n = (rng.choice([2, 3, 4, 6, 8, 12]) for _ in "mn")
    makers = [
        lambda: m * x + y,
        lambda: x - y + rng.randint(-3, 3),
        lambda: x / m,
        lambda: x % m,
        lambda: (m * x + y) / n,
        lambda: (m * x + y) % n,
        lambda: x / m * rng.choice([m, n]) + rng.choice([x, x, y]) % m,
        lambda: x / m % n * m + x % rng.choice([m, m, n]),
        lambda: x / (m * n) * n + x / m % n,
        lambda: choose(between(0, x, m), rng.choice([x, y]), rng.randint(-1, 1)),
    ]
    return rng.choice(makers)()


@pytest.mark.parametrize("seed", range(4))
def test_random_expressions_keep_their_values(seed):
    rng, simplified = random.Random(seed), 0
    for _ in range(60):
        box = [between(rng.choice([0, 0, 0, -2, 1]), x, rng.randint(2, 12)) for x in VARIABLES]
        conditions = [*box[: rng.choice([2, 3, 3])], expression(rng, 1) < rng.randint(1, 30)]
        term = expression(rng, 3)
        claim = between(rng.randint(-1, 2), term, rng.randint(2, 20))
        if rng.random() < 0.5:
            conditions, term, claim = [*map(z3.simplify, conditions)], lower(term), lower(claim)
        indices, known = Indices(Indices(None, *conditions[:2]), *conditions[2:]), {}
        holds = np.broadcast_to(values(all_of(*conditions), known), POINTS["a"].shape)
        shorter = indices.term(indices.sum(term))
        for old, new in ((term, shorter), (claim, indices.condition(claim))):
            assert np.all((values(old, known) == values(new, known)) | ~holds), (conditions, old)
        simplified += len(lift(shorter).sexpr()) < len(lift(term).sexpr())
    assert simplified > 15


def test_packing_and_unpacking_cancel():
    row, column, _ = VARIABLES
    indices = Indices(None, between(0, row, 56), between(0, column, 56))
    # Blocks of 2 by 8 pixels are numbered, cut into tiles of 16, and found again.
    offset = ((row / 2 * 7 + column / 8) * 2 + row % 2) * 8 + column % 8
    tile, lane = offset / 16, offset % 16
    for found, wanted in ((tile / 7 * 2 + lane / 8, row), (tile % 7 * 8 + lane % 8, column)):
        assert indices.term(indices.sum(z3.simplify(found))).eq(wanted)
