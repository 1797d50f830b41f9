"""Conditions and integers that stay Python values while they can, and functions with lemmas.

The commonest terms are made through Z3's C interface, which is several times quicker than the
checks and coercions of its Python classes.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import z3

Term: TypeAlias = Any
Condition: TypeAlias = Any
"""A `bool` or a Z3 formula. Test it with `is True` and `is False`: its truth value misleads."""
Integer: TypeAlias = Any
"""An `int` or a Z3 integer."""
Index: TypeAlias = Sequence[Integer]
Lemma: TypeAlias = Callable[..., Condition]
"""Takes an application of a function, then its arguments, and says what is known of them."""


class UnsupportedError(Exception):
    """The program holds something that has no meaning here."""


class Lemmas(NamedTuple):
    cheap: Lemma | None = None
    exact: Lemma | None = None


LEMMAS: dict[str, Lemmas] = {}
"""By function name. Most proofs need congruence only, so the solver adds these in stages."""

_serial = itertools.count()
_CONTEXT = z3.main_ctx()
_C = _CONTEXT.ref()
# The class of a new term, by the class of its sort or of another term of that sort.
_CLASSES = {
    **dict.fromkeys((z3.BoolSortRef, z3.BoolRef), z3.BoolRef),
    **dict.fromkeys((z3.ArithSortRef, z3.ArithRef, z3.IntNumRef), z3.ArithRef),
    **dict.fromkeys((z3.BitVecSortRef, z3.BitVecRef, z3.BitVecNumRef), z3.BitVecRef),
}


def unique(label: str) -> str:
    return f"{label}!{next(_serial)}"


def call(
    name: str,
    arguments: Sequence[Term],
    sort: Any,
    cheap: Lemma | None = None,
    exact: Lemma | None = None,
) -> Term:
    """An uninterpreted function, applied. One name must always come with the same lemmas."""
    if cheap or exact:
        LEMMAS.setdefault(name, Lemmas(cheap, exact))
    terms = [lift(argument) for argument in arguments]
    function = z3.Z3_mk_func_decl(
        _C,
        z3.Z3_mk_string_symbol(_C, name),
        len(terms),
        (z3.Sort * len(terms))(*(z3.Z3_get_sort(_C, term.ast) for term in terms)),
        sort.ast,
    )
    return _CLASSES[type(sort)](z3.Z3_mk_app(_C, function, len(terms), _array(terms)), _CONTEXT)


def _array(terms: Sequence[Term]) -> Any:
    return (z3.Ast * len(terms))(*(term.ast for term in terms))


def _formula(make: Callable[..., Any], *operands: Term) -> Term:
    terms = [lift(operand) for operand in operands]
    return z3.BoolRef(make(_C, *(term.ast for term in terms)), _CONTEXT)


@lru_cache(maxsize=4096, typed=True)
def _literal(value: int) -> Term:
    return z3.BoolVal(value) if isinstance(value, bool) else z3.IntVal(value)


def lift(value: Term) -> Term:
    return _literal(value) if isinstance(value, int) else value


def lower(term: Term) -> Term:
    """`term` simplified, and as a Python value if it is a truth value or an integer."""
    if isinstance(term, int):
        return term
    if isinstance(term, z3.BoolRef):
        term = z3.BoolRef(z3.Z3_simplify(_C, term.ast), _CONTEXT)
        truth = z3.Z3_get_bool_value(_C, term.ast)
        return term if truth == z3.Z3_L_UNDEF else truth == z3.Z3_L_TRUE
    term = z3.simplify(term)
    return term.as_long() if isinstance(term, z3.IntNumRef) else term


def substituted(term: Term, variables: Index, values: Index) -> Term:
    """`term`, with a value for each of the variables. An `int` among those stands for none."""
    if isinstance(term, int):
        return term
    pairs = [(x, lift(y)) for x, y in zip(variables, values, strict=True) if not isinstance(x, int)]
    olds, news = (_array([pair[side] for pair in pairs]) for side in (0, 1))
    return _CLASSES[type(term)](z3.Z3_substitute(_C, term.ast, len(pairs), olds, news), _CONTEXT)


def depends_on(term: Term, variables: Sequence[Term]) -> bool:
    """Whether one of the variables occurs in `term`."""
    own = [x for x in variables if not isinstance(x, int)]
    others = [call("another", (), x.sort()) for x in own]
    return not same(term, substituted(term, own, others))


def is_number(term: Term) -> bool:
    return isinstance(term, int | z3.BitVecNumRef)


def identity(term: Term) -> object:
    """A key that is equal for equal terms, for as long as the term is alive."""
    return term if isinstance(term, int) else (term.ast.value,)


def same(left: Term, right: Term) -> bool:
    return identity(left) == identity(right)


def equal(left: Term, right: Term) -> Condition:
    if same(left, right):
        return True
    if is_number(left) and is_number(right):
        return False
    return _formula(z3.Z3_mk_eq, left, right)


def _join(conditions: Iterable[Condition], unit: bool, join: Callable[..., Term]) -> Condition:
    kept = {}
    for condition in conditions:
        if not isinstance(condition, bool):
            kept[condition.ast.value] = condition
        elif condition != unit:
            return condition
    if len(terms := list(kept.values())) < 2:
        return terms[0] if terms else unit
    return z3.BoolRef(join(_C, len(terms), _array(terms)), _CONTEXT)


def all_of(*conditions: Condition) -> Condition:
    return _join(conditions, True, z3.Z3_mk_and)


def any_of(*conditions: Condition) -> Condition:
    return _join(conditions, False, z3.Z3_mk_or)


def negate(condition: Condition) -> Condition:
    return not condition if isinstance(condition, bool) else _formula(z3.Z3_mk_not, condition)


def implies(condition: Condition, consequence: Condition) -> Condition:
    return same(condition, consequence) or any_of(negate(condition), consequence)


def choose(condition: Condition, then: Term, otherwise: Term) -> Term:
    if isinstance(condition, bool):
        return then if condition else otherwise
    if same(then, otherwise):
        return then
    then, otherwise = lift(then), lift(otherwise)
    return _CLASSES[type(then)](z3.Z3_mk_ite(_C, condition.ast, then.ast, otherwise.ast), _CONTEXT)


def between(low: Integer, value: Integer, high: Integer) -> Condition:
    """`low <= value < high`."""
    if isinstance(value, int):
        return all_of(low <= value, value < high)
    return all_of(_formula(z3.Z3_mk_le, low, value), _formula(z3.Z3_mk_lt, value, high))


def inside(index: Index, shape: Index) -> Condition:
    return all_of(*(between(0, at, extent) for at, extent in zip(index, shape, strict=True)))


def times(left: Integer, right: Integer) -> Integer:
    if isinstance(right, int):
        left, right = right, left
    if isinstance(left, int):
        return 0 if left == 0 else right if left == 1 else left * right
    return call("times", (left, right), z3.IntSort(), _product_sign, lambda r, a, b: r == a * b)


def factors_of(term: Integer) -> Sequence[Integer]:
    """The two operands, if `times` has made `term` of two unknowns."""
    is_product = not isinstance(term, int) and term.decl().name() == "times"
    return term.children() if is_product else ()


def _product_sign(product: Term, left: Term, right: Term) -> Condition:
    return all_of(
        product == times(right, left),
        (product == 0) == z3.Or(left == 0, right == 0),
        z3.Implies(left == 1, product == right),
        z3.Implies(right == 1, product == left),
        z3.Implies(z3.And(left > 0, right > 0), z3.And(product >= left, product >= right)),
    )


def floor_div(left: Integer, right: Integer) -> Integer:
    """Python's `//`. Z3 rounds the other way for a negative divisor. Arbitrary for 0."""
    if same(left, 0):
        return 0
    if not isinstance(right, int) or right == 0:
        return call("floor_div", (left, right), z3.IntSort(), _quotient_range, _quotient)
    if isinstance(left, int):
        return left // right
    return left if right == 1 else left / right if right > 0 else -left / -right


def _quotient_range(quotient: Term, left: Term, right: Term) -> Condition:
    return all_of(
        z3.Implies(right > 0, between(0, left - times(right, quotient), right)),
        z3.Implies(z3.And(right > 0, left >= 0), between(0, quotient, left + 1)),
    )


def _quotient(quotient: Term, left: Term, right: Term) -> Condition:
    return z3.Implies(right < 0, between(0, right * quotient - left, -right))


def modulo(left: Integer, right: Integer) -> Integer:
    if isinstance(right, int) and right > 0:
        return 0 if right == 1 else left % right
    return left - times(right, floor_div(left, right))


def ceil_div(left: Integer, right: Integer) -> Integer:
    return -floor_div(-left, right)


def product(factors: Iterable[Integer]) -> Integer:
    """Known factors stay outside the symbolic product, where the solver sees them."""
    known, rest = 1, 1
    for factor in factors:
        if isinstance(factor, int):
            known *= factor
        else:
            rest = times(rest, factor)
    return times(known, rest)


OPERATORS: Mapping[str, Callable[[Any, Any], Any]] = {
    "mul": times,
    "floordiv": floor_div,
    "ceildiv": ceil_div,
    "mod": modulo,
    "min": lambda left, right: choose(left <= right, left, right),
    "max": lambda left, right: choose(left >= right, left, right),
}
"""For `padfold.ir.dim.evaluate`."""
