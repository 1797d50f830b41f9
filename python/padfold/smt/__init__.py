"""What scalar ops mean, as Z3 terms. Internal: the checker and the padding passes share it."""

from padfold.smt.ops import Outcome, apply, is_exact, is_scalar_op, literal, run_body
from padfold.smt.scalars import Scalar, agrees, constant, read, variable
from padfold.smt.solver import Answer, solve
from padfold.smt.terms import UnsupportedError, all_of, any_of, negate

__all__ = [
    "Answer",
    "Outcome",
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
    "run_body",
    "solve",
    "variable",
]
