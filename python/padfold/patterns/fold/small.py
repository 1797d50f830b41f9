"""Computes a small constant in the core, which takes less time than importing NumPy."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import prod
from typing import NamedTuple

from padfold._core.data import Data
from padfold.ir import Constant, Op, Value

# The most elements, times ops, that are computed here.
_MOST_STEPS = 1 << 15


class Nest(NamedTuple):
    """Scalar ops over a box of points."""

    ops: Sequence[Op]
    yielded: Sequence[Value]
    sources: Mapping[Value, Constant]
    """What the ops read: a scalar, or a tensor with one axis per loop."""
    extents: Sequence[int]
    orders: Sequence[Sequence[int]]
    """Per result, the loop of each dimension."""
    tables: Mapping[Value, Constant] = {}
    """The tensors that `tensor.extract` reads."""


def computed(nest: Nest) -> list[Data] | None:
    """The data of each result. None leaves the nest, and any fault in it, to the interpreter."""
    count = prod(nest.extents)
    if not 0 < count * len(nest.ops) <= _MOST_STEPS or nest.tables:
        return None
    values = {value: _column(source, nest.extents) for value, source in nest.sources.items()}
    for op in nest.ops:
        operands = [values[value] for value in op.operands]
        if op.flags or len(op.results) > 1:
            return None
        if op.name == "cf.assert":
            if not all(byte & 1 for byte in operands[0]):
                return None
        elif not operands and (constant := op.result.constant):
            values[op.result] = _column(constant, nest.extents)
        elif isinstance(result := op._fold(operands), bytes):
            values[op.result] = result
        else:
            return None
    results = []
    for value, order in zip(nest.yielded, nest.orders, strict=True):
        width, raw = value.type.width, values[value]
        data = Data.from_bytes(nest.extents, width, raw * (count * width // len(raw)))
        results.append(data if list(order) == sorted(order) else data.transpose(order))
    return results


def _column(source: Constant, extents: Sequence[int]) -> bytes:
    """One element per point, or one for all of them."""
    is_spread = source.shape == tuple(extents)
    return (source.splat or (source if is_spread else source.broadcast(extents))).tobytes()
