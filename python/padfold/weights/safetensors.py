"""Reads and writes one safetensors file: a length, a JSON header, and the tensors end to end."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from math import prod
from typing import Any, NamedTuple

from padfold._core.data import Document, Source
from padfold.errors import ArgumentError, LimitError, ParseError
from padfold.weights.dtypes import DTYPES
from padfold.weights.tensor import Tensor

SUFFIX = ".safetensors"
METADATA = "__metadata__"
# The safetensors package reads no longer header.
_LARGEST_HEADER = 100_000_000
_MARK = re.compile(r"[ \t\r\n]*(.?)[ \t\r\n]*", re.DOTALL)
_LOOKALIKES = {
    b"version https://git-lfs": "it is a Git LFS pointer; run `git lfs pull`",
    b"PK\x03\x04": "it is a zip archive, as torch.save writes",
    b"GGUF": "it is a GGUF file",
    b"IRPA": "it is an IREE parameter archive",
}


class Entry(NamedTuple):
    """A tensor as its file holds it. The range counts from the start of the file."""

    dtype: str
    shape: tuple[int, ...]
    source: Source
    start: int
    stop: int

    def tensor(self) -> Tensor:
        if self.dtype not in DTYPES:
            raise ArgumentError(f"the type {self.dtype} is unknown, so it can only be copied")
        width = DTYPES[self.dtype].width
        data = self.source.data([(self.stop - self.start) // width], width, self.start, self.stop)
        return Tensor(self.dtype, self.shape, data)


def nbytes(tensor: Entry | Tensor) -> int:
    return tensor.stop - tensor.start if isinstance(tensor, Entry) else tensor.data.nbytes


class File:
    def __init__(self, path: str) -> None:
        self.path = path
        self.source = Source(path)
        self.metadata: str | None = None
        """The text of the metadata, exactly as it stands in the header."""
        self.entries: dict[str, Entry] = {}
        """In the order of their data."""
        try:
            self._read()
        except (ValueError, RecursionError) as error:
            start = self.source.read(0, min(32, self.source.size))
            causes = [cause for magic, cause in _LOOKALIKES.items() if start.startswith(magic)]
            cause = causes[0] if causes else error
            raise ParseError(f"{path} is not a valid safetensors file: {cause}") from None

    def _read(self) -> None:
        size = self.source.size
        length = int.from_bytes(self.source.read(0, min(8, size)), "little")
        if length > _LARGEST_HEADER:
            raise ValueError("its first 8 bytes are not the length of a header")
        end = base = 8 + length
        if base > size:
            raise ValueError(f"it is cut off in its header, after {size} bytes")
        entries: dict[str, Entry] = {}
        for name, value, text in _members(self.source.read(8, base).decode()):
            if name == METADATA:
                self.metadata = text
            elif name in entries:
                raise ValueError(f"it holds {name} twice")
            else:
                entries[name] = self._entry(name, value, base)
        for name, entry in sorted(entries.items(), key=lambda item: (item[1].start, item[1].stop)):
            if entry.start != end:
                raise ValueError(f"{name} does not start where the tensor before it ends")
            self.entries[name], end = entry, entry.stop
        if end > size:
            raise ValueError(f"it is cut off, after {size} of {end} bytes")
        if end < size:
            raise ValueError(f"{size - end} bytes follow its last tensor")

    def _entry(self, name: str, value: Any, base: int) -> Entry:
        name.encode()  # JSON can spell half of a surrogate pair, which is no text.
        match value:
            case {"dtype": str(dtype), "shape": [*shape], "data_offsets": [start, stop]} if all(
                type(number) is int and 0 <= number < 2**63 for number in (*shape, start, stop)
            ):
                bits = 8 * (stop - start)
                if bits < 0 or (dtype in DTYPES and bits != prod(shape) * DTYPES[dtype].bits):
                    raise ValueError(f"{name} has {stop - start} bytes for {dtype} {shape}")
                return Entry(dtype, tuple(shape), self.source, base + start, base + stop)
        raise ValueError(f"{name} needs a dtype, a shape and two data_offsets")


def _members(text: str) -> Iterator[tuple[str, Any, str]]:
    """The name, value and text of each member of a JSON object."""
    decode = json.JSONDecoder().raw_decode

    def expect(marks: tuple[str, ...], position: int) -> tuple[str, int]:
        found = _MARK.match(text, position)
        if not found or found[1] not in marks:
            raise ValueError(f"its header is not a JSON object, at character {position}")
        return found[1], found.end()

    mark, position = expect(("{",), 0)
    if text.startswith("}", position):
        mark, position = expect(("}",), position)
    while mark != "}":
        expect(('"',), position)
        name, position = decode(text, position)
        _, start = expect((":",), position)
        value, position = decode(text, start)
        yield name, value, text[start:position]
        mark, position = expect((",", "}"), position)
    expect(("",), position)


def document(tensors: Mapping[str, Entry | Tensor], metadata: str | None) -> Document:
    """A file of these tensors: in this order if that leaves each aligned, else widest first."""
    order = list(tensors.items())
    offset = 0
    for tensor in tensors.values():
        if offset % _alignment(tensor):
            order.sort(key=lambda item: -_alignment(item[1]))
            break
        offset += nbytes(tensor)
    members = [] if metadata is None else [f'"{METADATA}":{metadata}']
    # IREE compares names without reading escapes, so none is written that JSON does not need.
    encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
    offset = 0
    for name, tensor in order:
        span = [offset, offset := offset + nbytes(tensor)]
        entry = {"dtype": tensor.dtype, "shape": tensor.shape, "data_offsets": span}
        members.append(f"{encode(name)}:{encode(entry)}")
    header = f"{{{','.join(members)}}}".encode()
    header += b" " * (-len(header) % 8)
    if len(header) > _LARGEST_HEADER:
        raise LimitError(f"a safetensors header takes at most {_LARGEST_HEADER} bytes")
    output = Document()
    output.write(len(header).to_bytes(8, "little") + header)
    for _, tensor in order:
        if isinstance(tensor, Entry):
            output.copy(tensor.source, tensor.start, tensor.stop)
        else:
            output.raw(tensor.data)
    return output


def _alignment(tensor: Entry | Tensor) -> int:
    return max(1, DTYPES[tensor.dtype].bits // 8) if tensor.dtype in DTYPES else 1
