"""Folds the packs of weights, and nothing else: other folds can slow a model down."""

from __future__ import annotations

from padfold.ir import Op, Value, linalg, tensor
from padfold.patterns.fold import elementwise, moves, tensor_ops
from padfold.patterns.fold.folder import Folder, Growth
from padfold.rewriting.driver import Driver

# How many ops may lie between a constant and its pack.
_DEPTH = 16


def fold_packed_weights(driver: Driver, max_growth: Growth) -> None:
    folder = Folder(max_growth)
    folds = [*tensor_ops.PATTERNS, *moves.PATTERNS, *elementwise.PATTERNS]
    patterns = [fold.bind(folder=folder) for fold in folds]
    found: dict[Op, bool] = {}
    for pack in driver.module.walk("linalg.pack"):
        _from_constants(pack.result, found, _DEPTH)
    for op, is_constant in found.items():
        if is_constant and op.is_live:
            name = op.name
            any(driver.attempt(fold, op) for fold in patterns if name in (fold.roots or ()))


def _from_constants(value: Value, found: dict[Op, bool], depth: int) -> bool:
    """Whether constants alone make `value`. `found` gains its ops, each after its operands'."""
    op = value.op
    if op is None or depth == 0:
        return False
    if op not in found:
        operands = op.operands
        if isinstance(op, linalg.Structured):
            operands = tuple(x for at, x in enumerate(operands) if op.reads(at))
        elif isinstance(op, linalg.Pack | tensor.ExpandShape | tensor.Pad):
            operands = operands[:1]
        found[op] = all(_from_constants(x, found, depth - 1) for x in operands)
    return found[op]
