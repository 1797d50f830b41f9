"""Split loops visit the same iterations in the same order, and read the same elements."""

import random

import pytest
import z3
from loop_nests import any_map, apply, equal, offset, point
from obligations import prove
from symbolic import inside, term, terms, variables

from padfold.indexing.loop_splits import consecutive, joined_index, split_map


def test_two_loops_count_in_the_order_of_the_one_they_split():
    extents, first, second = (variables(name, 2) for name in "nab")
    (a0, a1), (b0, b1), (n0, n1) = terms(first), terms(second), terms(extents)
    early, late = term(joined_index(first, extents)), term(joined_index(second, extents))
    assuming = [inside(first, extents), inside(second, extents)]
    before = z3.Or(a0 < b0, z3.And(a0 == b0, a1 < b1))
    prove(z3.Implies(before, early < late), assuming=assuming, wrong=(a1 < b1) == (early < late))
    prove([early >= 0, early < n0 * n1], assuming=assuming, wrong=early < n0)


def test_two_loops_miss_no_iteration():
    extents, parts, whole = variables("n", 2), variables("a", 2), z3.Int("i")
    (n0, n1), (a0, a1) = terms(extents), terms(parts)
    joined = term(joined_index(parts, extents))
    prove(
        [inside(parts, extents), joined == whole],
        assuming=[n1 > 0, whole >= 0, whole < n0 * n1, a0 == whole / n1, a1 == whole % n1],
        wrong=a1 == whole,
    )


@pytest.mark.parametrize("count", range(2, 9))
def test_more_loops_are_two_loops_repeated(count):
    extents, parts = variables("n", count), variables("a", count)
    joined, head = term(joined_index(parts, extents)), joined_index(parts[:-1], extents[:-1])
    prove(
        [
            joined == term(joined_index([head, parts[-1]], extents[-2:])),
            joined == offset(terms(parts), extents),
        ],
        wrong=joined == offset(terms(parts)[::-1], extents),
        example=[extent == 2 for extent in terms(extents)],
    )


@pytest.mark.parametrize("count", range(1, 9))
def test_a_split_map_reads_the_same_element_of_the_expanded_operand(count):
    rng, claims, wrong = random.Random(count), [], []
    for _ in range(40):
        counts = [1] * count
        for _ in range(2):
            counts[rng.randrange(count)] += 1
        split, map = consecutive(counts), any_map(rng, count, rng.randint(1, max(3, count)))
        assert [part for group in split for part in group] == list(range(count + 2))
        if (plan := split_map(map, split)) is None:
            continue
        new, extents = point("i", count + 2), variables("n", count + 2)
        old = [offset([new[p] for p in group], [extents[p] for p in group]) for group in split]
        index = apply(plan[0], new)
        shape = [1 if loop is None else extents[loop] for loop in plan[0].positions]
        read = [offset([index[d] for d in group], [shape[d] for d in group]) for group in plan[1]]
        claims.append(equal(read, apply(map, old)))
        wrong.append(equal([index[group[0]] for group in plan[1]], apply(map, old)))
    prove(claims, wrong=wrong)
