"""Reads and writes IREE's parameter archives, as `iree/schemas/parameter_archive.h` lays them out.

An archive is a header and three segments: a table of entries, their names and notes, and their
data. A header may link to a further archive in the same file. The format knows only bytes, so a
tensor's type and shape go in its entry's note, as IREE's Python packages write them.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from math import prod
from struct import Struct
from typing import NamedTuple

from padfold._core.data import Data, Document, Source
from padfold.checkpoints.dtypes import DTYPES
from padfold.checkpoints.tensor import Contents, Entry, Tensor, append, nbytes
from padfold.errors import ArgumentError, LimitError, ParseError

SUFFIX = ".irpa"
MAGIC = b"IRPA"

# Magic, major and minor version, own size, offset of the next header, flags, the number of entries,
# and the offset and length of each segment.
_HEADER = Struct("<4sHHQQQQ6Q")
# Own size, kind, flags, the offset and length of the name and of the note, and data alignment.
_ENTRY = Struct("<QIQ4QQ")
_SKIPPED, _SPLAT, _STORED, _EXTERNAL = range(4)
# What follows the common part of an entry: a length, a pattern and its length; or a range of data.
_SPLAT_TAIL = Struct("<Q16sB")
_STORED_TAIL = Struct("<QQ")
_ENTRY_ALIGNMENT, _DATA_ALIGNMENT, _FILE_ALIGNMENT = 16, 64, 4096

# Entries may share names and notes, so the file's size does not bound the work of reading them.
_LARGEST_INDEX = 100_000_000
# An archive has no metadata of its own. A checkpoint's is kept in an entry that IREE skips.
_METADATA = b"__metadata__"
# iree-turbine reads only the first kind of note, and `iree.runtime` reads both.
_NOTE_KINDS = (b"PYTORCH", b"TENSORv0")
_TORCH_NAMES = {
    "BOOL": "bool",
    **{f"I{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"U{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"F{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "BF16": "bfloat16",
    "C64": "complex64",
    **{name: f"float8_{DTYPES[name].mlir[2:].lower()}" for name in DTYPES if "F8_" in name},
}
_DTYPE_NAMES = {_TORCH_NAMES.get(name, name): name for name in DTYPES}


class _Splat(Tensor):
    """A splat entry, which stays one for as long as nothing changes it."""

    note: bytes
    pattern: bytes


class _Span(NamedTuple):
    """A part of the file, which hands out only ranges that lie inside it."""

    what: str
    start: int
    size: int

    def part(self, what: str, offset: int, size: int) -> _Span:
        if size and offset + size > self.size:
            raise ValueError(f"{what} reaches past the end of {self.what}")
        return _Span(what, self.start + min(offset, self.size), size)


class _Reader:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._allowance = _LARGEST_INDEX

    def contents(self) -> Contents:
        entries: dict[str, Entry | Tensor] = {}
        metadata = None
        for kind, key, note, tail, storage in self._rows():
            if kind == _SKIPPED:
                metadata = note.decode() if key == _METADATA else metadata
                continue
            if (name := key.decode()) in entries:
                raise ValueError(f"it holds {name} twice")
            if kind == _STORED:
                fields = self._bytes(tail.part(f"the range of {name}", 0, _STORED_TAIL.size))
                _, start, size = storage.part(f"the data of {name}", *_STORED_TAIL.unpack(fields))
                entries[name] = Entry(*_typed(note, size), self._source, start, start + size, note)
            elif kind == _SPLAT:
                fields = self._bytes(tail.part(f"the pattern of {name}", 0, _SPLAT_TAIL.size))
                entries[name] = _splat(name, note, *_SPLAT_TAIL.unpack(fields))
            else:
                cause = "lies in another file" if kind == _EXTERNAL else f"is of the kind {kind}"
                raise ValueError(f"{name} {cause}, which IREE does not read either")
        return Contents(entries, metadata)

    def _rows(self) -> Iterator[tuple[int, bytes, bytes, _Span, _Span]]:
        """Each entry's kind, name, note and remaining fields, with its archive's data segment."""
        rest = _Span("the file", 0, self._source.size)
        while True:
            header = _HEADER.unpack(self._bytes(rest.part("a header", 0, _HEADER.size)))
            magic, major, minor, size, link, _, count = header[:7]
            if magic != MAGIC:
                raise ValueError(f"there is no header at byte {rest.start}")
            if (major, minor) != (0, 0):
                raise ValueError(f"its version is {major}.{minor}, and only 0.0 is known")
            if size != _HEADER.size:
                raise ValueError(f"its header has {size} bytes, not {_HEADER.size}")
            table = rest.part("the table of entries", *header[7:9])
            strings = rest.part("the names", *header[9:11])
            storage = rest.part("the data", *header[11:13])
            offset = 0
            for _ in range(count):
                fields = _ENTRY.unpack(self._bytes(table.part("an entry", offset, _ENTRY.size)))
                size, kind = fields[:2]
                if size < _ENTRY.size:
                    raise ValueError(f"an entry has only {size} bytes")
                name = self._bytes(strings.part("a name", *fields[3:5]))
                note = self._bytes(strings.part("a note", *fields[5:7]))
                tail = table.part("its entry", offset + _ENTRY.size, size - _ENTRY.size)
                yield kind, name, note, tail, storage
                offset += size + -size % _ENTRY_ALIGNMENT
            if link == 0:
                return
            rest = rest.part("the file", link, max(0, rest.size - link))

    def _bytes(self, span: _Span) -> bytes:
        self._allowance -= span.size
        if self._allowance < 0:
            raise LimitError(f"the index of {self._source.name} is over {_LARGEST_INDEX} bytes")
        return self._source.read(span.start, span.start + span.size)


def read(source: Source) -> Contents:
    try:
        return _Reader(source).contents()
    except ValueError as error:
        cause = "a name is not UTF-8 text" if isinstance(error, UnicodeError) else error
        raise ParseError(f"{source.name} is not a valid IREE parameter archive: {cause}") from None


def _typed(note: bytes, size: int) -> tuple[str, tuple[int, ...]]:
    """The type and shape that a note gives to `size` bytes. Without one they are plain bytes."""
    kind, _, text = note.partition(b":")
    try:
        described = json.loads(text) if kind in _NOTE_KINDS else None
    except (ValueError, RecursionError):
        described = None
    match described:
        case {"dtype": str(name), "shape": [*shape]} if (
            name in _DTYPE_NAMES
            and len(shape) <= 64
            and all(type(extent) is int and 0 <= extent < 2**63 for extent in shape)
            and prod(shape) * DTYPES[_DTYPE_NAMES[name]].bits == 8 * size
        ):
            return _DTYPE_NAMES[name], tuple(shape)
    return "U8", (size,)


def _splat(name: str, note: bytes, size: int, pattern: bytes, period: int) -> Tensor:
    if period not in (1, 2, 4, 8, 16) or size % period or size >> 62:
        raise ValueError(f"{name} cannot fill {size} bytes with a pattern of {period}")
    dtype, shape = _typed(note, size)
    width = DTYPES[dtype].width
    # The shortest run that is both whole patterns and whole elements.
    run = next(pattern[:period] * n for n in range(1, width + 1) if period * n % width == 0)
    if run == run[:width] * (len(run) // width):
        data = Data.splat([size // width], run[:width])
    else:
        row = Data.from_bytes([1, len(run) // width], width, run)
        data = row.broadcast([size // len(run), len(run) // width])
    splat = _Splat(dtype, shape, data)
    splat.note, splat.pattern = note, pattern[:period]
    return splat


def document(tensors: Mapping[str, Entry | Tensor], metadata: str | None) -> Document:
    """An archive of these tensors, each aligned so that IREE can use it where it is mapped."""
    table, strings = bytearray(), bytearray()
    stored: list[tuple[int, Entry | Tensor]] = []
    end = 0

    def add(kind: int, name: bytes, note: bytes, tail: bytes) -> None:
        ranges = len(strings), len(name), len(strings) + len(name), len(note)
        alignment = _DATA_ALIGNMENT if kind == _STORED else 0
        table.extend(_ENTRY.pack(_ENTRY.size + len(tail), kind, 0, *ranges, alignment) + tail)
        table.extend(bytes(-len(table) % _ENTRY_ALIGNMENT))
        strings.extend(name + note)

    for name, tensor in tensors.items():
        key, size = _utf8(name), nbytes(tensor)
        if isinstance(tensor, _Splat):
            tail = _SPLAT_TAIL.pack(size, tensor.pattern, len(tensor.pattern))
            add(_SPLAT, key, tensor.note, tail)
        else:
            start = end + -end % _DATA_ALIGNMENT
            add(_STORED, key, _note(tensor), _STORED_TAIL.pack(start, size))
            stored.append((start, tensor))
            end = start + size
    if metadata is not None:
        add(_SKIPPED, _METADATA, _utf8(metadata), b"")
    table_at = _HEADER.size + -_HEADER.size % _ENTRY_ALIGNMENT
    strings_at = table_at + len(table)
    data_at = (index_end := strings_at + len(strings)) + -index_end % _DATA_ALIGNMENT
    if index_end > _LARGEST_INDEX or end >> 63:
        raise LimitError("the tensors are too many or too large for one archive")
    segments = table_at, len(table), strings_at, len(strings), data_at, end
    count = len(tensors) + (metadata is not None)
    header = _HEADER.pack(MAGIC, 0, 0, _HEADER.size, 0, 0, count, *segments)
    output = Document()
    output.write((header.ljust(table_at, b"\0") + table + strings).ljust(data_at, b"\0"))
    end = 0
    for start, tensor in stored:
        output.write(bytes(start - end))
        append(output, tensor)
        end = start + nbytes(tensor)
    output.write(bytes(-(data_at + end) % _FILE_ALIGNMENT))
    return output


def _utf8(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeError:
        raise ArgumentError(f"an archive cannot hold {text!r}: it is not UTF-8 text") from None


def _note(tensor: Entry | Tensor) -> bytes:
    """An entry that comes unchanged from an archive keeps its note, even an empty one."""
    if isinstance(tensor, Entry) and tensor.source.read(0, len(MAGIC)) == MAGIC:
        return tensor.note
    name = _TORCH_NAMES.get(tensor.dtype, tensor.dtype)
    described = {"type": "Tensor", "dtype": name, "shape": tensor.shape}
    return _NOTE_KINDS[0] + b":" + json.dumps(described).encode()
