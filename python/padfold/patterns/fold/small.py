"""Computes a small constant on lists, as that takes less time than importing NumPy."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import prod
from typing import NamedTuple

from padfold import arithmetic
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
    values: dict[Value, arithmetic.Numbers | None] = {
        value: _column(source, nest.extents) for value, source in nest.sources.items()
    }
    for op in nest.ops:
        operands = [column for value in op.operands if (column := values[value]) is not None]
        if len(operands) < len(op.operands) or op.flags or len(op.results) > 1:
            return None
        if op.name == "cf.assert":
            if not all(operands[0]):
                return None
        elif not operands:
            constant = op.result.constant
            values[op.result] = _column(constant, nest.extents) if constant else None
        else:
            # An op on scalars alone is computed once.
            length = max(map(len, operands))
            columns = [
                column if len(column) == length else [*column] * length for column in operands
            ]
            try:
                values[op.result] = arithmetic.compute(op, columns)
            except arithmetic.UndefinedError:
                return None
    if any(numbers is None for numbers in values.values()):
        return None
    results = []
    for value, order in zip(nest.yielded, nest.orders, strict=True):
        element, numbers = value.type.element, values[value] or ()
        raw = arithmetic.encode(element, numbers) * (count // len(numbers))
        data = Data.from_bytes(nest.extents, element.width, raw)
        results.append(data if list(order) == sorted(order) else data.transpose(order))
    return results


def _column(source: Constant, extents: Sequence[int]) -> arithmetic.Numbers | None:
    """One number per point, or one for all of them."""
    spread = source.splat or (
        source if list(source.shape) == extents else source.broadcast(extents)
    )
    return arithmetic.decode(source.type.element, spread.tobytes())
