"""Whether a value is made only from constants."""

from __future__ import annotations

from padfold.ir import Op, Value, linalg, tensor

DEPTH = 16
"""How many ops may lie between a constant and a value that counts as made from it."""


def is_made_of_constants(value: Value, found: dict[Op, bool] | None = None) -> bool:
    """`found` gains the answer for each op that was looked at, after those for its operands.

    An empty tensor counts as a constant, and so does a weight whose data is not in the file.
    """
    return _is_made_of_constants(value, {} if found is None else found, DEPTH)


def _is_made_of_constants(value: Value, found: dict[Op, bool], depth: int) -> bool:
    op = value.op
    if op is None or depth == 0:
        return False
    if op not in found:
        operands = op.operands
        if isinstance(op, linalg.Structured):
            operands = (*(x for at, x in enumerate(operands) if op.reads(at)), *op.captures)
        elif isinstance(op, linalg.Pack | tensor.ExpandShape | tensor.Pad):
            operands = operands[:1]
        made = (_is_made_of_constants(x, found, depth - 1) for x in operands)
        found[op] = op.is_pure and not _loads_a_variable(op) and all(made)
    return found[op]


def _loads_a_variable(op: Op) -> bool:
    if op.name != "util.global.load":
        return False
    definition = op.lookup(op.attr("global"))
    return definition is None or "is_mutable" in definition.attributes
