"""Folds the packs of weights, and nothing else: other folds can slow a model down."""

from __future__ import annotations

from collections.abc import Collection
from math import prod

from padfold.analysis.constants import is_made_of_constants
from padfold.analysis.products import PACKED_PRODUCTS
from padfold.analysis.scalars import filler
from padfold.ir import Op, linalg, tensor
from padfold.ir.view import static
from padfold.patterns.fold import tensor_ops
from padfold.patterns.fold.folder import Folder
from padfold.patterns.fold.folder import MaxGrowth as MaxGrowth
from padfold.patterns.fold.globals import dropping_globals
from padfold.rewriting.driver import Driver
from padfold.rewriting.pattern import Pattern

_COPIES = (linalg.Pack, linalg.Transpose, tensor.Pad)
# The default of IREE's `--iree-flow-inline-constants-max-byte-length`.
_INLINED_BYTES = 256


def fold_packed_weights(driver: Driver, max_growth: MaxGrowth, given: Collection[Op]) -> None:
    """Folds each new copy of a weight, with whatever computes it. A given pack needs a constant."""
    found: dict[Op, bool] = {}
    for op in driver.editor.tensor_ops():
        if isinstance(op, _COPIES) and op not in given:
            is_made_of_constants(op.result, found)
        elif isinstance(op, linalg.Pack):
            is_factor = any(x.name in PACKED_PRODUCTS and at < 2 for x, at in op.result.uses)
            if is_factor or op.source.constant is not None:
                is_made_of_constants(op.result, found)
        elif isinstance(op, linalg.Generic) and op not in given and _has_tiny_init(op):
            is_made_of_constants(op.inits[0], found)
    ops = [op for op, is_constant in found.items() if is_constant]
    folder, by_root = Folder(max_growth), dict[str, list[Pattern]]()
    for fold in _folds(ops):
        bound = fold.bind(folder=folder)
        for name in fold.roots or ():
            by_root.setdefault(name, []).append(bound)
    with dropping_globals(driver):
        for op in ops:
            if op.is_live:
                any(driver.attempt(fold, op) for fold in by_root.get(op.name, ()))


def _has_tiny_init(op: linalg.Generic) -> bool:
    """IREE fails to compile a product that starts from a reshape of a constant that it inlines."""
    init = op.inits[0]
    shape = None if op.is_parallel or filler(init) else static(init.type.shape)
    return shape is not None and prod(shape) * init.type.width <= _INLINED_BYTES


def _folds(ops: list[Op]) -> list[Pattern]:
    """Most weights are only reshaped and packed, so the other folds are imported on demand."""
    if not any(isinstance(op, linalg.Structured) or op.is_elementwise for op in ops):
        return tensor_ops.PATTERNS
    from padfold.patterns.fold import elementwise, gather, moves

    return [*tensor_ops.PATTERNS, *moves.PATTERNS, gather.fold_gather, *elementwise.PATTERNS]
