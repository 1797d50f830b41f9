"""Reads an architecture file: the sizes that a model's config states, and each tensor's shape."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from functools import cache, reduce
from math import prod
from typing import Any, NamedTuple

from padfold.align.shapes import (
    AXES,
    Shape,
    Term,
    axis_of,
    parse_shape,
    parse_term,
    with_known_input,
)
from padfold.checkpoints.text import Toml, only_keys
from padfold.errors import ArgumentError, LimitError, ParseError, suggest

VERSION = 1

_FOLDER = os.path.join(os.path.dirname(__file__), "architectures")
_NUMBER = re.compile(r"(?<![^.])[0-9]+(?![^.])")
_CHOICE = re.compile(r"\{([^{}]*)\}")
_MOST_CHOICES = 10_000
_TOML_KINDS: dict[type, str] = {str: "a string", dict: "a table", list: "a list of tables"}


class SizeRule(NamedTuple):
    keys: tuple[str, ...]
    """The config keys that state it. The first is the usual one."""
    default: Term = ()
    """Its value if the config has none. A default of 0 makes the size optional."""
    divides: str | None = None
    """A size that it must divide."""


class Fixed(NamedTuple):
    """An axis that cannot grow: if one of these config keys is set, or with none, never."""

    axis: str
    reason: str
    if_set: tuple[str, ...] = ()


class Architecture(NamedTuple):
    name: str
    section: str | None
    """The key of the config under which the sizes stand, if they are not at its top."""
    prefixes: tuple[str, ...]
    sizes: dict[str, SizeRule]
    tensors: dict[str, Shape | None]
    """By name, with `#` for each number. A name that ends in `.*` stands for all below it."""
    fixed: tuple[Fixed, ...]

    def entry(self, tensor: str) -> str | None:
        """The key of `tensors` that explains a tensor."""
        whole = _NUMBER.sub("#", tensor)
        names = [whole.removeprefix(p) for p in ("", *self.prefixes) if whole.startswith(p)]
        for name in names:
            if name in self.tensors:
                return name
        trees = (key for key in self.tensors if key.endswith(".*"))
        return next((key for key in trees for name in names if name.startswith(key[:-1])), None)


def shipped() -> list[str]:
    """The model types. A file whose name starts with `_` is only a part of others."""
    return sorted(name for name in (*_files(), *_families()) if not name.startswith("_"))


@cache
def load_shipped(name: str) -> Architecture:
    if name in _files():
        return load_architecture(os.path.join(_FOLDER, f"{name}.toml"))
    return combined(_strings(_families(), name))._replace(name=name)


def combined(names: tuple[str, ...]) -> Architecture:
    """Shipped architectures, each adding to those before it or replacing their entries."""
    for name in names:
        if name not in _files() and name not in _families():
            raise ArgumentError(f"padfold has no architecture {name!r}{suggest(name, shipped())}")
    return reduce(_merged, map(load_shipped, names), Architecture("", None, (), {}, {}, ()))


def load_architecture(path: str) -> Architecture:
    file = Toml(path, "an architecture", VERSION)
    table, key = file.table, "version"
    try:
        known = ("version", "extends", "section", "prefixes", "sizes", "tensors", "fixed")
        only_keys(table, known, "an architecture")
        base = combined(_strings(table, key := "extends"))
        section = _typed(table, key := "section", str, base.section)
        prefixes = base.prefixes + _strings(table, key := "prefixes")
        sizes, tensors = dict(base.sizes), dict(base.tensors)
        for key, given in _typed(table, "sizes", dict, {}).items():
            sizes[key] = _size(key, given, sizes)
        for key, given in _typed(table, "tensors", dict, {}).items():
            shape = parse_shape(given, sizes)
            for name in _choices(_NUMBER.sub("#", key)):
                tensors[name] = shape and with_known_input(name, shape)
        fixed = base.fixed + tuple(map(_fixed, _typed(table, key := "fixed", list, [])))
        if (key := "kv_heads") in sizes and "heads" not in sizes:
            raise ArgumentError("kv_heads needs the size heads")
    except (ArgumentError, LimitError) as error:
        lines = file.find(rf"""[\["']*{re.escape(key)}["']?\s*[=\]]""")
        raise ParseError(error.message, lines[0] if lines else file.at(1)) from None
    name = os.path.basename(path).removesuffix(".toml")
    return Architecture(name, section, prefixes, sizes, tensors, fixed)


@cache
def _files() -> frozenset[str]:
    return frozenset(name.removesuffix(".toml") for name in os.listdir(_FOLDER))


@cache
def _families() -> dict[str, Any]:
    """The model types that only extend others."""
    path = os.path.join(os.path.dirname(__file__), "families.toml")
    return dict(Toml(path, "a list of families", VERSION).table["extends"])


def _merged(base: Architecture, more: Architecture) -> Architecture:
    return Architecture(
        more.name,
        more.section or base.section,
        tuple(dict.fromkeys(base.prefixes + more.prefixes)),
        base.sizes | more.sizes,
        base.tensors | more.tensors,
        base.fixed + more.fixed,
    )


def _size(name: str, table: Any, earlier: Mapping[str, SizeRule]) -> SizeRule:
    """A size that the base has keeps whatever the table does not state."""
    if not isinstance(table, dict) or not name.isidentifier():
        raise ArgumentError('a size is written as in `vocab = { key = "vocab_size" }`')
    only_keys(table, ("key", "default", "divides"), "a size")
    base = earlier.get(name, SizeRule(()))
    if not (keys := _strings(table, "key") or base.keys):
        raise ArgumentError(f"the size {name} needs the `key` that states it in the config")
    # Sizes are worked out in their order, so each may refer only to those above it.
    above = list(earlier)[: list(earlier).index(name)] if name in earlier else list(earlier)
    default = base.default
    if "default" in table:
        text = str(table["default"]).replace("/", "*/")
        is_optional = text == "0" and axis_of(name) in (None, "mlp") and name != "head_size"
        default = (text,) if is_optional else parse_term(text, above)
    divides = _typed(table, "divides", str, base.divides)
    if divides and (name != "heads" or divides not in above or axis_of(divides)):
        raise ArgumentError("only heads takes `divides`, with a fixed size that stands above it")
    return SizeRule(keys, default, divides)


def _choices(name: str) -> Iterator[str]:
    """Each name that `{a,b}` stands for, as in a shell."""
    if prod(choice.count(",") + 1 for choice in _CHOICE.findall(name)) > _MOST_CHOICES:
        raise LimitError(f"one entry stands for at most {_MOST_CHOICES:,} names")
    pending = [name]
    while pending:
        if found := _CHOICE.search(name := pending.pop()):
            pending += (
                name[: found.start()] + c + name[found.end() :] for c in found[1].split(",")
            )
        else:
            yield name


def _fixed(table: Any) -> Fixed:
    if not isinstance(table, dict) or table.get("axis") not in AXES or "reason" not in table:
        raise ArgumentError(f"[[fixed]] needs a `reason`, and an `axis` among {', '.join(AXES)}")
    only_keys(table, Fixed._fields, "[[fixed]]")
    return Fixed(table["axis"], str(table["reason"]), _strings(table, "if_set"))


def _strings(table: Mapping[str, Any], key: str) -> tuple[str, ...]:
    given = table.get(key, [])
    items = given if isinstance(given, list) else [given]
    if not all(isinstance(item, str) for item in items):
        raise ArgumentError(f"{key} takes a string or a list of strings, not {given!r}")
    return tuple(items)


def _typed(table: Mapping[str, Any], key: str, kind: type, default: Any) -> Any:
    if key in table and not isinstance(table[key], kind):
        raise ArgumentError(f"{key} takes {_TOML_KINDS[kind]}, not {table[key]!r}")
    return table.get(key, default)
