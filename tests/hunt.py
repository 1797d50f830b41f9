"""Sends random programs through MLIR's own passes, and has `padfold check` judge each result.

    python tests/hunt.py --seed 1 --count 20000
    python tests/hunt.py --only=--linalg-specialize-generic-ops --count 500
    python tests/hunt.py --replay 1000000042

LLVM compiles both sides of each `differs` and each `proved`, and runs them. A `differs` that it
confirms is a finding. Findings are grouped by cause, and each group's shortest program is shrunk.
A verdict that LLVM contradicts is a bug of padfold's, and makes the exit status 1.
"""

import argparse
import math
import os
import random
import sys
import time
from collections import Counter, defaultdict
from functools import partial
from multiprocessing import Pool
from typing import NamedTuple

# The programs are tiny, so threads of BLAS would only compete with the other workers.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

from support.mlir import MLIR_22, on_each
from support.native import compile_programs
from support.programs import generate
from support.shrinking import shrink

import padfold
from padfold.interpreter import differences

# Each pass, with the themes of the programs that give it work. Those named `test` apply patterns
# that upstream ships as a library, for compilers to call.
PASSES = {
    "--canonicalize": "any layout layers packs tiles pads",
    "--cse": "any",
    "--sccp": "any",
    "--remove-dead-values": "tiles",
    "--arith-expand": "pads",
    "--int-range-optimizations": "any tiles",
    "--arith-unsigned-when-equivalent": "pads",
    "--convert-elementwise-to-linalg": "elementwise",
    "--convert-tensor-to-linalg": "pads",
    "--eliminate-empty-tensors": "layout",
    "--fold-tensor-subset-ops": "layout tiles",
    "--resolve-shaped-type-result-dims": "any layout",
    "--reify-result-shapes": "layout",
    "--linalg-fuse-elementwise-ops": "elementwise pads copies any",
    "--linalg-fold-unit-extent-dims": "copies layers pads",
    "--linalg-fold-unit-extent-dims=use-rank-reducing-slices": "copies layers",
    "--linalg-generalize-named-ops": "layers",
    "--linalg-specialize-generic-ops": "layers copies pads",
    "--linalg-inline-scalar-operands": "pads",
    "--linalg-block-pack-matmul=block-factors=2,3,2": "layers",
    "--simplify-depthwise-conv": "layers",
    "--loop-invariant-code-motion": "tiles",
    "--loop-invariant-subset-hoisting": "tiles",
    "--scf-for-loop-canonicalization": "tiles",
    "--scf-for-loop-peeling": "tiles",
    "--scf-for-loop-specialization": "tiles",
    "--test-linalg-data-layout-propagation": "packs",
    "--test-linalg-pad-fusion": "pads",
    "--test-linalg-rank-reduce-contraction-ops": "layers",
    "--test-linalg-transform-patterns=test-fold-into-pack-and-unpack": "packs",
    "--test-linalg-transform-patterns=test-simplify-pack-unpack-patterns": "packs",
    "--test-linalg-transform-patterns=test-swap-subtensor-padtensor": "layout",
    "--test-tensor-transform-patterns=test-reassociative-reshape-folding": "layout",
    "--test-tensor-transform-patterns=test-fold-consecutive-insert-extract-slice": "layout",
}
# What may run first, to bring a program into the forms that later passes see.
PREPARATIONS = [[], [], ["--convert-elementwise-to-linalg", "--linalg-generalize-named-ops"]]
BATCH = 100
"""Programs that go through one pass, in one call of `mlir-opt-22`."""
PER_SEED = 10**9
EFFORT = 0.02
CONFIRMED = "differs, and LLVM confirms it"
UNCOMPILED = "differs, and LLVM cannot run it"
MALFORMED = "the output is malformed"
OUR_BUGS = UNCONFIRMED, CONTRADICTED, CRASHED = (
    "DIFFERS, YET LLVM SEES NO DIFFERENCE",
    "PROVED, YET LLVM SEES A DIFFERENCE",
    "THE CHECK FAILED",
)


class Trial(NamedTuple):
    number: int
    flag: str
    before: str
    after: str
    inputs: list


def transformed(flags, texts):
    return on_each([MLIR_22, *flags], texts)


def trials(numbers, only=None):
    """Those of one batch that MLIR 22 reads. `after` is None if the pass fails or crashes."""
    rng = random.Random(numbers[0] // BATCH)
    choices = [(flag, theme) for flag, themes in PASSES.items() for theme in themes.split()]
    choices = [one for one in choices if only in (None, one[0])] or [(only, None)]
    # Tiled loops take four times as long to check.
    ((flag, theme),) = rng.choices(choices, [1 if theme == "tiles" else 4 for _, theme in choices])
    programs = [generate(number, theme) for number in numbers]
    texts = transformed(rng.choice(PREPARATIONS), [program.text for program in programs])
    read = [
        (n, text, it.inputs) for n, text, it in zip(numbers, texts, programs, strict=True) if text
    ]
    afters = transformed([flag], [text for _, text, _ in read])
    return [Trial(n, flag, text, new, x) for (n, text, x), new in zip(read, afters, strict=True)]


def is_readable(text):
    """A pass may write a constant of no static shape, or operands that disagree on an extent."""
    try:
        padfold.parse(text)
    except (padfold.ParseError, padfold.VerifyError):
        return False
    return True


def checked(before, after):
    sides = padfold.parse(before, "before.mlir"), padfold.parse(after, "after.mlir")
    return padfold.check(*sides, effort=EFFORT, timeout=math.inf).functions[0]


def disagree(old, new, inputs):
    """Whether two compiled programs give other results. None if the first one crashes."""
    if (olds := old(inputs)) is None:
        return None
    news = new(inputs)
    return news is None or any(
        x.shape != y.shape or differences(x, y).any() for x, y in zip(olds, news, strict=True)
    )


def llvm_confirms(before, after, counterexample):
    """None if LLVM cannot compile both. A bad index or size stops a program only with checks."""
    if counterexample is None:
        return None
    pair = compile_programs([before, after], checks_bounds=counterexample.result is None)
    return disagree(*pair, counterexample.inputs) if all(pair) else None


def cause_of(flag, result):
    """The pass, what goes wrong, and the op at which it starts."""
    found, place = result.counterexample, result.place
    fault = "a trap" if found.result is None else "a shape" if found.index is None else "a value"
    return flag, fault, place.before.op if place else ""


def judged(trial):
    """The outcome, and then its cause if it needs a look. A proof is yet to be put to LLVM."""
    if trial.after in (None, trial.before):
        return ("unchanged" if trial.after else "the pass fails",)
    if not is_readable(trial.after):
        return MALFORMED, trial.flag
    try:
        result = checked(trial.before, trial.after)
    except Exception as error:
        return CRASHED, repr(error)[:100]
    if result.verdict != "differs":
        return (result.verdict,)
    if (confirms := llvm_confirms(trial.before, trial.after, result.counterexample)) is None:
        return UNCOMPILED, trial.flag
    return CONFIRMED if confirms else UNCONFIRMED, *cause_of(trial.flag, result)


def hunt(numbers, only=None):
    """How many programs had each outcome, and the trials that need a look, with their causes."""
    outcomes = [(judged(trial), trial) for trial in trials(numbers, only)]
    proved = [at for at, (outcome, _) in enumerate(outcomes) if outcome == ("proved",)]
    texts = [text for at in proved for text in (outcomes[at][1].before, outcomes[at][1].after)]
    functions = compile_programs(texts)
    for at, old, new in zip(proved, functions[::2], functions[1::2], strict=True):
        trial = outcomes[at][1]
        is_wrong = disagree(old, new, trial.inputs) if old and new else None
        agreement = "proved, and LLVM " + ("cannot run it" if is_wrong is None else "agrees")
        outcomes[at] = (CONTRADICTED, trial.flag) if is_wrong else (agreement,), trial
    counts = Counter(outcome for (outcome, *_), _ in outcomes)
    counts["not read by MLIR 22"] = len(numbers) - len(outcomes)
    return counts, [(cause, trial) for cause, trial in outcomes if cause[1:]]


def first_finding(flag, texts):
    for at, (before, after) in enumerate(zip(texts, transformed([flag], texts), strict=True)):
        found = after and is_readable(after) and checked(before, after).counterexample
        if found and llvm_confirms(before, after, found):
            return at
    return None


def first_malformed(flag, texts):
    afters = enumerate(transformed([flag], texts))
    return next((at for at, after in afters if after and not is_readable(after)), None)


def report(group):
    """A heading with the programs' numbers, and the shortest of them, shrunk if it is a finding."""
    cause, members = group
    trial = min(members, key=lambda it: len(it.before))
    before = trial.before
    if cause[0] == CONFIRMED:
        before = shrink(before, partial(first_finding, trial.flag))
    elif cause[0] == MALFORMED:
        before = shrink(before, partial(first_malformed, trial.flag))
    numbers = " ".join(str(it.number) for it in [trial, *members[:4]])
    heading = f"// {', '.join(filter(None, cause))}: {len(members)} programs, such as {numbers}"
    return f"{heading}\n{shown(trial.flag, before)}"


def shown(flag, before):
    (after,) = transformed([flag], [before])
    try:
        verdict = checked(before, after) if after else "nothing"
    except Exception as error:
        verdict = error
    return f"{before}// {flag} gives\n{after or ''}{verdict}\n"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=20_000)
    parser.add_argument("--only", metavar="FLAG", help="try just this pass of mlir-opt-22")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--replay", type=int, metavar="NUMBER", help="show one program")
    args = parser.parse_args()
    if args.replay is not None:
        (trial,) = trials([args.replay], args.only)
        return print(shown(trial.flag, trial.before))

    numbers = range(args.seed * PER_SEED, args.seed * PER_SEED + args.count)
    batches = (numbers[at : at + BATCH] for at in range(0, args.count, BATCH))
    start, total, groups = time.monotonic(), Counter(), defaultdict(list)
    # A worker is replaced now and then, as it keeps each library that it has loaded.
    with Pool(args.jobs, maxtasksperchild=40) as pool:
        for counts, notable in pool.imap(partial(hunt, only=args.only), batches):
            total += counts
            for cause, trial in notable:
                if cause not in groups or cause[0] != CONFIRMED:
                    print(trial.number, *cause, file=sys.stderr)
                groups[cause].append(trial)
            print(f"{total.total()} programs in {time.monotonic() - start:.0f} s", file=sys.stderr)
        for text in pool.imap(report, sorted(groups.items())):
            print(text, flush=True)
    for outcome, count in total.most_common():
        print(f"// {count:6} {outcome}")
    return int(any(cause[0] in OUR_BUGS for cause in groups))


if __name__ == "__main__":
    sys.exit(main())
