"""Finds and opens a checkpoint: one file of tensors, or an index and the shards that it names."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from typing import Any, NamedTuple

from padfold.checkpoints.formats import SUFFIXES
from padfold.checkpoints.text import read_json
from padfold.errors import ArgumentError, ParseError
from padfold.outputs import file_errors

CONFIG = "config.json"
ADAPTER_CONFIG = "adapter_config.json"
STANDARD_NAMES = ("model.safetensors", "model.safetensors.index.json")
"""What `transformers` looks for in a model's folder, in its order."""


class Checkpoint(NamedTuple):
    path: str
    listing: dict[str, Any] | None
    """The content of the index, if it is sharded."""
    shards: dict[str, list[str]]
    """The tensors that the index puts in each file, by its path from the folder of `path`."""

    def names(self) -> list[str]:
        """Each of its files, by its path from the folder."""
        return [os.path.basename(self.path), *self.shards]

    def paths(self) -> list[str]:
        """The files that hold the tensors."""
        return [os.path.join(os.path.dirname(self.path), shard) for shard in self.shards]


def is_index(path: str) -> bool:
    return path.lower().endswith(".json")


def holds_tensors(path: str) -> bool:
    return path.lower().endswith(SUFFIXES)


def visible_names(folder: str) -> list[str]:
    with file_errors("read", folder):
        return sorted(name for name in os.listdir(folder or ".") if not name.startswith("."))


def indexes(folder: str, names: Iterable[str]) -> list[str]:
    """Those of a folder's files that index shards that padfold reads, unlike PyTorch's `.bin`."""
    return [
        name
        for name in names
        if is_index(name)
        and "index" in name
        and (any(suffix in name for suffix in SUFFIXES) or shards_of(os.path.join(folder, name)))
    ]


def shards_of(path: str) -> list[str]:
    """The files of tensors that an index names. A missing or bad index names none."""
    try:
        return list(filter(holds_tensors, shard_names(read_index(path))))
    except (OSError, ParseError):
        return []


def read_index(path: str) -> dict[str, Any]:
    index = read_json(path)
    if not isinstance(index, dict) or not isinstance(index.get("weight_map"), dict):
        raise ParseError(f"{path} is not the index of a checkpoint: it has no weight_map")
    for name, shard in index["weight_map"].items():
        # The output mirrors these paths, so they must stay inside its folder.
        is_name = isinstance(shard, str) and "\0" not in shard
        if not is_name or os.path.isabs(shard) or ".." in shard.split(os.sep):
            raise ParseError(f"{path} puts {name} in {shard!r}, which is no file of its folder")
        index["weight_map"][name] = sys.intern(shard)
    return index


def shard_names(index: dict[str, Any]) -> list[str]:
    return sorted({os.path.normpath(shard) for shard in set(index["weight_map"].values())})


def open_checkpoint(path: str) -> Checkpoint:
    """Reads the index only. A folder stands for the checkpoint in it."""
    if os.path.isdir(path):
        path = os.path.join(path, _checkpoint_name(path))
    if not is_index(path):
        return Checkpoint(path, None, {os.path.basename(path): []})
    index = read_index(path)
    shards: dict[str, list[str]] = {shard: [] for shard in shard_names(index)}
    for name, shard in index["weight_map"].items():
        shards[os.path.normpath(shard)].append(name)
    return Checkpoint(path, index, shards)


def _checkpoint_name(folder: str) -> str:
    """The only checkpoint of a folder or, beside a config, the one that `transformers` loads."""
    names = visible_names(folder)
    if CONFIG in names and (standard := [name for name in STANDARD_NAMES if name in names]):
        return standard[0]
    found = indexes(folder, names) or list(filter(holds_tensors, names))
    # A folder with both formats stands for its safetensors checkpoint.
    found = [name for name in found if ".irpa" not in name] or found
    if len(found) != 1:
        held = f"several: {', '.join(found)}" if found else "none"
        raise ArgumentError(f"name one checkpoint; the folder {folder} holds {held}")
    return found[0]
