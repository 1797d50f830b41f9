"""Reads users' patterns from a Python file."""

from __future__ import annotations

import os
import runpy
import traceback

from padfold.errors import Error, FileError, Location, PatternError
from padfold.rewriting.pattern import Pattern


def load_patterns(path: str | os.PathLike[str]) -> list[Pattern]:
    """Run a file, and return the patterns at its top level, in order."""
    file = os.fspath(path)
    if not os.path.isfile(file):
        raise FileError(f"cannot read {file}: no such file")
    try:
        names = runpy.run_path(file)
    except SyntaxError as error:
        location = Location(file, error.lineno or 1, error.offset or 1, error.text or "")
        raise PatternError(error.msg, location) from error
    except Exception as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
        line, text = (frames[-1].lineno, frames[-1].line) if frames else (1, "")
        cause = error.message if isinstance(error, Error) else repr(error)
        raise PatternError(cause, Location(file, line or 1, 1, text or "")) from error
    patterns = [value for value in names.values() if isinstance(value, Pattern)]
    if not patterns:
        raise PatternError("the file has no function marked @pattern", Location(file, 1, 1))
    return patterns
