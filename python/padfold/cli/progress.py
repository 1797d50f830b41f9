"""Signs of life from jobs that take a while."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

# A job shorter than this many seconds shows no bar.
_PATIENCE = 0.5


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None] | None]:
    """A callback for bytes done and in all, which draws a bar. None if there is no terminal."""
    start = time.monotonic()
    bar: Progress | None = None

    def update(done: int, total: int) -> None:
        nonlocal bar
        if bar is None and time.monotonic() - start > _PATIENCE:
            bar = stack.enter_context(_bar(label))
        if bar is not None:
            bar.update(bar.task_ids[0], completed=done, total=total or None)

    with ExitStack() as stack:
        yield update if sys.stderr.isatty() else None


@contextmanager
def step(label: str) -> Iterator[None]:
    """Names a step of unknown length. A terminal also shows how long it has taken."""
    if not sys.stderr.isatty():
        print(label, file=sys.stderr, flush=True)
        yield
        return
    from rich import progress as rich
    from rich.console import Console

    text = rich.TextColumn("{task.description}", markup=False)
    columns = rich.SpinnerColumn(), text, rich.TimeElapsedColumn()
    with rich.Progress(*columns, console=Console(stderr=True), transient=True) as spinner:
        spinner.add_task(label, total=None)
        yield


def _bar(label: str) -> Progress:
    from rich import progress as rich
    from rich.console import Console

    text = rich.TextColumn("{task.description}", markup=False)
    sizes = rich.DownloadColumn(binary_units=True), rich.TransferSpeedColumn()
    bar = rich.Progress(
        text, rich.BarColumn(), *sizes, console=Console(stderr=True), transient=True
    )
    bar.add_task(label)
    return bar
