"""Reads rules from a TOML recipe. The command line spells its steps with the same tables."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from padfold.checkpoints.text import Toml, only_keys
from padfold.errors import ArgumentError, ParseError, suggest
from padfold.weights.rule import Rule
from padfold.weights.steps import RuleStep

VERSION = 1


def load_recipe(path: str | os.PathLike[str]) -> list[Rule]:
    """The rules of a recipe, in order."""
    recipe = Toml(os.fspath(path), "a recipe", VERSION)
    starts = recipe.find(r"\[\[\s*rule\s*]]")
    where, label, rules = recipe.at(1), "", []
    try:
        for index, table in enumerate(_tables(recipe.table)):
            where = starts[index] if index < len(starts) else recipe.at(1)
            label = f"rule {index + 1}: "
            rules.append(_rule(table))
            object.__setattr__(rules[-1], "_location", where)
    except ArgumentError as error:
        raise ParseError(label + error.message, where) from None
    return rules


def parse_step(table: Any) -> RuleStep:
    """A step from a table such as `{pad-to-multiple = [64, 1], value = 0}`."""
    if not isinstance(table, Mapping):
        raise ArgumentError(f"a step is a table such as {{ transpose = [1, 0] }}, not {table!r}")
    options = {key.replace("_", "-"): value for key, value in table.items()}
    names = [key for key in options if key in RuleStep.kinds]
    if len(names) > 1:
        raise ArgumentError(f"{' and '.join(names)} each need a table of their own")
    if not names:
        hint = "".join(suggest(key, RuleStep.kinds) for key in options)
        raise ArgumentError(f"a step needs one of {', '.join(RuleStep.kinds)}{hint}")
    kind, argument = RuleStep.kinds[names[0]], options.pop(names[0])
    only_keys(options, kind._options(), kind.key)
    return kind._from_recipe(argument, **options)


def _tables(recipe: dict[str, Any]) -> list[dict[str, Any]]:
    only_keys(recipe, ("version", "rule"), "a recipe")
    tables = recipe.get("rule")
    if not tables or not isinstance(tables, list) or not all(isinstance(t, dict) for t in tables):
        raise ArgumentError("a recipe needs at least one [[rule]]")
    return tables


def _rule(table: dict[str, Any]) -> Rule:
    for key in table.keys() & RuleStep.kinds.keys():
        raise ArgumentError(f"{key} belongs in steps, as in `steps = [{{ {key} = ... }}]`")
    only_keys(table, [field.name for field in fields(Rule) if field.init], "a rule")
    if "match" not in table or not isinstance(table.get("steps"), list):
        raise ArgumentError("a rule needs `match` and a list of `steps`")
    table["steps"] = [parse_step(step) for step in table["steps"]]
    return Rule(**table)
