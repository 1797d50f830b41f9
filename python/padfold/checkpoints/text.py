"""Reads the small text files around a checkpoint, with a place for each syntax error."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Collection, Mapping
from typing import Any

from padfold.errors import ArgumentError, Error, Location, ParseError, suggest
from padfold.outputs import file_errors


def read_text(path: str) -> str:
    try:
        with file_errors("read", path), open(path, encoding="utf-8-sig") as file:
            return file.read()
    except UnicodeDecodeError:
        raise ParseError(f"{path} is not UTF-8 text") from None


def read_json(path: str) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        where = Location(path, error.lineno, error.colno)
        raise ParseError(f"not valid JSON: {error.msg}", where) from None
    except (ValueError, RecursionError) as error:
        raise ParseError(f"{path} is not valid JSON: {error}") from None


def read_json_if_valid(path: str) -> Any:
    """None for a file that is missing or damaged, or is no regular file."""
    try:
        return read_json(path) if os.path.isfile(path) else None
    except Error:
        return None


class Toml:
    """A TOML file that states its version, and the lines that errors point to."""

    def __init__(self, path: str, what: str, version: int) -> None:
        import tomllib

        text = read_text(path)
        self._path, self._lines = path, text.split("\n")
        try:
            self.table = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            cause, *place = re.split(r" \(at line (\d+), column (\d+)\)", str(error))
            where = self.at(int(place[0]), int(place[1])) if place else self.at(len(self._lines))
            raise ParseError(f"not valid TOML: {cause}", where) from None
        if "version" not in self.table:
            raise ParseError(f"{what} starts with `version = {version}`", self.at(1))
        if (stated := self.table["version"]) != version:
            raise ParseError(f"this padfold reads version {version}, not {stated!r}", self.at(1))

    def at(self, line: int, column: int = 1) -> Location:
        return Location(self._path, line, column, self._lines[line - 1][:120])

    def find(self, pattern: str) -> list[Location]:
        """The lines that start with the regular expression, after any indentation."""
        return [
            self.at(n) for n, line in enumerate(self._lines, 1) if re.match(pattern, line.lstrip())
        ]


def only_keys(table: Mapping[str, Any], known: Collection[str], what: str) -> None:
    for key in table:
        if key not in known:
            raise ArgumentError(f"{what} has no key {key!r}{suggest(key, known)}")
