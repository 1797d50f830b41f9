"""Where a job's finished files wait until the batch publishes them.

A worker may be on another machine, and may outlive the batch. So it writes only into a stage: a
folder in `.padfold` that is named after the job's group, the job and what went into it. The list of
files is written last. A stage that has one is complete, and a later batch takes it as it is.
"""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from padfold._core.data import cpu_features
from padfold.batch.job import Job, Options, Place
from padfold.checkpoints.text import read_json_if_valid
from padfold.errors import Error
from padfold.outputs import file_errors
from padfold.outputs.paths import HIDDEN
from padfold.outputs.records import digest

VERSION = 1
_SUFFIX = ".stage"
_LIST = "files.json"
# Stands for the input's path in a stored note, since an output must not tell where its input lay.
_INPUT = "<input>"


class Staged(NamedTuple):
    folder: str
    inputs: str
    """The job's fingerprint when it started."""
    files: dict[str, str]
    """The path of each output, by its name."""
    notes: tuple[str, ...]


def fingerprint(job: Job, options: Options) -> str:
    """Changes whenever the output might: with an input, an option that it uses, padfold, or the
    CPU that it is packed for."""
    parts: list[object] = [options.version]
    for source in (*job.sources, *job.aligned_by):
        with file_errors("read", source):
            status = os.stat(source)
        # The change time also moves when a file is replaced by one of the same size and date.
        parts += os.path.realpath(source), status.st_size, status.st_mtime_ns, status.st_ctime_ns
    if job.aligned_by:
        return digest([*parts, options.align])
    if job.kind == "file":
        return digest(parts)
    if job.kind != "model":
        return digest([*parts, options.rules, options.move_quantised, bool(options.align)])
    for path in (step for step in options.passes if isinstance(step, str)):
        with file_errors("read", path):
            parts.append(Path(path).read_bytes())
    if any(getattr(step, "target", None) == "host" for step in options.passes):
        parts.append(cpu_features())
    return digest([*parts, options.passes, options.verify, options.reorder_sums])


def stage(job: Job, inputs: str, work: Callable[[Place], list[str]]) -> None:
    """Runs `work`, which writes the job's files and returns its notes."""
    folder, paths = _folder(job.folder, job, inputs), dict[str, str]()
    try:
        with file_errors("write", job.output):
            os.makedirs(folder, exist_ok=True)
        notes = work(lambda name: paths.setdefault(name, _file(folder, name)))
        notes = [note.replace(job.source, _INPUT) for note in notes]
        listing = json.dumps({"version": VERSION, "files": list(paths), "notes": notes})
        # A list that is cut off is no JSON, so it needs no draft. The publisher would also reserve
        # a block on the disk for it, which is slow to free again.
        with file_errors("write", job.output):
            Path(folder, _LIST).write_text(listing, "ascii")
    except BaseException as error:
        discard(folder)
        if isinstance(error, Error):
            for name, path in paths.items():
                error.message = error.message.replace(path, os.path.join(job.folder, name))
        raise


def shown_notes(job: Job, stored: Iterable[str]) -> tuple[str, ...]:
    return tuple(note.replace(_INPUT, job.source) for note in stored)


def read(root: str, job: Job, inputs: str) -> Staged | None:
    """The job's stage, if it is complete. `root` is the real path of the job's folder."""
    folder = _folder(root, job, inputs)
    match read_json_if_valid(os.path.join(folder, _LIST)):
        case {"version": 1, "files": [*names], "notes": [*notes]} if job.name in names:
            files = {name: _file(folder, name) for name in map(str, names)}
            if all(os.path.isfile(path) and not os.path.islink(path) for path in files.values()):
                return Staged(folder, inputs, files, tuple(map(str, notes)))
    return None


class Stages:
    """The stages that lie in one output folder."""

    def __init__(self, folder: str) -> None:
        self._root = os.path.realpath(folder)
        self._hidden = os.path.join(folder, HIDDEN)
        self._by_group: dict[str, list[str]] = {}
        with suppress(OSError):
            for name in [] if os.path.islink(self._hidden) else os.listdir(self._hidden):
                if name.endswith(_SUFFIX):
                    self._by_group.setdefault(name.partition(".")[0], []).append(name)

    def sweep(self, group: str, wanted: Mapping[Job, str]) -> dict[Job, Staged]:
        """The complete stages of these jobs and fingerprints. The group's others are removed."""
        jobs = {_name(job, inputs): job for job, inputs in wanted.items()}
        found = {}
        for name in self._by_group.pop(digest(group), ()):
            job, path = jobs.get(name), os.path.join(self._hidden, name)
            if job and not os.path.islink(path) and (staged := read(self._root, job, wanted[job])):
                found[job] = staged
            else:
                discard(path)
        return found

    def remove_if_empty(self) -> None:
        with suppress(OSError):
            os.rmdir(self._hidden)


def discard(folder: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)


def _name(job: Job, inputs: str) -> str:
    return f"{digest(job.group)}.{digest([job.name, inputs])}{_SUFFIX}"


def _folder(root: str, job: Job, inputs: str) -> str:
    return os.path.join(root, HIDDEN, _name(job, inputs))


def _file(folder: str, name: str) -> str:
    # The suffix stays, since it picks the format of a model.
    return os.path.join(folder, digest(name) + Path(name).suffix)
