"""Reads batch records of version 1, which all lie at the top of the output folder.

They tell which files padfold wrote, so those are replaced without `--overwrite`. None is current,
since it comes from another version of padfold.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress

from padfold.batch.inputs import Group, is_input
from padfold.batch.staging import discard
from padfold.checkpoints.index import CONFIG, is_index
from padfold.outputs.paths import HIDDEN, is_inside
from padfold.outputs.records import FileRecord, Records, place_of


class OldRecords:
    def __init__(self, out_dir: str) -> None:
        self._out_dir = os.path.abspath(out_dir)
        self._records = [r for r in Records(out_dir).by_name.values() if r.part_of is None]

    def hand_to(self, groups: list[Group], records: Mapping[str, Records]) -> None:
        """Adds each to the records of the folder where its file's record now belongs."""
        homes = {os.path.join(g.folder, name): g.folder for g in groups for name in g.parts()}
        paths = {os.path.join(self._out_dir, record.name): record for record in self._records}
        for path, record in paths.items():
            is_side_file = not is_input(path) and not (is_index(path) and "index" in record.name)
            folder = os.path.dirname(path)
            # A side file belongs to the nearest model above it.
            while is_side_file and folder != self._out_dir and _config(folder) not in paths:
                folder = os.path.dirname(folder)
            if (known := records.get(folder := homes.get(path, folder))) is not None:
                name = os.path.relpath(path, folder)
                if is_inside(known.folder, name):
                    known.add(record._replace(name=name, with_folder=is_side_file))

    def remove_outdated(self) -> None:
        """Deletes those whose files have been replaced, and what a killed run of that time left."""
        if self._records:
            discard(os.path.join(self._out_dir, HIDDEN, "partial"))
            now = Records(self._out_dir).by_name
            for record in self._records:
                if self._is_outdated(now.get(record.name)):
                    with suppress(OSError):
                        os.unlink(os.path.join(self._out_dir, place_of(record.name)))

    def _is_outdated(self, record: FileRecord | None) -> bool:
        if record is None or record.part_of is not None:
            return False
        return not record.describes(os.path.join(self._out_dir, record.name))


def _config(folder: str) -> str:
    return os.path.join(folder, CONFIG)
