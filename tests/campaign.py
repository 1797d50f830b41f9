"""Sends random programs through random passes, and reports wrong values and invalid output.

    python tests/campaign.py --seed 1 --seconds 3600
    python tests/campaign.py --seed 1 --skip 50000 --count 50000
    python tests/campaign.py --replay 1000000042

Each program has a number, from which it and its passes follow. The interpreter compares its
results before and after, bit for bit. IREE's MLIR and `mlir-opt-22` must each accept the output, if
they accept the program. One program in eight is a few layers of a network, which is packed for a
target. The exit status is 1 if any program fails.
"""

import argparse
import os
import random
import signal
import sys
import time
from collections import Counter
from multiprocessing import Pool

# The programs are tiny, so threads of BLAS would only compete with the other workers.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

from support.mlir import Judge
from support.pipelines import apply_pass, check_output, pack_network, random_order, results_of
from support.programs import generate, generate_network

import padfold
from padfold.patterns.pad import search

# One program in a hundred would keep Z3 looking for padding values longer than the others take
# together. With less time the search gives up sooner, and whatever it does find is still tested.
search._SECONDS = search._FLOAT_GUESS_SECONDS = 0.01

BATCH = 250
"""Programs per call of `mlir-opt-22`."""
PER_SEED = 10**9
PER_NETWORK = 8
HANG_SECONDS = 20


def hang(*_):
    raise TimeoutError(f"it took more than {HANG_SECONDS} s of processor time")


def processor_time():
    """Of this process and of the tools that it has run."""
    return sum(os.times()[:4])


def try_program(number, judge, applied, note=None):
    """Returns whether the passes changed it. `applied` gains the rewrites, by their patterns.

    Only the last output is checked, to save time, unless there is a `note` to show each step to.
    """
    is_network, rng = number % PER_NETWORK == 0, random.Random(number)
    program = generate_network(number) if is_network else generate(number, junk=True)
    module, show = padfold.parse(program.text), note or (lambda _: None)
    names = [None, *random_order(rng)[: rng.choice([0, 0, 1])]] if is_network else random_order(rng)
    before = after = str(module)
    show(program)
    for count, name in enumerate(names, 1):
        if name is None:
            applied += pack_network(program, module, rng, show).applied
        else:
            applied += apply_pass(name, module, program.inputs, rng, show).applied
        if (note or count == len(names)) and (after := str(module)) != before:
            show(after)
            judge.check(program.text, after, number)
            check_output(program, results_of(program), after, [1 + number % 3 % 2])
    return after != before


def try_batch(numbers):
    """Some counts, the rewrites by their patterns, and the number and cause of each failure."""
    judge, changed, applied, failures, start = Judge(), 0, Counter(), [], processor_time()
    signal.signal(signal.SIGPROF, hang)
    for number in numbers:
        signal.setitimer(signal.ITIMER_PROF, HANG_SECONDS)
        try:
            changed += try_program(number, judge, applied)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # A panic in Rust is not an `Exception`.
            failures.append((number, f"{type(error).__name__}: {error}"))
    signal.setitimer(signal.ITIMER_PROF, 0)
    failures += judge.faults()
    counts = Counter(all=len(numbers), changed=changed, busy=processor_time() - start)
    return counts, applied, failures


def replay(number):
    """Show one program after each of its passes, and stop at the first that goes wrong."""
    judge = Judge()
    try_program(number, judge, Counter(), print)
    judge.finish()


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--skip", type=int, default=0, help="start after so many programs")
    parser.add_argument("--count", type=int, default=10**6, help="stop after so many programs")
    parser.add_argument("--seconds", type=float, default=3600, help="or after so much time")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--replay", type=int, metavar="NUMBER", help="show one program")
    args = parser.parse_args()
    if args.replay is not None:
        return replay(args.replay)

    first = args.seed * PER_SEED + args.skip
    numbers = range(first, first + args.count)
    batches = (numbers[at : at + BATCH] for at in range(0, args.count, BATCH))
    start, total, rewrites, failed = time.monotonic(), Counter(), Counter(), set()
    # A worker is replaced now and then, as Z3 and MLIR keep what they have interned.
    with Pool(args.jobs, maxtasksperchild=40) as pool:
        for counts, applied, failures in pool.imap(try_batch, batches):
            total += counts
            rewrites += applied
            for number, cause in failures:
                failed.add(number)
                print(f"{number}: {' '.join(cause.split())[:300]}", flush=True)
            seconds = time.monotonic() - start
            summary = f"{total['all']} programs in {seconds:.0f} s ({total['busy']:.0f} s of CPU)"
            print(f"{summary}: {total['changed']} changed, {len(failed)} failed", file=sys.stderr)
            if seconds > args.seconds:
                break
    print(
        "rewrites:", ", ".join(f"{name} {n}" for name, n in rewrites.most_common()), file=sys.stderr
    )
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
