"""`padfold batch`: rewrite many models and checkpoints, on one machine or many."""

from __future__ import annotations

import os
import sys
import time
from argparse import Namespace
from typing import TYPE_CHECKING

from padfold import interrupts
from padfold.batch import pools
from padfold.batch.inputs import all_jobs, find_groups
from padfold.batch.job import Options
from padfold.batch.report import problems, report, summary
from padfold.batch.run import Batch
from padfold.cli.align_flags import add_align_flags, align_keywords, require_multiple
from padfold.cli.common import Parser
from padfold.cli.progress import progress
from padfold.errors import OptionError
from padfold.outputs import Outputs
from padfold.rewriting.loading import load_patterns
from padfold.weights import load_recipe
from padfold.weights.sharding import json_document

if TYPE_CHECKING:
    from padfold.align.request import Request

_EXAMPLES = """\
padfold batch models/ --out-dir packed/ --pack-matmuls --jobs 4
padfold batch hub/ --out-dir aligned/ --tensor-parallel 8 --group-size 128
padfold batch checkpoints/ --out-dir out/ --recipe recipe.toml --scheduler tcp://head:8786"""


def main(argv: list[str]) -> int:
    parser = Parser("batch", "Rewrite many files. A second run does what is left.", _EXAMPLES)
    add = parser.add_argument
    add("inputs", metavar="IN", nargs="+", help="models, checkpoints, and folders of them")
    add("--out-dir", metavar="DIR", required=True, help="where outputs go, laid out as the inputs")
    add("--recipe", metavar="FILE", help="rules for the checkpoints, in TOML")
    add("--move-quantised", action="store_true", help="as in weights")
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
    add("--reorder-sums", action="store_true", help="as in opt")
    parser.add_overwrite()
    add_align_flags(parser)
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
    for_models = tuple(steps), args.verify, args.reorder_sums
    options = Options(*for_models, tuple(rules), args.move_quantised, _request(args))
    groups = find_groups(args.inputs, args.out_dir, options, args.report)
    jobs = all_jobs(groups)
    if args.report:
        real = os.path.realpath(args.report)
        if any(os.path.realpath(path) == real for job in jobs for path in (job.source, job.output)):
            raise OptionError(f"--report {args.report} is also an input or an output")
    settings = [*filter(None, [args.recipe]), *(step for step in steps if isinstance(step, str))]
    settings += dict.fromkeys(path for job in jobs for path in job.aligned_by)
    outputs = Outputs(also_read=[*settings, *(job.source for job in jobs)])
    batch, cut_short = Batch(groups, options, outputs, overwrite=args.overwrite), None
    reports = [args.report] if args.report else []

    # The report may lie in a folder that entering `outputs` makes.
    with outputs, Outputs(reports, also_read=settings, is_exclusive=True) as reporting:
        batch.plan(args.out_dir)
        if args.scheduler:
            workers = pools.cluster(options, args.scheduler)
        else:
            workers = pools.local(options, args.jobs, len(batch.pending))
        try:
            with workers as pool, progress(args.out_dir) as callback:
                batch.run(pool, args.jobs, callback)
        except (pools.PoolLost, KeyboardInterrupt) as error:
            cut_short = error
        with interrupts.deferred():
            results = batch.close(has_workers=bool(cut_short and args.scheduler))
        result = report(results, time.perf_counter() - start)
        if args.report:
            reporting.write(args.report, json_document(result))
    try:
        print(summary(result), file=sys.stderr if args.report == "-" else sys.stdout, flush=True)
        for line in problems(result):
            print(line, file=sys.stderr)
    except OSError:
        # After SIGHUP the terminal is gone.
        if not cut_short:
            raise
    if cut_short:
        raise cut_short
    return int(result["counts"]["failed"] > 0)


def _request(args: Namespace) -> Request | None:
    if not (keywords := align_keywords(args)):
        return None
    from padfold.align.architecture import load_architecture
    from padfold.align.request import Request

    require_multiple(args)
    if args.recipe:
        raise OptionError("a batch applies a recipe or aligns, and not both; run it once for each")
    if args.architecture:
        load_architecture(args.architecture)
    for key in keywords.keys() & {"base", "architecture"}:
        keywords[key] = os.path.abspath(keywords[key])
    return Request.of(**keywords)
