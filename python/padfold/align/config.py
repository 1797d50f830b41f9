"""A model's `config.json`, seen through its architecture: the sizes it states, and new ones."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from padfold.align.architecture import Architecture, load_architecture, load_shipped, shipped
from padfold.align.shapes import value_of
from padfold.checkpoints.text import read_json
from padfold.errors import ArgumentError, ParseError, suggest
from padfold.indexing.alignment import Heads


def read_config(path: str) -> dict[str, Any]:
    if not isinstance(whole := read_json(path), dict):
        raise ParseError(f"{path} is not a model's config: it is no JSON object")
    return whole


def heads_of(sizes: Mapping[str, int]) -> Heads:
    return Heads(sizes["heads"], sizes.get("kv_heads", sizes["heads"]))


class Config:
    def __init__(self, path: str, architecture: str | None) -> None:
        """`architecture` is the path of a file to use instead of the one for the `model_type`."""
        self.path = path
        self.whole = read_config(path)
        self.is_shipped = not architecture
        self.architecture = load_architecture(architecture) if architecture else self._shipped()
        section = self.architecture.section
        table = self.whole if section is None else self.whole.get(section)
        if not isinstance(table, dict):
            raise ParseError(f"{path} has no {section}")
        self.section: dict[str, Any] = table
        """The table that holds the sizes."""
        self.sizes: dict[str, int] = {}
        for name in self.architecture.sizes:
            self.sizes[name] = self._size(name)
        heads = self.sizes.get("heads", 1)
        if heads % self.sizes.get("kv_heads", 1):
            raise ParseError(f"{path}: {self.key('kv_heads')} does not divide {self.key('heads')}")

    def key(self, size: str) -> str:
        """The key that states a size, or that would."""
        keys = self.architecture.sizes[size].keys
        return next((key for key in keys if self.section.get(key) is not None), keys[0])

    def settings(self) -> Iterator[tuple[str, Any]]:
        """Every key and its value. Those of a nested table have the form `outer.inner`."""
        pending = [("", self.whole)]
        for prefix, table in pending:
            for key, value in table.items():
                yield prefix + key, value
                if isinstance(value, dict):
                    pending.append((f"{prefix}{key}.", value))

    def model_types(self) -> set[str]:
        """Its own, and those of the models nested in it."""
        return {str(v) for key, v in self.settings() if key.rpartition(".")[2] == "model_type"}

    def resized(self, sizes: Mapping[str, int]) -> dict[str, Any]:
        """The config with these sizes.

        A size that stays is written too if it was left to a default that would now change, as the
        head size is when it followed from the number of heads.
        """
        section = dict(self.section)
        for name, rule in self.architecture.sizes.items():
            stated = [key for key in rule.keys if section.get(key) is not None]
            implied = self.sizes[name] if stated else value_of(rule.default, sizes)
            if not sizes[name] == self.sizes[name] == implied:
                section |= dict.fromkeys(stated or rule.keys[:1], sizes[name])
        key = self.architecture.section
        return section if key is None else {**self.whole, key: section}

    def _shipped(self) -> Architecture:
        kind, known = self.whole.get("model_type"), shipped()
        if kind not in known:
            what = f"the model_type {kind!r} is unknown" if kind else "there is no model_type"
            raise ArgumentError(
                f"{self.path}: {what}. Describe the model in a file for --architecture, which may "
                f"extend any of the {len(known)} known types{suggest(str(kind), known)}"
            )
        return load_shipped(kind)

    def _size(self, name: str) -> int:
        key, default = self.key(name), self.architecture.sizes[name].default
        size = self.section.get(key)
        if size is None and not default:
            raise ParseError(f"{self.path} does not state {key}")
        size = value_of(default, self.sizes) if size is None else size
        if type(size) is not int or not (default != ("0",)) <= size < 2**31:
            raise ParseError(f"{self.path}: {key} must be one positive integer, not {size!r}")
        return size
