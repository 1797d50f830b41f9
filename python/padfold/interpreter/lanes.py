"""Runs a scalar body for many iterations at once. Each iteration is a lane of an array."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from padfold.interpreter.machine import Frame
from padfold.interpreter.numbers import Array
from padfold.ir import Block, Op
from padfold.ir.dtypes import dtype_of

_LANEWISE = {
    "affine.apply",
    "affine.max",
    "affine.min",
    "arith.constant",
    "builtin.unrealized_conversion_cast",
    "cf.assert",
    "complex.constant",
    "linalg.index",
    "scf.if",
    "scf.yield",
    "tensor.dim",
    "tensor.extract",
    "tensor.rank",
    "ub.poison",
}


def is_lanewise(block: Block) -> bool:
    """Whether every op can take an array where its type says scalar."""

    def can(op: Op) -> bool:
        scalar = all(value.type.kind not in ("tensor", "other") for value in op.results)
        return op.name == "arith.constant" or (
            scalar and (op.is_elementwise or op.name in _LANEWISE)
        )

    return all(can(inner) for op in block.ops[:-1] for inner in (op, *op.walk()))


def grids(ranges: Sequence[range]) -> tuple[Array, ...]:
    """Per axis, its indices, shaped to broadcast against the others."""
    return np.ix_(*(np.arange(axis.start, axis.stop, dtype=np.int64) for axis in ranges))


def run_lanes(
    frame: Frame, block: Block, arguments: Sequence[Array], indices: Sequence[Array]
) -> list[Array]:
    """What `block` yields, for arguments and loop indices that broadcast against each other."""
    if frame.machine.once(is_lanewise, block):
        return Frame(frame.machine, frame.values, indices).block(block, arguments)
    spread = np.broadcast_arrays(*arguments, *indices)
    shape, count = spread[0].shape if spread else (), len(arguments)
    results = [np.empty(shape, dtype_of(value.type)) for value in block.yielded]
    for lane in np.ndindex(shape):
        scalars = [array[(*lane, ...)] for array in spread]
        yielded = Frame(frame.machine, frame.values, scalars[count:]).block(block, scalars[:count])
        for result, scalar in zip(results, yielded, strict=True):
            result[lane] = scalar
    return results


def run_branches(op: Op, frame: Frame, condition: Array) -> list[Array]:
    """An `scf.if` whose lanes disagree. Each branch sees only its own, so the rest cannot trap."""
    captured = {value: frame.values[value] for value in op.captures}
    varying = {
        v: x for v, x in captured.items() if x.ndim and v.type.kind not in ("tensor", "other")
    }
    shape = np.broadcast_shapes(*(x.shape for x in (condition, *varying.values(), *frame.indices)))
    results = [np.empty(shape, dtype_of(value.type)) for value in op.results]
    taken = np.broadcast_to(condition, shape)
    for region, mask in zip(op.regions, (taken, ~taken), strict=True):
        if region and mask.any():
            values = {value: np.broadcast_to(x, shape)[mask] for value, x in varying.items()}
            indices = [np.broadcast_to(index, shape)[mask] for index in frame.indices]
            yielded = Frame(frame.machine, captured | values, indices).block(region[0], ())
            for result, lanes in zip(results, yielded, strict=True):
                result[mask] = lanes
    return results
