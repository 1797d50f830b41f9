"""Reads the arrays that `--input` names."""

from __future__ import annotations

import io
import json
import os
from typing import Any

import numpy as np

from padfold.errors import FileError, ParseError


def read_array(source: str) -> Any:
    """A .npy file, or a number or nested list in JSON."""
    if not os.path.exists(source):
        try:
            return json.loads(source)
        except ValueError:
            pass
    try:
        with open(source, "rb") as file:
            # NumPy would seek, which a pipe cannot.
            return np.lib.format.read_array(file if file.seekable() else io.BytesIO(file.read()))
    except OSError as error:
        raise FileError(f"cannot read {source}: {error.strerror}") from None
    except (ValueError, MemoryError) as error:
        raise ParseError(f"{source} is not a .npy file of numbers: {error}") from None
