"""Proved tensor rewrites for MLIR."""

from padfold._core import VERSION as __version__

# `typing` takes longer to import than a command should wait before it opens its input.
TYPE_CHECKING = False

if TYPE_CHECKING:
    from padfold import align, ir, parameters, passes, testing, verify, weights
    from padfold._core import Module, load, parse
    from padfold.arrays import delinearize, linearize, pack, pad, strides, transpose, unpack
    from padfold.errors import (
        ArgumentError,
        Error,
        FileError,
        LimitError,
        Location,
        OptionError,
        ParseError,
        PatternError,
        RunError,
        StaleHandleError,
        VerifyError,
    )
    from padfold.interpreter import TrapError, run
    from padfold.pipeline import rewrite
    from padfold.rewriting.pattern import Declined, Pattern, pattern
    from padfold.rewriting.report import Report
    from padfold.verify import RewriteError, check

__all__ = [
    "ArgumentError",
    "Declined",
    "Error",
    "FileError",
    "LimitError",
    "Location",
    "Module",
    "OptionError",
    "ParseError",
    "Pattern",
    "PatternError",
    "Report",
    "RewriteError",
    "RunError",
    "StaleHandleError",
    "TrapError",
    "VerifyError",
    "__version__",
    "align",
    "check",
    "delinearize",
    "ir",
    "linearize",
    "load",
    "pack",
    "pad",
    "parameters",
    "parse",
    "passes",
    "pattern",
    "rewrite",
    "run",
    "strides",
    "testing",
    "transpose",
    "unpack",
    "verify",
    "weights",
]

# Imports take longer than many jobs take to run, so each name loads on first use.
_LAZY = {
    "_core": ("Module", "load", "parse"),
    "arrays": ("delinearize", "linearize", "pack", "pad", "strides", "transpose", "unpack"),
    "errors": (
        "ArgumentError",
        "Error",
        "FileError",
        "LimitError",
        "Location",
        "OptionError",
        "ParseError",
        "PatternError",
        "RunError",
        "StaleHandleError",
        "VerifyError",
    ),
    "interpreter": ("TrapError", "run"),
    "pipeline": ("rewrite",),
    "rewriting.pattern": ("Declined", "Pattern", "pattern"),
    "rewriting.report": ("Report",),
    "verify": ("RewriteError", "check"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        import importlib

        if name not in __all__:
            raise AttributeError(f"module 'padfold' has no attribute {name!r}")
        home = next((module for module, names in _LAZY.items() if name in names), None)
        if home == "_core":
            # This registers the typed views that a module's ops come as.
            importlib.import_module("padfold.ir")
        found = importlib.import_module(f"padfold.{home or name}")
        globals()[name] = getattr(found, name) if home else found
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__
