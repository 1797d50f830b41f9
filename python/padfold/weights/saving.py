"""Writes a plan's files as one set, and removes those of an older checkpoint that it replaces."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple, TypeAlias

from padfold._core.data import Document, Source
from padfold.checkpoints.index import indexes, shards_of, visible_names
from padfold.errors import OptionError
from padfold.outputs import Outputs, file_errors, same_file
from padfold.weights.layout import Layout, index_document, stem
from padfold.weights.plan import Plan

Progress: TypeAlias = Callable[[int, int], object]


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


def checkpoint_files(plan: Plan, layout: Layout) -> dict[str, Pending]:
    """By their paths from the layout's folder. The index is last, as it vouches for the others."""
    files = {name: Pending(file.check(), file.document) for name, file in layout.files.items()}
    if layout.index_name:
        files[layout.index_name] = Pending.ready(index_document(plan, layout))
    return files


def save(
    plan: Plan, layout: Layout, beside: Mapping[str, Pending], progress: Progress | None
) -> None:
    """Writes the checkpoint and the files `beside` it. Either all of them appear, or none."""
    if not layout.index_name and not layout.takes_folder:
        ((name, file),) = layout.files.items()
        with Outputs([layout.path(name)]):
            file.document().save(layout.path(name), progress)
        return
    files = {**beside, **checkpoint_files(plan, layout)}
    entries, source = _entry_points(layout), os.path.dirname(plan.checkpoint.path)
    read = (os.path.join(source, name) for name in (*plan.checkpoint.names(), *beside))
    inputs = {place for path in read for place in _link_chain(path)}
    # Several files cannot be replaced in one step, and half a checkpoint would be lost for good.
    is_one_file = not layout.index_name and plan.checkpoint.listing is None
    if not (is_one_file and same_file(source, layout.folder)):
        for path in map(layout.path, [*files, *entries]):
            if _place(path) in inputs:
                raise OptionError(f"{path} would overwrite the input; write it to another folder")
    # A link is replaced itself: in the Hugging Face cache, other snapshots share its target.
    claim = partial(Outputs, follow_links=False, make_folders=True)
    with ExitStack() as afterwards, claim(map(layout.path, [*files, *entries])) as outputs:

        def is_stale(name: str) -> bool:
            return name not in files and _place(layout.path(name)) not in inputs

        stale = [layout.path(name) for name in _old_shards(layout) if is_stale(name)]
        sweeper = afterwards.enter_context(Outputs(stale, follow_links=False))
        for path in stale:
            sweeper.remove(path)
        # The old index goes before the first of its shards is replaced.
        for name in entries:
            if name == layout.index_name or is_stale(name):
                outputs.remove(layout.path(name))
        write(files, lambda name: outputs.stand_in(layout.path(name)), progress)


def write(
    files: Mapping[str, Pending], place: Callable[[str], str], progress: Progress | None
) -> None:
    """Saves each file at the place for its name, with one count of progress for them all."""
    before, total = 0, sum(file.size for file in files.values())

    def advance(done: int, _: int) -> object:
        return progress and progress(before + done, total)

    for name, file in files.items():
        document = file.document()
        total += document.size - file.size
        document.save(place(name), progress and advance)
        before += document.size
        del document


def _old_shards(layout: Layout) -> list[str]:
    """The shards in the layout's folder that belong to the checkpoint of the same name.

    Those are the ones that its index names and, in a folder that is the output as a whole, the ones
    that are numbered after it. A shard that another index names is not among them.
    """
    names, entries = visible_names(layout.folder), _entry_points(layout)
    found = {shard for entry in entries for shard in _shards_if_index(layout, entry)}
    if layout.takes_folder:
        base, suffix = _naming(layout)
        numbered = re.compile(rf"{re.escape(base)}-\d+-of-\d+{re.escape(suffix)}")
        found.update(filter(numbered.fullmatch, names))
    for other in set(indexes(layout.folder, names)) - set(entries):
        found.difference_update(shards_of(layout.path(other)))
    return sorted(name for name in found - set(entries) if _is_own_file(layout, name))


def _entry_points(layout: Layout) -> list[str]:
    """The names that a loader would open first. In a folder, an old one would hide the new one."""
    own = layout.index_name or next(iter(layout.files))
    if not layout.takes_folder:
        return [own]
    single = "".join(_naming(layout))
    return list(dict.fromkeys([own, single, f"{single}.index.json"]))


def _naming(layout: Layout) -> tuple[str, str]:
    suffix = next((file.format.SUFFIX for file in layout.files.values()), "")
    return stem(layout.index_name or next(iter(layout.files))), suffix


def _shards_if_index(layout: Layout, name: str) -> list[str]:
    return shards_of(layout.path(name)) if name.endswith(".json") else []


def _is_own_file(layout: Layout, name: str) -> bool:
    """False for what lies behind a link to another folder, as that is not ours to remove."""
    folder = os.path.dirname(name)
    inside = os.path.normpath(os.path.join(os.path.realpath(layout.folder), folder))
    return os.path.isfile(layout.path(name)) and os.path.realpath(inside) == inside


def _place(path: str) -> str:
    """The one name of the folder entry at `path`, which may itself be a link."""
    folder, name = os.path.split(path)
    return os.path.join(os.path.realpath(folder), name)


def _link_chain(path: str) -> Iterator[str]:
    """Each folder entry that is passed on the way to a file. Replacing any would change it."""
    yield (place := _place(path))
    # A circle of links does not exist as a file.
    while os.path.islink(place) and os.path.exists(place):
        yield (place := _place(os.path.join(os.path.dirname(place), os.readlink(place))))
