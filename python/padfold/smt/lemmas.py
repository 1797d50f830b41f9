"""Finds the uninterpreted functions in a goal, and states what is known about them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from enum import IntEnum
from functools import cache
from typing import Any

import z3

from padfold.smt.scalars import WIDE, fits
from padfold.smt.terms import LEMMAS, Lemma, Lemmas, Term, lift

# Lemmas mention new applications, whose lemmas mention more. Two rounds reach those that matter.
_ROUNDS = 2
# Z3's C interface is ten times quicker here than a Python object per subterm.
_C = z3.main_ctx().ref()


class Detail(IntEnum):
    """How much the solver is told about the functions. Each level costs more than the last."""

    NONE = 0
    SIZES = 1
    CHEAP = 2
    EXACT = 3


def _applications(terms: Iterable[Term], seen: dict[int, Term]) -> Iterator[tuple[Any, list[Any]]]:
    """As C pointers, each with its arguments. `seen` keeps the visited terms alive."""
    for root in terms:
        stack = [root.ast]
        while stack:
            ast = stack.pop()
            if ast.value in seen:
                continue
            seen[ast.value] = root
            count = z3.Z3_get_app_num_args(_C, ast)
            arguments = [z3.Z3_get_app_arg(_C, ast, n) for n in range(count)]
            if z3.Z3_get_decl_kind(_C, z3.Z3_get_app_decl(_C, ast)) == z3.Z3_OP_UNINTERPRETED:
                yield ast, arguments
            stack += arguments


def applications(terms: Iterable[Term]) -> Iterator[Term]:
    """Each application of an uninterpreted function, once."""
    return (_wrapped(ast) for ast, _ in _applications(terms, {}))


def elements(terms: Iterable[Term]) -> Iterator[tuple[str, list[Term]]]:
    """Each element of an unknown tensor that the terms read: the tensor's name, and the index."""
    for ast, arguments in _applications(terms, {}):
        is_unknown = (name := _name(ast)) not in LEMMAS
        if is_unknown and all(map(_is_integer, arguments)):
            yield name, list(map(z3.ArithRef, arguments))


def _name(ast: Any) -> str:
    return str(z3.Z3_get_symbol_string(_C, z3.Z3_get_decl_name(_C, z3.Z3_get_app_decl(_C, ast))))


def _is_integer(ast: Any) -> bool:
    return bool(z3.Z3_get_sort_kind(_C, z3.Z3_get_sort(_C, ast)) == z3.Z3_INT_SORT)


def _wrapped(ast: Any) -> Term:
    """A term of the class that its sort calls for."""
    term = z3.ExprRef(ast)
    return term.decl()(*term.children())


@cache
def _schema(name: str, lemma: Lemma, function: Any) -> Term:
    """The lemma about the function applied to variables, which is quick to instantiate."""
    variables = [z3.Var(n, function.domain(n)) for n in range(function.arity())]
    return lift(lemma(function(*variables), *variables))


def _instance(schema: Term, arguments: list[Any]) -> Term:
    array = (z3.Ast * len(arguments))(*arguments)
    return z3.BoolRef(z3.Z3_substitute_vars(_C, schema.ast, len(arguments), array))


def _facts(
    ast: Any, arguments: list[Any], detail: Detail, extra: Mapping[str, Lemmas]
) -> Iterator[Term]:
    name, function = _name(ast), z3.Z3_get_app_decl(_C, ast)
    if detail == Detail.SIZES and not (_is_integer(ast) or name.startswith("bits")):
        return
    known = LEMMAS.get(name) or extra.get(name) or Lemmas()
    for lemma in filter(None, known if detail == Detail.EXACT else [known.cheap]):
        if name in LEMMAS:
            yield _instance(_schema(name, lemma, z3.FuncDeclRef(function)), arguments)
        else:
            term = _wrapped(ast)
            yield lift(lemma(term, *term.children()))
    if name.endswith(WIDE):
        yield fits(z3.ArithRef(ast))


def lemmas(goal: Term, detail: Detail, extra: Mapping[str, Lemmas]) -> list[Term]:
    """What is known about the functions in `goal`. `extra` adds to `LEMMAS`, for one proof."""
    found: list[Term] = []
    seen: dict[int, Term] = {}
    frontier = [goal]
    for _ in range(_ROUNDS if detail else 0):
        facts = (f for one in _applications(frontier, seen) for f in _facts(*one, detail, extra))
        frontier = [fact for fact in facts if z3.Z3_get_bool_value(_C, fact.ast) != z3.Z3_L_TRUE]
        found += frontier
    return found
