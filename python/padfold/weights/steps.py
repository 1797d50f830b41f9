"""The steps of a rule. Each checks its own options when made, and a tensor's shape when applied."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any, ClassVar

from padfold.errors import ArgumentError
from padfold.weights.tensor import Tensor

_LARGEST = 2**62


class ByText:
    """Compares by the text of its public fields, so that a NaN equals itself, and -0.0 is not 0."""

    def __repr__(self) -> str:
        fields = (f"{name}={value!r}" for name, value in vars(self).items() if name[0] != "_")
        return f"{type(self).__name__}({', '.join(fields)})"

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and repr(other) == repr(self)

    def __hash__(self) -> int:
        return hash(repr(self))


class Step(ByText):
    key: ClassVar[str]
    """Its name in a recipe and on the command line."""

    def _apply(self, tensor: Tensor) -> Tensor:
        raise NotImplementedError

    def _integers(self, given: Sequence[int], least: int) -> tuple[int, ...]:
        if not isinstance(given, Sequence) or any(type(item) is not int for item in given):
            raise ArgumentError(f"{self.key}: expected a list of integers, not {given!r}")
        if not all(least <= item < _LARGEST for item in given):
            raise ArgumentError(f"{self.key}: each of {list(given)} must be from {least} to 2^62")
        return tuple(given)

    def _permutation(self, given: Sequence[int]) -> tuple[int, ...]:
        order = self._integers(given, 0)
        if sorted(order) != list(range(len(order))):
            raise ArgumentError(
                f"{self.key}: {list(order)} is not a permutation of 0 to {len(order) - 1}"
            )
        return order

    def _number(self, value: complex | None) -> complex | None:
        if not isinstance(value, int | float | complex | None):
            raise ArgumentError(f"{self.key}: the value must be a number, not {value!r}")
        return value


def _one_per_dimension(items: Sequence[Any], tensor: Tensor) -> None:
    if len(items) != len(tensor.shape):
        raise ArgumentError(f"it is for rank {len(items)}, not rank {len(tensor.shape)}")


class Transpose(Step):
    """Dimension `i` of the result is dimension `order[i]` of the tensor."""

    key = "transpose"

    def __init__(self, order: Sequence[int]) -> None:
        self.order = self._permutation(order)

    def _apply(self, tensor: Tensor) -> Tensor:
        _one_per_dimension(self.order, tensor)
        return tensor.transposed(self.order)


class Pad(Step):
    """Add `low` elements before each dimension and `high` after it."""

    key = "pad"

    def __init__(
        self, low: Sequence[int], high: Sequence[int], value: complex | None = None
    ) -> None:
        self.low = self._integers(low, 0)
        self.high = self._integers(high, 0)
        self.value = self._number(value)
        if len(low) != len(high):
            raise ArgumentError("pad: low and high differ in length")

    def _apply(self, tensor: Tensor) -> Tensor:
        _one_per_dimension(self.low, tensor)
        return tensor.padded(self.low, self.high, self.value)


class PadToMultiple(Step):
    """Grow each dimension at its end, to the next multiple. A multiple of 1 leaves it alone."""

    key = "pad-to-multiple"

    def __init__(self, multiples: Sequence[int], value: complex | None = None) -> None:
        self.multiples = self._integers(multiples, 1)
        self.value = self._number(value)

    def _apply(self, tensor: Tensor) -> Tensor:
        _one_per_dimension(self.multiples, tensor)
        high = [-extent % n for extent, n in zip(tensor.shape, self.multiples, strict=True)]
        return tensor.padded([0] * len(high), high, self.value)


class Slice(Step):
    """Index as NumPy does, with a slice or an integer per dimension, but never out of bounds."""

    key = "slice"

    def __init__(self, index: Sequence[slice | int]) -> None:
        if not isinstance(index, Sequence):
            raise ArgumentError(f"slice: expected one index per dimension, not {index!r}")
        for item in index:
            parts = (item.start, item.stop, item.step) if isinstance(item, slice) else (item,)
            if item is None or any(part is not None and type(part) is not int for part in parts):
                raise ArgumentError(f"slice: {item!r} is neither an integer nor a slice")
            if isinstance(item, slice) and item.step is not None and item.step < 1:
                raise ArgumentError(f"slice: a step must be positive, not {item.step}")
        self.index = tuple(index)

    def _apply(self, tensor: Tensor) -> Tensor:
        _one_per_dimension(self.index, tensor)
        ranges, shape = [], []
        for dim, (item, extent) in enumerate(zip(self.index, tensor.shape, strict=True)):
            bounds = (item.start, item.stop) if isinstance(item, slice) else (item,)
            for bound in bounds:
                if bound is not None and not -extent <= bound < extent + isinstance(item, slice):
                    raise ArgumentError(f"{bound} is outside dimension {dim}, of extent {extent}")
            if isinstance(item, slice):
                ranges.append(range(extent)[item])
                shape.append(len(ranges[-1]))
            else:
                ranges.append(range(item % extent, item % extent + 1))
        return tensor.sliced(ranges).reshaped(shape)


class Reshape(Step):
    """The same elements in another shape. One extent may be -1, for whatever is left."""

    key = "reshape"

    def __init__(self, shape: Sequence[int]) -> None:
        self.shape = self._integers(shape, -1)
        if self.shape.count(-1) > 1:
            raise ArgumentError("reshape: only one extent may be -1")

    def _apply(self, tensor: Tensor) -> Tensor:
        size, known = prod(tensor.shape), abs(prod(self.shape))
        shape = [size // known if extent == -1 and known else extent for extent in self.shape]
        if prod(shape) != size or -1 in shape:
            raise ArgumentError(f"{list(self.shape)} does not hold {size} elements")
        return tensor.reshaped(shape)


class Pack(Step):
    """Cut into tiles that lie together, as `linalg.pack` does. Partial tiles are padded.

    `tiles` has an extent for each of `dims`, which defaults to every dimension. `outer`
    permutes the dimensions that count the tiles.
    """

    key = "pack"

    def __init__(
        self,
        tiles: Sequence[int],
        dims: Sequence[int] | None = None,
        outer: Sequence[int] | None = None,
        value: complex | None = None,
    ) -> None:
        self.tiles = self._integers(tiles, 1)
        self.dims = None if dims is None else self._integers(dims, 0)
        self.outer = None if outer is None else self._permutation(outer)
        self.value = self._number(value)
        if dims is not None and not len(dims) == len(set(dims)) == len(tiles):
            raise ArgumentError("pack: dims needs a different dimension for each tile")

    def _apply(self, tensor: Tensor) -> Tensor:
        rank = len(tensor.shape)
        dims = range(len(self.tiles)) if self.dims is None else self.dims
        outer = range(rank) if self.outer is None else self.outer
        _one_per_dimension(outer, tensor)
        if self.dims is None:
            _one_per_dimension(self.tiles, tensor)
        if max(dims, default=-1) >= rank:
            raise ArgumentError(f"rank {rank} has no dimension {max(dims)}")
        tiles = dict(zip(dims, self.tiles, strict=True))
        multiples = [tiles.get(dim, 1) for dim in range(rank)]
        tensor = PadToMultiple(multiples, self.value)._apply(tensor)
        split: list[int] = []
        places = []
        for dim, extent in enumerate(tensor.shape):
            places.append(len(split))
            split += (extent // tiles[dim], tiles[dim]) if dim in tiles else (extent,)
        order = [places[dim] for dim in outer] + [places[dim] + 1 for dim in dims]
        return tensor.reshaped(split).transposed(order)
