"""Makes a series of renames happen wholly or not at all, even if the process is killed.

Each folder first gets a journal of its renames. The last rename decides: once it has happened, the
change stands, and until then the others are undone, by this run or by the next one in that folder.
"""

from __future__ import annotations

import json
import os
import stat
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from padfold.outputs.paths import file_errors, is_inside

VERSION = 1


class Rename(NamedTuple):
    folder: str
    source: str
    """A path from the folder, as is `target`."""
    target: str
    mark: list[int]
    """Tells the file that moves from any other that may be found at `target` later."""

    @property
    def has_arrived(self) -> bool:
        try:
            return mark_of(os.path.join(self.folder, self.target)) == self.mark
        except OSError:
            return False


def mark_of(path: str) -> list[int]:
    status = os.lstat(path)
    return [status.st_size, status.st_mtime_ns]


def write(path: str, renames: Sequence[Rename]) -> None:
    """Notes those of the renames that are in the folder of `path`, and the one that decides."""
    folder, last = os.path.dirname(path), renames[-1]
    deciding = os.path.join(last.folder, last.target)
    # Windows has no relative path from one drive to another.
    with suppress(ValueError):
        deciding = os.path.relpath(deciding, folder)
    own = [rename[1:] for rename in renames if rename.folder == folder]
    with open(path, "x", encoding="ascii") as file:
        file.write(json.dumps({"version": VERSION, "last": [deciding, last.mark], "renames": own}))


def undo(renames: Sequence[Rename]) -> None:
    """Reverses those that have happened. It replaces nothing, and can be repeated."""
    for rename in reversed(renames):
        source, target = (os.path.join(rename.folder, name) for name in rename[1:3])
        if rename.has_arrived and not os.path.lexists(source):
            with file_errors("restore", source):
                os.makedirs(os.path.dirname(source), exist_ok=True)
                os.rename(target, source)


def recover(folder: str, name: str) -> bool:
    """Undoes the unfinished change in a dead run's journal. False if it must be left alone."""
    try:
        if not _is_trusted(folder, name):
            return False
        with open(os.path.join(folder, name), "rb") as file:
            stored = json.load(file)
    except OSError:
        return False
    except (ValueError, RecursionError):
        # The run died while it wrote the journal, which is before its first rename.
        return True
    with suppress(TypeError, ValueError, KeyError):
        if stored["version"] == VERSION:
            renames = [Rename(folder, *fields) for fields in stored["renames"]]
            if not all(is_inside(folder, path) for rename in renames for path in rename[1:3]):
                return False
            if not Rename(folder, "", *stored["last"]).has_arrived:
                undo(renames)
            return True
    return False


def _is_trusted(folder: str, name: str) -> bool:
    """In a folder such as /tmp, another user must not get us to move files that they cannot."""
    status = os.lstat(os.path.join(folder, name))
    is_foreign = sys.platform != "win32" and status.st_uid != os.geteuid()
    is_guarded = os.stat(folder).st_mode & stat.S_ISVTX
    return stat.S_ISREG(status.st_mode) and not (is_foreign and is_guarded)
