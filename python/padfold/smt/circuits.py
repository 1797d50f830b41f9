"""Hides products and quotients of bit-vectors from the solver.

Z3 turns each into a circuit, and is then very slow to see that two circuits with equal inputs
agree. As unknown functions, they agree at once.
"""

from __future__ import annotations

import z3

from padfold.smt.terms import Term, call

_C = z3.main_ctx().ref()
_DIVISIONS = ("BSDIV", "BUDIV", "BSREM", "BUREM")
_KINDS = {
    z3.Z3_OP_BMUL,
    *(getattr(z3, f"Z3_OP_{name}{suffix}") for name in _DIVISIONS for suffix in ("", "_I")),
}


def _circuits(goal: Term) -> list[Term]:
    """Each after those inside it."""
    found, seen, stack = [], set(), [(goal.ast, False)]
    while stack:
        ast, is_done = stack.pop()
        if is_done:
            found.append(z3.BitVecRef(ast))
        elif ast.value not in seen:
            seen.add(ast.value)
            if z3.Z3_get_decl_kind(_C, z3.Z3_get_app_decl(_C, ast)) in _KINDS:
                stack.append((ast, True))
            count = z3.Z3_get_app_num_args(_C, ast)
            stack += [(z3.Z3_get_app_arg(_C, ast, n), False) for n in range(count)]
    return found


def without_circuits(goal: Term) -> Term | None:
    """A goal that has a model if `goal` has one. None if there is nothing to hide."""
    hidden: list[tuple[Term, Term]] = []
    for term in _circuits(goal):
        operands = [z3.substitute(operand, *hidden) for operand in term.children()]
        hidden.append((term, call(f"circuit.{term.decl().name()}", operands, term.sort())))
    return z3.substitute(goal, *hidden) if hidden else None
