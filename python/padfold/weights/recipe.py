"""Reads rules from a TOML recipe. The command line spells its steps with the same tables."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Mapping
from typing import Any

from padfold.errors import ArgumentError, Location, ParseError, suggest
from padfold.weights.files import read_text
from padfold.weights.rule import Rule
from padfold.weights.steps import Pack, Pad, PadToMultiple, Reshape, Slice, Step, Transpose

VERSION = 1
OPTIONS = {
    "transpose": (),
    "pad": ("value",),
    "pad-to-multiple": ("value",),
    "slice": (),
    "reshape": (),
    "pack": ("dims", "outer", "value"),
}
"""Each step, with the keys that may stand beside it."""


def load_recipe(path: str | os.PathLike[str]) -> list[Rule]:
    """The rules of a recipe, in order."""
    import tomllib

    path = os.fspath(path)
    text = read_text(path)
    lines = text.split("\n")

    def at(line: int, column: int = 1) -> Location:
        return Location(path, line, column, lines[line - 1][:120])

    try:
        recipe = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        cause, *place = re.split(r" \(at line (\d+), column (\d+)\)", str(error))
        where = at(int(place[0]), int(place[1])) if place else at(len(lines))
        raise ParseError(f"not valid TOML: {cause}", where) from None
    starts = [n for n, line in enumerate(lines, 1) if re.match(r"\s*\[\[\s*rule\s*]]", line)]
    where, label, rules = at(1), "", []
    try:
        for index, table in enumerate(_tables(recipe)):
            where = at(starts[index] if index < len(starts) else 1)
            label = f"rule {index + 1}: "
            rules.append(_rule(table, where))
    except ArgumentError as error:
        raise ParseError(label + error.message, where) from None
    return rules


def parse_step(table: Any) -> Step:
    """A step from a table such as `{pad-to-multiple = [64, 1], value = 0}`."""
    if not isinstance(table, Mapping):
        raise ArgumentError(f"a step is a table such as {{ transpose = [1, 0] }}, not {table!r}")
    options = {key.replace("_", "-"): value for key, value in table.items()}
    names = [key for key in options if key in OPTIONS]
    if len(names) > 1:
        raise ArgumentError(f"{' and '.join(names)} each need a table of their own")
    if not names:
        hint = "".join(suggest(key, OPTIONS) for key in options)
        raise ArgumentError(f"a step needs one of {', '.join(OPTIONS)}{hint}")
    name, argument = names[0], options.pop(names[0])
    _only(options, OPTIONS[name], name)
    if not isinstance(argument, list):
        raise ArgumentError(f"{name} takes a list, with an entry per dimension, not {argument!r}")
    if isinstance(options.get("value"), str):
        options["value"] = _number(options["value"])
    if name == "pad":
        pairs = [item if isinstance(item, list) else [0, item] for item in argument]
        if any(len(pair) != 2 for pair in pairs):
            raise ArgumentError("pad takes a pair of low and high, or high alone, per dimension")
        return Pad([pair[0] for pair in pairs], [pair[1] for pair in pairs], **options)
    if name == "slice":
        return Slice([_index(item) if isinstance(item, str) else item for item in argument])
    kinds: dict[str, Any] = {kind.key: kind for kind in (Transpose, PadToMultiple, Reshape, Pack)}
    step: Step = kinds[name](argument, **options)
    return step


def _tables(recipe: dict[str, Any]) -> list[dict[str, Any]]:
    if "version" not in recipe:
        raise ArgumentError(f"a recipe starts with `version = {VERSION}`")
    if recipe["version"] != VERSION:
        raise ArgumentError(f"this padfold reads version {VERSION}, not {recipe['version']!r}")
    _only(recipe, ("version", "rule"), "a recipe")
    tables = recipe.get("rule")
    if not tables or not isinstance(tables, list) or not all(isinstance(t, dict) for t in tables):
        raise ArgumentError("a recipe needs at least one [[rule]]")
    return tables


def _rule(table: dict[str, Any], where: Location) -> Rule:
    for key in table.keys() & OPTIONS.keys():
        raise ArgumentError(f"{key} belongs in steps, as in `steps = [{{ {key} = [...] }}]`")
    _only(table, ("match", "exclude", "steps"), "a rule")
    if "match" not in table or not isinstance(table.get("steps"), list):
        raise ArgumentError("a rule needs `match` and a list of `steps`")
    steps = [parse_step(step) for step in table["steps"]]
    rule = Rule(table["match"], steps, table.get("exclude", ()))
    rule._location = where
    return rule


def _only(table: Mapping[str, Any], known: Collection[str], what: str) -> None:
    for key in table:
        if key not in known:
            raise ArgumentError(f"{what} has no key {key!r}{suggest(key, known)}")


def _number(text: str) -> complex:
    for kind in (int, float, complex):
        try:
            return kind(text)
        except ValueError:
            continue
    raise ArgumentError(f"the value must be a number, not {text!r}")


def _index(text: str) -> slice | int:
    try:
        if ":" not in text:
            return int(text)
        return slice(*(int(part) if part.strip() else None for part in text.split(":", 2)))
    except ValueError:
        raise ArgumentError(f"slice: {text!r} is not of the form start:stop:step") from None
