"""What scalar ops mean, as Z3 terms. Internal: the checker and the padding passes share it."""

from padfold.smt.budget import Budget
from padfold.smt.ops import Evaluation, apply, is_exact, is_scalar_op, literal
from padfold.smt.scalars import Scalar, agrees, constant, read, variable
from padfold.smt.solver import Answer, solve
from padfold.smt.terms import UnsupportedError, all_of, any_of, negate

__all__ = [
    "Answer",
    "Budget",
    "Evaluation",
    "Scalar",
    "UnsupportedError",
    "agrees",
    "all_of",
    "any_of",
    "apply",
    "constant",
    "is_exact",
    "is_scalar_op",
    "literal",
    "negate",
    "read",
    "solve",
    "variable",
]
