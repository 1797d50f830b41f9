"""What the user asks of `align`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from padfold.errors import OptionError, suggest

ENGINES = ("vllm", "transformers", "llama.cpp")
MULTIPLES = ("tensor_parallel", "group_size", "vocab", "mlp", "heads")
LARGEST = 1 << 20
# The search for head counts is exhaustive, and no machine has this many ranks.
MOST_RANKS = 1 << 12


@dataclass(frozen=True)
class Request:
    """A multiple of 1 asks for nothing, but a group of 1 does."""

    tensor_parallel: int = 1
    group_size: int | None = None
    vocab: int = 1
    mlp: int = 1
    heads: int = 1
    engines: tuple[str, ...] = ENGINES
    """Those whose rules count."""
    architecture: str | None = None
    base: str | None = None
    """The folder of the model that an adapter was trained on."""

    @staticmethod
    def of(
        *multiples: Any,
        engine: str | Sequence[str] | None = None,
        base: str | os.PathLike[str] | None = None,
        architecture: str | os.PathLike[str] | None = None,
        **named_multiples: Any,
    ) -> Request:
        """From the arguments of `align`."""
        engines = (engine,) if isinstance(engine, str) else tuple(engine or ENGINES)
        file, folder = (os.fspath(path) if path else None for path in (architecture, base))
        request = Request(*multiples, **named_multiples)
        return replace(request, engines=engines, architecture=file, base=folder)

    def __post_init__(self) -> None:
        for name, value in self.multiples().items():
            most = MOST_RANKS if name in ("tensor_parallel", "heads") else LARGEST
            if type(value) is not int or not 1 <= value <= most:
                raise OptionError(f"{flag(name)} takes a number from 1 to {most:,}, not {value!r}")
        for name in self.engines:
            if name not in ENGINES:
                hint = suggest(str(name), ENGINES)
                raise OptionError(f"--engine takes {', '.join(ENGINES)}, not {name!r}{hint}")

    def __str__(self) -> str:
        return " ".join(f"{flag(name)} {value}" for name, value in self.multiples().items())

    def multiples(self) -> dict[str, int]:
        """Those that ask for something."""
        values = {name: getattr(self, name) for name in MULTIPLES}
        return {name: value for name, value in values.items() if value != getattr(Request, name)}


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
