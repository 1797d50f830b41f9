"""What a format of tensor files provides, and which format a file is in."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Protocol

from padfold._core.data import Document, Source
from padfold.checkpoints import irpa, safetensors
from padfold.checkpoints.tensor import Contents, Entry, Tensor


class Format(Protocol):
    """Each format is a module with these members."""

    SUFFIX: str
    MAGIC: bytes
    """What its files start with. It is empty for safetensors, which has no such mark."""

    def read(self, source: Source) -> Contents:
        """Reads the header only. A bad file is a ParseError that names it."""

    def document(self, tensors: Mapping[str, Entry | Tensor], metadata: str | None) -> Document:
        """A file of these tensors. What the format cannot hold is an ArgumentError."""


# safetensors comes last, as its empty mark fits every file.
FORMATS: tuple[Format, ...] = (irpa, safetensors)
SUFFIXES = tuple(format.SUFFIX for format in FORMATS)


def format_of(source: Source) -> Format:
    """An input's format follows from its first bytes, whatever it is called."""
    start = source.read(0, min(8, source.size))
    return next(format for format in FORMATS if start.startswith(format.MAGIC))


def format_for(path: str, default: Format = safetensors) -> Format:
    """An output's format follows from its suffix."""
    return next((format for format in FORMATS if path.lower().endswith(format.SUFFIX)), default)


def read_file(path: str) -> Contents:
    source = Source(path)
    return format_of(source).read(source)
