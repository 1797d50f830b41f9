"""Where jobs run: on this machine's cores, or on a Dask cluster."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import Any, TypeAlias

from padfold._core.data import threads
from padfold.batch.job import Job, Options, Outcome
from padfold.batch.worker import Worker
from padfold.errors import Error, OptionError

Submit: TypeAlias = Callable[[Job, Callable[[float], object]], Future[Outcome]]
"""Queues a job, with a function that is told which fraction of it is done."""

_CONNECT_SECONDS = 10


@contextmanager
def local(options: Options, jobs: int | None, count: int) -> Iterator[Submit]:
    """At most `jobs` workers for `count` jobs. Together they have one thread for each core."""
    cores = threads()
    width = max(1, min(jobs or cores, cores, count))
    workers: dict[int, Worker] = {}
    lock, stopping = threading.Lock(), False

    def run(job: Job, progress: Callable[[float], object]) -> Outcome:
        lane = threading.get_ident()
        with lock:
            if stopping:
                return Outcome("failed", error="error: the batch was stopped")
            if lane in workers and not workers[lane].is_alive:
                workers.pop(lane).close()
            if lane not in workers:
                workers[lane] = Worker(cores // width)
        return workers[lane].run(job, options, progress)

    executor = ThreadPoolExecutor(width)
    try:
        yield lambda job, progress: executor.submit(run, job, progress)
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
        with lock:
            stopping = True
        for worker in workers.values():
            worker.kill()
        executor.shutdown()
        for worker in workers.values():
            worker.close()


@contextmanager
def cluster(options: Options, address: str) -> Iterator[Submit]:
    try:
        from distributed import Client
    except ImportError:
        raise OptionError("--scheduler needs Dask: pip install 'padfold[cluster]'") from None
    try:
        client: Any = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except ValueError as error:
        raise OptionError(f"--scheduler: {error}") from None
    except OSError as error:
        raise Error(f"cannot reach the Dask scheduler at {address}: {error}") from None
    with client:
        if not client.nthreads():
            print(f"waiting for workers to join {address}", file=sys.stderr)
        executor = client.get_executor(pure=False)
        yield lambda job, _: executor.submit(_on_a_dask_thread, job, options)


def _on_a_dask_thread(job: Job, options: Options) -> Outcome:
    # Dask counts a thread as a core. The process keeps a crash from taking other tasks with it,
    # and keeps them out of each other's Z3 context, which is not thread-safe.
    with closing(Worker(threads=1)) as worker:
        return worker.run(job, options, lambda fraction: None)
