"""Lazy constants, and the files that they are read from and written to."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import Self, final

from typing_extensions import Buffer

__all__ = [
    "Data",
    "Document",
    "Source",
    "_trace",
    "abort_on_interrupt",
    "add_products",
    "cancel_abort",
    "cpu_features",
    "delinearize",
    "linearize",
    "read_ahead",
    "remove_on_abort",
    "set_threads",
    "strides",
    "threads",
    "vectors",
]

@final
class Data:
    """A shape and an element width. A transform touches no element; a misfit is ArgumentError."""

    @staticmethod
    def splat(shape: Sequence[int], element: bytes) -> Data: ...
    @staticmethod
    def from_bytes(shape: Sequence[int], width: int, buffer: Buffer) -> Data:
        """Copies a contiguous buffer."""

    @staticmethod
    def borrow(shape: Sequence[int], width: int, buffer: Buffer) -> Data:
        """Keeps a contiguous buffer without copying it, so later changes to it show."""

    @staticmethod
    def concat(parts: Sequence[Data], dim: int) -> Data: ...
    @staticmethod
    def collect(shape: Sequence[int], width: int, chunks: Iterable[Buffer]) -> Data:
        """Joins chunks of any length. A large result is kept in a temporary file."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def width(self) -> int: ...
    @property
    def size(self) -> int: ...
    @property
    def nbytes(self) -> int: ...
    @property
    def splat_value(self) -> bytes | None:
        """The one element of a constant that was built as a splat."""

    @property
    def id(self) -> int:
        """The identity of the constant, for as long as it is alive."""

    def pad(self, low: Sequence[int], high: Sequence[int], value: bytes) -> Data: ...
    def transpose(self, order: Sequence[int]) -> Data: ...
    def slice(
        self, offsets: Sequence[int], sizes: Sequence[int], strides: Sequence[int]
    ) -> Data: ...
    def insert(self, part: Data, offsets: Sequence[int], strides: Sequence[int]) -> Data: ...
    def reshape(self, shape: Sequence[int]) -> Data: ...
    def broadcast(self, shape: Sequence[int]) -> Data: ...
    def gather(self, shape: Sequence[int], offset: int, strides: Sequence[int]) -> Data:
        """Index `i` of the result is the element at `offset + sum(i * strides)`."""

    def pack(
        self,
        inner_dims: Sequence[int],
        inner_tiles: Sequence[int],
        outer_order: Sequence[int] | None = None,
        value: bytes | None = None,
    ) -> Data: ...
    def unpack(
        self, inner_dims: Sequence[int], outer_order: Sequence[int] | None, shape: Sequence[int]
    ) -> Data: ...
    def read(self, first: int = 0, count: int | None = None) -> bytes:
        """`count` elements in row-major order, from element `first` on."""

    def read_into(self, buffer: Buffer, first: int = 0) -> None:
        """Fills a buffer, which must not be one that this constant borrows."""

    def halved(self, format: str, rounds_up: bool) -> Data:
        """Half of each f16, bf16, f32 or f64. The two roundings add up to the element exactly."""

    def mean_row(self, format: str) -> bytes:
        """The mean of the rows of a matrix of f16, bf16, f32 or f64, summed in f64."""

@final
class Source:
    """An open input file. Ranges are in bytes."""

    def __new__(cls, path: str | os.PathLike[str]) -> Self: ...
    @property
    def name(self) -> str: ...
    @property
    def size(self) -> int: ...
    def read(self, start: int, stop: int) -> bytes: ...
    def data(self, shape: Sequence[int], width: int, start: int, stop: int) -> Data: ...
    def hex_data(self, shape: Sequence[int], width: int, start: int, stop: int) -> Data: ...

@final
class Document:
    """An output file as a list of pieces. Nothing is computed until it is written."""

    def __new__(cls) -> Self: ...
    @property
    def size(self) -> int: ...
    def write(self, buffer: Buffer) -> None: ...
    def copy(self, source: Source, start: int, stop: int) -> None: ...
    def raw(self, data: Data) -> None: ...
    def hex(self, data: Data) -> None: ...
    def fill(self, path: str, name: str, progress: Callable[[int, int], object] | None) -> None:
        """Writes into the empty file at `path`, which errors call `name`.

        `progress` gets the bytes done and their total.
        """

    def stream(self, path: str, progress: Callable[[int, int], object] | None) -> None:
        """Writes in order to a pipe, a device or an open descriptor. `-` is standard output."""

    def to_bytes(self) -> bytes: ...

def strides(shape: Sequence[int]) -> tuple[int, ...]:
    """The elements from one index to the next along each dimension of a row-major `shape`."""

def linearize(index: Sequence[int], shape: Sequence[int]) -> int:
    """The offset of `index` in a row-major `shape`."""

def delinearize(offset: int, shape: Sequence[int]) -> tuple[int, ...]:
    """The index at `offset` in a row-major `shape`."""

def _trace(
    name: str, terms: dict[str, list[str]], positions: Sequence[int]
) -> tuple[list[list[str]], list[str]]: ...
def abort_on_interrupt(numbers: Sequence[int]) -> None:
    """From now on, these signals end the process within a second, even inside native code."""

def remove_on_abort(path: str | os.PathLike[str]) -> None:
    """Names a file or an empty folder that such an end must not leave behind."""

def cancel_abort() -> None:
    """Lets the process finish by itself, for work that must not stop halfway."""

def add_products(
    total: Buffer, left: Buffer, right: Buffer, batch_axes: int, term_axes: int, format: str
) -> None:
    """`total[b, m, n] += left[b, m, k] * right[b, n, k]`, for each `k` in turn.

    Each letter stands for any number of axes. `total` is contiguous, and shares no memory with the
    factors. Each step is rounded to `format`: float64, or float32, bfloat16 or float16 in float32.
    """

def cpu_features() -> list[str]:
    """Those present of avx2, fma, avx512f, avx512bf16; or of neon, dotprod, i8mm, bf16."""

def read_ahead(path: str) -> None: ...
def vectors() -> str: ...
def threads() -> int: ...
def set_threads(count: int) -> None: ...
