"""MLIR bytecode, by way of text and `iree-opt`.

Each dialect versions its own ops in bytecode, so only MLIR's tools can convert it. `load` comes
here for a file that starts as bytecode does, and `save` for a name that ends in `.mlirbc`.
"""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO

from padfold._core import Module, save_parts
from padfold._core.data import Document, Source, remove_on_abort
from padfold.errors import ArgumentError, Error, FileError, Location, ParseError


def read(name: str, content: bytes | None) -> IO[bytes]:
    """A temporary file with the text of the file `name`, or of `content` if that is given."""
    source = os.path.abspath(name) if content is None else "-"
    text = tempfile.NamedTemporaryFile(suffix=".mlir")  # noqa: SIM115
    remove_on_abort(text.name)
    try:
        if failure := _convert(name, [source, "--mlir-print-debuginfo"], text, content):
            raise ParseError(f"iree-opt cannot read this bytecode: {failure}", Location(name, 1, 1))
    except BaseException:
        text.close()
        raise
    return text


def write(
    modules: Sequence[Module],
    path: str | os.PathLike[str],
    debuginfo: bool,
    progress: Callable[[int, int], object] | None,
) -> None:
    """Replaces `path` in one step, once the whole conversion has worked."""
    name = os.fspath(path)
    if len(modules) != 1:
        raise ArgumentError(f"{name} is bytecode, which holds one module and not {len(modules)}")
    _tool(name)
    with tempfile.TemporaryDirectory() as folder:
        text, code = Path(folder, "model.mlir"), Path(folder, "model.bin")
        for temporary in (text, code, folder):
            remove_on_abort(temporary)
        save_parts(modules, text, False, debuginfo, progress)
        # An op without a location would get its place in the temporary file.
        flags = ["--emit-bytecode", *(() if debuginfo else ["--strip-debuginfo"])]
        with code.open("wb") as output:
            if failure := _convert(name, [str(text), *flags], output):
                raise Error(f"cannot write {name} as bytecode, as iree-opt refuses it: {failure}")
        text.unlink()
        source, document = Source(code), Document()
        document.copy(source, 0, source.size)
        document.save(path)


def _tool(name: str) -> str:
    try:
        from iree.compiler.tools import binaries
    except ImportError:
        raise FileError(
            f"{name} is MLIR bytecode, which needs the extra padfold[iree]: "
            "pip install iree-base-compiler"
        ) from None
    tool: str = binaries.find_tool("iree-opt")
    return tool


def _convert(
    name: str, arguments: Sequence[str], output: IO[bytes], content: bytes | None = None
) -> str | None:
    """Runs the tool, and returns its complaint if it fails."""
    command = [_tool(name), *arguments, "--allow-unregistered-dialect", "--mlir-disable-threading"]
    done = subprocess.run(command, input=content or b"", stdout=output, stderr=subprocess.PIPE)
    if done.returncode == 0:
        return None
    messages = done.stderr.decode(errors="replace")
    cause = re.search(r"error: (.{1,400})", messages)
    return cause[1] if cause else messages.strip()[:400] or f"exit status {done.returncode}"
