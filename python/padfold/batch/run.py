"""Runs the jobs that are not current, the largest first, and each index after its shards."""

from __future__ import annotations

import os
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue

from padfold.batch import state
from padfold.batch.job import Job, JobResult, Options
from padfold.batch.pools import Pool
from padfold.errors import Error
from padfold.weights.rewriting import plan_rules
from padfold.weights.saving import Progress

NOT_DONE = "error: the batch ended before this file was done"
_REDRAW_SECONDS = 0.25


class Batch:
    def __init__(self, jobs: list[Job], options: Options) -> None:
        self.results: dict[Job, JobResult] = {}
        self.pending: dict[Job, int] = {}
        """What can start at once, with the bytes of its input."""
        self._options = options
        self._indexes: list[Job] = []
        for job in jobs:
            try:
                self._plan(job)
            except Error as error:
                self.results[job] = JobResult("failed", error=str(error))

    def _plan(self, job: Job) -> None:
        parts = (job, *job.shards) if job.kind == "index" else (job,)
        current = set(filter(self._is_current, parts))
        if job.kind == "index" and len(current) < len(parts):
            # Only the whole checkpoint shows whether each rule matches.
            plan_rules(job.source, self._options.rules)
            state.withdraw(job)
            current.discard(job)
            self._indexes.append(job)
        for each in parts:
            if each in current:
                self.results[each] = JobResult("current")
            elif each.kind != "index":
                self.pending[each] = input_bytes(each)

    def _is_current(self, job: Job) -> bool:
        return state.is_current(job, state.fingerprint(job, self._options))

    def run(self, pool: Pool, limit: int | None, progress: Progress | None) -> None:
        """Keeps at most `limit` jobs submitted at a time."""
        self._wave(self.pending, pool, limit, progress)
        ready = {}
        for index in self._indexes:
            failed = [s.name for s in index.shards if self.results[s].status == "failed"]
            if failed:
                error = f"error: {index.name} is left out, because {failed[0]} failed"
                self.results[index] = JobResult("failed", error=error)
            else:
                ready[index] = 0
        self._wave(ready, pool, limit, None)

    def give_up(self) -> None:
        """Gives a result to each job that has none, after Ctrl-C or the loss of the pool."""
        for job in (*self.pending, *self._indexes):
            if job not in self.results:
                self.results[job] = JobResult("failed", error=NOT_DONE)
                # A worker may have finished it without the news getting through.
                with suppress(Error):
                    if job in self.pending and os.path.exists(job.output) and self._is_current(job):
                        self.results[job] = JobResult("written")

    def _wave(
        self, sizes: dict[Job, int], pool: Pool, limit: int | None, progress: Progress | None
    ) -> None:
        events: SimpleQueue[tuple[Job, float | Future[JobResult]]] = SimpleQueue()

        def tell(job: Job, event: float | Future[JobResult]) -> None:
            events.put((job, event))

        waiting = sorted(sizes, key=sizes.__getitem__)
        running: dict[Job, int] = {}
        done, total = 0, sum(sizes.values())
        while waiting or running:
            while waiting and len(running) != limit:
                running[job := waiting.pop()] = 0
                pool.submit(job, partial(tell, job)).add_done_callback(partial(tell, job))
            if progress:
                progress(done, total)
            try:
                job, event = events.get(timeout=_REDRAW_SECONDS)
            except Empty:
                pool.check()
                continue
            done -= running.pop(job)
            if isinstance(event, Future):
                if event.cancelled() or event.exception():
                    pool.check()
                self.results[job] = _result(job, event)
                done += sizes[job]
            else:
                running[job] = int(event * sizes[job])
                done += running[job]


def _result(job: Job, future: Future[JobResult]) -> JobResult:
    try:
        return future.result()
    except Exception as error:
        return JobResult("failed", error=f"error: no worker finished {job.source}: {error!r}")


def input_bytes(job: Job) -> int:
    return sum(size(each.source) for each in (job, *(job.shards if job.writes_shards else ())))


def size(path: str) -> int:
    try:
        return os.path.getsize(path)
    except OSError:
        return 0
