"""MLIR bytecode, by way of text and `iree-opt`.

Each dialect versions its own ops in bytecode, so only MLIR's tools can convert it. `load` comes
here for a file that starts as bytecode does, and `save` for a name that ends in `.mlirbc`.
"""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO

from padfold._core import Module, print_parts
from padfold._core.data import Document, Source, remove_on_abort
from padfold.errors import Error, FileError, Location, ParseError
from padfold.outputs import Progress, file_errors

# After its mark and its version, bytecode names what wrote it, as in `MLIR22.1.8`.
_PRODUCER = re.compile(rb"MLIR(\d[\w.]*)")
_HEADER_BYTES = 64


def read(name: str, content: bytes | None) -> IO[bytes]:
    """A temporary file with the text of the file `name`, or of `content` if that is given."""
    source = os.path.abspath(name) if content is None else "-"
    text = tempfile.NamedTemporaryFile(suffix=".mlir")  # noqa: SIM115
    remove_on_abort(text.name)
    try:
        try:
            failure = _convert(name, [source, "--mlir-print-debuginfo"], text, content)
        except FileError as error:
            raise FileError(f"{error.message}\n{_advice(name, content)}") from None
        if failure:
            cause = f"iree-opt cannot read this bytecode: {failure}\n{_advice(name, content)}"
            raise ParseError(cause, Location(name, 1, 1))
    except BaseException:
        text.close()
        raise
    return text


@contextmanager
def encoded(
    module: Module, name: str, debuginfo: bool, progress: Progress | None
) -> Iterator[Document]:
    """The bytecode for the output `name`. It lies in a temporary file until the block ends."""
    _tool(name)
    with file_errors("write", name), tempfile.TemporaryDirectory() as folder:
        text, code = os.path.join(folder, "model.mlir"), os.path.join(folder, "model.bin")
        for temporary in (folder, text, code):
            remove_on_abort(temporary)
        with open(text, "xb"):
            print_parts([module], False, debuginfo).fill(text, text, progress)
        # An op without a location would get its place in the temporary file.
        flags = ["--emit-bytecode", *(() if debuginfo else ["--strip-debuginfo"])]
        with open(code, "xb") as output:
            if failure := _convert(name, [text, *flags], output):
                raise Error(f"cannot write {name} as bytecode, as iree-opt refuses it: {failure}")
        os.unlink(text)
        source, document = Source(code), Document()
        document.copy(source, 0, source.size)
        yield document


def _advice(name: str, content: bytes | None) -> str:
    """Bytecode is safe only with the MLIR that wrote it, and IREE brings a version of its own."""
    found = _PRODUCER.search(content or Source(name).read(0, _HEADER_BYTES), 0, _HEADER_BYTES)
    writer = f"MLIR {found[1].decode()}" if found else "the MLIR that wrote it"
    source = name if os.path.isfile(name) else "model.mlirbc"
    source = os.path.join(os.curdir, source) if source.startswith("-") else source
    text = f"{source.removesuffix('.mlirbc')}.mlir"
    # The command must not replace a file, such as the text that the bytecode was made from.
    while os.path.lexists(text):
        text = f"{text.removesuffix('.mlir')}.text.mlir"
    command = shlex.join(["mlir-opt", source, "--allow-unregistered-dialect", "-o", text])
    return f"To read it as text, convert it with the tool of {writer}: {command}"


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
