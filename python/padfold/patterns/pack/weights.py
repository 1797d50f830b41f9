"""Folds the packs of weights, and nothing else: other folds can slow a model down."""

from __future__ import annotations

from padfold.analysis.constants import is_made_of_constants
from padfold.ir import Op, linalg
from padfold.patterns.fold import tensor_ops
from padfold.patterns.fold.folder import Folder, MaxGrowth
from padfold.rewriting.driver import Driver
from padfold.rewriting.pattern import Pattern


def fold_packed_weights(driver: Driver, max_growth: MaxGrowth) -> None:
    """A product's factor is folded with whatever computes it. Another pack needs a constant."""
    found: dict[Op, bool] = {}
    for pack in driver.module.walk("linalg.pack"):
        uses = pack.result.uses
        is_factor = any(user.name.endswith("mmt4d") and at < 2 for user, at in uses)
        if is_factor or pack.operands[0].constant is not None:
            is_made_of_constants(pack.result, found)
    ops = [op for op, is_constant in found.items() if is_constant]
    folder, by_root = Folder(max_growth), dict[str, list[Pattern]]()
    for fold in _folds(ops):
        bound = fold.bind(folder=folder)
        for name in fold.roots or ():
            by_root.setdefault(name, []).append(bound)
    for op in ops:
        if op.is_live:
            any(driver.attempt(fold, op) for fold in by_root.get(op.name, ()))


def _folds(ops: list[Op]) -> list[Pattern]:
    """Most weights are only reshaped and packed, so the other folds are imported on demand."""
    if not any(isinstance(op, linalg.Structured) or op.is_elementwise for op in ops):
        return tensor_ops.PATTERNS
    from padfold.patterns.fold import elementwise, gather, moves

    return [*tensor_ops.PATTERNS, *moves.PATTERNS, gather.fold_gather, *elementwise.PATTERNS]
