"""Writes outputs under hidden names, and then gives them their own: all of them, or none."""

from __future__ import annotations

import os
import stat
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from types import TracebackType
from typing import TYPE_CHECKING, Self, TypeAlias

from padfold import interrupts
from padfold._core.data import Document, cancel_abort, remove_on_abort
from padfold.errors import FileError, OptionError
from padfold.outputs.access import Access, set_mode, settle
from padfold.outputs.paths import HIDDEN, AnyPath, file_errors, identity, same_entry
from padfold.outputs.targets import Inputs, Target, named_target, refuse_folder

if TYPE_CHECKING:
    from padfold.outputs.claims import Claim, Conflict
    from padfold.outputs.journal import Rename

Progress: TypeAlias = Callable[[int, int], object]
"""Gets the bytes done and their total."""
Change: TypeAlias = tuple[Target, str | None]
"""A target and the file to move there. None removes the target, and its own path keeps it."""

# Two runs that start together may each see the other's claim. Both step back for a random time of
# up to `_PAUSE` seconds, so that one gets through.
_ATTEMPTS = 8
_PAUSE = 0.02


def document_of(content: bytes | memoryview) -> Document:
    document = Document()
    document.write(content)
    return document


def save(document: Document, path: AnyPath, progress: Progress | None = None) -> None:
    """Replaces one file in one step, or writes to a stream."""
    with Outputs([path]) as outputs:
        outputs.write(path, document, progress)


class Outputs:
    """The outputs of one run, for the length of a `with` block.

    `paths` are those that the user named. What is written to them appears on a clean exit, and any
    other exit leaves the folders as they were. Streams are written at once. A `FileSet` adds files
    whose names padfold chooses.

    `inputs` are what the outputs are made from, and limit who may read them. No output may change
    one of them or of `also_read`, unless it is in `in_place` and the output has the same name.

    Entering raises `FileError` if another run is writing one of the outputs. A single file is
    replaced in one step, so it is held against other runs only if `is_exclusive`.
    """

    def __init__(
        self,
        paths: Iterable[AnyPath] = (),
        *,
        inputs: Iterable[AnyPath] = (),
        also_read: Iterable[AnyPath] = (),
        in_place: Iterable[AnyPath] = (),
        is_exclusive: bool = False,
        warn: Callable[[str], object] | None = None,
    ) -> None:
        named = _texts(paths)
        sources = [path for path in _texts(inputs) if path != "-"]
        rewritten = {
            output: path
            for path in _texts(in_place)
            for output in named
            if path != "-" and same_entry(path, output)
        }
        read = sources + _texts(also_read)
        self.inputs = Inputs(path for path in read if path not in rewritten.values())
        self.access = Access.of(sources)
        self.warn = warn or _warn
        self._targets: dict[str, Target | None] = {}
        self._wanted: dict[str, dict[str, str]] = {}
        """For each folder, the names to claim and what messages call them."""
        self._missing: list[tuple[str, str | None, str]] = []
        self._claims: dict[str, Claim] = {}
        self._new_folders: list[str] = []
        self._changes: list[Change] = []
        self._nameless: tuple[Target, int] | None = None
        taken: dict[object, str] = {}
        for path in named:
            target = self._targets[path] = named_target(path, is_in_place=path in rewritten)
            if target is None:
                Inputs(read).protect_from_stream(path)
                continue
            self.inputs.protect(target)
            if (key := identity(target.path)) in taken:
                raise OptionError(f"{path} would overwrite another output, {taken[key]}")
            taken[key] = path
        for target in filter(None, self._targets.values()):
            if is_exclusive or len(taken) > 1:
                self._wanted.setdefault(target.folder, {})[target.name] = target.shown

    def reserve(self, targets: Sequence[Target], like: str | None) -> None:
        """Adds targets of one folder, before entering. A missing folder gets the mode of `like`."""
        self._missing.append((targets[0].folder, like, targets[0].shown))
        names = self._wanted.setdefault(targets[0].folder, {})
        names |= {target.name: target.shown for target in targets}

    def __enter__(self) -> Self:
        try:
            for folder, like, shown in self._missing:
                with file_errors("write", shown):
                    self.make_folder(folder, like)
            if self._wanted:
                self._claim(self._wanted)
        except BaseException:
            self._clean_up()
            raise
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        with interrupts.deferred():
            try:
                if error is None:
                    self._name_the_nameless()
                    self.commit(self._changes)
            finally:
                self._clean_up()

    def write(self, path: AnyPath, document: Document, progress: Progress | None = None) -> None:
        """Writes one of `paths`. Write last the file that makes readers look for the others."""
        if (target := self._targets[os.fspath(path)]) is None:
            document.stream(os.fspath(path), progress)
            return
        # A read-only output could not be written by the same command again.
        access = self.access._replace(mode=self.access.mode | stat.S_IWUSR)
        if self._wanted or (descriptor := _open_nameless(target.folder, access.mode)) is None:
            self._changes.append((target, self.draft(target, document, progress, access)))
        else:
            self._nameless = target, descriptor
            _fill(_alias(descriptor), target, document, progress, access)

    def draft(
        self, target: Target, document: Document, progress: Progress | None, access: Access
    ) -> str:
        """Writes a hidden file for `commit` to move to `target`, and returns its path."""
        path = self._new_draft(target)
        with file_errors("write", target.shown):
            flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
            descriptor = os.open(path, flags, access.mode | stat.S_IWUSR)
            try:
                _fill(path, target, document, progress, access)
            finally:
                # A network file system may report a failed write only now.
                os.close(descriptor)
        return path

    def commit(self, changes: Sequence[Change]) -> None:
        """Makes all the changes or none. Ctrl-C and its like wait until that is settled.

        Old files leave in reverse order, and only then do the new ones come, in order. So no reader
        finds both kinds at once, and the last file is there only beside all the others.
        """
        with interrupts.deferred():
            for target, _ in changes:
                with file_errors("write", target.shown):
                    refuse_folder(target.path)
            match changes:
                case []:
                    pass
                case [(target, str(draft))]:
                    with file_errors("write", target.shown):
                        os.replace(draft, target.path)
                case _:
                    self._commit_several(changes)

    def make_folder(self, folder: str, like: str | None = None) -> None:
        """It is removed again if it stays empty. It is no more open than the folder `like`."""
        if os.path.lexists(folder):
            return
        parent, name = os.path.split(folder)
        is_mirrored = like is not None and os.path.basename(like) == name
        self.make_folder(parent, os.path.dirname(like) if like and is_mirrored else None)
        mode = os.stat(like).st_mode if like and os.path.isdir(like) else 0o777
        with suppress(FileExistsError):
            os.mkdir(folder, mode & 0o777 | stat.S_IRWXU)
            self._new_folders.append(folder)
            remove_on_abort(folder)

    def _commit_several(self, changes: Sequence[Change]) -> None:
        from padfold.outputs import claims, journal

        # From here on, ending the process would do more harm than letting it finish.
        cancel_abort()
        steps = self._renames(changes)
        renames = [rename for _, rename in steps]
        folders = {rename.folder: target.shown for target, rename in steps}
        journals = {folder: self._claims[folder].new_file(claims.JOURNAL) for folder in folders}

        def forget() -> None:
            for folder, path in journals.items():
                self._claims[folder].delete(path)

        try:
            for folder, shown in folders.items():
                with file_errors("write", shown):
                    journal.write(journals[folder], renames)
            for target, (folder, source, name, _) in steps:
                with file_errors("write", target.shown):
                    os.replace(os.path.join(folder, source), os.path.join(folder, name))
        except BaseException:
            # If this fails too, the journals stay, and the next run tries again.
            journal.undo(renames)
            forget()
            raise
        forget()
        for target, (folder, source, name, _) in steps:
            hidden = source if name == target.name else name
            self._claims[folder].delete(os.path.join(folder, hidden))

    def _renames(self, changes: Sequence[Change]) -> list[tuple[Target, Rename]]:
        from padfold.outputs.journal import Rename, mark_of

        leaving, coming = [], []
        visible = [target for target, _ in changes if not target.name.startswith(HIDDEN)]
        for target, draft in changes:
            folder = target.folder
            # A file that changes alone needs no moment in which it is missing.
            is_direct = visible == [target] == [changes[-1][0]] and draft not in (None, target.path)
            with file_errors("write", target.shown):
                mark = mark_of(draft) if draft else []
                if os.path.lexists(target.path) and not is_direct:
                    aside = self._claims[folder].new_file(".old")
                    hidden, old = os.path.basename(aside), mark_of(target.path)
                    leaving.append((target, Rename(folder, target.name, hidden, old)))
                    draft = aside if draft == target.path else draft
            if draft:
                source = draft.removeprefix(os.path.join(folder, ""))
                coming.append((target, Rename(folder, source, target.name, mark)))
        return [*reversed(leaving), *coming]

    def _name_the_nameless(self) -> None:
        if self._nameless is None:
            return
        target, descriptor = self._nameless

        def link(path: str) -> None:
            # Python follows the alias only if it is given a folder's descriptor, used or not.
            os.link(_alias(descriptor), path, src_dir_fd=descriptor)

        with file_errors("write", target.shown):
            try:
                link(target.path)
            except FileExistsError:
                link(draft := self._new_draft(target))
                self._changes.append((target, draft))

    def _new_draft(self, target: Target) -> str:
        if target.folder not in self._claims:
            # A claim of no names tells the next run whether this one's draft is still in use.
            self._claim({target.folder: {}}, target.shown)
        remove_on_abort(path := self._claims[target.folder].new_file(".tmp"))
        return path

    def _claim(self, wanted: dict[str, dict[str, str]], shown: str = "") -> None:
        from padfold.outputs.claims import Claim, allow_open_files

        def attempt() -> tuple[Claim, Conflict] | None:
            for folder, names in wanted.items():
                claim = self._claims[folder] = Claim(folder)
                with file_errors("write", next(iter(names.values()), shown)):
                    if conflict := claim.take(names):
                        return claim, conflict
            return None

        allow_open_files(len(wanted))
        for remaining in reversed(range(_ATTEMPTS)):
            if (lost := attempt()) is None:
                break
            self._release()
            if not remaining:
                raise _busy(*lost, wanted[lost[0].folder])
            time.sleep(_PAUSE * os.urandom(1)[0] / 255)
        for claim in [claim for claim in self._claims.values() if claim.refusal][:1]:
            self.warn(
                f"cannot lock files in {claim.folder}: {claim.refusal}; if this run is killed, "
                "the next one will ask you to delete its lock"
            )

    def _release(self) -> None:
        while self._claims:
            self._claims.popitem()[1].release()

    def _clean_up(self) -> None:
        if self._nameless:
            os.close(self._nameless[1])
        self._release()
        for folder in reversed(self._new_folders):
            with suppress(OSError):
                os.rmdir(folder)


def _texts(paths: Iterable[AnyPath]) -> list[str]:
    return [os.fspath(path) for path in paths]


def _fill(
    path: str, target: Target, document: Document, progress: Progress | None, access: Access
) -> None:
    with file_errors("write", target.shown):
        mode = settle(path, target.path, access)
    set_mode(path, mode | stat.S_IWUSR)
    document.fill(path, target.shown, progress)
    if not mode & stat.S_IWUSR:
        set_mode(path, mode)


def _open_nameless(folder: str, mode: int) -> int | None:
    """A file that not even `kill -9` can leave behind, where the system has such files."""
    if sys.platform == "linux" and os.path.isdir(_alias("")):
        with suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, mode)
    return None


def _alias(descriptor: int | str) -> str:
    return f"/proc/self/fd/{descriptor}"


def _busy(claim: Claim, conflict: Conflict, shown: dict[str, str]) -> FileError:
    cause = "another padfold run is writing it"
    if claim.refusal:
        cause += (
            f", or was killed; the file system refuses the lock that would tell ({claim.refusal}), "
            f"so if no run is left, delete {conflict.lock}"
        )
    return FileError(f"cannot write {shown.get(conflict.name, claim.folder)}: {cause}")


def _warn(text: str) -> None:
    print(f"warning: {text}", file=sys.stderr)
