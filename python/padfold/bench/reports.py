"""The results of a race, as a table and as JSON."""

from __future__ import annotations

import json
import math
from dataclasses import asdict

from padfold.bench.racing import OURS, Result

_VERSION = 1


def rows(results: dict[str, Result]) -> list[list[str]]:
    def mebibytes(count: int | None) -> str:
        return "-" if count is None else f"{count / 2**20:.1f} MiB"

    found = [["build", "time", "file", "peak memory", "difference"]]
    for name, x in results.items():
        time = "-" if x.seconds is None else f"{x.seconds * 1e3:.3f} ms"
        error = "-" if x.difference is None else f"{x.difference:.1e}"
        found.append([name, time, mebibytes(x.file_bytes), mebibytes(x.peak_bytes), error])
    return found


def conclusions(results: dict[str, Result]) -> list[str]:
    lines = [f"{name}: {result.failure}" for name, result in results.items() if result.failure]
    times = {name: x.seconds for name, x in results.items() if x.seconds and not x.failure}
    if (ours := times.pop(OURS, None)) and times:
        best = min(times, key=times.__getitem__)
        lines.append(f"padfold takes {ours / times[best]:.2f} of the time of IREE's best: {best}")
    return lines


def as_json(model: str, threads: int, results: dict[str, Result]) -> str:
    builds = [{"name": name, **asdict(result)} for name, result in results.items()]
    for build in builds:
        # JSON has no infinity. The failure says that the answer differs.
        build["difference"] = None if build["difference"] == math.inf else build["difference"]
    report = {"version": _VERSION, "model": model, "threads": threads, "builds": builds}
    return json.dumps(report, indent=2) + "\n"
