"""Globs that capture parts of a tensor's name, and templates that build a name from the parts."""

from __future__ import annotations

import re
from fnmatch import translate
from string import Formatter

from padfold.errors import ArgumentError

# One element of a glob: a set in brackets, a run of stars, or any other character.
_ELEMENT = re.compile(r"\[(?>!?\]?)[^\]]*\]|\*+|.", re.DOTALL)


class Glob:
    """As in `fnmatch`. Each `*` captures as little as it can, from left to right."""

    def __init__(self, text: str) -> None:
        self.text = text
        pieces = [""]
        for element in _ELEMENT.findall(text):
            if element[0] == "*":
                pieces.append("")
            else:
                # Without its anchor at the end, each translation can stand in a longer pattern.
                pieces[-1] += translate(element)[:-2]
        self.stars = len(pieces) - 1
        # The first place where a piece fits is never worse than a later one, so none is retried.
        middle = "".join(f"(?>(.*?){piece})" for piece in pieces[1:-1])
        last = f"(.*){pieces[-1]}" if self.stars else ""
        self._pattern = re.compile(pieces[0] + middle + last, re.DOTALL)

    def parts(self, name: str) -> tuple[str, ...] | None:
        """What the stars stand for in `name`. A name fits itself, whatever characters it holds."""
        if found := self._pattern.fullmatch(name):
            return found.groups()
        return ("*",) * self.stars if name == self.text else None


def check_template(template: object, *, numbered: bool = False) -> int:
    """The highest part that a template uses. `{0}` is the whole name, and `{i}` a position."""
    try:
        if not isinstance(template, str) or not template:
            raise ValueError
        fields = [field for _, *field in Formatter().parse(template) if field[0] is not None]
        names = {name or "" for name, _, _ in fields}
        if any(spec or conversion for _, spec, conversion in fields):
            raise ValueError
        if numbered and "i" not in names:
            raise ArgumentError(f"{template!r} needs {{i}}, which stands for each position")
        parts = names - {"i"} if numbered else names
        if not all(part.isascii() and part.isdigit() for part in parts):
            raise ValueError
        return max(map(int, parts), default=0)
    except ArgumentError:
        raise
    except ValueError:
        raise ArgumentError(
            f"expected a name, with {{1}}, {{2}}... for what each * matched, not {template!r}"
        ) from None
