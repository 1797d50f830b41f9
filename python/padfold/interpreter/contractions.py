"""Sums of products, as one batched matrix product: for BLAS, or in order for the kernel in Rust."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import prod

import numpy as np

from padfold._core.data import add_products
from padfold.interpreter.numbers import Array, signed, widen

IN_ORDER = ("float64", "float32", "bfloat16", "float16")
"""The dtypes that `contract_in_order` takes."""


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


class _Roles:
    """The factors with one axis per loop, and the part that each axis plays in their product."""

    def __init__(self, left: Array, right: Array, summed: Mapping[int, int], rank: int) -> None:
        def spread(x: Array) -> Array:
            shape = x.shape or (1,) * rank
            return np.broadcast_to(x, [summed.get(axis, n) for axis, n in enumerate(shape)])

        self.left, self.right = left, right = spread(left), spread(right)
        kept = [axis for axis in range(rank) if axis not in summed]
        self.batch = [axis for axis in kept if left.shape[axis] == right.shape[axis]]
        self.rows = [axis for axis in kept if left.shape[axis] > right.shape[axis]]
        self.columns = [axis for axis in kept if left.shape[axis] < right.shape[axis]]
        self.inner = list(summed)
        self.order = [*self.batch, *self.rows, *self.columns, *self.inner]


def contract(left: Array, right: Array, summed: Mapping[int, int], rank: int) -> Array:
    """The sum of `left * right` over `summed`, which maps axes to extents. They stay, as 1."""
    roles = _Roles(left, right, summed, rank)
    left, right, order = roles.left, roles.right, roles.order
    product = _multiply(
        _matrices(left, [roles.batch, roles.rows, roles.inner]),
        _matrices(right, [roles.batch, roles.inner, roles.columns]),
    )
    shape = [1 if axis in summed else max(left.shape[axis], right.shape[axis]) for axis in order]
    return product.reshape(shape).transpose(np.argsort(order))


def contract_in_order(start: Array, left: Array, right: Array, summed: Mapping[int, int]) -> Array:
    """`start`, plus each product in the order of the `summed` axes, rounding at every step."""
    roles = _Roles(_stored(left), _stored(right), summed, start.ndim)
    # The factor with more lanes goes second, where it fills the vectors.
    if roles.left.size > roles.right.size:
        roles = _Roles(roles.right, roles.left, summed, start.ndim)
    # Along a batch axis both factors may be broadcast, where `start` is not.
    batch = {axis: start.shape[axis] for axis in roles.batch}
    left, right = (
        np.broadcast_to(x, [batch.get(axis, n) for axis, n in enumerate(x.shape)])
        for x in (roles.left, roles.right)
    )
    total = widen(start.transpose(roles.order)).copy()
    factors = left.transpose(roles.order), right.transpose(roles.order)
    add_products(total, *factors, len(batch), len(summed), start.dtype.name)
    return total.astype(start.dtype, copy=False).transpose(np.argsort(roles.order))


def _stored(x: Array) -> Array:
    """As the kernel reads it. Only an array from the caller can be unaligned."""
    return np.require(widen(np.asarray(x)), requirements="A")
