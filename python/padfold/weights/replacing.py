"""What a new checkpoint must replace in its folder, so that a loader finds it and no other."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable

from padfold.checkpoints.formats import format_for
from padfold.checkpoints.index import (
    CONFIG,
    STANDARD_NAMES,
    indexes,
    is_index,
    shards_of,
    visible_names,
)
from padfold.errors import FileError
from padfold.outputs.paths import HIDDEN
from padfold.outputs.records import Records
from padfold.outputs.sets import FileSet
from padfold.weights.sharding import stem
from padfold.weights.side_files import LOADED, holds_weights


def checkpoint_name(entry: str, shards: Iterable[str]) -> str:
    """One name for a checkpoint, sharded or not: `model.safetensors` for that file's index too."""
    return stem(entry) + format_for(next(iter(shards), "")).SUFFIX if is_index(entry) else entry


def check_folder(
    files: FileSet,
    records: Records,
    entries: Collection[str],
    *,
    named: Collection[str] = (),
    spared: Collection[str] = (),
) -> list[str]:
    """Checks a set whose checkpoints a loader opens by `entries`. Returns notes for the user.

    The user gave the `named` files by name. The `spared` ones stay, whatever they are called.
    """
    checkpoints = sorted({files.files[entry] for entry in entries})
    is_model = files.is_folder or (STANDARD_NAMES[0] in checkpoints and not named)
    # A loader tries two names for a checkpoint, and an old file under one may hide the other.
    tried = [name for each in checkpoints for name in (f"{each}.index.json", each)]
    tried += [*(STANDARD_NAMES if is_model else ()), *entries]
    tried = [name for name in dict.fromkeys(tried) if name not in spared]
    files.protect_inputs(tried)
    rivals = {*tried, *_old_shards(files, tried, checkpoints if is_model else [])}
    notes = []
    # What a user put beside padfold's own model is no other model, unless it is a rival.
    if is_model and not any(map(records.intact, tried)):
        foreign = [name for name in visible_names(files.folder) if not records.intact(name)]
        if model := _model_files(files, foreign):
            if not files.overwrite:
                raise FileError(
                    f"{files.folder} holds another model, which padfold has no record of writing "
                    f"({_some(model)}); write somewhere else, or give --overwrite"
                )
            loaded = LOADED.intersection(foreign if files.is_folder else ()) - files.files.keys()
            rivals |= loaded
            if loaded:
                notes.append(f"removed with the old model in {files.folder}: {_all(loaded)}")
            new = {name.split(os.sep)[0] for name in files.files}
            others = (name for name in os.listdir(files.folder) if not name.startswith(HIDDEN))
            if staying := set(others) - rivals - new - records.by_name.keys():
                notes.append(f"left in {files.folder}, beside the new model: {_all(staying)}")
    # The config comes last, or it could be loaded with weights in another format that stay.
    config = [CONFIG] if CONFIG in files.files else []
    files.check(records, entries=[*tried, *config], rivals=rivals, named=named)
    return notes


def _model_files(files: FileSet, names: list[str]) -> list[str]:
    """Those that show a model to be there. A config does only if the new files bring their own."""
    config = {CONFIG}.intersection(names if files.is_folder else ())
    return sorted({*filter(holds_weights, names), *indexes(files.folder, names), *config})


def _old_shards(files: FileSet, tried: list[str], numbered_after: list[str]) -> set[str]:
    """Those that an old index names or that are numbered like shards, but no other index's."""
    folder = files.folder
    found = {shard for name in filter(is_index, tried) for shard in _shards(folder, name)}
    names = visible_names(folder) if numbered_after else []
    for base, suffix in map(os.path.splitext, numbered_after):
        numbered = re.compile(rf"{re.escape(base)}-\d+-of-\d+{re.escape(suffix)}")
        found.update(filter(numbered.fullmatch, names))
    found -= files.files.keys()
    for other in set(indexes(folder, visible_names(folder) if found else ())) - set(tried):
        found.difference_update(_shards(folder, other))
    return found


def _shards(folder: str, index: str) -> list[str]:
    path = os.path.join(folder, index)
    return shards_of(path) if os.path.isfile(path) else []


def _all(names: set[str]) -> str:
    return ", ".join(sorted(names))


def _some(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if names[3:] else "")
