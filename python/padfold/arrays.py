"""The index-space kernels, on arrays of any fixed-width type: NumPy's, or any that speak DLPack.

A result is a new C-ordered NumPy array with every bit kept. A misfit raises `ArgumentError`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from padfold._core.data import Data, delinearize, linearize, strides
from padfold.errors import ArgumentError

if TYPE_CHECKING:
    from numpy import dtype
    from numpy.typing import ArrayLike, NDArray

    class SupportsDLPack(Protocol):
        def __dlpack__(self) -> object: ...

    Array: TypeAlias = ArrayLike | SupportsDLPack

__all__ = ["delinearize", "linearize", "pack", "pad", "strides", "transpose", "unpack"]

# Each function imports NumPy itself: it takes longer to load than `padfold opt` takes to run.


def pad(array: Array, low: Sequence[int], high: Sequence[int], value: Any = 0) -> NDArray[Any]:
    """Adds `low[d]` elements of `value` before dimension `d`, and `high[d]` after it."""
    data, kind = _borrow(array)
    return _compute(data.pad(low, high, _element(value, kind)), kind)


def transpose(array: Array, order: Sequence[int]) -> NDArray[Any]:
    """Makes dimension `order[d]` of `array` dimension `d` of the result."""
    data, kind = _borrow(array)
    return _compute(data.transpose(order), kind)


def pack(
    array: Array,
    inner_dims: Sequence[int],
    inner_tiles: Sequence[int],
    outer_order: Sequence[int] | None = None,
    value: Any = None,
) -> NDArray[Any]:
    """Cuts `inner_dims` into tiles, which become the last dimensions, as `linalg.pack` does.

    `value` fills the last tiles. Without one, the tiles must divide their dimensions.
    """
    data, kind = _borrow(array)
    element = None if value is None else _element(value, kind)
    return _compute(data.pack(inner_dims, inner_tiles, outer_order, element), kind)


def unpack(
    array: Array,
    inner_dims: Sequence[int],
    shape: Sequence[int],
    outer_order: Sequence[int] | None = None,
) -> NDArray[Any]:
    """Returns the array of `shape` that `pack` turns into `array`, as `linalg.unpack` does."""
    data, kind = _borrow(array)
    return _compute(data.unpack(inner_dims, outer_order, shape), kind)


def _as_numpy(source: Array) -> NDArray[Any]:
    import numpy as np

    refusal: Exception | None = None
    if hasattr(source, "__dlpack__") and not isinstance(source, np.ndarray):
        from padfold import dlpack

        try:
            return dlpack.view(source)
        except (BufferError, RuntimeError, ValueError) as error:
            # An array that cannot lend its memory may still be able to give NumPy a copy.
            refusal = error
    try:
        if refusal is None or hasattr(source, "__array__"):
            return np.asarray(source)
    except (RuntimeError, TypeError, ValueError) as error:
        refusal = refusal or error
    raise ArgumentError(f"not an array that can be read: {refusal}")


def _borrow(source: Array) -> tuple[Data, dtype[Any]]:
    """`source` as a lazy constant over its own memory, whatever its strides."""
    import numpy as np

    array = _as_numpy(source)
    kind, width = array.dtype, array.itemsize
    if kind.hasobject or width == 0:
        raise ArgumentError(f"elements of type {kind} cannot be moved as bytes")
    if array.size == 0:
        return Data.from_bytes(array.shape, width, b""), kind
    # As opaque elements, because the array interface cannot name the types of ml_dtypes.
    array = array.view(f"V{width}")
    if any(stride % width for stride in array.strides):
        array = array.copy()
    steps = [stride // width for stride in array.strides]
    reaches = [(extent - 1) * step for extent, step in zip(array.shape, steps, strict=True)]
    backward = tuple(dim for dim, step in enumerate(steps) if step < 0)
    lowest = np.flip(array, backward) if backward else array
    count = 1 + sum(map(abs, reaches))
    memory = np.lib.stride_tricks.as_strided(lowest, (count,), (width,)).view(np.uint8)
    offset = -sum(reach for reach in reaches if reach < 0)
    return Data.borrow([count], width, memory.data).gather(array.shape, offset, steps), kind


def _element(value: Any, kind: dtype[Any]) -> bytes:
    """The bytes of `value`. A float may be rounded, but nothing may wrap, overflow or be cut."""
    import numpy as np

    misfit = ArgumentError(f"{value!r} is not a value of type {kind}")
    try:
        with np.errstate(all="ignore"):
            given, element = np.asarray(value), np.array(value, kind)
            if given.ndim == 0 and given.dtype != kind and not _stands_for(element, given):
                raise misfit
    except (TypeError, ValueError, OverflowError):
        raise misfit from None
    if element.ndim != 0 or value is None:
        raise misfit
    return element.tobytes()


def _stands_for(element: NDArray[Any], given: NDArray[Any]) -> bool:
    import numpy as np

    name = element.dtype.name
    if "float" in name or "complex" in name:
        return bool(np.isfinite(element) == np.isfinite(given.astype(complex)))
    return not name.startswith(("int", "uint", "bool")) or bool(element.item() == given.item())


def _compute(data: Data, kind: dtype[Any]) -> NDArray[Any]:
    import numpy as np

    try:
        result = np.empty(data.shape, kind)
    except ValueError as error:
        raise ArgumentError(f"NumPy cannot hold shape {data.shape}: {error}") from None
    data.read_into(result.reshape(-1).view(np.uint8).data)
    return result
