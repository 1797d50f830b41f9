"""Proves that two programs compute the same, or finds inputs on which they do not."""

from padfold.verify.functions import check
from padfold.verify.verdicts import (
    CheckResult,
    Counterexample,
    FunctionResult,
    Place,
    RewriteError,
    Site,
)

__all__ = [
    "CheckResult",
    "Counterexample",
    "FunctionResult",
    "Place",
    "RewriteError",
    "Site",
    "check",
]
