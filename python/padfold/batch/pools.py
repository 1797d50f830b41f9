"""Where jobs run: on this machine's cores, or on a Dask cluster."""

from __future__ import annotations

import logging
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple

from padfold._core.data import threads
from padfold.batch.job import Job, JobResult, Options
from padfold.batch.worker import Worker
from padfold.errors import Error, OptionError

_CONNECT_SECONDS = 10
# A scheduler whose machine is gone closes no connection, so the batch asks it for a sign of life
# every second. It is lost once this many questions in a row have each gone unanswered this long.
_QUESTIONS, _ANSWER_SECONDS = 4, 4
_CLOSE_SECONDS = 0.25


class PoolLost(Error):
    """No further job can run."""


class Pool(NamedTuple):
    submit: Callable[[Job, Callable[[float], object]], Future[JobResult]]
    """Queues a job, with a function that is told which fraction of it is done."""
    check: Callable[[], None] = lambda: None
    """Raises PoolLost if the queued jobs will never finish."""


@contextmanager
def local(options: Options, jobs: int | None, count: int) -> Iterator[Pool]:
    """At most `jobs` workers for `count` jobs. Together they have one thread for each core."""
    cores = threads()
    width = max(1, min(jobs or cores, cores, count))
    workers: dict[int, Worker] = {}
    lock, stopping = threading.Lock(), False

    def run(job: Job, progress: Callable[[float], object]) -> JobResult:
        lane = threading.get_ident()
        with lock:
            if stopping:
                return JobResult("failed", error="error: the batch was stopped")
            if lane in workers and not workers[lane].is_alive:
                workers.pop(lane).close()
            if lane not in workers:
                workers[lane] = Worker(cores // width)
        return workers[lane].run(job, options, progress)

    executor = ThreadPoolExecutor(width)
    try:
        yield Pool(lambda job, progress: executor.submit(run, job, progress))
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
def cluster(options: Options, address: str) -> Iterator[Pool]:
    try:
        from distributed import Client
    except ImportError:
        raise OptionError("--scheduler needs Dask: pip install 'dask[distributed]'") from None
    # Dask and Tornado log a lost connection with tracebacks, where the batch gives one error.
    logging.disable()
    try:
        client: Any = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except ValueError as error:
        raise OptionError(f"--scheduler: {error}") from None
    except OSError as error:
        raise Error(f"cannot reach the Dask scheduler at {address}: {error}") from None
    lost = PoolLost(f"lost the Dask scheduler at {address}; run the same command again to resume")
    silent, ending = threading.Event(), threading.Event()
    executor = client.get_executor(pure=False)

    def check() -> None:
        if silent.is_set() or client.status != "running":
            raise lost

    def submit(job: Job, _: object) -> Future[JobResult]:
        check()
        try:
            future: Future[JobResult] = executor.submit(_on_a_dask_thread, job, options)
        except Exception:
            check()
            raise
        return future

    threading.Thread(target=_watch, args=(client, address, silent, ending), daemon=True).start()
    try:
        yield Pool(submit, check)
    finally:
        ending.set()
        with suppress(OSError):
            client.close(timeout=_CLOSE_SECONDS)


def _watch(client: Any, address: str, silent: threading.Event, ending: threading.Event) -> None:
    """Sets `silent` when the scheduler has stopped answering."""
    unanswered, is_first = 0, True
    while unanswered < _QUESTIONS:
        try:
            workers = client.sync(client.scheduler.ncores, callback_timeout=_ANSWER_SECONDS)
        except Exception:
            unanswered += 1
        else:
            if is_first and not workers:
                print(f"waiting for workers to join {address}", file=sys.stderr)
            unanswered, is_first = 0, False
        if ending.wait(1):
            return
    silent.set()


def _on_a_dask_thread(job: Job, options: Options) -> JobResult:
    # Dask counts a thread as a core. The process keeps a crash from taking other tasks with it,
    # and keeps them out of each other's Z3 context, which is not thread-safe.
    with closing(Worker(threads=1)) as worker:
        return worker.run(job, options, lambda fraction: None)
