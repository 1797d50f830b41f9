"""What a path stands for: a folder entry, the links on the way to a file, or a stream."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeAlias

from padfold.errors import FileError

AnyPath: TypeAlias = str | os.PathLike[str]

HIDDEN = ".padfold"
"""How the name of each of padfold's own files and folders starts."""
# As many symbolic links as Linux follows.
_MOST_LINKS = 40


@contextmanager
def file_errors(action: str, path: AnyPath) -> Iterator[None]:
    """Reports a failure of the system as `cannot ACTION PATH: cause`."""
    try:
        yield
    except FileError:
        raise
    except OSError as error:
        failure = FileError(f"cannot {action} {os.fspath(path)}: {error.strerror}")
        failure.errno = error.errno
        raise failure from None


def same_file(one: AnyPath, other: AnyPath) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)


def entry(path: AnyPath) -> str:
    """The absolute name of the folder entry at `path`. The entry itself may be a link."""
    folder, name = os.path.split(path)
    return os.path.join(os.path.realpath(folder), name)


def identity(absolute: str) -> object:
    """Equal for two names of one entry, also where case is ignored or a folder is mounted twice.

    Hard links are different entries, since replacing one leaves the others as they are.
    """
    try:
        status = os.lstat(absolute)
    except OSError:
        return absolute
    return (status.st_dev, status.st_ino) if status.st_nlink == 1 and status.st_ino else absolute


def same_entry(one: AnyPath, other: AnyPath) -> bool:
    """Unlike `same_file`, this is false for a link and the file that it points to."""
    return identity(entry(one)) == identity(entry(other))


def link_chain(path: AnyPath) -> Iterator[str]:
    """Each entry on the way to a file. Replacing any of them would change what `path` reads."""
    yield (place := entry(path))
    for _ in range(_MOST_LINKS):
        if not os.path.islink(place):
            return
        yield (place := entry(os.path.join(os.path.dirname(place), os.readlink(place))))


def is_stream(path: str) -> bool:
    """Standard output, a device, a pipe, or an alias of an open descriptor such as `/dev/stdout`.

    A file renamed into the place of one would never reach its reader.
    """
    if path == "-" or (os.path.exists(path) and not os.path.isfile(path)):
        return True
    return any(place.startswith(("/proc/", "/dev/fd/")) for place in link_chain(path))


def is_inside(folder: str, name: object) -> bool:
    """Whether `name` is a plain path from the real path `folder` that leaves it by no link.

    A name from a stored file must pass this before it is used.
    """
    if not isinstance(name, str) or "\0" in name or os.path.isabs(name):
        return False
    if {"", os.curdir, os.pardir} & set(name.split(os.sep)):
        return False
    path = os.path.join(folder, name)
    try:
        os.fsencode(name)
    except UnicodeError:
        return False
    return os.path.basename(name) == name or entry(path) == path


def blob_store(path: str) -> str | None:
    """The `blobs` folder of a Hugging Face cache that the link at `path` leads into, if any.

    A snapshot is `REPOSITORY/snapshots/COMMIT/`, and its files are links to `REPOSITORY/blobs/`.
    Those may in turn be links to `blobs/PREFIX/` beside the repositories.
    """
    *links, file = link_chain(path)
    folder = os.path.dirname(file)
    for link in links:
        repository, found, _ = link.rpartition(f"{os.sep}snapshots{os.sep}")
        stores = {repository: folder, os.path.dirname(repository): os.path.dirname(folder)}
        for parent, store in stores.items() if found else ():
            if os.path.join(parent, "blobs") == store:
                return store
    return None
