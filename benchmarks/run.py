"""Measures padfold beside the peers that are installed, and checks each result first.

It needs GNU cp and time. All groups together take 14 GB in the temporary folder, and 7 GB of
memory if `mlir-opt` is on the PATH.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import alignment
import arrays
import checkpoints
import constants
import experts
import first_answers
import graphs
import models
import plans
import races
import scaling

SMALL_MODELS = sorted(Path(__file__).parent.parent.glob("examples/tiny_*.mlir"))


def main() -> None:
    groups: dict[str, Callable[[Path], None]] = {
        "constants": constants.run,
        "scaling": lambda work: scaling.run(work, args.chart),
        "models": lambda work: models.run(work, args.model or SMALL_MODELS),
        "races": lambda work: races.run(work, args.model or SMALL_MODELS),
        "first-answers": lambda work: first_answers.run(work, args.model or SMALL_MODELS),
        "plans": plans.run,
        "checkpoints": checkpoints.run,
        "alignment": alignment.run,
        "experts": experts.run,
        "arrays": lambda _: arrays.run(),
        "graphs": graphs.run,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=groups, default=list(groups))
    add("--model", nargs="+", type=Path, help="exports, beside NAME.in0.npy... and NAME.ref.npy")
    add("--chart", type=Path, help="draw the scaling figures into this SVG file")
    args = parser.parse_args()
    for name in args.only:
        with tempfile.TemporaryDirectory() as work:
            groups[name](Path(work))


if __name__ == "__main__":
    main()
