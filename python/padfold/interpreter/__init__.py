"""Executes tensor programs in vectorised NumPy. It shares no kernel with the folds it judges."""

# Importing a dialect's module registers its ops.
from padfold.interpreter import affine, arith, complex, linalg, math, structured  # noqa: F401
from padfold.interpreter.entry import evaluate, run
from padfold.interpreter.machine import TrapError
from padfold.interpreter.numbers import differences

__all__ = ["TrapError", "differences", "evaluate", "run"]
