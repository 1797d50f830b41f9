"""Writes modules to a file, as text or as bytecode."""

from __future__ import annotations

import os
from collections.abc import Sequence

from padfold._core import Module, print_parts
from padfold.errors import ArgumentError
from padfold.outputs import Outputs, Progress


def save(
    module: Module,
    path: str | os.PathLike[str],
    generic: bool,
    debuginfo: bool,
    progress: Progress | None,
) -> None:
    """This is `Module.save`."""
    inputs = [module._origin] if module._origin else []
    with Outputs([path], inputs=inputs, in_place=inputs) as outputs:
        write(outputs, os.fspath(path), [module], generic, debuginfo, progress)


def write(
    outputs: Outputs,
    path: str,
    modules: Sequence[Module],
    generic: bool,
    debuginfo: bool,
    progress: Progress | None,
) -> None:
    """The suffix of `path` picks the format."""
    if not path.endswith(".mlirbc"):
        outputs.write(path, print_parts(modules, generic, debuginfo), progress)
        return
    from padfold import bytecode

    if len(modules) != 1:
        raise ArgumentError(f"{path} is bytecode, which holds one module and not {len(modules)}")
    with bytecode.encoded(modules[0], path, debuginfo, progress) as document:
        outputs.write(path, document)
