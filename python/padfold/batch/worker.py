"""A process that runs jobs, so that a crash or the out-of-memory killer costs one file only.

Jobs go to its standard input as pickles, and fractions done and results come back on its
standard output. It exits the moment that its input closes, so it never outlives its parent.
"""

from __future__ import annotations

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import IO, NoReturn

from padfold._core import VERSION
from padfold._core.data import set_threads
from padfold.batch import staging
from padfold.batch.job import Job, JobResult, Options, execute
from padfold.errors import Error

_COMMAND = "import sys; from padfold.batch.worker import serve; serve(int(sys.argv[1]))"


class Worker:
    """The parent's end of one process."""

    def __init__(self, threads: int) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _COMMAND, str(threads)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "OMP_NUM_THREADS": str(threads), "OPENBLAS_NUM_THREADS": "1"},
            # Ctrl-C then reaches only the parent, which stops its workers itself.
            start_new_session=True,
        )

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def run(self, job: Job, options: Options, progress: Callable[[float], object]) -> JobResult:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests
        assert replies
        start = time.perf_counter()
        try:
            _send(requests, (job, options))
            while not isinstance(reply := pickle.load(replies), JobResult):
                progress(reply)
        except (EOFError, OSError, pickle.UnpicklingError):
            code = self._process.wait()
            cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
            reply = JobResult("failed", error=f"error: the worker died on {job.source} ({cause})")
        return reply._replace(seconds=time.perf_counter() - start)

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        self.kill()
        with suppress(BrokenPipeError), self._process:
            pass


def serve(threads: int) -> NoReturn:
    set_threads(threads)
    # Whatever a user's pattern prints must not end up among the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    requests: queue.SimpleQueue[tuple[Job, Options]] = queue.SimpleQueue()
    threading.Thread(target=_receive, args=(requests,), daemon=True).start()

    def progress(done: int, total: int) -> None:
        _send(replies, done / max(total, 1))

    # A reply can meet the parent's death before the other thread does.
    with suppress(BrokenPipeError):
        while True:
            result = _attempt(*requests.get(), progress)
            sys.stdout.flush()
            _send(replies, result)
    os._exit(1)


def _receive(requests: queue.SimpleQueue[tuple[Job, Options]]) -> NoReturn:
    try:
        with os.fdopen(os.dup(0), "rb") as stream:
            while True:
                requests.put(pickle.load(stream))
    finally:
        os._exit(1)


def _attempt(job: Job, options: Options, progress: Callable[[int, int], object]) -> JobResult:
    try:
        if options.version != VERSION:
            raise Error(f"a worker has padfold {VERSION}, and the batch needs {options.version}")
        # Taken before the input is read, so that a change meanwhile makes the output stale.
        inputs = staging.fingerprint(job, options)
        staging.stage(job, inputs, lambda place: execute(job, options, place, progress))
    except Exception as error:
        text = str(error) if isinstance(error, Error) else f"error: {error!r}"
        return JobResult("failed", error=text)
    return JobResult("written", inputs=inputs)


def _send(stream: IO[bytes], message: object) -> None:
    stream.write(pickle.dumps(message))
    stream.flush()
