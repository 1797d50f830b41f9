"""Arrays as .npy files."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from padfold._core.data import Document
from padfold.outputs.paths import AnyPath
from padfold.outputs.publisher import Outputs, document_of
from padfold.outputs.records import Records
from padfold.outputs.sets import FileSet


def npy_document(array: NDArray[Any]) -> Document:
    encoded = io.BytesIO()
    np.save(encoded, array)
    return document_of(encoded.getbuffer())


def save_arguments(
    folder: AnyPath,
    arguments: Mapping[str, Sequence[NDArray[Any]]],
    *,
    inputs: Iterable[AnyPath] = (),
    overwrite: bool = False,
) -> list[str]:
    """Writes the arrays of each stem as `STEM.in0.npy` and so on, and returns the paths."""
    files = {
        f"{stem}.in{position}.npy": (f"{stem}.in*.npy", array)
        for stem, arrays in arguments.items()
        for position, array in enumerate(arrays)
    }
    if files:
        outputs, parts = Outputs(inputs=inputs), {name: of for name, (of, _) in files.items()}
        saved = FileSet(outputs, os.fspath(folder), parts, overwrite=overwrite)
        with outputs:
            saved.check(Records(saved.folder))
            for name, (_, array) in files.items():
                saved.write(name, npy_document(array), None, outputs.access)
            saved.publish()
    return [os.path.join(folder, name) for name in files]
