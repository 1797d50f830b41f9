"""Runs the jobs that are not current, the largest first, and each index after its shards."""

from __future__ import annotations

import os
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from queue import Empty, SimpleQueue
from typing import TypeAlias

from padfold.batch import state
from padfold.batch.job import Job, Options, Outcome
from padfold.batch.pools import Submit
from padfold.errors import Error
from padfold.weights import rewrite

_Progress: TypeAlias = Callable[[int, int], object]
_REDRAW_SECONDS = 0.25


class Batch:
    def __init__(self, jobs: list[Job], options: Options) -> None:
        self.outcomes: dict[Job, Outcome] = {}
        self.pending: dict[Job, int] = {}
        """What can start at once, with the bytes of its input."""
        self._options = options
        self._indexes: list[Job] = []
        for job in jobs:
            try:
                self._plan(job)
            except Error as error:
                self.outcomes[job] = Outcome("failed", error=str(error))

    def _plan(self, job: Job) -> None:
        current = {each for each in (job, *job.shards) if self._is_current(each)}
        if job.kind == "index" and len(current) <= len(job.shards):
            # Only the whole checkpoint shows whether each rule matches.
            rewrite(job.source, None, self._options.rules)
            state.withdraw(job)
            current.discard(job)
            self._indexes.append(job)
        for each in (job, *job.shards):
            if each in current:
                self.outcomes[each] = Outcome("current")
            elif each.kind != "index":
                self.pending[each] = size(each.source)

    def _is_current(self, job: Job) -> bool:
        return state.is_current(job, state.fingerprint(job, self._options))

    def run(self, submit: Submit, limit: int | None, progress: _Progress | None) -> None:
        """Keep at most `limit` jobs submitted at a time."""
        self._wave(self.pending, submit, limit, progress)
        ready = {}
        for index in self._indexes:
            failed = [s.name for s in index.shards if self.outcomes[s].status == "failed"]
            if failed:
                error = f"error: {index.name} is left out, because {failed[0]} failed"
                self.outcomes[index] = Outcome("failed", error=error)
            else:
                ready[index] = 0
        self._wave(ready, submit, limit, None)

    def _wave(
        self, sizes: dict[Job, int], submit: Submit, limit: int | None, progress: _Progress | None
    ) -> None:
        events: SimpleQueue[tuple[Job, float | Future[Outcome]]] = SimpleQueue()

        def tell(job: Job, event: float | Future[Outcome]) -> None:
            events.put((job, event))

        waiting = sorted(sizes, key=sizes.__getitem__)
        running: dict[Job, int] = {}
        done, total = 0, sum(sizes.values())
        while waiting or running:
            while waiting and len(running) != limit:
                running[job := waiting.pop()] = 0
                submit(job, partial(tell, job)).add_done_callback(partial(tell, job))
            if progress:
                progress(done, total)
            try:
                job, event = events.get(timeout=_REDRAW_SECONDS)
            except Empty:
                continue
            done -= running.pop(job)
            if isinstance(event, Future):
                self.outcomes[job] = _outcome(job, event)
                done += sizes[job]
            else:
                running[job] = int(event * sizes[job])
                done += running[job]


def _outcome(job: Job, future: Future[Outcome]) -> Outcome:
    try:
        return future.result()
    except Exception as error:
        return Outcome("failed", error=f"error: no worker finished {job.source}: {error!r}")


def size(path: str) -> int:
    try:
        return os.path.getsize(path)
    except OSError:
        return 0
