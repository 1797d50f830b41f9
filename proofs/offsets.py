"""Runs the shipped Rust offset code on Z3 terms, and proves things about it from a few lemmas.

Z3 stalls on division from rank 4. So a proof sees division, `max` and `min` as unknown functions,
and knows of them only the instances of `LEMMAS` that it is given. The lemmas are proved, and wrong
variants refuted, with the functions' real meaning.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import z3
from obligations import Formulas, conjunction, find, refute

from padfold._core.data import _trace

Term = z3.ArithRef | int
RANKS = range(9)

_INTEGERS = z3.IntSort()
quotient, remainder, larger, smaller = (
    z3.Function(name, *[_INTEGERS] * 3) for name in ("quotient", "remainder", "larger", "smaller")
)
_A, _B = z3.Var(0, _INTEGERS), z3.Var(1, _INTEGERS)
_TRUNCATED = z3.If(_A >= 0, _A / _B, -(-_A / _B))
_MEANINGS = {
    quotient: _TRUNCATED,
    remainder: _A - _B * _TRUNCATED,
    larger: z3.If(_A >= _B, _A, _B),
    smaller: z3.If(_A <= _B, _A, _B),
}
_FUNCTIONS = {function.name(): function for function in _MEANINGS}


def meant(formulas: Formulas) -> z3.BoolRef:
    """`formulas` with the unknown functions replaced by what Rust computes."""
    return z3.substitute_funs(conjunction(formulas), *_MEANINGS.items())


def symbols(name: str, count: int) -> list[z3.ArithRef]:
    return [z3.Int(f"{name}{i}") for i in range(count)]


def rust(
    function: str,
    positions: Sequence[int] = (),
    *,
    every_step: bool = False,
    **arguments: Term | Sequence[Term],
) -> list[list[z3.ArithRef]]:
    """The results of a Rust function, or with `every_step` each value it computes on the way."""
    names, given = {}, {}
    for key, value in arguments.items():
        terms = value if isinstance(value, Sequence) else [value]
        names[key] = [f"{key}.{i}" for i in range(len(terms))]
        given.update(zip(names[key], terms, strict=True))
    rows, steps = _trace(function, names, positions)
    rows = [steps] if every_step else rows
    # Z3 parses only formulas, so the terms travel as the arguments of one.
    texts = ["0", *(text for row in rows for text in row)]
    script = "".join(f"(declare-const {name} Int)" for name in given)
    script += f"(declare-fun all ({'Int ' * len(texts)}) Bool) (assert (all {' '.join(texts)}))"
    [parsed] = z3.parse_smt2_string(script, decls=_FUNCTIONS)
    pairs = [(z3.Int(name), _INTEGERS.cast(term)) for name, term in given.items()]
    flat = iter(z3.substitute(parsed, *pairs).children()[1:])
    return [[next(flat) for _ in row] for row in rows]


def derive(
    claim: Formulas,
    *,
    assuming: Formulas = (),
    by: Iterable[z3.BoolRef] = (),
    wrong: Formulas,
    example: Iterable[tuple[Sequence[z3.ArithRef], int]] = (),
) -> None:
    """As `obligations.prove`, where `by` holds instances of lemmas or of proved theorems.

    `example` gives a value to each list of symbols, for the search that refutes `wrong`.
    """
    __tracebackhide__ = True
    assumptions = conjunction(assuming)
    failure = z3.And(assumptions, *by, z3.Not(conjunction(claim)))
    assert find(linear(failure)) is None, "the claim does not follow from these lemmas"
    values = [(each, z3.IntVal(value)) for group, value in example for each in group]
    narrowed = [z3.substitute(meant(part), *values) for part in (wrong, assumptions)]
    refute(narrowed[0], assuming=narrowed[1])


def linear(formula: z3.BoolRef) -> z3.BoolRef:
    """`formula` multiplied out, with an unknown of its own for each product of unknowns.

    Any case that satisfies `formula` gives one that satisfies the result, so a proof carries over.
    Z3's own normal form factors some comparisons, and which ones depends on its version.
    """
    polynomials: dict[int, Counter[tuple[str, ...]]] = {}
    unknowns: dict[tuple[str, ...], str] = {(): "1"}
    applications: dict[str, str] = {}

    def expand(term: z3.ExprRef) -> Counter[tuple[str, ...]]:
        key = term.get_id()
        if key in polynomials:
            return polynomials[key]
        name, result = term.decl().name(), Counter[tuple[str, ...]]()
        if name == "*":
            for picks in itertools.product(*(expand(part).items() for part in term.children())):
                monomials, scales = zip(*picks, strict=True)
                result[tuple(sorted(itertools.chain(*monomials)))] += math.prod(scales)
        elif name in ("+", "-"):
            for position, part in enumerate(term.children()):
                negated = name == "-" and (position > 0 or term.num_args() == 1)
                (result.subtract if negated else result.update)(expand(part))
        elif z3.is_int_value(term):
            result[()] = term.as_long()
        else:
            result[(applications.setdefault(applied(term), f"a{len(applications)}"),)] = 1
        return polynomials.setdefault(key, result)

    def applied(term: z3.ExprRef) -> str:
        name, parts = term.decl().name(), term.children()
        name = {"if": "ite", "and": "and true"}.get(name, name)
        return f"({name} {' '.join(map(written, parts))})" if parts or " " in name else name

    def written(term: z3.ExprRef) -> str:
        if isinstance(term, z3.BoolRef):
            return applied(term)
        monomials = (
            f"(* {scale} {unknowns.setdefault(monomial, '.'.join(monomial))})"
            for monomial, scale in sorted(expand(term).items())
            if scale
        )
        return f"(+ 0 {' '.join(monomials)})"

    claim = written(formula)
    script = [
        f"(declare-const {name} Int)"
        for name in {*unknowns.values(), *applications.values()} - {"1"}
    ]
    script += [f"(assert (= {name} {text}))" for text, name in applications.items() if "(" in text]
    return z3.And(
        z3.parse_smt2_string(
            "".join(sorted(script, reverse=True)) + f"(assert {claim})", decls=_FUNCTIONS
        )
    )


def inside(index: Sequence[Term], shape: Sequence[Term]) -> z3.BoolRef:
    return conjunction(z3.And(i >= 0, i < n) for i, n in zip(index, shape, strict=True))


def equal(left: Sequence[Term], right: Sequence[Term]) -> z3.BoolRef:
    return conjunction(a == b for a, b in zip(left, right, strict=True))


def weighted(index: Sequence[Term], strides: Sequence[Term]) -> Term:
    return sum(i * stride for i, stride in zip(index, strides, strict=True))


def row_major(shape: Sequence[Term]) -> list[Term]:
    return [math.prod(shape[dim + 1 :]) for dim in range(len(shape))]


def offset_of(index: Sequence[Term], shape: Sequence[Term]) -> Term:
    """The specification of a row-major offset, which owes nothing to the Rust code."""
    return weighted(index, row_major(shape))


def appending(a: Term, m: Term, i: Term, n: Term) -> z3.BoolRef:
    """Appending digit `i` of `n` to `a` of `m` stays in bounds, and division undoes it."""
    joined = a * n + i
    undone = [quotient(joined, n) == a, remainder(joined, n) == i]
    return z3.Implies(inside([a, i], [m, n]), z3.And(inside([joined], [m * n]), *undone))


def dividing(x: Term, m: Term, n: Term) -> z3.BoolRef:
    """Division takes `x` apart into digits, which are in bounds if `x` is."""
    a, i = quotient(x, n), remainder(x, n)
    digits = [x == a * n + i, a >= 0, i >= 0, i < n, z3.Implies(x < m * n, a < m)]
    return z3.Implies(z3.And(x >= 0, n > 0), z3.And(digits))


def scaling(x: Term, y: Term, k: Term) -> z3.BoolRef:
    """A factor keeps an equality, and keeps or turns an order as its sign says."""
    order = z3.And(z3.Implies(k >= 0, x * k <= y * k), z3.Implies(k <= 0, x * k >= y * k))
    return z3.And(z3.Implies(x == y, x * k == y * k), z3.Implies(x <= y, order))


def multiplying(a: Term, m: Term, b: Term, n: Term) -> z3.BoolRef:
    """Bounds on two factors bound their product."""
    return z3.Implies(z3.And(a >= 0, a <= m, b >= 0, b <= n), z3.And(a * b >= 0, a * b <= m * n))


def choosing(a: Term, b: Term) -> z3.BoolRef:
    high, low = larger(a, b), smaller(a, b)
    return z3.If(a >= b, z3.And(high == a, low == b), z3.And(high == b, low == a))


LEMMAS: list[Callable[..., z3.BoolRef]] = [appending, dividing, scaling, multiplying, choosing]


def linearizing(index: Sequence[Term], shape: Sequence[Term]) -> list[z3.BoolRef]:
    """The instances that follow an index into its offset, a dimension at a time."""
    return [
        appending(offset_of(index[:dim], shape[:dim]), math.prod(shape[:dim]), index[dim], n)
        for dim, n in enumerate(shape)
    ]


def delinearizing(offset: Term, shape: Sequence[Term]) -> list[z3.BoolRef]:
    """The instances that follow an offset into its index, a dimension at a time."""
    instances = []
    for dim in range(len(shape) - 1, 0, -1):
        n, above = shape[dim], quotient(offset, shape[dim])
        instances.append(dividing(offset, math.prod(shape[:dim]), n))
        instances.append(scaling(offset, above * n + remainder(offset, n), row_major(shape)[dim]))
        offset = above
    return instances
