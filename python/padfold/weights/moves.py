"""The steps that move the elements of one tensor, and keep its name."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, Literal, TypeAlias, TypeVar

from padfold.checkpoints.tensor import Tensor
from padfold.errors import ArgumentError
from padfold.weights.steps import Picked, RuleStep, dimension

Value: TypeAlias = complex | Literal["mean"] | None
"""What to pad with. None is zero bits, and "mean" the mean along each dimension that grows."""

T = TypeVar("T")


class Move(RuleStep):
    def _each(self, picked: Picked) -> Iterable[Picked]:
        return [picked._replace(tensor=picked.tensor.derive(self._move))]

    def _move(self, tensor: Tensor) -> Tensor:
        raise NotImplementedError

    @classmethod
    def _from_recipe(cls, argument: Any, **options: Any) -> RuleStep:
        if "axis" in options and not isinstance(argument, list):
            argument = [argument]
        if not isinstance(argument, list):
            raise ArgumentError(
                f"{cls.key} takes a list, with an entry per dimension, not {argument!r}"
            )
        if isinstance(options.get("value"), str):
            options["value"] = _value(options["value"])
        return cls(*cls._fields_from(argument, "axis" in options), **options)

    @classmethod
    def _fields_from(cls, items: list[Any], one_axis: bool) -> list[Any]:
        return [items]

    def _permutation(self, given: Sequence[int]) -> tuple[int, ...]:
        order = self._integers(given, 0)
        if sorted(order) != list(range(len(order))):
            raise ArgumentError(
                f"{self.key}: {list(order)} is not a permutation of 0 to {len(order) - 1}"
            )
        return order

    def _check_value(self, value: Value) -> None:
        if not isinstance(value, int | float | complex | None) and value != "mean":
            raise ArgumentError(f'{self.key}: the value must be a number or "mean", not {value!r}')

    def _check_one(self, axis: int | None, items: Sequence[Any]) -> None:
        if axis is not None:
            self._check_axis(axis)
            if len(items) != 1:
                raise ArgumentError(f"{self.key}: with an axis, give one entry, not {len(items)}")


@dataclass(frozen=True)
class Transpose(Move):
    """Dimension `i` of the result is dimension `order[i]` of the tensor."""

    key = "transpose"
    usage = "1,0", "permute the dimensions"

    order: Sequence[int]

    def __post_init__(self) -> None:
        self._settle(order=self._permutation(self.order))

    def _move(self, tensor: Tensor) -> Tensor:
        _one_per_dimension(self.order, tensor)
        return tensor.transposed(self.order)


@dataclass(frozen=True)
class Pad(Move):
    """Add `low` elements before each dimension and `high` after it, or only around `axis`."""

    key = "pad"
    usage = "0:3,1:1", 'add LOW:HIGH elements to each dimension; also "0:3 axis=-1"'

    low: Sequence[int]
    high: Sequence[int]
    value: Value = None
    axis: int | None = None

    def __post_init__(self) -> None:
        self._settle(low=self._integers(self.low, 0), high=self._integers(self.high, 0))
        self._check_value(self.value)
        self._check_one(self.axis, self.low)
        if len(self.low) != len(self.high):
            raise ArgumentError("pad: low and high differ in length")

    @classmethod
    def _options(cls) -> list[str]:
        return ["value", "axis"]

    @classmethod
    def _from_flag(cls, text: str) -> Any:
        items = text.split(",") if text else []
        return [[*map(int, item.split(":"))] if ":" in item else [0, int(item)] for item in items]

    @classmethod
    def _fields_from(cls, items: list[Any], one_axis: bool) -> list[Any]:
        if one_axis and len(items) == 2 and not isinstance(items[0], list):
            items = [items]
        pairs = [item if isinstance(item, list) else [0, item] for item in items]
        if any(len(pair) != 2 for pair in pairs):
            raise ArgumentError("pad takes a pair of low and high, or high alone, per dimension")
        return [[pair[0] for pair in pairs], [pair[1] for pair in pairs]]

    def _move(self, tensor: Tensor) -> Tensor:
        low, high = (_per_dimension(side, self.axis, 0, tensor) for side in (self.low, self.high))
        return _padded(tensor, low, high, self.value)


@dataclass(frozen=True)
class PadToMultiple(Move):
    """Grow each dimension, or only `axis`, at its end to the next multiple."""

    key = "pad-to-multiple"
    usage = "64,1", 'round each dimension up; also "64 axis=0"'

    multiples: Sequence[int]
    value: Value = None
    axis: int | None = None

    def __post_init__(self) -> None:
        self._settle(multiples=self._integers(self.multiples, 1))
        self._check_value(self.value)
        self._check_one(self.axis, self.multiples)

    def _move(self, tensor: Tensor) -> Tensor:
        return _rounded(tensor, _per_dimension(self.multiples, self.axis, 1, tensor), self.value)


@dataclass(frozen=True)
class Slice(Move):
    """Index each dimension, or only `axis`, as NumPy does, but never out of bounds."""

    key = "slice"
    usage = "0:100,:", 'keep START:STOP:STEP, or one index, of each dimension; also ":100 axis=0"'

    index: Sequence[slice | int]
    axis: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.index, Sequence):
            raise ArgumentError(f"slice: expected one index per dimension, not {self.index!r}")
        for item in self.index:
            parts = (item.start, item.stop, item.step) if isinstance(item, slice) else (item,)
            if item is None or any(part is not None and type(part) is not int for part in parts):
                raise ArgumentError(f"slice: {item!r} is neither an integer nor a slice")
            if isinstance(item, slice) and item.step is not None and item.step < 1:
                raise ArgumentError(f"slice: a step must be positive, not {item.step}")
        self._settle(index=tuple(self.index))
        self._check_one(self.axis, self.index)

    def __hash__(self) -> int:
        # Python 3.11 cannot hash a slice.
        return hash(repr(self))

    @classmethod
    def _from_flag(cls, text: str) -> Any:
        return text.split(",") if text else []

    @classmethod
    def _fields_from(cls, items: list[Any], one_axis: bool) -> list[Any]:
        return [[_index(item) if isinstance(item, str) else item for item in items]]

    def _move(self, tensor: Tensor) -> Tensor:
        whole: slice | int = slice(None)
        index = _per_dimension(self.index, self.axis, whole, tensor)
        ranges, shape = [], []
        for dim, (item, extent) in enumerate(zip(index, tensor.shape, strict=True)):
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


@dataclass(frozen=True)
class Reshape(Move):
    """The same elements in another shape. One extent may be -1, for whatever is left."""

    key = "reshape"
    usage = "-1,64", "give the elements another shape"

    shape: Sequence[int]

    def __post_init__(self) -> None:
        self._settle(shape=self._integers(self.shape, -1))
        if self.shape.count(-1) > 1:
            raise ArgumentError("reshape: only one extent may be -1")

    def _move(self, tensor: Tensor) -> Tensor:
        size, known = prod(tensor.shape), abs(prod(self.shape))
        shape = [size // known if extent == -1 and known else extent for extent in self.shape]
        if prod(shape) != size or -1 in shape:
            raise ArgumentError(f"{list(self.shape)} does not hold {size} elements")
        return tensor.reshaped(shape)


@dataclass(frozen=True)
class Pack(Move):
    """Cut into tiles that lie together, as `linalg.pack` does. Partial tiles are padded.

    `tiles` has an extent for each of `dims`, which defaults to every dimension. `outer`
    permutes the dimensions that count the tiles.
    """

    key = "pack"
    usage = "16,8", 'cut into tiles, as linalg.pack does; also "16 dims=1 outer=1,0"'

    tiles: Sequence[int]
    dims: Sequence[int] | None = None
    outer: Sequence[int] | None = None
    value: Value = None

    def __post_init__(self) -> None:
        self._settle(
            tiles=self._integers(self.tiles, 1),
            dims=None if self.dims is None else self._integers(self.dims, 0),
            outer=None if self.outer is None else self._permutation(self.outer),
        )
        self._check_value(self.value)
        if self.dims is not None and not len(self.dims) == len(set(self.dims)) == len(self.tiles):
            raise ArgumentError("pack: dims needs a different dimension for each tile")

    def _move(self, tensor: Tensor) -> Tensor:
        rank = len(tensor.shape)
        dims = range(len(self.tiles)) if self.dims is None else self.dims
        outer = range(rank) if self.outer is None else self.outer
        _one_per_dimension(outer, tensor)
        if self.dims is None:
            _one_per_dimension(self.tiles, tensor)
        tiles = {dimension(dim, rank): tile for dim, tile in zip(dims, self.tiles, strict=True)}
        tensor = _rounded(tensor, [tiles.get(dim, 1) for dim in range(rank)], self.value)
        split: list[int] = []
        places = []
        for dim, extent in enumerate(tensor.shape):
            places.append(len(split))
            split += (extent // tiles[dim], tiles[dim]) if dim in tiles else (extent,)
        order = [places[dim] for dim in outer] + [places[dim] + 1 for dim in dims]
        return tensor.reshaped(split).transposed(order)


def _one_per_dimension(items: Sequence[Any], tensor: Tensor) -> None:
    if len(items) != len(tensor.shape):
        raise ArgumentError(f"it is for rank {len(items)}, not rank {len(tensor.shape)}")


def _per_dimension(items: Sequence[T], axis: int | None, neutral: T, tensor: Tensor) -> Sequence[T]:
    """With an axis, the one item goes there, and `neutral` leaves the other dimensions alone."""
    if axis is None:
        _one_per_dimension(items, tensor)
        return items
    spread = [neutral] * len(tensor.shape)
    spread[dimension(axis, len(spread))] = items[0]
    return spread


def _rounded(tensor: Tensor, multiples: Sequence[int], value: Value) -> Tensor:
    high = [-extent % n for extent, n in zip(tensor.shape, multiples, strict=True)]
    return _padded(tensor, [0] * len(high), high, value)


def _padded(tensor: Tensor, low: Sequence[int], high: Sequence[int], value: Value) -> Tensor:
    if not isinstance(value, str):
        return tensor.padded(low, high, value)
    for axis, amounts in enumerate(zip(low, high, strict=True)):
        tensor = tensor.padded_with_mean(axis, *amounts)
    return tensor


def _value(text: str) -> Value:
    if text == "mean":
        return "mean"
    for kind in (int, float, complex):
        try:
            return kind(text)
        except ValueError:
            continue
    raise ArgumentError(f'the value must be a number or "mean", not {text!r}')


def _index(text: str) -> slice | int:
    try:
        if ":" not in text:
            return int(text)
        return slice(*(int(part) if part.strip() else None for part in text.split(":", 2)))
    except ValueError:
        raise ArgumentError(f"slice: {text!r} is not of the form start:stop:step") from None
