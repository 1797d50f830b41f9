"""A whole checkpoint as named tensors that say how they are made, and hold no data or open file.

A checkpoint may have more shards than a process may keep open. So a step first runs on tensors of
zeros, which shows its errors and its shape, and runs on the real ones when its shard is written.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from math import prod
from typing import NamedTuple

from padfold._core.data import Data, Source
from padfold.checkpoints import safetensors
from padfold.checkpoints.dtypes import known
from padfold.checkpoints.formats import Format, format_of
from padfold.checkpoints.index import Checkpoint
from padfold.checkpoints.tensor import Entry, Tensor, nbytes
from padfold.errors import FileError, ParseError
from padfold.outputs import file_errors


class Shard:
    """An input file. Unless it is the only one, which may be a pipe, it is closed between uses."""

    def __init__(self, name: str, path: str, *, keep_open: bool) -> None:
        self.name = name
        """Its path from the checkpoint's folder."""
        self.format: Format = safetensors
        self.metadata: str | None = None
        self._path, self._version = path, _version(path)
        self._kept = Source(path) if keep_open else None

    def read(self) -> dict[str, Entry | Tensor]:
        """Reads the header, which also gives the format and the metadata."""
        source = self.open()
        self.format = format_of(source)
        entries, self.metadata = self.format.read(source)
        return entries

    def open(self) -> Source:
        if self._kept is not None:
            return self._kept
        source = Source(self._path)
        if _version(self._path) != self._version:
            raise FileError(f"{self._path} changed while padfold was reading it")
        return source


class Planned(NamedTuple):
    """A range of a shard from `start` on, or else what `make` gives for `inputs`."""

    dtype: str
    shape: tuple[int, ...]
    nbytes: int
    shard: Shard
    """The file that holds it, or that holds the first tensor it is made from."""
    start: int = 0
    note: bytes = b""
    make: Callable[..., Tensor] | None = None
    inputs: tuple[Planned, ...] = ()

    def derive(self, make: Callable[..., Tensor], *others: Planned) -> Planned:
        """The result of `make` for this tensor and the others."""
        zeros = [Tensor.zeros(each.dtype, each.shape) for each in (self, *others)]
        result = make(*zeros)
        if result.data is zeros[0].data:
            return self.reshaped(result.shape)
        size = result.data.nbytes
        return Planned(result.dtype, result.shape, size, self.shard, 0, b"", make, (self, *others))

    def reshaped(self, shape: tuple[int, ...]) -> Planned:
        return self if shape == self.shape else self._replace(shape=shape, note=b"")

    def window(self, axis: int, start: int, size: int) -> Planned:
        """Part of one axis. Where that is one run of bytes, it stays a plain range of the file."""
        bits = prod(self.shape[axis + 1 :]) * known(self.dtype).bits
        if self.make or prod(self.shape[:axis]) != 1 or bits % 8:
            return self.derive(lambda tensor: tensor.window(axis, start, size))
        shape = (*self.shape[:axis], size, *self.shape[axis + 1 :])
        offset = self.start + start * bits // 8
        return Planned(self.dtype, shape, size * bits // 8, self.shard, offset)

    def sketch(self) -> Tensor:
        """Zeros of the same type and size, which are enough to lay out a header."""
        return Tensor(self.dtype, self.shape, Data.splat([self.nbytes], b"\0"))


class Change(NamedTuple):
    """What the rules do under one name. A shape is None where no tensor has the name."""

    name: str
    dtype: str
    old_shape: tuple[int, ...] | None
    new_shape: tuple[int, ...] | None
    old_bytes: int
    new_bytes: int


class Plan:
    """Starts as the checkpoint's own tensors, read from the headers. Rules then edit `tensors`."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        self.shards: list[Shard] = []
        self.tensors: dict[str, Planned] = {}
        self.matched: set[str] = set()
        """The names that a rule took or gave."""
        self.resized: dict[int, str] = {}
        """Each extent that a step grew or cut, and the first tensor that had it."""
        self.notes: list[str] = []
        """What the user should know about the result."""
        self._shapes: dict[tuple[int, ...], tuple[int, ...]] = {}
        """A checkpoint may have 100,000 tensors but few shapes, so equal ones are kept once."""
        for name, path in zip(checkpoint.shards, checkpoint.paths(), strict=True):
            self._read(name, path)
        self.original = dict(self.tensors)

    def changes(self) -> list[Change]:
        """The input's names in its order, and then the new ones."""
        changes = []
        for name, tensor in (self.original | self.tensors).items():
            if name in self.matched:
                old, new = self.original.get(name), self.tensors.get(name)
                shapes = (old.shape if old else None), (new.shape if new else None)
                sizes = (old.nbytes if old else 0), (new.nbytes if new else 0)
                changes.append(Change(name, tensor.dtype, *shapes, *sizes))
        return changes

    def _read(self, file: str, path: str) -> None:
        shard = Shard(file, path, keep_open=self.checkpoint.listing is None)
        entries = shard.read()
        self.shards.append(shard)
        listed = dict.fromkeys(self.checkpoint.shards[file])
        for name in listed:
            if name not in entries:
                index = self.checkpoint.path
                raise ParseError(f"{index} puts {name} in {file}, which does not hold it")
        for name, entry in entries.items():
            if name in self.tensors:
                self._note_twin(name, file)
                if name not in listed:
                    continue
                del self.tensors[name]
            shape = self._shapes.setdefault(entry.shape, entry.shape)
            form = entry.dtype, shape, nbytes(entry), shard
            if isinstance(entry, Entry):
                self.tensors[name] = Planned(*form, entry.start, entry.note)
            else:
                self.tensors[name] = Planned(*form, make=_always(entry))

    def _note_twin(self, name: str, file: str) -> None:
        both = f"both {self.tensors[name].shard.name} and {file} hold {name}"
        if name not in (self.checkpoint.listing or {})["weight_map"]:
            raise ParseError(f"{both}, and {self.checkpoint.path} names neither")
        self.notes.append(f"{both}; only the one that the index names is kept")


def realise(tensors: Iterable[Planned]) -> Iterator[Entry | Tensor]:
    """The lazy data of planned tensors. It opens each shard once, and makes each input once."""
    sources: dict[Shard, Source] = {}
    made: dict[int, Entry | Tensor] = {}

    def one(node: Planned) -> Entry | Tensor:
        if node.make is None:
            if node.shard not in sources:
                sources[node.shard] = node.shard.open()
            span = node.start, node.start + node.nbytes
            return Entry(node.dtype, node.shape, sources[node.shard], *span, node.note)
        inputs = (made[id(each)] for each in node.inputs)
        result = node.make(*(each.tensor() if isinstance(each, Entry) else each for each in inputs))
        return result if result.shape == node.shape else result.reshaped(node.shape)

    for tensor in tensors:
        # The stack is explicit because a rule may have any number of steps.
        stack = [tensor]
        while stack:
            if waiting := [each for each in stack[-1].inputs if id(each) not in made]:
                stack += waiting
            elif id(node := stack.pop()) not in made:
                made[id(node)] = one(node)
        yield made[id(tensor)]


def _always(tensor: Tensor) -> Callable[[], Tensor]:
    return lambda: tensor


def _version(path: str) -> tuple[int, ...]:
    with file_errors("read", path):
        status = os.stat(path)
    return status.st_ino, status.st_size, status.st_mtime_ns
