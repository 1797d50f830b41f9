"""Keeps two runs from writing the same files, and clears up after a run that was killed.

A run's hidden files in a folder all start with `.padfold-` and one random number. It keeps the one
that ends in `.lock` locked, and lists its outputs in the one that ends in `.names`. The system
drops the lock when the run ends, however it ends. So files whose lock is free belong to a dead run.
"""

from __future__ import annotations

import itertools
import os
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from padfold._core.data import remove_on_abort
from padfold.outputs.paths import HIDDEN

JOURNAL = ".undo"
_PREFIX = f"{HIDDEN}-"
# The list is not in the lock, since SMB lets nobody else read a locked file.
_LOCK, _NAMES = ".lock", ".names"
_DIGITS = 16


class Conflict(NamedTuple):
    name: str
    lock: str
    """The path of the other run's lock."""


class Claim:
    """One run's hidden files in one folder."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.refusal: str | None = None
        """Why the file system would not lock it. It then counts as alive until it is deleted."""
        self._stem = ""
        self._descriptor: int | None = None
        self._numbers = itertools.count()
        self._files: set[str] = set()

    def take(self, names: Collection[str]) -> Conflict | None:
        """Claims these paths from the folder. After a conflict, release it and try again."""
        stem = _PREFIX + os.urandom(_DIGITS // 2).hex()
        self._stem = os.path.join(self.folder, stem)
        remove_on_abort(lock := self._stem + _LOCK)
        self._descriptor = os.open(lock, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o666)
        _OPEN.add(self)
        try:
            _lock(self._descriptor)
        except BlockingIOError:
            # Another run found the file before it was locked, and takes it for a dead run's.
            return Conflict("", lock)
        except OSError as error:
            self.refusal = error.strerror
        if not os.path.exists(lock):
            return Conflict("", lock)
        wanted = {os.fsencode(name): name for name in names}
        if wanted:
            self._files.add(listing := self._stem + _NAMES)
            remove_on_abort(listing)
            with open(listing, "xb") as file:
                file.write(b"".join(name + b"\0" for name in wanted))
        for other in _runs(self.folder).keys() - {stem}:
            for name in sorted(wanted.keys() & _live_names(self.folder, other)):
                return Conflict(wanted[name], os.path.join(self.folder, other + _LOCK))
        return None

    def new_file(self, suffix: str) -> str:
        """A hidden path. What is there is deleted with the claim."""
        self._files.add(path := f"{self._stem}.{next(self._numbers)}{suffix}")
        return path

    def delete(self, path: str) -> None:
        with suppress(OSError):
            os.unlink(path)
        self._files.discard(path)

    def release(self) -> None:
        """A journal that is left has yet to be undone, so then all stays for the next run."""
        if self._descriptor is None:
            return
        is_whole = not any(p.endswith(JOURNAL) and os.path.exists(p) for p in self._files)
        for path in list(self._files) if is_whole else ():
            self.delete(path)
        # Closing comes first, since NFS keeps a visible name for a deleted file that is open.
        self.close()
        if is_whole:
            self.delete(self._stem + _LOCK)

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
        self._descriptor = None
        _OPEN.discard(self)


_OPEN: set[Claim] = set()


def _runs(folder: str) -> dict[str, list[str]]:
    """The hidden files of each run, by the start of their names."""
    runs: dict[str, list[str]] = {}
    # A folder may let files in and yet not be listed.
    with suppress(PermissionError):
        for name in [name for name in os.listdir(folder) if name.startswith(_PREFIX)]:
            number, dot, _ = name.removeprefix(_PREFIX).partition(".")
            if dot and len(number) == _DIGITS and not number.strip("0123456789abcdef"):
                runs.setdefault(_PREFIX + number, []).append(name)
    return runs


def _live_names(folder: str, stem: str) -> list[bytes]:
    """The names that a run claims. A dead run claims none, and what it left is undone."""
    with _liveness(os.path.join(folder, stem + _LOCK)) as is_live:
        if not is_live:
            _clear_up(folder, stem)
            return []
    # The run may have ended meanwhile, or list no names, or be another user's.
    listing = os.path.join(folder, stem + _NAMES)
    with suppress(FileNotFoundError, PermissionError), open(listing, "rb") as file:
        return file.read().split(b"\0")[:-1]
    return []


def _clear_up(folder: str, stem: str) -> None:
    for name in _runs(folder).get(stem, ()):
        if name.endswith(JOURNAL):
            from padfold.outputs import journal

            if not journal.recover(folder, name):
                return
    # Undoing brings drafts back, so the folder is listed again. The lock must outlast the rest.
    for name in sorted(_runs(folder).get(stem, ()), key=lambda name: name.endswith(_LOCK)):
        with suppress(OSError):
            os.unlink(os.path.join(folder, name))


if sys.platform == "win32":
    # Here an open file cannot be renamed, so keeping it open is the lock.

    def _lock(descriptor: int) -> None:
        pass

    @contextmanager
    def _liveness(lock: str) -> Iterator[bool]:
        is_live = True
        with suppress(PermissionError):
            with suppress(FileNotFoundError):
                os.rename(lock, lock)
            is_live = False
        yield is_live

    def allow_open_files(count: int) -> None:
        pass

else:
    import fcntl

    def _close_all() -> None:
        for claim in list(_OPEN):
            claim.close()

    # A forked child shares its parent's locks, and would keep them after the parent was killed.
    os.register_at_fork(after_in_child=_close_all)

    def _lock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)

    @contextmanager
    def _liveness(lock: str) -> Iterator[bool]:
        """False only if the lock is gone, or is now ours until the block ends."""
        descriptor = None
        try:
            # NFS locks only a file that is open for writing, which another user's may not allow.
            flags = os.O_RDWR if os.access(lock, os.W_OK) else os.O_RDONLY
            _lock(descriptor := os.open(lock, flags | os.O_NOFOLLOW | os.O_NONBLOCK))
            is_live = False
        except OSError as error:
            is_live = not isinstance(error, FileNotFoundError)
        try:
            yield is_live
        finally:
            if descriptor is not None:
                os.close(descriptor)

    def allow_open_files(count: int) -> None:
        """Raises the process's limit if `count` claims would use up much of it."""
        if count > 64:
            import resource

            soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
            if 0 <= soft < 4 * count:
                most = soft + count if hard == resource.RLIM_INFINITY else hard
                resource.setrlimit(resource.RLIMIT_NOFILE, (min(soft + count, most), hard))
