"""Sums of products, as one batched matrix product for BLAS."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import prod

import numpy as np

from padfold.interpreter.numbers import Array, signed, widen


def _matrices(x: Array, groups: Sequence[Sequence[int]]) -> Array:
    """`x` with each of three groups of axes merged. Its other axes have extent 1."""
    axes = [axis for group in groups for axis in group]
    x = x.transpose(axes + [axis for axis in range(x.ndim) if axis not in axes])
    extents = iter(x.shape)
    x = x.reshape([prod(next(extents) for _ in group) for group in groups])
    # BLAS reads a transposed matrix in place, but no other strides.
    return x if x.mT.flags.c_contiguous else np.ascontiguousarray(x)


def _multiply(left: Array, right: Array) -> Array:
    if left.dtype.kind not in "ib":
        return widen(left) @ widen(right)
    left, right = signed(left), signed(right)
    bound = left.shape[-1] * prod(max(int(x.max()), -int(x.min())) for x in (left, right))
    # f64 holds every partial sum of small integers exactly. Large ones wrap, as they should.
    dtype = np.float64 if bound <= 2**53 else np.int64
    return (left.astype(dtype) @ right.astype(dtype)).astype(np.int64)


def contract(left: Array, right: Array, summed: Mapping[int, int], rank: int) -> Array:
    """The sum of `left * right` over `summed`, which maps axes to extents. They stay, as 1."""

    def spread(x: Array) -> Array:
        shape = x.shape or (1,) * rank
        return np.broadcast_to(x, [summed.get(axis, extent) for axis, extent in enumerate(shape)])

    left, right = spread(left), spread(right)
    kept = [axis for axis in range(rank) if axis not in summed]
    batch = [axis for axis in kept if left.shape[axis] == right.shape[axis]]
    rows = [axis for axis in kept if left.shape[axis] > right.shape[axis]]
    columns = [axis for axis in kept if left.shape[axis] < right.shape[axis]]
    inner = list(summed)
    product = _multiply(
        _matrices(left, [batch, rows, inner]), _matrices(right, [batch, inner, columns])
    )
    order = [*batch, *rows, *columns, *inner]
    shape = [1 if axis in summed else max(left.shape[axis], right.shape[axis]) for axis in order]
    return product.reshape(shape).transpose(np.argsort(order))
