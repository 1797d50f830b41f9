"""Constants: a type and lazy data. A transform composes index maps and touches no element."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from padfold._core import Attribute, Type
from padfold._core.data import Data
from padfold.errors import ArgumentError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray


class Derivation(NamedTuple):
    """How a constant was made: a method of `Constant`, so that a fold is proved without data."""

    method: str
    sources: tuple[Constant, ...]
    arguments: tuple[Any, ...]


class Constant:
    """A scalar, or a tensor of static shape.

    `padded`, `transposed`, `sliced`, `packed` and their kin are lazy, and touch no element.
    """

    __slots__ = ("_data", "_origin", "_step", "type")

    def __init__(
        self,
        type: Type,
        data: Data,
        origin: Attribute | None = None,
        step: Derivation | None = None,
    ) -> None:
        self.type = type
        self._data = data
        # What it was read from, or derived from: a resource stays a resource.
        self._origin = origin
        self._step = step

    @staticmethod
    def of(number: complex, type: Type) -> Constant:
        """A scalar, or a tensor whose every element is `number`."""
        return Constant(type, Data.splat(_static(type), type.encode(number)))

    @staticmethod
    def from_bytes(type: Type, raw: bytes) -> Constant:
        """Every element, little-endian, or one element for all of them."""
        shape, width = _static(type), type.width
        data = Data.splat(shape, raw) if len(raw) == width else Data.from_bytes(shape, width, raw)
        return Constant(type, data)

    @staticmethod
    def from_numpy(array: ArrayLike, type: Type | None = None) -> Constant:
        """A copy of `array`: as `type`, or as the tensor type of its shape and dtype."""
        from padfold.ir import dtypes

        type, raw = dtypes.encode(array, type)
        return Constant(type, Data.from_bytes(_static(type), type.width, raw.data))

    def numpy(self) -> NDArray[Any]:
        """The elements, read-only if they are a splat. A scalar gives rank 0."""
        from padfold.ir import dtypes

        return dtypes.decode(self.type, self._data)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._data.shape)

    @property
    def nbytes(self) -> int:
        """The bytes that it takes to store: one element's for a splat."""
        return self._data.nbytes if self._data.splat_value is None else self._data.width

    @property
    def splat(self) -> Constant | None:
        """The one scalar that it holds, if that is known without reading the data."""
        raw = self._data.splat_value
        if raw is None and self._data.size == 1:
            raw = self._data.read()
        return None if raw is None else Constant(self.type.element, Data.splat((), raw))

    def tobytes(self) -> bytes:
        """Every element, little-endian. Compare these to tell NaNs and zeros apart."""
        return self._data.read()

    def item(self) -> Any:
        """The only element, as a Python number."""
        if self._data.size != 1:
            raise ArgumentError(f"{self.type} does not hold exactly one element")
        return self.type.decode(self.tobytes())

    def padded(self, low: Sequence[int], high: Sequence[int], value: Constant) -> Constant:
        data = self._data.pad(low, high, value.tobytes())
        return self._derive(data, "padded", [value], tuple(low), tuple(high))

    def transposed(self, order: Sequence[int]) -> Constant:
        return self._derive(self._data.transpose(order), "transposed", [], tuple(order))

    def sliced(
        self, offsets: Sequence[int], sizes: Sequence[int], strides: Sequence[int]
    ) -> Constant:
        data = self._data.slice(offsets, sizes, strides)
        return self._derive(data, "sliced", [], *map(tuple, (offsets, sizes, strides)))

    def inserted(self, part: Constant, offsets: Sequence[int], strides: Sequence[int]) -> Constant:
        data = self._data.insert(part._data, offsets, strides)
        return self._derive(data, "inserted", [part], tuple(offsets), tuple(strides))

    def concatenated(self, others: Sequence[Constant], dim: int) -> Constant:
        data = Data.concat([self._data, *(other._data for other in others)], dim)
        return self._derive(data, "concatenated", others, dim)

    def reshaped(self, shape: Sequence[int]) -> Constant:
        return self._derive(self._data.reshape(shape), "reshaped", [], tuple(shape))

    def broadcast(self, shape: Sequence[int]) -> Constant:
        """Extents of 1 grow to `shape`. A scalar fills it."""
        data = self._data if self.shape else self._data.reshape([1] * len(shape))
        return self._derive(data.broadcast(shape), "broadcast", [], tuple(shape))

    def gathered(self, shape: Sequence[int], offset: int, strides: Sequence[int]) -> Constant:
        """Element `i` of the result is the linear element `offset + sum(i * strides)`."""
        data = self._data.gather(shape, offset, strides)
        return self._derive(data, "gathered", [], tuple(shape), offset, tuple(strides))

    def packed(
        self,
        inner_dims: Sequence[int],
        inner_tiles: Sequence[int],
        outer_order: Sequence[int] = (),
        value: Constant | None = None,
    ) -> Constant:
        border = value.tobytes() if value else None
        data = self._data.pack(inner_dims, inner_tiles, outer_order, border)
        others = [value] if value else []
        return self._derive(
            data, "packed", others, *map(tuple, (inner_dims, inner_tiles, outer_order))
        )

    def unpacked(
        self, inner_dims: Sequence[int], outer_order: Sequence[int], shape: Sequence[int]
    ) -> Constant:
        data = self._data.unpack(inner_dims, outer_order, shape)
        return self._derive(data, "unpacked", [], *map(tuple, (inner_dims, outer_order, shape)))

    @property
    def attribute(self) -> Attribute:
        return Attribute._constant(self.type, self._data, self._origin)

    def _derive(
        self, data: Data, method: str, others: Sequence[Constant], *arguments: Any
    ) -> Constant:
        """The `arguments` are integers and tuples, so that a derivation can be hashed."""
        element, origin = self.type.element, self._origin
        for other in others:
            if other.type.element != element:
                raise ArgumentError(f"{other.type} and {self.type} hold different elements")
            if other._origin and other._origin.is_resource and not (origin and origin.is_resource):
                origin = other._origin
        type = Type.tensor(data.shape, element, self.type.encoding)
        return Constant(type, data, origin, Derivation(method, (self, *others), arguments))

    def __repr__(self) -> str:
        splat = self.splat
        return f"<Constant {'...' if splat is None else splat.item()} : {self.type}>"


def _static(type: Type) -> list[int]:
    if not type.is_static:
        raise ArgumentError(f"a constant needs a static shape, not {type}")
    return [extent or 0 for extent in type.shape]
