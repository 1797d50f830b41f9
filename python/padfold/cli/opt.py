"""`padfold opt`: read a model, run passes, write it."""

from __future__ import annotations

import sys
from argparse import Namespace
from typing import TYPE_CHECKING

import padfold
from padfold import _core, saving
from padfold.cli import parameters
from padfold.cli.common import Parser
from padfold.cli.progress import progress
from padfold.errors import OptionError
from padfold.outputs import Outputs

if TYPE_CHECKING:
    from padfold.rewriting.report import PassReport, Report

_EXAMPLES = """
padfold opt model.mlir --pack-matmuls -o packed.mlir
padfold opt model.mlir --set-input-shapes=1x128 --pack-matmuls --verify=strict -o packed.mlir
padfold opt model.mlir --pad-to-multiple=32 --stats --verify -o padded.mlir
padfold opt model.mlir --pad-ops="ops=linalg.matmul multiples=8,8,16" --remarks
padfold opt model.mlir --patterns mine.py --canonicalize -o out.mlir
"""


def _parser() -> Parser:
    about = "Rewrite a model. --pack-matmuls makes it run faster. With no pass, read and write it."
    parser = Parser("opt", about, _EXAMPLES)
    add = parser.add_argument
    add("input", metavar="IN", nargs="?", default="-", help="the model; - is standard input")
    add("-o", "--output", metavar="OUT", default="-", help="where to write; it may be IN")
    add("--remarks", action="store_true", help="say where and why a rewrite was declined")
    add("--stats", action="store_true", help="show counts, bytes and time per pass")
    add(
        "--verify",
        nargs="?",
        const=True,
        default=False,
        choices=["strict"],
        help="prove each rewrite; with =strict, fail on any that is not proved",
    )
    add(
        "--patterns",
        metavar="FILE.py",
        action="append",
        default=[],
        help="run the patterns in this file, at this point among the passes",
    )
    add("--reorder-sums", action="store_true", help="let a sum add its terms in another order")
    add("--split-input-file", action="store_true", help="treat each part between // ----- alone")
    add("--mlir-print-op-generic", action="store_true", help="write ops in generic form")
    add("--mlir-print-debuginfo", action="store_true", help="write locations")
    add("--allow-unregistered-dialect", action="store_true", help="accepted, and always so")
    parser.add_passes()
    parameters.add_arguments(parser)
    return parser


def main(argv: list[str]) -> int:
    args = _parser().parse_args(argv)
    if args.split_input_file and parameters.requested(args):
        raise OptionError("--split-input-file does not go with external parameters")
    steps = list(args.passes)
    for position, file in reversed(args.pattern_positions):
        from padfold.rewriting.loading import load_patterns

        steps[position:position] = load_patterns(file)
    files = parameters.files(args)
    # Claiming comes before reading, as it restores what a killed rewrite in place left aside.
    with Outputs(
        [*files.outputs, args.output],
        inputs=[args.input, *files.inputs],
        also_read=args.patterns,
        in_place=[args.input, *files.in_place],
    ) as outputs:
        split = args.split_input_file
        modules = _core.load_parts(args.input) if split else [_core.load(args.input)]
        with parameters.around(args, modules[0], outputs):
            for module in modules if steps or args.verify else ():
                _show(
                    padfold.rewrite(
                        module, steps, verify=args.verify, reorder_sums=args.reorder_sums
                    ),
                    args,
                )
        style = args.mlir_print_op_generic, args.mlir_print_debuginfo
        with progress(args.output) as callback:
            saving.write(outputs, args.output, modules, *style, callback)
    # A cycle outlives the process, which so ends without freeing each op.
    kept: list[object] = [modules]
    kept.append(kept)
    return 0


def _show(report: Report, args: Namespace) -> None:
    from padfold.rewriting.notes import notes_of

    lines = list(map(str, report.remarks)) if args.remarks else []
    for done in report.passes:
        lines += notes_of(done)
        if args.stats:
            lines += _stats(done)
    if args.verify:
        lines += map(str, report.unproved)
        counts = (
            f"{report.verdicts[verdict]} {verdict}" for verdict in ("proved", "tested", "unknown")
        )
        lines.append(f"verified: {', '.join(counts)}")
    sys.stderr.writelines(f"{line}\n" for line in lines)


def _stats(done: PassReport) -> list[str]:
    rows = {
        "ops": "{} -> {}".format(*done.ops),
        "constant bytes": "{} -> {}".format(*done.constant_bytes),
        **done.applied,
        "declined": len(done.remarks),
        **done.figures,
    }
    head = f"{done.name}: {done.applied.total()} rewrites in {done.seconds:.3f} s"
    return [head, *(f"  {label}: {figure}" for label, figure in rows.items())]
