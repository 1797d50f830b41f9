"""`padfold batch`: rewrite many models and checkpoints, on one machine or many."""

from __future__ import annotations

import json
import os
import sys
import time

from padfold._core.data import Document
from padfold.batch import pools
from padfold.batch.inputs import find_jobs
from padfold.batch.job import Options
from padfold.batch.report import problems, report, summary
from padfold.batch.run import Batch
from padfold.cli.common import Parser, progress
from padfold.errors import FileError, OptionError
from padfold.rewriting.loading import load_patterns
from padfold.weights import load_recipe
from padfold.weights.files import file_errors, same_file

_EXAMPLES = """\
padfold batch models/ --out-dir padded/ --pad-to-multiple=32 --jobs 4
padfold batch checkpoints/ --out-dir out/ --recipe recipe.toml --scheduler tcp://head:8786"""


def main(argv: list[str]) -> int:
    parser = Parser("batch", "Rewrite many files. A second run does what is left.", _EXAMPLES)
    add = parser.add_argument
    add("inputs", metavar="IN", nargs="+", help="models, checkpoints, and folders of them")
    add("--out-dir", metavar="DIR", required=True, help="where outputs go, laid out as the inputs")
    add("--recipe", metavar="FILE", help="rules for the checkpoints, in TOML")
    add(
        "--patterns",
        metavar="FILE.py",
        action="append",
        help="run these patterns, among the passes",
    )
    add("--verify", nargs="?", const=True, default=False, choices=["strict"], help="as in opt")
    add("--report", metavar="FILE", help="write what became of each file, as JSON")
    add("-j", "--jobs", metavar="N", type=int, help="files at a time (default: one for each core)")
    add("--scheduler", metavar="ADDRESS", help="run on a Dask cluster that shares these files")
    parser.add_passes()
    args = parser.parse_args(argv)
    if args.jobs is not None and args.jobs < 1:
        raise OptionError(f"--jobs must be at least 1, not {args.jobs}")

    start = time.perf_counter()
    # A mistake in these would fail every file alike, so it is better met now.
    steps = list(args.passes)
    for position, path in reversed(args.pattern_positions):
        load_patterns(path)
        steps.insert(position, os.path.abspath(path))
    rules = load_recipe(args.recipe) if args.recipe else ()
    options = Options(tuple(steps), args.verify, tuple(rules))
    jobs = find_jobs(args.inputs, args.out_dir)
    if args.report:
        paths = [p for job in jobs for p in (job.source, os.path.join(job.out_dir, job.name))]
        if any(same_file(args.report, path) for path in paths):
            raise OptionError(f"--report {args.report} is also an input or an output")
    with file_errors("make the folder", args.out_dir):
        os.makedirs(args.out_dir, exist_ok=True)
    if args.report and not os.path.isdir(os.path.dirname(args.report) or "."):
        raise FileError(f"cannot write {args.report}: its folder does not exist")

    batch = Batch(jobs, options)
    if args.scheduler:
        pool = pools.cluster(options, args.scheduler)
    else:
        pool = pools.local(options, args.jobs, len(batch.pending))
    with pool as submit, progress(args.out_dir) as callback:
        batch.run(submit, args.jobs, callback)

    result = report(batch.outcomes, time.perf_counter() - start)
    print(summary(result), file=sys.stderr if args.report == "-" else sys.stdout, flush=True)
    for line in problems(result):
        print(line, file=sys.stderr)
    if args.report:
        document = Document()
        document.write(json.dumps(result, indent=2).encode() + b"\n")
        document.save(args.report)
    return int(result["counts"]["failed"] > 0)
