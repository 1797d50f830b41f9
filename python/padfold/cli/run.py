"""`padfold run`: execute a function on arrays from .npy files."""

from __future__ import annotations

import sys
from argparse import Namespace

import numpy as np

from padfold._core import load
from padfold.cli.arrays import read_array
from padfold.cli.common import Parser
from padfold.errors import ArgumentError
from padfold.interpreter import run
from padfold.interpreter.arguments import has_npy_form
from padfold.outputs import Outputs
from padfold.outputs.npy import npy_document
from padfold.signatures import entry_function

_EXAMPLES = """\
padfold run model.mlir --input image.npy --output scores.npy
padfold run kernels.mlir --entry scale --input '[1, 2, 3]' --input 0.5"""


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

    with Outputs(args.output, inputs=[args.model, *args.input]) as outputs:
        _run(args, outputs)
    return 0


def _run(args: Namespace, outputs: Outputs) -> None:
    module = load(args.model)
    function = entry_function(module, args.entry)
    types = function.signature.results
    if args.output and len(args.output) != len(types):
        counts = f"{len(types)}, not {len(args.output)}"
        raise ArgumentError(
            f"@{function.symbol} needs one --output per result: {counts}", function.location
        )
    results = run(module, *map(read_array, args.input), entry=args.entry, exact=args.exact)
    arrays = [x if has_npy_form(x.dtype) else x.astype(np.float32) for x in results]
    for path, array in zip(args.output, arrays, strict=False):
        outputs.write(path, npy_document(array))
    if not args.output:
        for position, (type, array) in enumerate(zip(types, arrays, strict=True)):
            shown = type.with_shape(array.shape) if type.is_tensor else type
            text = np.array2string(array, separator=", ", floatmode="unique")
            sys.stdout.write(f"result {position}: {shown}\n{text}\n")
