"""Row-major layouts, views and checked sizes in the shipped Rust code, at every rank up to 8."""

from __future__ import annotations

import inspect
import itertools
import math
import random

import pytest
import z3
from obligations import find, prove, refute
from offsets import (
    LEMMAS,
    RANKS,
    choosing,
    delinearizing,
    derive,
    equal,
    inside,
    larger,
    linear,
    linearizing,
    meant,
    multiplying,
    offset_of,
    quotient,
    row_major,
    rust,
    scaling,
    smaller,
    symbols,
    weighted,
)

every_rank = pytest.mark.parametrize("rank", RANKS)
LARGEST = 2**63 - 1


@pytest.mark.parametrize("lemma", LEMMAS)
def test_lemma(lemma):
    statement = lemma(*z3.Ints(list(inspect.signature(lemma).parameters)))
    conclusion = statement.arg(1) if not z3.is_and(statement) else statement.arg(1).arg(1)
    prove(meant(statement), wrong=meant(conclusion))


def test_multiplying_out_keeps_true_identities_and_no_others():
    a, b = z3.Ints("a b")
    left = quotient((a - b) * (-a + 2 * b) * -3, b)
    assert find(linear(left != quotient(3 * a * a - 9 * b * a + 6 * b * b, b))) is None
    assert find(linear(left != quotient(3 * a * a + 9 * b * a + 6 * b * b, b))) is not None


@every_rank
def test_strides_products_and_offsets_are_row_major(rank):
    shape, index = symbols("n", rank), symbols("i", rank)
    [[count]], [strides] = rust("product", shape=shape), rust("strides", shape=shape)
    [[offset]] = rust("linearize", index=index, shape=shape)
    [[by_strides]] = rust("dot", index=index, strides=strides)
    extents, [by_view] = rust("whole", index=index, shape=shape)
    derive(
        [
            count == math.prod(shape),
            equal([*strides, *extents], [*row_major(shape), *shape]),
            equal([offset, by_strides, by_view], [offset_of(index, shape)] * 3),
        ],
        wrong=offset == offset_of(index[::-1], shape[::-1]) if rank > 1 else count == 0,
        example=[(shape, 2)],
    )


@every_rank
def test_linearize_is_in_bounds_and_delinearize_undoes_it(rank):
    shape, index = symbols("n", rank), symbols("i", rank)
    [[offset]] = rust("linearize", index=index, shape=shape)
    [back] = rust("delinearize", offset=offset, shape=shape)
    derive(
        [inside([offset], [math.prod(shape)]), equal(back, index)],
        assuming=inside(index, shape),
        by=linearizing(index, shape),
        wrong=offset < math.prod(shape) - 1,
        example=[(shape, 2)],
    )


@every_rank
def test_delinearize_is_in_bounds_and_linearize_undoes_it(rank):
    shape, offset = symbols("n", rank), z3.Int("offset")
    [index] = rust("delinearize", offset=offset, shape=shape)
    [[back]] = rust("linearize", index=index, shape=shape)
    derive(
        [inside(index, shape), back == offset],
        assuming=[inside([0] * rank, shape), inside([offset], [math.prod(shape)])],
        by=delinearizing(offset, shape),
        wrong=back != math.prod(shape) - 1,
        example=[(shape, 2)],
    )


@every_rank
def test_a_footprint_that_fits_rules_out_overflow(rank):
    shape, index, width = symbols("n", rank), symbols("i", rank), z3.Int("width")
    [[footprint]] = rust("footprint", shape=shape, width=width)
    [sizes], [more_sizes], [offsets], [more_offsets] = (
        rust(function, every_step=True, shape=shape, index=used)
        for function, used in [
            ("product", []),
            ("strides", []),
            ("linearize", index),
            ("whole", index),
        ]
    )
    sizes, offsets = sizes + more_sizes, offsets + more_offsets
    bounds = [larger(n, 1) for n in shape]
    lemmas = [choosing(n, 1) for n in shape] + linearizing(index, shape)
    for dims in (range(rank), range(rank)[::-1]):
        part, bound = 1, 1
        for dim in dims:
            lemmas.append(multiplying(part, bound, shape[dim], bounds[dim]))
            lemmas += [scaling(1, bounds[dim], bound), scaling(1, bound, bounds[dim])]
            part, bound = part * shape[dim], bound * bounds[dim]
    for dim, (i, n, stride) in enumerate(zip(index, shape, row_major(shape), strict=True)):
        lemmas += [scaling(0, i, stride), scaling(0, offset_of(index[:dim], shape[:dim]), n)]
    elements = math.prod(bounds)
    derive(
        [
            footprint == elements * width,
            elements <= footprint,
            *(inside([size], [elements + 1]) for size in sizes),
            z3.Implies(inside(index, shape), inside(offsets, [elements + 1] * len(offsets))),
        ],
        assuming=[width >= 1, *(n >= 0 for n in shape)],
        by=[*lemmas, scaling(1, width, elements)],
        wrong=[size < footprint for size in sizes],
        example=[(shape, 2)],
    )


def test_a_product_that_fits_does_not_rule_out_overflow():
    shape = symbols("n", 3)
    [[count]], [strides] = rust("product", shape=shape), rust("strides", shape=shape)
    fits = [count <= LARGEST, inside(shape, [LARGEST] * 3)]
    refute(strides[0] <= LARGEST, assuming=[*fits, shape[1] == 2**40])


@every_rank
def test_a_view_passes_the_bounds_check_exactly_if_it_is_in_bounds(rank):
    shape, index, strides = symbols("n", rank), symbols("i", rank), symbols("s", rank)
    offset, length = z3.Ints("offset length")
    [[margin]] = rust("within", shape=shape, offset=offset, strides=strides, len=length)
    reaches = [(n - 1) * stride for n, stride in zip(shape, strides, strict=True)]
    # The offsets of two corners, as each reach is taken whole or not at all.
    first, last = (offset + sum(pick(each, 0) for each in reaches) for pick in (smaller, larger))
    lemmas = [choosing(first, length - 1 - last), *(choosing(each, 0) for each in reaches)]
    for i, n, stride in zip(index, shape, strides, strict=True):
        lemmas += [scaling(0, i, stride), scaling(i, n - 1, stride)]
    element = offset + weighted(index, strides)
    derive(
        [(margin >= 0) == z3.And(first >= 0, last < length), first <= element, element <= last],
        assuming=inside(index, shape),
        by=lemmas,
        wrong=z3.Implies(margin >= -1, inside([element], [length])),
        example=[(shape, 2), (strides, -3)],
    )


def orders(rank):
    """Every order up to rank 4. Above it, both rotations, the reversal and five at random."""
    dims = list(range(rank))
    if rank <= 4:
        return list(itertools.permutations(dims))
    shuffled = [random.Random(seed).sample(dims, rank) for seed in range(5)]
    return [dims[1:] + dims[:1], dims[-1:] + dims[:-1], dims[::-1], *shuffled]


@every_rank
def test_a_transposed_view_reads_the_permuted_index(rank):
    shape, index, strides = symbols("n", rank), symbols("i", rank), symbols("s", rank)
    view = {"shape": shape, "offset": z3.Int("offset"), "strides": strides}
    element = view["offset"] + weighted(index, strides)
    claims = []
    for order in orders(rank):
        extents, [read] = rust("transposed", order, index=[index[d] for d in order], **view)
        claims += [equal(extents, [shape[d] for d in order]), read == element]
    _, [unpermuted] = rust("transposed", range(rank)[::-1], index=index, **view)
    derive(
        claims, wrong=unpermuted == element + (rank < 2), example=[(index[:1], 1), (index[1:], 0)]
    )


@every_rank
def test_a_sliced_view_reads_the_offset_and_scaled_index(rank):
    shape, index, strides = symbols("n", rank), symbols("i", rank), symbols("s", rank)
    offsets, sizes, steps = symbols("o", rank), symbols("m", rank), symbols("t", rank)
    view = {"shape": shape, "offset": z3.Int("offset"), "strides": strides}
    extents, [read] = rust("sliced", offsets=offsets, sizes=sizes, steps=steps, index=index, **view)
    source = [o + i * step for o, i, step in zip(offsets, index, steps, strict=True)]
    derive(
        [equal(extents, sizes), read == view["offset"] + weighted(source, strides)],
        wrong=read == weighted(source, strides),
        example=[(index, 1), (strides, 2)],
    )
