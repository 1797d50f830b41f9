"""Loop nests to prove things of, and what MLIR means by a map and by a row-major layout."""

import random
from itertools import product

import z3
from symbolic import OPERATORS, term, variable

from padfold.ir.affine import AffineMap, loops
from padfold.ir.dim import evaluate


def apply(map, point, symbols=()):
    """`map` at a point of Z3 terms. No shipped simplification takes part."""
    given = {"d": point, "s": symbols}
    results = (evaluate(r, lambda v: given[v.kind][v.position], OPERATORS) for r in map.results)
    return [z3.IntVal(result) if isinstance(result, int) else result for result in results]


def point(name, rank):
    return [z3.Int(f"{name}{dim}") for dim in range(rank)]


def within(index, shape):
    return z3.And([z3.And(i >= 0, i < term(n)) for i, n in zip(index, shape, strict=True)])


def equal(left, right):
    return z3.And([a == b for a, b in zip(left, right, strict=True)])


def offset(index, shape):
    total, stride = z3.IntVal(0), z3.IntVal(1)
    for i, extent in reversed(list(zip(index, shape, strict=True))):
        total, stride = total + i * stride, stride * term(extent)
    return total


def operand_shape(map, loop_shape, other):
    """A dimension has the extent of the loop that indexes it directly, and else `other`."""
    return [other if loop is None else loop_shape[loop] for loop in map.positions]


def small_nests():
    """Each map of up to two loops and two results, with each kind of extent."""
    for count, rank in product(range(3), range(3)):
        d = loops(count)
        results = [*d, 0, 1, *([d[0] * 2, d[0] + d[-1] + 1] if d else [])]
        kinds = [(0, 1, 2, variable(f"n{loop}")) for loop in range(count)]
        for chosen, loop_shape in product(product(results, repeat=rank), product(*kinds)):
            map = AffineMap(count, chosen)
            for other in (1, variable("m"))[: 1 + (None in map.positions)]:
                yield map, operand_shape(map, loop_shape, other), loop_shape


def sweep(rng, loop_shape, order):
    """A map over the loops of `order`, with unit dimensions of each spelling thrown in."""
    d = loops(len(loop_shape))
    results = [d[loop] for loop in order]
    units = [0, *(d[loop] for loop, extent in enumerate(loop_shape) if extent == 1)]
    for _ in range(rng.randint(0, min(3, 8 - len(results)))):
        results.insert(rng.randint(0, len(results)), rng.choice(units))
    map = AffineMap(len(d), results)
    return map, operand_shape(map, loop_shape, 1)


def large_nests(count, samples):
    """Seeded permutations of `count` loops. After the first, some are unit loops."""
    rng = random.Random(count)
    for sample in range(samples):
        loop_shape = [variable(f"n{n}") for n in range(count)]
        loop_shape = [rng.choice([1, n, n]) if sample else n for n in loop_shape]
        order = [n for n in rng.sample(range(count), count) if loop_shape[n] != 1]
        yield *sweep(rng, loop_shape, order), loop_shape


def spoiled_nests(count, samples):
    """Large nests with one result changed or dropped, so that most miss or repeat elements."""
    rng, d = random.Random(count), loops(count)
    for map, _, loop_shape in large_nests(count, samples):
        for at, old in enumerate(map.results):
            results = list(map.results)
            results[at : at + 1] = rng.choice([[], [0], [rng.choice(d)], [old * 2], [old + 1]])
            spoiled = AffineMap(count, results)
            yield spoiled, operand_shape(spoiled, loop_shape, rng.choice([1, 2])), loop_shape


def any_map(rng, count, rank):
    """A seeded map with windows, strides, constants and divisions."""
    d = loops(count) or (0,)

    def result():
        a, b, n = rng.choice(d), rng.choice(d), rng.randint(2, 4)
        return rng.choice([a, a, a, n, a * n + b, n - a, a + b, (a + 1) // n, (a * 2 + b) % n])

    return AffineMap(count, [result() for _ in range(rank)])
