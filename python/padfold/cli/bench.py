"""`padfold bench`: what the passes gain, once IREE has compiled the model for this CPU."""

from __future__ import annotations

import math
import os
import shlex
import sys
import tempfile
from argparse import Namespace

import padfold
from padfold._core.data import Document, Source
from padfold.bench import compiling, racing, reports
from padfold.bench.inputs import arguments_of
from padfold.bench.racing import OURS, Result
from padfold.bench.runner import Job
from padfold.bench.weights import Weights
from padfold.cli.arrays import read_array
from padfold.cli.common import Parser
from padfold.cli.parameters import scoped
from padfold.cli.progress import step
from padfold.cli.tables import table
from padfold.errors import Error, OptionError
from padfold.outputs import Outputs, document_of
from padfold.parameters.files import files_of
from padfold.passes import PackMatmuls
from padfold.rewriting.notes import notes_of
from padfold.signatures import entry_function

_EXAMPLES = """
padfold bench model.mlir
padfold bench model.mlir --pack-matmuls --reorder-sums --input image.npy -o model.vmfb
padfold bench model.mlir --parameters model=weights.safetensors --threads 4 --json bench.json
"""


def _parser() -> Parser:
    summary = "Compile a model with and without the passes (--pack-matmuls by default), and race."
    parser = Parser("bench", summary, _EXAMPLES)
    add = parser.add_argument
    add("model", metavar="MODEL", help="an MLIR file")
    add("-o", "--output", metavar="OUT.vmfb", help="keep the build of the rewritten model")
    add("--entry", metavar="NAME", help="the function (default: main, or the only public one)")
    add("--threads", type=int, default=1, help="to run the model on (default: 1)")
    add("--seconds", type=float, default=5, help="to time the builds for (default: 5)")
    add("--tolerance", type=float, help="how far answers may differ, over their largest element")
    add("--reorder-sums", action="store_true", help="let a sum add its terms in another order")
    add("--json", metavar="FILE", help="write a JSON report; - prints it in place of the table")
    for flag, metavar, text in (
        ("--input", "A.npy", "one per argument: a file or a JSON list (default: random)"),
        ("--parameters", "[SCOPE=]FILE", "the model's external weights"),
        ("--parameters-out", "[SCOPE=]FILE", "keep the weights that the build of -o needs"),
        ("--rival", "NAME=FLAGS", "also compile the model as it is with these flags of IREE"),
    ):
        add(flag, metavar=metavar, action="append", default=[], help=text)
    parser.add_passes()
    return parser


def main(argv: list[str]) -> int:
    args = _parser().parse_args(argv)
    _check(args)
    rivals = _rivals(args.rival)
    compiling.require_iree()
    kept = [args.output, *(scoped(text)[1] for text in args.parameters_out), args.json]
    read = [args.model, *args.input, *files_of(scoped(text)[1] for text in args.parameters)]
    with (
        Outputs([path for path in kept if path], inputs=read) as outputs,
        tempfile.TemporaryDirectory(prefix="padfold-bench-") as folder,
    ):
        results = _race(args, rivals, folder, outputs)
        if args.json != "-":
            print(table(reports.rows(results), "<>>>>"), *reports.conclusions(results), sep="\n")
        # Raising leaves every output unwritten.
        if failure := results[OURS].failure:
            raise Error(f"the build of the rewritten model is of no use, as {failure}")
        if all(result.difference is None for name, result in results.items() if name != OURS):
            raise Error("no build of the model as it is runs, so no answer can be compared")
        if args.json:
            report = reports.as_json(args.model, args.threads, results)
            outputs.write(args.json, document_of(report.encode()))
    return 0


def _check(args: Namespace) -> None:
    if not os.path.isfile(args.model) and (args.model == "-" or os.path.exists(args.model)):
        raise OptionError(f"the model is read several times, so it must be a file: {args.model}")
    if args.threads < 1 or not 0 <= args.seconds < math.inf or not (args.tolerance or 0) >= 0:
        raise OptionError("--threads must be positive, and --seconds and --tolerance not negative")
    if args.output == "-":
        raise OptionError("-o needs a file")
    if bool(args.parameters_out) != bool(args.output and args.parameters):
        raise OptionError("give --parameters-out if you give both -o and --parameters, else not")


def _rivals(texts: list[str]) -> dict[str, list[str]]:
    rivals = {"export": [], "data tiling": [compiling.DATA_TILING]}
    for text in texts:
        name, _, flags = text.partition("=")
        if name in (*rivals, OURS, "") or not flags:
            raise OptionError(f"--rival takes a new name and flags, as in 'early=--flag': {text!r}")
        try:
            rivals[name] = shlex.split(flags)
        except ValueError as error:
            raise OptionError(f"--rival {name}: {error}") from None
    return rivals


def _race(
    args: Namespace, rivals: dict[str, list[str]], folder: str, outputs: Outputs
) -> dict[str, Result]:
    module, arrays = padfold.load(args.model), list(map(read_array, args.input))
    tolerance = racing.usual_tolerance(module) if args.tolerance is None else args.tolerance
    weights = Weights(module, [*map(scoped, args.parameters)], [*map(scoped, args.parameters_out)])
    passes = args.passes or [PackMatmuls()]
    for done in padfold.rewrite(module, passes, reorder_sums=args.reorder_sums).passes:
        sys.stderr.writelines(f"{line}\n" for line in notes_of(done))
    function = entry_function(module, args.entry)
    entry, arguments = function.symbol, arguments_of(function, arrays)
    ours = weights.save(folder)
    module.save(rewritten := os.path.join(folder, "rewritten.mlir"))

    source = os.path.abspath(args.model)
    builds = {name: (source, flags, weights.given) for name, flags in rivals.items()}
    builds[OURS] = rewritten, [], {scope: [path] for scope, path in ours.items()}
    results, jobs = {}, {}
    for number, (name, (source, flags, files)) in enumerate(builds.items(), 1):
        binary = os.path.join(folder, f"{number}.vmfb")
        with step(f"compiling {number} of {len(builds)}: {name}"):
            results[name] = Result(failure=compiling.compile_model(source, flags, binary))
        if not results[name].failure:
            jobs[name] = Job(binary, entry, arguments, files, args.threads)
    with step("timing"):
        results |= racing.race(jobs, args.seconds, tolerance)
    if args.output and not results[OURS].failure:
        copies = {args.output: jobs[OURS].binary}
        copies |= {path: ours[x] for x, path in weights.kept.items()}
        for path, made in copies.items():
            content, document = Source(made), Document()
            document.copy(content, 0, content.size)
            outputs.write(path, document)
    return results
