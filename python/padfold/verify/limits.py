"""Time limits: one that Python code obeys, and one for Z3 and NumPy, which may not return."""

from __future__ import annotations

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
from padfold.verify.symbolic.context import OutOfTimeError

T = TypeVar("T")

# How long after its deadline a process may take to stop by itself, in seconds.
_GRACE = 0.5


@contextmanager
def time_limit(deadline: float) -> Iterator[None]:
    """Stop Python code at its next call past the deadline. A signal would suit one thread only."""

    def watch(frame: FrameType, event: str, argument: object) -> None:
        # Python swallows what a finalizer raises, and would then drop this function.
        if time.monotonic() > deadline and frame.f_code.co_name != "__del__":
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
    if sys.platform != "linux" or threading.active_count() > 1:
        return next(iter(deque(answers, maxlen=1)), default)
    reader, writer = Pipe(duplex=False)
    with warnings.catch_warnings():
        # The only other threads are the idle pools of BLAS and Z3, which both expect a fork.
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
