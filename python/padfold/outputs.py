"""Output files that one run at a time may write, and that appear together or not at all.

A run claims its outputs with one hidden file per folder, which lists their names and which the run
keeps locked. The system drops the lock when the run ends, however it ends. So a claim that can be
locked belongs to a dead run, and the next run removes it with whatever else that run left.
"""

from __future__ import annotations

import errno
import os
import stat
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from types import TracebackType
from typing import Self, TypeAlias

from padfold._core.data import cancel_abort, remove_on_abort
from padfold.errors import FileError

_Path: TypeAlias = str | os.PathLike[str]

_PREFIX = ".padfold-"
_CLAIM = ".lock"
# Two runs that start together may each see the other's claim. Both step back for a random time of
# up to `_PAUSE` seconds, so that one gets through.
_ATTEMPTS = 8
_PAUSE = 0.02
# A file renamed into the place of an open descriptor would never reach the descriptor's holder.
_DESCRIPTORS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/")


@contextmanager
def file_errors(action: str, path: _Path) -> Iterator[None]:
    """Reports a failure of the system as `cannot ACTION PATH: cause`."""
    try:
        yield
    except FileError:
        raise
    except OSError as error:
        failure = FileError(f"cannot {action} {os.fspath(path)}: {error.strerror}")
        failure.errno = error.errno
        raise failure from None


def same_file(one: _Path, other: _Path) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)


class Outputs:
    """Holds `paths` against other runs for the length of a `with` block.

    Entering raises `FileError` if another run holds one of them. A clean exit moves each file
    written to a `stand_in` into place, and any other exit leaves the folders as they were.
    Devices, pipes and `-`, which is standard output, are neither held nor replaced.

    An output that is a symbolic link stands for the file that it points to. Without
    `follow_links`, the link itself is replaced. With `make_folders`, missing folders are made, and
    removed again if they stay empty.
    """

    def __init__(
        self, paths: Iterable[_Path], *, follow_links: bool = True, make_folders: bool = False
    ) -> None:
        self._make_folders = make_folders
        self._targets = {os.fspath(path): _target(os.fspath(path), follow_links) for path in paths}
        self._stem = ""
        """How the name of each hidden file of this run starts."""
        self._claims: dict[str, int] = {}
        self._stand_ins: dict[str, str] = {}
        self._stale: list[str] = []
        self._new_folders: list[str] = []

    def stand_in(self, path: _Path) -> str:
        """Where to write the output `path`. Outputs move into place in the order of these calls."""
        path = os.fspath(path)
        if (target := self._targets[path]) is None:
            return path
        if path not in self._stand_ins:
            name = f"{self._stem}.{len(self._stand_ins)}"
            self._stand_ins[path] = os.path.join(os.path.dirname(target), name)
            remove_on_abort(self._stand_ins[path])
        return self._stand_ins[path]

    def remove(self, path: _Path) -> None:
        """Deletes the output `path` on a clean exit, just before the first file moves into place.

        Use it for a file that the new ones make false, such as the index of the old shards.
        """
        self._stale.append(os.fspath(path))

    def __enter__(self) -> Self:
        folders: dict[str, dict[bytes, str]] = {}
        for path, target in self._targets.items():
            if target is not None:
                folder, name = os.path.split(target)
                folders.setdefault(folder, {})[os.fsencode(name)] = path
        _allow_open_files(len(folders))
        try:
            for _ in range(_ATTEMPTS):
                self._stem = _PREFIX + os.urandom(8).hex()
                taken = next(filter(None, (self._claim(*each) for each in folders.items())), None)
                if taken is None:
                    return self
                self._release()
                time.sleep(_PAUSE * os.urandom(1)[0] / 255)
            raise FileError(f"cannot write {taken}: another padfold run is writing it")
        except BaseException:
            self._clean_up()
            raise

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        try:
            if error is None:
                self._publish()
            elif isinstance(error, FileError):
                # The longest first, as `.1` is also the start of `.10`.
                for path, stand_in in reversed(self._stand_ins.items()):
                    error.message = error.message.replace(stand_in, path)
        finally:
            self._clean_up()

    def _claim(self, folder: str, paths: dict[bytes, str]) -> str | None:
        """Claims these names in `folder`. Returns the path of one that another run holds."""
        first, own = next(iter(paths.values())), self._stem + _CLAIM
        with file_errors("write", first):
            if self._make_folders:
                self._make(folder)
            claim = os.path.join(folder, own)
            remove_on_abort(claim)
            held = self._claims[claim] = os.open(claim, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o666)
            if not _hold(held) or not os.path.exists(claim):
                # Another run found the claim before it was locked, and took it for a dead one.
                return first
            with open(held, "wb", closefd=False) as file:
                file.write(b"".join(name + b"\0" for name in paths))
            hidden = [name for name in os.listdir(folder) if name.startswith(_PREFIX)]
            for other in hidden:
                if other.endswith(_CLAIM) and other != own:
                    for name in paths.keys() & _claimed_names(folder, other):
                        return paths[name]
        return None

    def _make(self, folder: str) -> None:
        if not os.path.lexists(folder):
            self._make(os.path.dirname(folder))
            with suppress(FileExistsError):
                os.mkdir(folder)
                self._new_folders.append(folder)
                remove_on_abort(folder)

    def _publish(self) -> None:
        for path, stand_in in self._stand_ins.items():
            with file_errors("write", path):
                os.stat(stand_in)
            # A new output has no mode to keep, and some file systems have no modes.
            with suppress(OSError):
                os.chmod(stand_in, stat.S_IMODE(os.stat(path).st_mode))
        cancel_abort()
        try:
            self._move()
        except KeyboardInterrupt:
            # Some files are new already, so finishing is the only way to a whole set.
            self._move()
            raise

    def _move(self) -> None:
        """Can be called again after an interruption, and then does only what is left."""
        while self._stale:
            if target := self._targets[path := self._stale[-1]]:
                with file_errors("replace", path), suppress(FileNotFoundError):
                    os.unlink(target)
            self._stale.pop()
        for path, stand_in in self._stand_ins.items():
            if (target := self._targets[path]) and os.path.exists(stand_in):
                with file_errors("write", path):
                    os.replace(stand_in, target)

    def _release(self) -> None:
        while self._claims:
            claim, held = self._claims.popitem()
            # Closing comes first, since NFS keeps a visible name for a deleted file that is open.
            os.close(held)
            with suppress(OSError):
                os.unlink(claim)

    def _clean_up(self) -> None:
        for stand_in in self._stand_ins.values():
            with suppress(OSError):
                os.unlink(stand_in)
        self._release()
        for folder in reversed(self._new_folders):
            with suppress(OSError):
                os.rmdir(folder)


def _target(path: str, follow_links: bool) -> str | None:
    """The absolute name of the file to replace, or None for a device, a pipe or a descriptor."""
    if path == "-" or os.path.abspath(path).startswith(_DESCRIPTORS):
        return None
    with file_errors("write", path):
        if os.path.isdir(path) or path.endswith(os.sep):
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        if os.path.exists(path) and not os.path.isfile(path):
            return None
        if not follow_links:
            folder, name = os.path.split(path)
            return os.path.join(os.path.realpath(folder), name)
        # A rename would replace a file that its owner made read-only.
        if os.path.exists(path) and not os.access(path, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        return os.path.realpath(path)


def _claimed_names(folder: str, claim: str) -> list[bytes]:
    """The names that a live run claims. A dead run claims none, and its files are removed."""
    path, stem = os.path.join(folder, claim), claim.removesuffix(_CLAIM)
    # A claim may vanish meanwhile, or be another user's, or lie on a file system without locks.
    with suppress(OSError), _liveness(path) as is_live:
        if is_live:
            with open(path, "rb") as file:
                return file.read().split(b"\0")[:-1]
        # Stand-ins are numbered, so they sort before the claim, which must outlast them.
        for name in sorted(name for name in os.listdir(folder) if name.startswith(f"{stem}.")):
            os.unlink(os.path.join(folder, name))
    return []


if sys.platform == "win32":
    # Here an open file cannot be renamed, so keeping a claim open is the lock.

    def _hold(descriptor: int) -> bool:
        return True

    @contextmanager
    def _liveness(claim: str) -> Iterator[bool]:
        is_live = True
        with suppress(PermissionError):
            os.rename(claim, claim)
            is_live = False
        yield is_live

    def _allow_open_files(count: int) -> None:
        pass

else:
    import fcntl

    def _hold(descriptor: int) -> bool:
        """Locks a new claim. False if another run is looking at it."""
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            # Some network file systems have no locks. Each file still appears whole there.
            return not isinstance(error, BlockingIOError)
        return True

    @contextmanager
    def _liveness(claim: str) -> Iterator[bool]:
        """Whether a run locks the claim. If none does, none can until the block ends."""
        with open(claim, "rb") as file:
            is_live = True
            with suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                is_live = False
            yield is_live

    def _allow_open_files(count: int) -> None:
        """Raises the process's limit if `count` claims would use up much of it."""
        if count > 64:
            import resource

            soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
            if 0 <= soft < 4 * count:
                most = soft + count if hard == resource.RLIM_INFINITY else hard
                resource.setrlimit(resource.RLIMIT_NOFILE, (min(soft + count, most), hard))
