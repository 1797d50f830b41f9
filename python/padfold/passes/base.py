"""A pass: a frozen record of options, which knows its flag and how to run."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable

from padfold.errors import OptionError, suggest
from padfold.hints import Any, ClassVar, Self
from padfold.record import REQUIRED, Record
from padfold.rewriting.driver import Driver


class _Option:
    def __init__(self, default: Any, parse: Callable[[str], Any]) -> None:
        self._default, self._parse = default, parse

    def __set_name__(self, owner: type[Pass], name: str) -> None:
        owner._parsers = owner._parsers | {name.replace("_", "-"): self._parse}
        setattr(owner, name, self._default)


def option(default: Any, parse: Callable[[str], Any]) -> Any:
    """A field that the command line sets through `parse`, which raises ValueError if it can't."""
    return _Option(default, parse)


def parse_flag(text: str) -> bool:
    if text not in ("0", "1", "false", "true"):
        raise ValueError(f"{text!r} is not 0 or 1")
    return text in ("1", "true")


def _words(text: str) -> list[str]:
    """Splits at spaces, except inside brackets and after a comma."""
    if "(" not in text and ", " not in text:
        return text.split()
    import re

    return re.findall(r"(?:\([^)]*\)|, +(?![\w-]+=)|\S)+", text)


class Pass(Record, ABC):
    flag: ClassVar[str]
    """Its name on the command line, without the dashes."""
    positional: ClassVar[str | None] = None
    """The option that a bare value sets, as in `--pad-to-multiple=32`."""
    _parsers: ClassVar[dict[str, Callable[[str], Any]]] = {}

    @abstractmethod
    def run(self, driver: Driver) -> None:
        """Import the patterns here, so that only the passes in use cost start-up time."""

    @classmethod
    def usage(cls) -> str:
        """What `--help` shows after the flag."""
        names = ", ".join(cls._parsers)
        summary = (cls.__doc__ or "").splitlines()[0]
        value = f"={cls.positional.upper()}" if cls.positional else ""
        options = f"\n      Options: {names}." if names not in ("", cls.positional) else ""
        return f"{value}\n      {summary}{options}"

    @classmethod
    def parse(cls, text: str) -> Self:
        """From options written as `a=1 b=2,3`. A space may follow a comma."""
        values = {}
        for word in _words(text):
            name, equals, value = word.partition("=")
            if not equals:
                name, value = (cls.positional, word) if cls.positional else (word, "1")
            if name not in cls._parsers:
                raise OptionError(f"--{cls.flag} has no option {name}{suggest(name, cls._parsers)}")
            if (field := name.replace("-", "_")) in values:
                raise OptionError(f"--{cls.flag}: {name} is given twice in {text!r}")
            try:
                values[field] = cls._parsers[name]("".join(value.split()))
            except ValueError as error:
                raise OptionError(f"--{cls.flag}: bad {name} {value!r}: {error}") from None
        for name, default in cls._defaults.items():
            if default is REQUIRED and name not in values:
                raise OptionError(f"--{cls.flag} needs a value for {name}")
        return cls(**values)
