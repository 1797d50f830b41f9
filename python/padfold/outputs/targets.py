"""Decides which file an output replaces, and refuses one that would change an input."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from padfold.errors import OptionError
from padfold.outputs.paths import blob_store, entry, file_errors, identity, is_stream, link_chain


class Target(NamedTuple):
    folder: str
    """A real path. Claims and drafts go there."""
    name: str
    """The file's path from the folder."""
    shown: str
    """What messages call it."""

    @property
    def path(self) -> str:
        return os.path.join(self.folder, self.name)


class Inputs:
    """The files that a run reads, with every link on the way to them."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = list(paths)
        self._entries = {identity(at): path for path in self._paths for at in link_chain(path)}

    def protect(self, target: Target) -> None:
        if (path := self._entries.get(identity(entry(target.path)))) is not None:
            raise _refusal(target.shown, path)

    def protect_from_stream(self, stream: str) -> None:
        """As after `>> INPUT`."""
        with suppress(OSError):
            status = os.stat(1 if stream == "-" else stream)
            for path in self._paths if stat.S_ISREG(status.st_mode) else ():
                if os.path.samestat(status, os.stat(path)):
                    raise _refusal("standard output" if stream == "-" else stream, path)


def named_target(path: str, *, is_in_place: bool) -> Target | None:
    """The file to replace for an output that the user named, or None for a stream.

    A link stands for the file that it points to. It is replaced itself where that file is shared:
    as the input of a rewrite in place, or as a blob of the Hugging Face cache.
    """
    with file_errors("write", path):
        refuse_folder(path)
        if is_stream(path):
            return None
        chain = list(link_chain(path))
        place = chain[0] if is_in_place or (chain[1:] and blob_store(path)) else chain[-1]
        try:
            os.stat(path)
        except FileNotFoundError:
            # The folder must exist, and an empty name is no file's.
            os.stat(path and os.path.dirname(place))
        else:
            # A rename would replace a file that its owner made read-only.
            if not os.path.islink(place) and not os.access(place, os.W_OK):
                raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    return Target(os.path.dirname(place), os.path.basename(place), path)


def refuse_folder(path: str) -> None:
    if os.path.isdir(path) or path.endswith(os.sep):
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))


def _refusal(output: str, path: str) -> OptionError:
    return OptionError(f"{output} would overwrite the input {path}; write it somewhere else")
