"""`padfold run`: execute a function on arrays from .npy files."""

from __future__ import annotations

import io
import json
import os
import sys
from typing import Any

import numpy as np

from padfold._core import load
from padfold._core.data import Document
from padfold.cli.common import Parser
from padfold.errors import ArgumentError, FileError, OptionError, ParseError
from padfold.interpreter import run
from padfold.interpreter.arguments import has_npy_form
from padfold.signatures import entry_function

_EXAMPLES = """\
padfold run model.mlir --input image.npy --output scores.npy
padfold run kernels.mlir --entry scale --input '[1, 2, 3]' --input 0.5"""


def _read(source: str) -> Any:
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


def _write(path: str, array: Any) -> None:
    encoded, document = io.BytesIO(), Document()
    np.save(encoded, array)
    document.write(encoded.getbuffer())
    document.save(path)


def _check_outputs(outputs: list[str], inputs: list[str]) -> None:
    """Before the run, so that a mistake costs no time and leaves no partial set of results."""
    taken = set(map(os.path.realpath, inputs))
    for path in outputs:
        real = os.path.realpath(path)
        if real in taken and real != os.devnull:
            raise OptionError(f"--output {path} would overwrite an input or another output")
        if os.path.isdir(real) or not os.path.isdir(os.path.dirname(real)):
            raise FileError(f"cannot write {path}: it is not a file in an existing directory")
        taken.add(real)


def main(argv: list[str]) -> int:
    parser = Parser("run", "Execute a function of a module on NumPy arrays.", _EXAMPLES)
    add = parser.add_argument
    add("model", metavar="IN", help="an MLIR file, or - for standard input")
    add("--entry", metavar="NAME", help="the function (default: main, or the only public one)")
    add(
        "--input",
        action="append",
        default=[],
        metavar="A.npy",
        help="one per argument: a file, a number or a JSON list",
    )
    add(
        "--output",
        action="append",
        default=[],
        metavar="R.npy",
        help="one per result (default: print the results)",
    )
    add("--exact", action="store_true", help="keep the loop order of float reductions")
    args = parser.parse_args(argv)

    _check_outputs(args.output, [path for path in (args.model, *args.input) if path != "-"])
    module = load(args.model)
    function = entry_function(module, args.entry)
    types = function.signature.results
    if args.output and len(args.output) != len(types):
        counts = f"{len(types)}, not {len(args.output)}"
        raise ArgumentError(
            f"@{function.symbol} needs one --output per result: {counts}", function.location
        )
    results = run(module, *map(_read, args.input), entry=args.entry, exact=args.exact)
    arrays = [x if has_npy_form(x.dtype) else x.astype(np.float32) for x in results]
    for path, array in zip(args.output, arrays, strict=False):
        _write(path, array)
    if not args.output:
        for position, (type, array) in enumerate(zip(types, arrays, strict=True)):
            shown = type.with_shape(array.shape) if type.is_tensor else type
            text = np.array2string(array, separator=", ", floatmode="unique")
            sys.stdout.write(f"result {position}: {shown}\n{text}\n")
    return 0
