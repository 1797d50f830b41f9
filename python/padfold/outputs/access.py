"""Who may read an output: nobody who could not read what it was made from, or what it replaces."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from padfold.outputs.paths import AnyPath

# The bit that lets a class of users read, and all the bits of that class.
_CLASSES = ((stat.S_IRGRP, stat.S_IRWXG), (stat.S_IROTH, stat.S_IRWXO))


class Access(NamedTuple):
    """The most that an output may allow."""

    mode: int = 0o666
    groups: frozenset[int] = frozenset()
    """The groups that could read a source which other users could not."""

    @staticmethod
    def of(sources: Iterable[AnyPath]) -> Access:
        """Streams and missing files set no limit."""
        access = Access()
        for source in sources:
            with suppress(OSError, ValueError):
                if stat.S_ISREG((status := os.stat(source)).st_mode):
                    access = Access(access.mode & status.st_mode, access.groups | _group(status))
        return access._replace(mode=access.mode | stat.S_IRUSR)


def settle(draft: str, target: str, access: Access) -> int:
    """Gives `draft` the group that it should have as `target`, and returns the mode.

    A new file keeps the mode that it was made with, and a replacement takes the old file's. Either
    way, a class of users that `access` keeps from reading gets no right at all.
    """
    status, groups = os.stat(draft), access.groups
    mode = status.st_mode & access.mode
    with suppress(OSError):
        if stat.S_ISREG((old := os.stat(target)).st_mode):
            mode, groups = old.st_mode & 0o777, groups | _group(old)
    for reads, rights in _CLASSES:
        if not access.mode & reads:
            mode &= ~rights
    if groups - {status.st_gid} and not _give(draft, groups):
        mode &= ~stat.S_IRWXG
    return mode


def set_mode(path: str, mode: int) -> None:
    # A file system without modes refuses this, and has none to lose.
    with suppress(OSError):
        os.chmod(path, mode)


def _group(status: os.stat_result) -> frozenset[int]:
    only_the_group = status.st_mode & (stat.S_IRGRP | stat.S_IROTH) == stat.S_IRGRP
    return frozenset([status.st_gid] if only_the_group else [])


def _give(path: str, groups: frozenset[int]) -> bool:
    """Whether the file now belongs to the only one of `groups`."""
    if len(groups) == 1 and sys.platform != "win32":
        with suppress(OSError):
            os.chown(path, -1, *groups)
            return True
    return False
