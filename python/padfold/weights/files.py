"""Small text inputs, and outputs that are replaced together."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from padfold.errors import FileError, ParseError


@contextmanager
def file_errors(action: str, path: str) -> Iterator[None]:
    try:
        yield
    except FileError:
        raise
    except OSError as error:
        raise FileError(f"cannot {action} {path}: {error.strerror}") from None


def read_text(path: str) -> str:
    try:
        with file_errors("read", path), open(path, encoding="utf-8-sig") as file:
            return file.read()
    except UnicodeDecodeError:
        raise ParseError(f"{path} is not UTF-8 text") from None


def same_file(one: str, other: str) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)


@contextmanager
def together() -> Iterator[Callable[[str], str]]:
    """Gives a function from each target to a stand-in to write. A clean exit renames them in order.

    A stand-in's name is fixed, so the next run takes over what a killed one left.
    """
    stand_ins: dict[str, str] = {}

    def stand_in(target: str) -> str:
        if os.path.exists(target) and not os.path.isfile(target):
            raise FileError(f"cannot write {target}: it is not a regular file")
        folder, name = os.path.split(target)
        return stand_ins.setdefault(target, os.path.join(folder, f".{name}.padfold"))

    try:
        yield stand_in
        for target, path in stand_ins.items():
            with file_errors("write", target):
                os.replace(path, target)
    except BaseException as error:
        for target, path in stand_ins.items():
            with suppress(OSError):
                os.unlink(path)
            if isinstance(error, FileError):
                error.message = error.message.replace(path, target)
        raise
