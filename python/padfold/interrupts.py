"""Keeps Ctrl-C, SIGTERM and SIGHUP from being lost, and from stopping work halfway."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from types import FrameType
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    import signal
else:
    # The same functions, without the enums that take `signal` two milliseconds to build.
    import _signal as signal

SIGNALS: list[int] = [signal.SIGINT, signal.SIGTERM]
if sys.platform != "win32":
    SIGNALS.append(signal.SIGHUP)

_received: list[int] = []


def treat_all_as_ctrl_c() -> None:
    """Makes each of `SIGNALS` raise KeyboardInterrupt, unless it is ignored, as under `nohup`."""

    def interrupt(number: int, frame: FrameType | None) -> NoReturn:
        _received.append(number)
        raise KeyboardInterrupt

    for number in SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, interrupt)


def exit_status() -> int:
    """What a shell would report if the first signal had ended the process."""
    return 128 + next(iter(_received), signal.SIGINT)


def is_fragile(frame: FrameType | None) -> bool:
    """Whether an exception raised in `frame` might not reach its callers as it is."""
    while frame is not None:
        package = frame.f_globals.get("__package__")
        if package == "z3" or frame.f_code.co_name == "__del__":
            return True
        frame = frame.f_back
    return False


@contextmanager
def reliable() -> Iterator[None]:
    """Inside this block, a signal that comes at a fragile moment is handled just after it.

    Python drops an exception that is raised inside a finalizer, and ctypes turns one that is raised
    while it converts an argument into another. Z3's bindings spend much of their time in both.
    """
    usual = {n: handler for n in SIGNALS if callable(handler := signal.getsignal(n))}

    def handle(number: int, frame: FrameType | None) -> None:
        profiler = sys.getprofile()

        def retry(frame: FrameType, event: str, argument: object) -> None:
            if not is_fragile(frame):
                sys.setprofile(profiler)
                usual[number](number, frame)

        if is_fragile(frame):
            sys.setprofile(retry)
        else:
            usual[number](number, frame)

    with _handled(list(usual), handle):
        yield


@contextmanager
def deferred() -> Iterator[None]:
    """A signal that comes inside this block takes effect at its end."""
    waiting: list[int] = []
    # None stands for a handler that Python did not install, and so could not put back.
    numbers = [n for n in SIGNALS if signal.getsignal(n) not in (None, signal.SIG_IGN)]
    try:
        with _handled(numbers, lambda number, frame: waiting.append(number)):
            yield
    finally:
        for number in waiting:
            signal.raise_signal(number)


@contextmanager
def _handled(
    numbers: list[int], handler: Callable[[int, FrameType | None], None]
) -> Iterator[None]:
    with ExitStack() as stack:
        # Only the main thread may set a handler, and only that thread hears of signals.
        with suppress(ValueError):
            for number in numbers:
                stack.callback(signal.signal, number, signal.signal(number, handler))
        yield
