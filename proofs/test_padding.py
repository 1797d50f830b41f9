"""Round-up, window extents, packed tiles and neutral values, for all sizes."""

import itertools

import pytest
import z3
from obligations import prove
from symbolic import OPERATORS, inside, non_negative, term, variable, variables

import padfold
from padfold.indexing.padding import (
    clipped,
    counter_at,
    rises,
    round_up,
    trip_count,
    trip_of,
    window_extent,
)
from padfold.ir.affine import loops
from padfold.ir.dim import Dim, ceil_div, evaluate
from padfold.patterns.pad import neutral
from padfold.patterns.pad.bodies import avoids_negative_zero

RANKS = range(1, 9)


def test_round_up_is_the_least_multiple_that_is_not_below_the_extent():
    extent, multiple, count = variable("extent"), variable("multiple"), z3.Int("count")
    n, m, rounded = term(extent), term(multiple), term(round_up(extent, multiple))
    prove([n <= rounded, rounded < n + m], assuming=m >= 1, wrong=n < rounded)
    prove(rounded == m * term(ceil_div(extent, multiple)), assuming=m >= 1, wrong=rounded == n)
    prove(rounded == n, assuming=[m >= 1, n == m * count], wrong=rounded == n + m)


@pytest.mark.parametrize("multiple", [1, 2, 3, 32])
def test_round_up_to_a_constant_keeps_an_empty_loop_empty(multiple):
    # A constant multiple takes `Dim`'s simplifying path, and the sum has it cancel terms.
    extent = variable("extent") * multiple + variable("rest")
    n, rounded = term(extent), term(round_up(extent, multiple))
    prove(
        [rounded % multiple == 0, n <= rounded, rounded < n + multiple, (n == 0) == (rounded == 0)],
        assuming=n >= 0,
        wrong=rounded > 0,
    )


def read_at(index, point):
    return evaluate(index, lambda loop: point[loop.position])


@pytest.mark.parametrize("rank", RANKS)
def test_a_window_extent_holds_every_index_and_is_the_least_that_does(rank):
    """The index is `sum(factor * loop) + shift`: stride and dilation are two of the factors."""
    factors, extents, point = (variables(name, rank) for name in ("factor", "extent", "at"))
    old, shift = variable("old"), variable("shift")

    class Parameter:
        """A leaf that `window_extent` reads as a loop whose last index is the parameter."""

        def __init__(self, position):
            self.position = position

    parameters = [Dim.of(Parameter(rank + n)) for n in range(rank + 1)]
    index = sum(f * d for f, d in zip(parameters, loops(rank), strict=False)) + parameters[-1]
    given = [*extents, *(size + 1 for size in (*factors, shift))]
    # Each product is monotone. That is all the rest needs, so there a product is uninterpreted.
    times = z3.Function("times", *[z3.IntSort()] * 3)

    def opaque(size):
        return evaluate(size, z3.Int, {**OPERATORS, "mul": times})

    monotone = []
    for factor, at, extent in zip(factors, point, extents, strict=True):
        some, most = factor * at, factor * (extent - 1)
        inner = [non_negative(factor), inside([at], [extent])]
        prove(term(some) <= term(most), assuming=inner, wrong=term(some) < term(most))
        monotone.append(opaque(some) <= opaque(most))
    new = opaque(window_extent(index, given, old))
    reach = opaque(read_at(index, [*point, *factors, shift]))
    last = opaque(read_at(index, [*(n - 1 for n in extents), *factors, shift]))
    prove(
        [reach < new, new >= term(old), z3.Or(new == term(old), new == last + 1)],
        assuming=monotone,
        wrong=reach < new - 1,
    )


D0, D1 = loops(2)
INDICES = [D0 * 2 + D1 * 3, D0 // 4 + 1, ceil_div(D0 * 3 + D1, 2) + D1, (D0 // 2 + D1) // 3]
FALLING = [5 - D0, D0 % 4, (7 - D0) // 2 + D1, D0 // -2, D0 - D1 // 2]


def test_an_index_that_rises_is_largest_in_the_last_iteration():
    extents, point = variables("extent", 2), variables("at", 2)
    rising = [index for index in (*INDICES, *FALLING) if rises(index)]
    assert len(rising) >= len(INDICES)
    for index in rising:
        new, reach = term(window_extent(index, extents, 0)), term(read_at(index, point))
        prove(reach < new, assuming=inside(point, extents), wrong=reach < new - 1)


def test_packed_tile_t_is_the_tile_of_iteration_t():
    lower, upper, step, trip = map(variable, ("lower", "upper", "step", "trip"))
    counter = counter_at(trip, lower, step)
    t, positive = term(trip), term(step) >= 1
    # What `scf.for` does: it starts at the lower bound and adds the step.
    prove(
        [
            term(counter_at(0, lower, step)) == term(lower),
            term(counter_at(trip + 1, lower, step)) == term(counter + step),
        ],
        wrong=term(counter) == term(lower),
    )
    place = term(trip_of(counter, lower, step))
    prove(place == t, assuming=[positive, t >= 0], wrong=place == t + 1)
    runs, count = term(counter) < term(upper), term(trip_count(lower, upper, step))
    prove(
        [runs == (t < count), count >= 0], assuming=[positive, t >= 0], wrong=runs == (t <= count)
    )


def test_a_padded_tile_is_a_whole_box_of_the_padded_source():
    offset, box, limit, at = map(variable, ("offset", "box", "limit", "at"))
    real = term(at) < term(clipped(offset, box, limit))
    prove(
        real == (term(offset + at) < term(limit)),
        assuming=inside([at], [box]),
        wrong=real == (term(offset + at) <= term(limit)),
    )


FLOATS = {"f16": z3.Float16(), "bf16": z3.FPSort(8, 8), "f32": z3.Float32(), "f64": z3.Float64()}
RNE = z3.RNE()


def reduction(type, inputs, body):
    tensors = [f"tensor<3x{type}>"] * inputs
    parameters = "".join(f"%t{n}: {t}, " for n, t in enumerate(tensors))
    module = padfold.parse(f"""
      func.func @f({parameters}%init: tensor<{type}>) {{
        %r = linalg.generic {{
            indexing_maps = [{"affine_map<(i) -> (i)>, " * inputs}affine_map<(i) -> ()>],
            iterator_types = ["reduction"]}}
            ins({", ".join(f"%t{n}" for n in range(inputs))} : {", ".join(tensors)})
            outs(%init : tensor<{type}>) {{
        ^bb0({"".join(f"%x{n}: {type}, " for n in range(inputs))}%acc: {type}):
          {"".join(f"{line} : {type}{chr(10)}" for line in body)}
          linalg.yield %y : {type}
        }} -> tensor<{type}>
        return
      }}""")
    return module.walk("linalg.generic")[0]


def chosen(type, inputs, body):
    """The values that the shipped search picks for a reduction with this body."""
    plan = neutral.plan(reduction(type, inputs, body), {0: True}, lambda _: [])
    assert not plan.masks
    values = plan.values[:inputs]
    return [z3.BitVecVal(int.from_bytes(v.tobytes(), "little"), v.type.bits) for v in values]


def maximum(a, b):
    larger = z3.Or(z3.fpGT(a, b), z3.And(z3.fpEQ(a, b), z3.fpIsNegative(b)))
    return z3.If(z3.Or(z3.fpIsNaN(a), larger), a, b)


# Each step is stated again in Z3's own theories, apart from the semantics that the search uses.
FLOAT_STEPS = {
    "sum": (["%y = arith.addf %acc, %x0"], lambda acc, x: z3.fpAdd(RNE, acc, x)),
    "difference": (["%y = arith.subf %acc, %x0"], lambda acc, x: z3.fpSub(RNE, acc, x)),
    "product": (["%y = arith.mulf %acc, %x0"], lambda acc, x: z3.fpMul(RNE, acc, x)),
    "maximum": (["%y = arith.maximumf %acc, %x0"], maximum),
    "minimum": (["%y = arith.minimumf %acc, %x0"], lambda acc, x: -maximum(-acc, -x)),
    "matmul": (
        ["%p = arith.mulf %x0, %x1", "%y = arith.addf %acc, %p"],
        lambda acc, a, b: z3.fpAdd(RNE, acc, z3.fpMul(RNE, a, b)),
    ),
}
INTEGER_STEPS = {
    "sum": (["%y = arith.addi %acc, %x0"], lambda acc, x: acc + x),
    "product": (["%y = arith.muli %acc, %x0"], lambda acc, x: acc * x),
    "and": (["%y = arith.andi %acc, %x0"], lambda acc, x: acc & x),
    "maximum": (["%y = arith.maxsi %acc, %x0"], lambda acc, x: z3.If(acc > x, acc, x)),
    "minimum": (["%y = arith.minui %acc, %x0"], lambda acc, x: z3.If(z3.ULT(acc, x), acc, x)),
    "shifted": (
        ["%c = arith.constant 7", "%p = arith.addi %x0, %c", "%y = arith.xori %acc, %p"],
        lambda acc, x: acc ^ (x + 7),
    ),
}


@pytest.mark.parametrize("type", FLOATS)
@pytest.mark.parametrize("name", FLOAT_STEPS)
def test_the_chosen_float_values_are_neutral(name, type):
    (body, step), sort = FLOAT_STEPS[name], FLOATS[type]
    values = [z3.fpBVToFP(bits, sort) for bits in chosen(type, step.__code__.co_argcount - 1, body)]
    acc = z3.FP("acc", sort)
    # `==` is SMT equality, which tells the zeros apart.
    prove(step(acc, *values) == acc, wrong=step(acc, -values[0], *values[1:]) == acc)


@pytest.mark.parametrize("bits", [8, 32, 64])
@pytest.mark.parametrize("name", INTEGER_STEPS)
def test_the_chosen_integer_values_are_neutral(name, bits):
    body, step = INTEGER_STEPS[name]
    (value,), acc = chosen(f"i{bits}", 1, body), z3.BitVec("acc", bits)
    prove(step(acc, value) == acc, wrong=step(acc, value ^ 1) == acc)


def exp(x):
    """All that is assumed: it is +0.0 at -inf, and nowhere -0.0."""
    anything = z3.Function("exp", x.sort(), x.sort())(x)
    at_end = z3.Or(x == z3.fpMinusInfinity(x.sort()), anything == z3.fpMinusZero(x.sort()))
    return z3.If(at_end, z3.fpPlusZero(x.sort()), anything)


TERMS = {
    "exp": ("math.exp %x0", exp),
    "abs": ("math.absf %x0", z3.fpAbs),
    "square": ("arith.mulf %x0, %x0", lambda x: z3.fpMul(RNE, x, x)),
}


@pytest.mark.parametrize("type", ["f16", "bf16", "f32"])
@pytest.mark.parametrize("name", TERMS)
def test_a_term_of_plus_zero_is_neutral_after_a_real_one(name, type):
    (text, function), sort = TERMS[name], FLOATS[type]
    (bits,) = chosen(type, 1, [f"%p = {text}", "%y = arith.addf %acc, %p"])
    acc, x, real, minus_zero = *z3.FPs("acc x real", sort), z3.fpMinusZero(sort)
    prove(function(x) != minus_zero, wrong=function(x) != z3.fpPlusZero(sort))
    total = z3.fpAdd(RNE, acc, real)
    prove(total != minus_zero, assuming=real != minus_zero, wrong=total != acc)
    padded = z3.fpAdd(RNE, acc, z3.simplify(function(z3.fpBVToFP(bits, sort))))
    prove(padded == acc, assuming=acc != minus_zero, wrong=padded != acc)


@pytest.mark.parametrize("type", ["f16", "bf16"])
def test_what_is_said_to_avoid_negative_zero_does(type):
    """Every pair of these ops, with and without the accumulator assumed to avoid it."""
    sort, claims = FLOATS[type], 0
    (x, acc), minus_zero = z3.FPs("x acc", sort), z3.fpMinusZero(sort)
    binary = {"arith.addf": z3.fpAdd, "arith.subf": z3.fpSub, "arith.mulf": z3.fpMul}
    terms = {text: function(x) for text, function in TERMS.values()} | {"arith.negf %x0": -x}
    terms |= {f"{name} %x0, %acc": function(RNE, x, acc) for name, function in binary.items()}
    for (text, inner), (name, function) in itertools.product(terms.items(), binary.items()):
        body = reduction(type, 1, [f"%p = {text}", f"%y = {name} %acc, %p"]).body
        for assumed, facts in (([], []), (body.arguments[1:], [acc != minus_zero])):
            if avoids_negative_zero(body.yielded[0], assumed):
                value, claims = function(RNE, acc, inner), claims + 1
                prove(value != minus_zero, assuming=facts, wrong=z3.fpIsNegative(value))
                break
    assert claims >= len(terms)
