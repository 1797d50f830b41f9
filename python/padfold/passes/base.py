"""A pass: a frozen dataclass of options, which knows its flag and how to run."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import MISSING, dataclass, field, fields
from typing import Any, ClassVar, Self

from padfold.errors import OptionError, suggest
from padfold.rewriting.driver import Driver


def option(default: Any, parse: Callable[[str], Any]) -> Any:
    """A field that the command line sets through `parse`, which raises ValueError if it can't."""
    return field(default=default, metadata={"parse": parse})


def parse_flag(text: str) -> bool:
    if text not in ("0", "1", "false", "true"):
        raise ValueError(f"{text!r} is not 0 or 1")
    return text in ("1", "true")


def _words(text: str) -> list[str]:
    """Splits at spaces, except inside brackets and after a comma."""
    return re.findall(r"(?:\([^)]*\)|, +(?![\w-]+=)|\S)+", text)


@dataclass(frozen=True)
class Pass(ABC):
    """The base of the passes. Give instances to `padfold.rewrite`."""

    flag: ClassVar[str]
    """Its name on the command line, without the dashes."""
    positional: ClassVar[str | None] = None
    """The option that a bare value sets, as in `--pad-to-multiple=32`."""

    @abstractmethod
    def run(self, driver: Driver) -> None:
        """Import the patterns here, so that only the passes in use cost start-up time."""

    @classmethod
    def _parsers(cls) -> dict[str, Callable[[str], Any]]:
        return {each.name.replace("_", "-"): each.metadata["parse"] for each in fields(cls)}

    @classmethod
    def usage(cls) -> str:
        """What `--help` shows after the flag."""
        names = ", ".join(cls._parsers())
        summary = (cls.__doc__ or "").splitlines()[0]
        value = f"={cls.positional.upper()}" if cls.positional else ""
        options = f"\n      Options: {names}." if names not in ("", cls.positional) else ""
        return f"{value}\n      {summary}{options}"

    @classmethod
    def parse(cls, text: str) -> Self:
        """From options written as `a=1 b=2,3`. A space may follow a comma."""
        values, parsers = {}, cls._parsers()
        for word in _words(text):
            name, equals, value = word.partition("=")
            if not equals:
                name, value = (cls.positional, word) if cls.positional else (word, "1")
            if name not in parsers:
                raise OptionError(f"--{cls.flag} has no option {name}{suggest(name, parsers)}")
            if (key := name.replace("-", "_")) in values:
                raise OptionError(f"--{cls.flag}: {name} is given twice in {text!r}")
            try:
                values[key] = parsers[name]("".join(value.split()))
            except ValueError as error:
                raise OptionError(f"--{cls.flag}: bad {name} {value!r}: {error}") from None
        for each in fields(cls):
            if each.default is MISSING and each.name not in values:
                raise OptionError(f"--{cls.flag} needs a value for {each.name}")
        return cls(**values)
