"""Finds and opens a checkpoint: one safetensors file, or an index and the shards that it names."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from padfold.errors import ArgumentError, Location, ParseError
from padfold.weights.files import file_errors, read_text
from padfold.weights.safetensors import SUFFIX, File


class Checkpoint(NamedTuple):
    path: str
    listing: dict[str, Any] | None
    """The content of the index, if it is sharded."""
    shards: dict[str, list[str]]
    """The tensors that the index puts in each file, by its path from the folder of `path`."""

    def path_of(self, shard: str) -> str:
        return os.path.join(os.path.dirname(self.path), shard)

    def files(self) -> Iterator[File]:
        """Reads one header at a time: those of a large checkpoint would not fit side by side."""
        for shard, names in self.shards.items():
            file = File(self.path_of(shard))
            for name in names:
                if name not in file.entries:
                    raise ParseError(f"{self.path} puts {name} in {shard}, which does not hold it")
            yield file


def is_index(path: str) -> bool:
    return path.lower().endswith(".json")


def indexes(folder: str, names: Iterable[str]) -> list[str]:
    """Those of a folder's files that index safetensors shards, and not PyTorch's `.bin` ones."""
    return [
        name
        for name in names
        if is_index(name)
        and "index" in name
        and (SUFFIX in name or _names_shards(os.path.join(folder, name)))
    ]


def _names_shards(path: str) -> bool:
    try:
        return any(shard.endswith(SUFFIX) for shard in shard_names(read_index(path)))
    except (OSError, ParseError):
        return False


def read_index(path: str) -> dict[str, Any]:
    try:
        index = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        where = Location(path, error.lineno, error.colno)
        raise ParseError(f"not valid JSON: {error.msg}", where) from None
    except (ValueError, RecursionError) as error:
        raise ParseError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(index, dict) or not isinstance(index.get("weight_map"), dict):
        raise ParseError(f"{path} is not the index of a checkpoint: it has no weight_map")
    for name, shard in index["weight_map"].items():
        # The output mirrors these paths, so they must stay inside its folder.
        if not isinstance(shard, str) or os.path.isabs(shard) or ".." in shard.split(os.sep):
            raise ParseError(f"{path} puts {name} in {shard!r}, which is no file of its folder")
        index["weight_map"][name] = sys.intern(shard)
    return index


def shard_names(index: dict[str, Any]) -> list[str]:
    return sorted({os.path.normpath(shard) for shard in set(index["weight_map"].values())})


def open_checkpoint(path: str) -> Checkpoint:
    """Reads the index only. A folder stands for the one checkpoint in it."""
    if os.path.isdir(path):
        with file_errors("read", path):
            names = sorted(name for name in os.listdir(path) if not name.startswith("."))
        found = indexes(path, names) or [name for name in names if name.endswith(SUFFIX)]
        if len(found) != 1:
            held = f"several: {', '.join(found)}" if found else "none"
            raise ArgumentError(f"name one checkpoint; the folder {path} holds {held}")
        path = os.path.join(path, found[0])
    if not is_index(path):
        return Checkpoint(path, None, {os.path.basename(path): []})
    index = read_index(path)
    shards: dict[str, list[str]] = {shard: [] for shard in shard_names(index)}
    for name, shard in index["weight_map"].items():
        shards[os.path.normpath(shard)].append(name)
    return Checkpoint(path, index, shards)
