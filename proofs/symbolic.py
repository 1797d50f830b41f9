"""Sizes as Z3 terms, so that a proof runs the shipped index math on variables."""

import z3

from padfold.ir.dim import Dim, evaluate


def variable(name):
    """A size that stands for any integer."""
    return Dim.of(name)


def variables(prefix, count):
    return tuple(variable(f"{prefix}{position}") for position in range(count))


def _integer(value):
    return z3.IntVal(value) if isinstance(value, int) else value


def floor_div(left, right):
    """Z3 keeps the remainder positive, so it rounds up where the divisor is negative."""
    left = _integer(left)
    if isinstance(right, int):
        return left / right if right > 0 else -left / -right
    return z3.If(right > 0, left / right, -left / -right)


def floor_mod(left, right):
    left = _integer(left)
    if isinstance(right, int):
        return left % right if right > 0 else -(-left % -right)
    return z3.If(right > 0, left % right, -(-left % -right))


OPERATORS = {
    "mul": lambda left, right: left * right,
    "floordiv": floor_div,
    "mod": floor_mod,
    "ceildiv": lambda left, right: -floor_div(-left, right),
    "min": lambda left, right: z3.If(left <= right, left, right),
    "max": lambda left, right: z3.If(left >= right, left, right),
}


def term(size):
    """`size` as an unbounded Z3 integer. Each leaf is the variable of its name."""
    return _integer(evaluate(size, lambda leaf: z3.Int(str(leaf)), OPERATORS))


def terms(sizes):
    return [term(size) for size in sizes]


def same(left, right):
    """That two sequences of sizes are equal."""
    if len(left) != len(right):
        return z3.BoolVal(False)
    return z3.And([term(a) == term(b) for a, b in zip(left, right, strict=True)])


def inside(index, sizes, offsets=None):
    """That `index` lies in the box of `sizes` that starts at `offsets`, or else at zero."""
    sides = zip(index, sizes, offsets or [0] * len(sizes), strict=True)
    return z3.And([z3.And(term(i - at) >= 0, term(i - at) < term(n)) for i, n, at in sides])


def non_negative(*sizes):
    return z3.And([term(size) >= 0 for size in sizes])
