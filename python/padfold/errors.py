"""The exceptions that padfold raises, and the locations they carry."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple


class Location(NamedTuple):
    """A place in a file. Lines and columns count from 1."""

    file: str
    line: int
    column: int
    excerpt: str = ""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


class Error(Exception):
    """Base of every padfold exception. It prints as `file:line:col: error: cause`."""

    def __init__(self, message: str, location: Location | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.location = location

    def __str__(self) -> str:
        if self.location is None:
            return f"error: {self.message}"
        return f"{self.location}: error: {self.message}\n{self.location.excerpt}".rstrip()


class ParseError(Error):
    """The input is not in the format it should be."""


class VerifyError(Error):
    """An op breaks one of its rules."""


class LimitError(Error):
    """The input is past one of the stated limits."""


class FileError(Error, OSError):
    """A file could not be read or written."""


class ArgumentError(Error, ValueError):
    """An argument of a library call does not fit."""


class OptionError(ArgumentError):
    """A pass or a command was given a bad option."""


class StaleHandleError(Error):
    """An op, value or block was erased, or belongs to another module."""


class PatternError(Error):
    """A pattern raised, or built ill-formed IR. The rewrite was undone."""


class RunError(Error):
    """A program trapped, or holds an op that the interpreter cannot execute."""


def suggest(word: str, known: Iterable[str]) -> str:
    """The end of a message about a mistyped word."""
    import difflib

    close = difflib.get_close_matches(word, list(known), 1)
    return f"; did you mean {close[0]}?" if close else ""
