"""Gives each program of a check the weights in its parameter files."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import NamedTuple

from padfold._core import load
from padfold._core.compare import data_digest
from padfold._core.data import Data
from padfold.ir import Module
from padfold.parameters.files import Files, Parameters

__all__ = ["Bound", "Files", "bound", "unread_change"]


class Bound(NamedTuple):
    module: Module
    unread: Mapping[tuple[str, str], Data]
    """By scope and key, the parameters in its files that do not read as constants."""


def bound(source: Module | str | os.PathLike[str], files: Files) -> Bound:
    """A module that was passed in stays as it is."""
    module = source if isinstance(source, Module) else load(source)
    if not (files := files if isinstance(files, str | os.PathLike | Mapping) else list(files)):
        return Bound(module, {})
    module = module.clone() if module is source else module
    return Bound(module, Parameters(module, files)._unread)


def unread_change(before: Bound, after: Bound) -> str | None:
    """A proof takes such parameters for equal if their names are, so their bytes must be too."""
    for scope, key in sorted({*before.unread, *after.unread}):
        old, new = (side.unread.get((scope, key)) for side in (before, after))
        if old is None or new is None or data_digest(old) != data_digest(new):
            return f"the parameter {key!r} does not read as a constant, and is not the same in both"
    return None
