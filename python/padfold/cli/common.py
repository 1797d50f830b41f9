"""Argument parsing with `mlir-opt`'s habits, which the subcommands share."""

from __future__ import annotations

import argparse
import re
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NoReturn

from padfold.errors import OptionError, suggest

if TYPE_CHECKING:
    from padfold.passes import Pass

# argparse forgets `--` between its two passes over the words, and then takes `-a.mlir` for a flag.
# So the words after `--` start with this mark, which no real argument can hold.
_OPERAND = "\0"


@cache
def known_passes() -> dict[str, type[Pass]]:
    """The passes by their flags, with the main one first."""
    from padfold import passes

    classes = [getattr(passes, name) for name in passes.__all__ if name != "Pass"]
    return {cls.flag: cls for cls in (passes.PackMatmuls, *classes)}


def _pass_with(flag: str) -> type[Pass] | None:
    from padfold import passes

    return next((cls for cls in passes._each() if cls.flag == flag), None)


class Parser(argparse.ArgumentParser):
    """Takes one dash for two, keeps pass flags in order, and suggests the flag that was meant."""

    def __init__(self, command: str, description: str, examples: str) -> None:
        super().__init__(
            prog=f"padfold {command}",
            description=description,
            # The width is fixed because finding the terminal's costs an import at every start.
            formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, width=100),
            allow_abbrev=False,
        )
        self._examples = "".join(f"  {line.strip()}\n" for line in examples.strip().splitlines())
        self._takes_passes = False

    def add_passes(self) -> None:
        """Parsing then gives `passes`, and how many of them come before each `--patterns` file."""
        self._takes_passes = True

    def add_overwrite(self) -> None:
        text = "replace files that padfold did not write, or that have changed since"
        self.add_argument("--overwrite", action="store_true", help=text)

    def format_help(self) -> str:
        lines = []
        if self._takes_passes:
            lines.append('\npasses, run in the order given, with options as --pass="a=1 b=2":\n')
            lines += [f"  --{flag}{cls.usage()}\n" for flag, cls in known_passes().items()]
            lines.append(
                "  --pass-pipeline=PIPELINE\n      The same, as builtin.module(a,b{c=1}).\n"
            )
        return f"{super().format_help()}{''.join(lines)}\nexamples:\n{self._examples}"

    def error(self, message: str) -> NoReturn:
        raise OptionError(f"{message.replace(_OPERAND, '')} (see {self.prog} --help)")

    def parse_args(self, args: Sequence[str] | None = None, namespace: Any = None) -> Any:  # type: ignore[override]
        flags = self._option_string_actions
        words, passes = list(args or ()), list["Pass"]()
        files: list[tuple[int, str]] = []
        plain = words[words.index("--") :] if "--" in words else []
        pending, rest = words[: len(words) - len(plain)][::-1], []
        while pending:
            word = pending.pop()
            name, equals, value = word.lstrip("-").partition("=")
            if word.startswith("-") and name == "patterns" and (equals or pending):
                files.append((len(passes), value if equals else pending[-1]))
            if not (name[:1].isalpha() and word.startswith("-")) or word.partition("=")[0] in flags:
                rest.append(word)
            elif f"--{name}" in flags:
                rest.append(f"-{word}")
            elif self._takes_passes and name == "pass-pipeline":
                passes += _pipeline(value if equals or not pending else pending.pop())
            elif self._takes_passes and (cls := _pass_with(name)):
                takes_next = not equals and cls.positional and pending
                passes.append(cls.parse(pending.pop() if takes_next else value))
            elif word[:2] in flags and word[2:].isdigit():
                rest.append(word)
            else:
                known = [
                    *flags,
                    *(f"--{flag}" for flag in (known_passes() if self._takes_passes else ())),
                ]
                raise OptionError(f"unknown option --{name}{suggest(f'--{name}', known)}")
        # A flag whose value is optional takes it only after `=`, and never the next word.
        optional = {flag: a.const for flag, a in flags.items() if a.nargs == "?"}
        given = {word: optional[word] for word in rest if word in optional}
        # Left to itself, argparse lays out the usage text, needed or not.
        self.usage = None if {"-h", "--help"} & set(rest) else self.prog
        operands = plain[:1] + [_OPERAND + word for word in plain[1:]]
        words = [word for word in rest if word not in given] + operands
        parsed = self.parse_intermixed_args(words, namespace)
        for name, value in vars(parsed).items() if plain else ():
            setattr(parsed, name, _unmarked(value))
        for flag, value in given.items():
            setattr(parsed, flags[flag].dest, value)
        parsed.passes, parsed.pattern_positions = passes, files
        return parsed


def _unmarked(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_unmarked, value))
    return value.removeprefix(_OPERAND) if isinstance(value, str) else value


def _pipeline(text: str) -> list[Pass]:
    """The passes of `builtin.module(func.func(a,b{c=1}))`. Every pass runs on the whole file."""
    passes, depth, at = [], 0, 0
    token = re.compile(r"\s*(?:([\w.]+)\s*\(|([\w-]+)\s*(?:\{([^{}]*)\})?|([,)]))\s*")
    while depth >= 0 and (match := token.match(text, at)):
        anchor, name, options, punctuation = match.groups()
        depth, at = depth + bool(anchor) - (punctuation == ")"), match.end()
        if not name:
            continue
        if (cls := _pass_with(name)) is None:
            raise OptionError(
                f"--pass-pipeline: unknown pass {name}{suggest(name, known_passes())}"
            )
        passes.append(cls.parse(options or ""))
    if depth or at < len(text):
        raise OptionError(f"--pass-pipeline: the brackets of {text!r} do not match")
    return passes
