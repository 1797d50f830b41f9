"""Reads and writes one safetensors file: a length, a JSON header, and the tensors end to end."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from itertools import accumulate
from math import prod
from operator import mul
from typing import Any

from padfold._core.data import Document, Source
from padfold.checkpoints.dtypes import DTYPES
from padfold.checkpoints.tensor import Contents, Entry, Tensor, append, nbytes
from padfold.errors import ArgumentError, LimitError, ParseError

SUFFIX = ".safetensors"
MAGIC = b""
METADATA = "__metadata__"
# The safetensors package reads no longer header.
_LARGEST_HEADER = 100_000_000
# A large tensor is packed in runs of 32 KiB or more, and the system writes those a fifth faster
# where they start at a multiple of their size.
_LARGE_TENSOR, _LARGE_ALIGNMENT = 32 << 20, 64 << 10
_MARK = re.compile(r"[ \t\r\n]*(.?)[ \t\r\n]*", re.DOTALL)
_SURROGATE = re.compile(r"[\ud800-\udfff]")
# IREE compares names without reading escapes, so none is written that JSON does not need.
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
_LOOKALIKES = {
    b"version https://git-lfs": "it is a Git LFS pointer; run `git lfs pull`",
    b"PK\x03\x04": "it is a zip archive, as torch.save writes",
    b"GGUF": "it is a GGUF file",
}


def read(source: Source) -> Contents:
    try:
        return _read(source)
    except (ValueError, RecursionError) as error:
        start = source.read(0, min(32, source.size))
        causes = [cause for magic, cause in _LOOKALIKES.items() if start.startswith(magic)]
        cause = causes[0] if causes else error
        raise ParseError(f"{source.name} is not a valid safetensors file: {cause}") from None


def _read(source: Source) -> Contents:
    size = source.size
    length = int.from_bytes(source.read(0, min(8, size)), "little")
    if length > _LARGEST_HEADER:
        raise ValueError("its first 8 bytes are not the length of a header")
    end = base = 8 + length
    if base > size:
        raise ValueError(f"it is cut off in its header, after {size} bytes")
    entries: dict[str, Entry] = {}
    metadata = None
    for name, value, text in _members(source.read(8, base).decode()):
        if name == METADATA:
            metadata = None if value is None else text
        elif name in entries:
            raise ValueError(f"it holds {name} twice")
        else:
            entries[name] = _entry(source, name, value, base)
    in_order = sorted(entries.items(), key=lambda item: (item[1].start, item[1].stop))
    for name, entry in in_order:
        if entry.start != end:
            raise ValueError(f"{name} does not start where the tensor before it ends")
        end = entry.stop
    if end > size:
        raise ValueError(f"it is cut off, after {size} of {end} bytes")
    if end < size:
        raise ValueError(f"{size - end} bytes follow its last tensor")
    return Contents(dict(in_order), metadata)


def _entry(source: Source, name: str, value: Any, base: int) -> Entry:
    match value:
        case {"dtype": str(dtype), "shape": [*shape], "data_offsets": [start, stop]} if all(
            type(number) is int and 0 <= number < 2**63 for number in (*shape, start, stop)
        ):
            (name + dtype).encode()  # JSON can spell half of a surrogate pair, which is no text.
            bits = 8 * (stop - start)
            if bits < 0 or (dtype in DTYPES and bits != prod(shape) * DTYPES[dtype].bits):
                raise ValueError(f"{name} has {stop - start} bytes for {dtype} {shape}")
            return Entry(dtype, tuple(shape), source, base + start, base + stop)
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


def document(
    tensors: Mapping[str, Entry | Tensor], metadata: str | None, align: int = 8
) -> Document:
    """A file of these tensors: in this order if that leaves each aligned, else widest first.

    The first tensor starts at a multiple of `align` bytes.
    """
    order = list(tensors.items())
    offset = 0
    for tensor in tensors.values():
        if offset % _alignment(tensor):
            order.sort(key=lambda item: -_alignment(item[1]))
            break
        offset += nbytes(tensor)
    members = [] if metadata is None else [f'"{METADATA}":{_strings_only(metadata)}']
    offset = 0
    for name, tensor in order:
        _check(name, tensor)
        shape, span = ",".join(map(str, tensor.shape)), f"{offset},{offset + nbytes(tensor)}"
        entry = f'"dtype":{_encode(tensor.dtype)},"shape":[{shape}],"data_offsets":[{span}]'
        members.append(f"{_encode(name)}:{{{entry}}}")
        offset += nbytes(tensor)
    header = f"{{{','.join(members)}}}".encode()
    # A file whose large tensors are only copied keeps the header that the package would write.
    if any(isinstance(t, Tensor) and nbytes(t) >= _LARGE_TENSOR for t in tensors.values()):
        align = _LARGE_ALIGNMENT
    header += b" " * (-(8 + len(header)) % align)
    if len(header) > _LARGEST_HEADER:
        raise LimitError(f"a safetensors header takes at most {_LARGEST_HEADER} bytes")
    output = Document()
    output.write(len(header).to_bytes(8, "little") + header)
    for _, tensor in order:
        append(output, tensor)
    return output


def _check(name: str, tensor: Entry | Tensor) -> None:
    """Refuses a tensor that the safetensors package would not load."""
    if name == METADATA or _SURROGATE.search(name):
        cause = "the name is reserved" if name == METADATA else "the name is not UTF-8 text"
    elif tensor.dtype == "F4" and tensor.shape[-1] % 2:
        cause = "PyTorch loads F4 in pairs, so the last extent must be even"
    elif 0 in tensor.shape and max(accumulate(tensor.shape, mul)) >> 64:
        cause = "the product of its first extents overflows"
    else:
        return
    raise ArgumentError(
        f"safetensors cannot hold {name!r}, {tensor.dtype} {[*tensor.shape]}: {cause}"
    )


def _strings_only(metadata: str) -> str:
    """The safetensors package reads only strings, so any other value becomes its own JSON text."""
    try:
        members = list(_members(metadata))
    except ValueError:
        raise ArgumentError(f"safetensors metadata is a JSON object, not {metadata[:40]}") from None
    strings = {key: value if isinstance(value, str) else text for key, value, text in members}
    if any(_SURROGATE.search(f"{key}{value}") for key, value, _ in members):
        raise ArgumentError("the metadata holds half of a surrogate pair, which is no text")
    return metadata if all(isinstance(value, str) for _, value, _ in members) else _encode(strings)


def _alignment(tensor: Entry | Tensor) -> int:
    return max(1, DTYPES[tensor.dtype].bits // 8) if tensor.dtype in DTYPES else 1
