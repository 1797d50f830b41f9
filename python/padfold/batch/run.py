"""Runs the jobs that are not current, the largest first, and publishes what they make."""

from __future__ import annotations

import os
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from queue import Empty, SimpleQueue

from padfold.batch.delivery import Delivery
from padfold.batch.inputs import Group
from padfold.batch.job import Job, JobResult, Options
from padfold.batch.old_records import OldRecords
from padfold.batch.pools import Pool
from padfold.batch.staging import Stages
from padfold.outputs import Outputs, Progress
from padfold.outputs.records import Records

_REDRAW_SECONDS = 0.25
# Removing a folder can wait for the disk for longer than a small job takes.
_CLEANERS = 4


class Batch:
    """Make it before entering `outputs`. Then call `plan`, `run` and `close`."""

    def __init__(
        self, groups: list[Group], options: Options, outputs: Outputs, *, overwrite: bool
    ) -> None:
        self._cleaner = cleaner = ThreadPoolExecutor(_CLEANERS)
        self._deliveries = [Delivery(g, options, outputs, overwrite, cleaner) for g in groups]
        self._folders = {group.folder for group in groups}

    @property
    def pending(self) -> dict[Job, Delivery]:
        return {job: delivery for delivery in self._deliveries for job in delivery.pending}

    def plan(self, out_dir: str) -> None:
        """Raises, with nothing changed, if any output would replace a file that it must not."""
        records = {folder: Records(folder) for folder in self._folders}
        self._old = OldRecords(out_dir)
        self._old.hand_to([delivery.group for delivery in self._deliveries], records)
        for delivery in self._deliveries:
            delivery.plan(records[delivery.group.folder])
        stages = {folder: Stages(folder) for folder in self._folders}
        for delivery in self._deliveries:
            delivery.resume(stages[delivery.group.folder])

    def close(self, *, has_workers: bool) -> dict[Job, JobResult]:
        """The result of every job, also after Ctrl-C or the loss of the pool."""
        stages = {} if has_workers else {folder: Stages(folder) for folder in self._folders}
        for delivery in self._deliveries:
            delivery.close(stages.get(delivery.group.folder))
        self._cleaner.shutdown()
        self._old.remove_outdated()
        for each in stages.values():
            each.remove_if_empty()
        return {job: result for each in self._deliveries for job, result in each.results.items()}

    def run(self, pool: Pool, limit: int | None, progress: Progress | None) -> None:
        """Keeps at most `limit` jobs submitted at a time."""
        deliveries = self.pending
        sizes = {job: input_bytes(job) for job in deliveries}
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
                deliveries[job].finish(job, _result(job, event))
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
