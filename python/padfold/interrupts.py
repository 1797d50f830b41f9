"""Keeps Ctrl-C from being lost.

Python drops an exception that is raised inside a finalizer, and ctypes turns one that is raised
while it converts an argument into another. Z3's bindings spend much of their time in both places.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from types import FrameType

from padfold.hints import TYPE_CHECKING

if TYPE_CHECKING:
    import signal
else:
    # The same functions, without the enums that take `signal` two milliseconds to build.
    import _signal as signal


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
    """Inside this block, a Ctrl-C that comes at a fragile moment is raised just after it."""
    usual = signal.getsignal(signal.SIGINT)
    if not callable(usual):
        yield
        return

    def handle(number: int, frame: FrameType | None) -> None:
        profiler = sys.getprofile()

        def retry(frame: FrameType, event: str, argument: object) -> None:
            if not is_fragile(frame):
                sys.setprofile(profiler)
                usual(number, frame)

        if is_fragile(frame):
            sys.setprofile(retry)
        else:
            usual(number, frame)

    with ExitStack() as stack:
        # Only the main thread may set a handler, and only that thread hears of signals.
        with suppress(ValueError):
            signal.signal(signal.SIGINT, handle)
            stack.callback(signal.signal, signal.SIGINT, usual)
        yield
