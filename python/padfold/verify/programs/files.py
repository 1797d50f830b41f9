"""What a file defines outside its functions, and the text of an unknown op may name."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from padfold._core import Editor, op_names
from padfold._core.data import Data
from padfold.ir import Attribute, Constant, Module, Op
from padfold.ir.control import Function

KNOWN = frozenset(op_names("all"))

_STRING = r'"(?:[^"\\]|\\.)*"'
_KEY = rf"[\w$.-]+|{_STRING}"
_TOKEN = re.compile(rf"{_STRING}|[%^#!][\w$.-]+|dense_resource<\s*({_KEY})\s*>")
_SYMBOL = re.compile(rf"{_STRING}|@({_KEY})")
_ALIAS = re.compile(r"^([#!][\w$-]+) = ", re.M)
_BLOB = re.compile(rf"^ {{6}}({_KEY}): (.*?),?$", re.M)
_GROUP = re.compile(rf"^ {{4}}({_KEY}): {{$(.*?)^ {{4}}}}", re.M | re.S)
_PRIVATE = re.compile(r'[\w.]+ "?private"? ')


def _name(key: str) -> str:
    return str(Attribute(key).value) if key.startswith('"') else key


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def symbols(text: str) -> list[str]:
    return [_name(key) for key in _SYMBOL.findall(text) if key]


def is_private(op: Op) -> bool:
    if op.name in KNOWN or "sym_name" in op.attributes:
        return bool(op.attr("sym_visibility") == "private")
    return bool(_PRIVATE.match(str(op)))


class _Definitions(NamedTuple):
    aliases: dict[str, str]
    blobs: dict[str, str]
    """The digest of each `dense_resource` that has data."""
    others: str
    """That of the other dialects' resources, which nothing here can tell the users of."""


class File:
    def __init__(self, module: Module) -> None:
        self._module = module

    @cached_property
    def loose(self) -> list[Op]:
        """The ops that stand in a module, and are neither functions nor modules."""

        def inside(module: Op) -> Iterator[Op]:
            for op in module.body.ops:
                if op.name == "builtin.module":
                    yield from inside(op)
                elif not isinstance(op, Function):
                    yield op

        return list(inside(self._module.op))

    @cached_property
    def definers(self) -> dict[str, list[Op]]:
        """Per symbol, the unknown ops outside functions that name it, and so may set its value."""
        found: dict[str, list[Op]] = {}
        for op in (op for op in self.loose if op.name not in KNOWN):
            for symbol in dict.fromkeys(symbols(str(op))):
                found.setdefault(symbol, []).append(op)
        return found

    @cached_property
    def _definitions(self) -> _Definitions:
        text = _without_weights(self._module).text()
        _, *parts = _ALIAS.split(re.split(r"^module\b", text, maxsplit=1, flags=re.M)[0])
        _, found, resources = text.rpartition("\n{-#\n")
        groups = _GROUP.findall(resources) if found else []
        builtin = "".join(entries for name, entries in groups if name == "builtin")
        return _Definitions(
            dict(zip(parts[::2], parts[1::2], strict=True)),
            {_name(key): _digest(data) for key, data in _BLOB.findall(builtin)},
            _digest(str(sorted(group for group in groups if group[0] != "builtin"))),
        )

    def spelled(self, text: str) -> str:
        """`text` with its names numbered, then the definitions of those that it depends on."""
        texts, numbers = [text], dict[str, int]()

        def replace(token: re.Match[str]) -> str:
            name = token[0]
            if token[1]:
                return f"dense_resource<{self._definitions.blobs.get(_name(token[1]), token[1])}>"
            is_alias = name[0] in "#!" and name in self._definitions.aliases
            if is_alias and name not in numbers:
                texts.append(self._definitions.aliases[name])
            if is_alias or name[0] in "%^":
                return f"{name[0]}'{numbers.setdefault(name, len(numbers))}"
            return name

        return "\n".join([*(_TOKEN.sub(replace, each) for each in texts), self._definitions.others])


def _without_weights(module: Module) -> Module:
    """A copy whose text is short. Only the weights that unknown ops hold are left."""
    copy = module.clone()
    editor = Editor(copy)
    for op in (op for op in copy.walk() if op.name in KNOWN and not op.operands):
        for name in ("value", "initial_value"):
            if isinstance(weight := op.attr(name), Constant) and weight.type.is_tensor:
                zeros = Data.splat(weight.shape, bytes(weight.type.width))
                editor.set_attribute(op, name, Constant(weight.type, zeros))
    return copy
