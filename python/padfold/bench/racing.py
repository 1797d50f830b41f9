"""Compares the answers of several builds, and times them in turns."""

from __future__ import annotations

import math
import multiprocessing
import os
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from padfold.bench import runner
from padfold.interpreter.numbers import Array
from padfold.ir import Module

OURS = "padfold"
"""The name of the build of the rewritten model."""
# A turn is long enough to warm the caches, and short enough that all builds meet the same noise.
_TURN, _FEWEST_ROUNDS = 0.15, 3
_QUANTISING = ("arith.fptosi", "arith.fptoui")


@dataclass
class Result:
    seconds: float | None = None
    file_bytes: int | None = None
    peak_bytes: int | None = None
    difference: float | None = None
    """From the first build that ran: the largest one in any result, over its largest element."""
    failure: str | None = None


def rounds_coarsely(module: Module) -> bool:
    """Whether it quantises, or rounds to fewer than 32 bits."""
    rounding = (op for name in ("arith.truncf", "arith.addf") for op in module.walk(name))
    is_narrow = any(op.type.element.bits < 32 for op in rounding)
    return is_narrow or any(map(module.walk, _QUANTISING))


def usual_tolerance(module: Module) -> float:
    """Compilers round differently, and a model that rounds to few bits makes much of that."""
    return 5e-2 if rounds_coarsely(module) else 1e-3


def race(jobs: Mapping[str, runner.Job], seconds: float, tolerance: float) -> dict[str, Result]:
    results = {name: Result(file_bytes=os.path.getsize(job.binary)) for name, job in jobs.items()}
    with ExitStack() as stack:
        running, expected = {}, None
        for name, job in jobs.items():
            process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
            result = results[name]
            try:
                started = stack.enter_context(process).submit(runner.start, job)
                answer, result.peak_bytes = started.result()
            except BrokenExecutor:
                result.failure = "it crashes"
            except (RuntimeError, ValueError, TypeError, IndexError) as error:
                result.failure = f"it stops: {' '.join(str(error).split())[:300]}"
            else:
                expected = answer if expected is None else expected
                result.difference = difference(expected, answer)
                if not result.difference <= tolerance:
                    result.failure = f"its answer differs by {result.difference:.2g}"
                running[name] = process
        rounds, end = 0, time.monotonic() + seconds
        while running and (rounds < _FEWEST_ROUNDS or time.monotonic() < end):
            rounds += 1
            for name, process in list(running.items()):
                try:
                    best = process.submit(runner.fastest, min(_TURN, seconds)).result()
                    results[name].seconds = min(best, results[name].seconds or best)
                except (BrokenExecutor, RuntimeError):
                    results[name].failure = "it fails on a later call"
                    del running[name]
    return results


def difference(expected: Sequence[Array], found: Sequence[Array]) -> float:
    """Infinite if the shapes differ, or the places of infinities and NaNs."""
    if [x.shape for x in expected] != [x.shape for x in found]:
        return math.inf
    largest = 0.0
    for pair in zip(expected, found, strict=True):
        want, got = (x.astype(np.promote_types(x.dtype, np.float64)) for x in pair)
        finite = np.isfinite(want)
        if not np.array_equal(want[~finite], got[~finite], equal_nan=True):
            return math.inf
        if error := np.abs(want[finite] - got[finite]).max(initial=0):
            scale = np.abs(want[finite]).max()
            largest = max(largest, float(error / scale) if scale and error < math.inf else math.inf)
    return largest
