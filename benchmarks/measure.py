"""Times commands and calls in turns, and prints the figures as rows of a Markdown table."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

Command = Sequence[str | Path]

PADFOLD = Path(sys.executable).with_name("padfold")
MLIR_OPT = next(filter(None, map(shutil.which, ("mlir-opt", "mlir-opt-22"))), None)


class Figure(NamedTuple):
    seconds: float
    mib: float | None = None

    def __str__(self) -> str:
        time = f"{self.seconds * 1e3:.3g} ms" if self.seconds < 0.99 else f"{self.seconds:.2f} s"
        return time if self.mib is None else f"{time}, {self.mib:.0f} MiB"


def copy(source: Path, out: Path) -> Command:
    return ["cp", "-rL", "--reflink=never", source, out]


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def evict(folder: Path) -> None:
    """Drops its files from the page cache."""
    for path in folder.iterdir():
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def once(command: Command, out: Path, cold: Path | None = None) -> Figure:
    """GNU time takes the peak, as a child of this process would inherit its size."""
    remove(out)
    if cold:
        evict(cold)
    peak = out.with_name("peak")
    start = time.perf_counter()
    timed = ["/usr/bin/time", "-f%M", "-o", peak, *command]
    subprocess.run(timed, check=True, stdout=subprocess.DEVNULL)
    return Figure(time.perf_counter() - start, int(peak.read_text()) / 1024)


def best(
    commands: Sequence[Command], out: Path, rounds: int = 5, cold: Path | None = None
) -> list[Figure]:
    """The fastest run of each. What the last command wrote stays in `out`.

    The files in `cold` are read from the disk each time.
    """
    runs = [[once(command, out, cold) for command in commands] for _ in range(rounds)]
    return list(map(min, zip(*runs, strict=True)))


def best_call(calls: Sequence[Callable[[], object]], rounds: int = 7) -> list[Figure]:
    def timed(call: Callable[[], object]) -> Figure:
        start = time.perf_counter()
        call()
        return Figure(time.perf_counter() - start)

    runs = [list(map(timed, calls)) for _ in range(rounds)]
    return list(map(min, zip(*runs, strict=True)))


def heading(*columns: str) -> None:
    print(f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")


def row(*cells: object) -> None:
    print(f"| {' | '.join('-' if cell is None else str(cell) for cell in cells)} |", flush=True)


def ratio(over: Figure | None, under: Figure | None) -> str | None:
    return f"{over.seconds / under.seconds:.2f}" if over and under else None
