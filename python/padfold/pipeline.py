"""Runs passes and patterns over a module, in order."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import Literal

from padfold.errors import ArgumentError
from padfold.ir import Module
from padfold.passes.base import Pass
from padfold.rewriting.driver import Checker, Driver
from padfold.rewriting.pattern import Pattern
from padfold.rewriting.report import PassReport, Remark, Report

# The modules that are being rewritten, by identity, each with a token of its rewriter.
_CLAIMS: dict[int, object] = {}


def rewrite(
    module: Module,
    steps: Iterable[Pass | Pattern],
    *,
    verify: bool | Literal["strict"] = False,
    reorder_sums: bool = False,
) -> Report:
    """Change `module` in place. Patterns that stand side by side run together, until none fires.

    With `verify`, each rewrite is proved before it is applied, and a wrong one raises
    `RewriteError`. "strict" also raises on one that is neither proved nor refuted. With
    `reorder_sums`, a sum may add the same terms in another order.
    """
    if not isinstance(module, Module):
        raise ArgumentError(f"{module!r} is not a module; padfold.load reads one from a file")
    report, steps = Report(), list(steps)
    for step in steps:
        if not isinstance(step, Pass | Pattern):
            raise ArgumentError(f"{step!r} is no pattern, and no instance of a pass")
    checker: Checker | None = None
    if verify:
        from padfold.verify.rewrites import RewriteChecker

        checker = RewriteChecker(report, verify == "strict", reorder_sums)
    with _claim(module):
        report.passes += _run(module, steps, checker, reorder_sums)
    return report


@contextmanager
def _claim(module: Module) -> Iterator[None]:
    """A module holds one rewrite under way, which a second rewriter would undo."""
    token = object()
    if _CLAIMS.setdefault(id(module), token) is not token:
        raise ArgumentError("the module is already being rewritten; work on a clone()")
    try:
        yield
    finally:
        del _CLAIMS[id(module)]


def _run(
    module: Module, steps: Sequence[Pass | Pattern], checker: Checker | None, reorder_sums: bool
) -> Iterator[PassReport]:
    size = module._census()
    for _, group in groupby(enumerate(steps), lambda s: -1 if isinstance(s[1], Pattern) else s[0]):
        positions, members = zip(*group, strict=True)
        is_first, is_last = positions[0] == 0, positions[-1] == len(steps) - 1
        first, start = members[0], time.perf_counter()
        done = PassReport(first.flag if isinstance(first, Pass) else "patterns")
        driver = Driver(module, done, checker, reorder_sums)
        if is_first and (unknown := driver.editor.unknown_ops()):
            from padfold.dialects import lowering_advice

            done.notes += filter(None, [lowering_advice(unknown)])
        if isinstance(first, Pass):
            first.run(driver)
        else:
            driver.apply([step for step in members if isinstance(step, Pattern)])
        driver.finish()
        if is_last:
            done.remarks += _set_aside(module)
        before, size = size, module._census()
        done.ops, done.constant_bytes = zip(before, size, strict=True)
        done.seconds = time.perf_counter() - start
        yield done


def _set_aside(module: Module) -> Iterator[Remark]:
    """A remark for each op that no pattern was tried on, or that hides others from them."""
    for op in module._set_aside():
        hidden = (
            f"the ops inside {op.name} are skipped, as its custom form is unknown; "
            "in generic form (--mlir-print-op-generic) they are rewritten"
        )
        yield Remark(op.location, "every pass", op.why_opaque or hidden)
