"""How an op uses its operands: which it only overwrites, and whether its writes may collide."""

from __future__ import annotations

from padfold.ir import Op, Value, linalg


def overwritten(op: Op) -> list[int]:
    """The positions of the inits whose elements make no difference."""
    if isinstance(op, linalg.Pack | linalg.Unpack):
        return [1]
    if not isinstance(op, linalg.Structured):
        return []
    maps, operands = op.maps, op.operands
    inits = range(len(op.inputs), len(operands))
    return [n for n in inits if maps[n].is_permutation and not op.reads(n)]


def is_only_overwritten(tensor: Value) -> bool:
    """Whether its elements make no difference to any op."""
    return all(position in overwritten(user) for user, position in tensor.uses)


def has_race(op: Op) -> bool:
    """Whether it marks as parallel a loop whose iterations write the same element."""
    if not isinstance(op, linalg.Structured):
        return False
    loops = enumerate(zip(op.iterators, op.loop_shape, strict=True))
    parallel = {loop for loop, (kind, extent) in loops if kind == "parallel" and extent != 1}
    return any(not parallel <= set(map.used) for map in op.maps[len(op.inputs) :])
