"""Files that padfold names itself, in a folder that may hold other things too."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress

from padfold import interrupts
from padfold._core.data import Document
from padfold.errors import FileError
from padfold.outputs.access import Access, set_mode, settle
from padfold.outputs.paths import HIDDEN, file_errors, is_inside
from padfold.outputs.publisher import Change, Outputs, Progress, document_of
from padfold.outputs.records import FileRecord, Records, place_of
from padfold.outputs.targets import Target


class FileSet:
    """Replaces padfold's own earlier version of some outputs whole, and no other file.

    Make it before entering `outputs`. Then call `check`, `write` or `adopt` each file, and
    `publish`. A link in a file's place is replaced itself, and never written through.
    """

    def __init__(
        self,
        outputs: Outputs,
        folder: str,
        files: Mapping[str, str],
        *,
        is_folder: bool = False,
        like: str | None = None,
        overwrite: bool = False,
    ) -> None:
        """`files` gives each path from the folder the name of the output that it is part of.

        With `is_folder`, they are the model that the folder as a whole holds. `like` is the folder
        that they come from.
        """
        self.folder = folder
        self.files = dict(files)
        self.is_folder = is_folder
        self.overwrite = overwrite
        self._outputs, self.root = outputs, os.path.realpath(folder)
        self._like = like and os.path.realpath(like)
        self._entries: Sequence[str] = ()
        self.stale: list[str] = []
        """What `publish` removes."""
        self._replaceable: set[str] = set()
        self._named: Collection[str] = ()
        self._ready: dict[str, tuple[str, FileRecord]] = {}
        names = dict.fromkeys([*files, *files.values(), *[os.curdir] * is_folder])
        outputs.reserve(list(map(self._target, names)), self._like)

    def check(
        self,
        records: Records,
        *,
        entries: Sequence[str] = (),
        rivals: Iterable[str] = (),
        named: Collection[str] = (),
    ) -> None:
        """Raises if a file would be lost that padfold did not write, unless the user `named` it.

        `entries` are the names that a loader opens first, whether or not they are among the new
        files. `rivals` would hide or spoil the new files, so they go with the earlier output.
        """
        self._records, self._entries, self._named = records, entries, named
        earlier = [each for output in {*self.files.values()} for each in records.parts_of(output)]
        if self.is_folder:
            earlier += (record for record in records.by_name.values() if record.with_folder)
        self._replaceable = {record.name for record in earlier}
        going = self._replaceable | {name for name in rivals if is_inside(self.root, name)}
        self.stale = [
            name
            for name in sorted(going - self.files.keys())
            if name in records.by_name or os.path.lexists(self._target(name).path)
            if not self._is_dir(name)
        ]
        if os.path.islink(hidden := os.path.join(self.folder, HIDDEN)):
            raise FileError(f"cannot write to {hidden}: it is a link")
        for name in self.files:
            if not is_inside(self.root, name):
                raise FileError(f"cannot write {self._target(name).shown}: its folder is a link")
        self.protect_inputs([*self.files, *self.stale])
        self._refuse_losses([*self.files, *self.stale])

    def protect_inputs(self, names: Iterable[str]) -> None:
        """Raises if replacing one of these would change an input, whatever `overwrite` says."""
        for name in names:
            self._outputs.inputs.protect(self._target(name))

    @property
    def has_predecessor(self) -> bool:
        """Whether the folder may hold something that loads, and that this set replaces."""
        return any(os.path.lexists(self._target(n).path) for n in (*self._entries, *self.stale))

    def write(
        self, name: str, document: Document, progress: Progress | None, access: Access
    ) -> None:
        self._take(name, self._outputs.draft(self._target(name), document, progress, access))

    def adopt(
        self, name: str, path: str, access: Access, inputs: str, notes: Sequence[str]
    ) -> None:
        """Takes a finished file in the folder's `.padfold` for `name`."""
        target = self._target(name)
        if name not in self.files:
            raise FileError(f"cannot write {target.shown}: its input changed during the run")
        with file_errors("write", target.shown):
            set_mode(path, settle(path, target.path, access))
        self._take(name, path, inputs, notes)

    def publish(self) -> None:
        """Gives the files that are ready their names, and removes what is left of the old ones."""
        ready = self._ready
        self.forget()
        # Much time may have passed since the check.
        self._refuse_losses([*ready, *self.stale])
        drafts: dict[str, str | None] = dict.fromkeys(self.stale)
        drafts |= {name: draft for name, (draft, _) in ready.items()}
        changes: list[Change] = [(self._target(place_of(name)), None) for name in self.stale]
        changes += (self._record(draft, record) for draft, record in ready.values())
        # While several files change, an entry that stays must not lead a loader to them.
        for name in self._entries if len(drafts) > 1 else ():
            path = self._target(name).path
            if name in drafts or (name in self.files and os.path.isfile(path)):
                drafts[name] = drafts.pop(name, path)
        changes += ((self._target(name), draft) for name, draft in drafts.items())
        with interrupts.deferred():
            self._outputs.commit(changes)
            for _, record in ready.values():
                self._records.add(record)
                self._replaceable.add(record.name)
            while self.stale:
                self._records.by_name.pop(name := self.stale.pop(), None)
                self._remove_empty_folders(name)

    def forget(self) -> None:
        """Leaves the files that are ready out of the next `publish`."""
        self._ready = {}

    def _take(
        self, name: str, draft: str, inputs: str | None = None, notes: Sequence[str] = ()
    ) -> None:
        target = self._target(name)
        with file_errors("write", target.shown):
            status = os.stat(draft)
            like = self._like and os.path.dirname(os.path.join(self._like, name))
            self._outputs.make_folder(os.path.dirname(target.path), like)
        mark = status.st_size, status.st_mtime_ns
        record = FileRecord(name, *mark, self.files[name], self.is_folder, inputs, tuple(notes))
        self._ready[name] = draft, record

    def _record(self, draft: str, record: FileRecord) -> Change:
        target = self._target(place_of(record.name))
        with file_errors("write", target.shown):
            self._outputs.make_folder(os.path.dirname(target.path))
        path = self._outputs.draft(target, document_of(record.text()), None, Access.of([draft]))
        # Where times cannot be set, the next run does not know the file, and asks for --overwrite.
        with suppress(OSError):
            os.utime(path, ns=(record.mtime_ns, record.mtime_ns))
        return target, path

    def _refuse_losses(self, names: Iterable[str]) -> None:
        for name in () if self.overwrite else names:
            target, record = self._target(name), self._records.by_name.get(name)
            if name in self._named or not os.path.lexists(target.path) or self._is_dir(name):
                continue
            if record is None:
                cause = "padfold has no record of writing it"
            elif not record.describes(target.path):
                cause = "it has changed since padfold wrote it"
            elif record.part_of is not None and name not in self._replaceable:
                cause = f"it is part of another output, {record.part_of}"
            else:
                continue
            action = "replace" if name in self.files else "remove"
            raise FileError(
                f"will not {action} {target.shown}: {cause}; write somewhere else, or give "
                "--overwrite"
            )

    def _remove_empty_folders(self, name: str) -> None:
        with suppress(OSError):
            while name := os.path.dirname(name):
                os.rmdir(os.path.join(self.root, name))

    def _is_dir(self, name: str) -> bool:
        """A folder is never replaced or removed. Publishing a file in its place fails."""
        return os.path.isdir(self._target(name).path)

    def _target(self, name: str) -> Target:
        shown = self.folder if name == os.curdir else os.path.join(self.folder, name)
        return Target(self.root, name, shown)
