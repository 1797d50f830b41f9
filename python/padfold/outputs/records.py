"""Which files of a folder padfold wrote, and as part of what.

Each such file has a record in the folder's `.padfold`, so no two runs ever edit the same one. A
record's modification time is its file's. That ties the two together, keeps the text the same from
run to run, and survives any copy that keeps times.
"""

from __future__ import annotations

import hashlib
import json
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from padfold.outputs.paths import HIDDEN, is_inside

VERSION = 2


class FileRecord(NamedTuple):
    name: str
    """The file's path from the folder."""
    size: int
    mtime_ns: int
    part_of: str | None
    """The output that it belongs to, such as a checkpoint's name. Version 1 does not say."""
    with_folder: bool = False
    """Whether it was written with the model that the folder as a whole holds."""
    inputs: str | None = None
    """A batch's digest of what went in."""
    notes: tuple[str, ...] = ()

    def describes(self, path: str) -> bool:
        try:
            status = os.lstat(path)
        except OSError:
            return False
        is_same = (status.st_size, status.st_mtime_ns) == (self.size, self.mtime_ns)
        return is_same and stat.S_ISREG(status.st_mode)

    def text(self) -> bytes:
        stored = {"version": VERSION, "output": self.name, "bytes": self.size}
        stored |= {key: getattr(self, key) for key in ("part_of", "with_folder", "inputs", "notes")}
        return json.dumps(stored).encode() + b"\n"


class Records:
    """The records of one folder. Read them while the folder is claimed."""

    def __init__(self, folder: str) -> None:
        self.folder = os.path.realpath(folder)
        self.by_name: dict[str, FileRecord] = {}
        self._by_output: dict[str | None, set[str]] = {}
        hidden = os.path.join(self.folder, HIDDEN)
        with suppress(OSError):
            for name in [] if os.path.islink(hidden) else os.listdir(hidden):
                for record in read(os.path.join(hidden, name)):
                    if is_inside(self.folder, record.name) and not record.name.startswith(HIDDEN):
                        self.add(record)

    def add(self, record: FileRecord) -> None:
        """A record of version 1 never displaces a newer one."""
        if record.part_of is not None or record.name not in self.by_name:
            self.by_name[record.name] = record
            self._by_output.setdefault(record.part_of, set()).add(record.name)

    def parts_of(self, output: str) -> list[FileRecord]:
        found = filter(None, map(self.by_name.get, self._by_output.get(output, ())))
        return [record for record in found if record.part_of == output]

    def intact(self, name: str) -> FileRecord | None:
        """The file's record, if the file is still as padfold wrote it."""
        record = self.by_name.get(name)
        return record if record and record.describes(os.path.join(self.folder, name)) else None


def digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]


def place_of(name: str) -> str:
    """Where the record of a file is kept. Both are paths from the folder."""
    return os.path.join(HIDDEN, f"{digest(name)}.json")


def read(path: str) -> Iterator[FileRecord]:
    """What one stored record says. A damaged one, or one of a later version, says nothing."""
    try:
        if not path.endswith(".json") or not stat.S_ISREG((status := os.lstat(path)).st_mode):
            return
        with open(path, "rb") as file:
            stored = json.load(file)
    except (OSError, ValueError, RecursionError):
        return
    time = status.st_mtime_ns
    match stored:
        case {
            "version": 2,
            "output": str(name),
            "bytes": int(size),
            "part_of": str(part_of),
            "with_folder": bool(with_folder),
            "inputs": str() | None as inputs,
            "notes": [*notes],
        }:
            yield FileRecord(name, size, time, part_of, with_folder, inputs, tuple(map(str, notes)))
        case {"version": 1, "output": str(name), "bytes": int(size)}:
            yield FileRecord(name, size, time, None)
            # An index's record lists the shards that were written with it.
            shards = stored.get("shards")
            for shard, mark in shards.items() if isinstance(shards, dict) else ():
                match mark:
                    case [int(size), int(time)]:
                        yield FileRecord(shard, size, time, None)
