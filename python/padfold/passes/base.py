"""A pass: a frozen dataclass of options, which knows its flag and how to run."""

from __future__ import annotations

import dataclasses
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Self

from padfold.errors import OptionError, suggest
from padfold.rewriting.driver import Driver


def option(default: Any, parse: Callable[[str], Any]) -> Any:
    """A field that the command line sets through `parse`, which raises ValueError if it can't."""
    return dataclasses.field(default=default, metadata={"parse": parse})


@dataclasses.dataclass(frozen=True)
class Pass(ABC):
    flag: ClassVar[str]
    """Its name on the command line, without the dashes."""
    positional: ClassVar[str | None] = None
    """The option that a bare value sets, as in `--pad-to-multiple=32`."""

    @abstractmethod
    def run(self, driver: Driver) -> None:
        """Import the patterns here, so that only the passes in use cost start-up time."""

    @classmethod
    def usage(cls) -> str:
        """What `--help` shows after the flag."""
        names = [field.name.replace("_", "-") for field in dataclasses.fields(cls)]
        summary = (cls.__doc__ or "").splitlines()[0]
        if cls.positional:
            return f"={cls.positional.upper()}\n      {summary}"
        return f"\n      {summary}" + (f"\n      Options: {', '.join(names)}." if names else "")

    @classmethod
    def parse(cls, text: str) -> Self:
        """From options written as `a=1 b=2`."""
        fields = {field.name.replace("_", "-"): field for field in dataclasses.fields(cls)}
        values = {}
        for word in re.findall(r"(?:\([^)]*\)|\S)+", text):
            name, equals, value = word.partition("=")
            if not equals:
                name, value = (cls.positional, word) if cls.positional else (word, "1")
            if name not in fields:
                raise OptionError(f"--{cls.flag} has no option {name}{suggest(name, fields)}")
            try:
                values[fields[name].name] = fields[name].metadata["parse"](value)
            except ValueError as error:
                raise OptionError(f"--{cls.flag}: bad {name} {value!r}: {error}") from None
        for name, field in fields.items():
            if field.default is dataclasses.MISSING and field.name not in values:
                raise OptionError(f"--{cls.flag} needs a value for {name}")
        return cls(**values)
