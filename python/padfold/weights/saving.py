"""Writes a plan's files as one set, in the place of an earlier one."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from padfold._core.data import Document, Source
from padfold.checkpoints.index import CONFIG
from padfold.outputs import Outputs, Progress, file_errors
from padfold.outputs.access import Access
from padfold.outputs.paths import same_entry
from padfold.weights.plan import Plan
from padfold.weights.sharding import Sharding, index_document


class Pending(NamedTuple):
    """An output whose document is made when its turn comes, so that few files are open at once."""

    size: int
    document: Callable[[], Document]

    @staticmethod
    def ready(document: Document) -> Pending:
        return Pending(document.size, lambda: document)

    @staticmethod
    def copy(path: str) -> Pending:
        with file_errors("read", path):
            return Pending(os.path.getsize(path), partial(whole_file, path))


def whole_file(path: str) -> Document:
    document, source = Document(), Source(path)
    document.copy(source, 0, source.size)
    return document


def checkpoint_files(plan: Plan, sharding: Sharding) -> dict[str, Pending]:
    """By their paths from the sharding's folder. The index is last."""
    files = {name: Pending(file.check(), file.document) for name, file in sharding.files.items()}
    if sharding.index_name:
        files[sharding.index_name] = Pending.ready(index_document(plan, sharding))
    return files


def save(
    plan: Plan,
    sharding: Sharding,
    beside: Mapping[str, Pending] | None,
    progress: Progress | None,
    *,
    overwrite: bool,
    also_read: Sequence[str] = (),
) -> None:
    """Writes the checkpoint and the files `beside` it. Either all of them appear, or none.

    `beside` is None unless a model's whole folder is written. `plan.notes` gains any warnings.
    """
    source, entry = os.path.dirname(plan.checkpoint.path), sharding.entry
    inputs = list(dict.fromkeys([plan.checkpoint.path, *plan.checkpoint.paths()]))
    read = [*also_read, *(os.path.join(source, name) for name in beside or ())]
    read += filter(os.path.exists, [os.path.join(source, CONFIG)])
    # A sharded input is never replaced, as a run that is killed must leave it ready to be read.
    in_place = inputs if plan.checkpoint.listing is None and not sharding.index_name else []
    new_outputs = partial(Outputs, inputs=inputs, also_read=read, warn=plan.notes.append)
    is_in_place = any(same_entry(path, sharding.path(entry)) for path in in_place)
    if is_in_place or not (sharding.index_name or sharding.takes_folder):
        # This leaves no record, so a file of the user's own never comes to count as padfold's.
        with new_outputs([sharding.path(entry)], in_place=in_place, is_exclusive=True) as outputs:
            outputs.write(sharding.path(entry), sharding.files[entry].document(), progress)
    else:
        _save_set(plan, sharding, beside, progress, new_outputs(), overwrite)


def _save_set(
    plan: Plan,
    sharding: Sharding,
    beside: Mapping[str, Pending] | None,
    progress: Progress | None,
    outputs: Outputs,
    overwrite: bool,
) -> None:
    from padfold.outputs.records import Records
    from padfold.outputs.sets import FileSet
    from padfold.weights.replacing import check_folder, checkpoint_name

    source, folder = os.path.dirname(plan.checkpoint.path), sharding.folder or os.curdir
    own, name = checkpoint_files(plan, sharding), checkpoint_name(sharding.entry, sharding.files)
    parts = {each: each for each in beside or ()} | dict.fromkeys(own, name)
    is_folder, like = beside is not None, None if beside is None else source
    files = FileSet(outputs, folder, parts, is_folder=is_folder, like=like, overwrite=overwrite)

    def put(each: str, document: Document, advance: Progress | None) -> None:
        access = outputs.access if each in own else Access.of([os.path.join(source, each)])
        files.write(each, document, advance, access)

    with outputs:
        records = Records(folder)
        if sharding.takes_folder:
            # The config and the tokenizer of an earlier model go with its checkpoint.
            files.is_folder |= any(record.with_folder for record in records.parts_of(name))
            plan.notes += check_folder(files, records, [sharding.entry])
        else:
            spared = [name] if same_entry(sharding.path(name), plan.checkpoint.path) else []
            named = [sharding.entry]
            plan.notes += check_folder(files, records, named, named=named, spared=spared)
        write({**(beside or {}), **own}, put, progress)
        files.publish()


def write(
    files: Mapping[str, Pending],
    put: Callable[[str, Document, Progress | None], object],
    progress: Progress | None,
) -> None:
    """Hands each file to `put` by its name, with one count of progress for them all."""
    before, total = 0, sum(file.size for file in files.values())

    def advance(done: int, _: int) -> object:
        return progress and progress(before + done, total)

    for name, file in files.items():
        document = file.document()
        total += document.size - file.size
        put(name, document, progress and advance)
        before += document.size
        del document
