"""Stops work that keeps no budget itself: Python code by tracing it, and anything by a fork."""

from __future__ import annotations

import itertools
import math
import os
import signal
import sys
import threading
import time
import traceback
import warnings
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from types import FrameType
from typing import Any, NoReturn, TypeVar

from padfold.errors import Error
from padfold.interrupts import is_fragile
from padfold.smt.budget import Budget, OutOfTimeError

T = TypeVar("T")

# How long after its deadline a process may take to stop by itself, in seconds.
_GRACE = 0.5
# Traced code is charged for this many calls at a time, and each counts as so many seconds.
_CALLS, _CALL = 16, 2e-6


@contextmanager
def metered(budget: Budget) -> Iterator[None]:
    """Charge each Python call to `budget`, and raise at one that it cannot pay for."""
    calls = itertools.count()

    def watch(frame: FrameType, event: str, argument: object) -> None:
        if next(calls) % _CALLS == 0:
            budget.charge(_CALLS * _CALL)
            if budget.left <= 0 and not is_fragile(frame):
                raise OutOfTimeError

    previous = sys.gettrace()
    sys.settrace(watch)
    try:
        yield
    finally:
        sys.settrace(previous)


def last_before(deadline: float, answers: Iterator[T], default: T) -> T:
    """The last of `answers` that comes in time.

    Where a fork is safe, a child works them out and is killed when late. Elsewhere all are awaited.
    """
    if deadline == math.inf or sys.platform != "linux" or threading.active_count() > 1:
        return next(iter(deque(answers, maxlen=1)), default)
    reader, writer = Pipe(duplex=False)
    with warnings.catch_warnings():
        # The only other threads are the idle pool of BLAS, which expects a fork.
        warnings.simplefilter("ignore", DeprecationWarning)
        child = os.fork()
    if not child:
        _serve(deadline, answers, writer)
    try:
        writer.close()
        while True:
            default, error = reader.recv()
            if error is not None:
                raise error
    except (EOFError, OSError):
        return default
    finally:
        reader.close()
        # A host that ignores SIGCHLD has no child left to wait for.
        with suppress(ProcessLookupError, ChildProcessError):
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)


def _serve(deadline: float, answers: Iterator[object], writer: Any) -> NoReturn:
    try:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, max(deadline - time.monotonic(), 0) + _GRACE)
        for answer in answers:
            writer.send((answer, None))
    except (Error, MemoryError) as error:
        writer.send((None, error))
    except Exception:
        writer.send((None, RuntimeError(f"the check failed:\n{traceback.format_exc()}")))
    finally:
        os._exit(0)
