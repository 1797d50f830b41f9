"""The slice of a fused pad is its interior, and the slabs and the interior partition the result."""

import pytest
import z3
from obligations import prove
from symbolic import inside, non_negative, same, term, terms, variables

from padfold.indexing.slabs import interior, padded_shape, slabs


def pad(rank, sides="both"):
    """Symbolic amounts may be 0 too. A literal 0 takes another path: it gets no slab."""
    shape, low, high = (variables(name, rank) for name in ("n", "low", "high"))
    if sides == "some":
        low = [amount if dim % 2 else 0 for dim, amount in enumerate(low)]
        high = [0 if dim % 3 else amount for dim, amount in enumerate(high)]
    if sides == "static":
        low, high = [dim % 3 for dim in range(rank)], [2 - dim % 2 for dim in range(rank)]
    return shape, low, high


@pytest.mark.parametrize("rank", range(1, 9))
def test_the_slice_is_the_interior(rank):
    (shape, low, high), index = pad(rank), variables("i", rank)
    sides = list(zip(terms(index), terms(low), terms(shape), terms(high), strict=True))
    from_source = z3.And([z3.And(a <= i, i < a + n) for i, a, n, _ in sides])
    whole = terms(padded_shape(shape, low, high))

    def claim(box):
        return [
            inside(index, box.sizes, box.offsets) == from_source,
            same(box.offsets, low),
            *(extent == a + n + b for extent, (_, a, n, b) in zip(whole, sides, strict=True)),
        ]

    assuming = non_negative(*shape, *low, *high)
    prove(claim(interior(shape, low)), assuming=assuming, wrong=claim(interior(shape, high)))


@pytest.mark.parametrize("sides", ["both", "some", "static"])
@pytest.mark.parametrize("rank", range(1, 9))
def test_slabs_and_interior_partition_the_result(rank, sides):
    (shape, low, high), index = pad(rank, sides), variables("i", rank)
    whole, boxes = padded_shape(shape, low, high), [interior(shape, low), *slabs(shape, low, high)]
    holds = [inside(index, box.sizes, box.offsets) for box in boxes]
    in_bounds = [
        z3.And(term(at) >= 0, term(size) >= 0, term(at + size) <= term(extent))
        for box in boxes
        for at, size, extent in zip(box.offsets, box.sizes, whole, strict=True)
    ]
    prove(
        [z3.Or(holds) == inside(index, whole), z3.AtMost(*holds, 1), *in_bounds],
        assuming=non_negative(*shape, *low, *high),
        wrong=z3.Or(holds[:-1]) == inside(index, whole),
    )
