"""The passes, by their flags."""

from __future__ import annotations

from functools import cache

from padfold.hints import TYPE_CHECKING

if TYPE_CHECKING:
    from padfold.passes import Pass


@cache
def known_passes() -> dict[str, type[Pass]]:
    from padfold import passes

    classes = [getattr(passes, name) for name in passes.__all__ if name != "Pass"]
    return {cls.flag: cls for cls in classes}


def only_passes(words: list[str]) -> list[Pass] | None:
    """The passes, if each word is a whole pass: `--name` or `--name=options`."""
    found = []
    for word in words:
        flag, equals, options = word.partition("=")
        kind = known_passes().get(flag[2:]) if flag.startswith("--") else None
        if kind is None or (kind.positional and not equals):
            return None
        found.append((kind, options))
    return [kind.parse(options) for kind, options in found]
