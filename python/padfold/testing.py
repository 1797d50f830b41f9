"""For the tests of those who write patterns."""

from __future__ import annotations

import os
from collections.abc import Sequence

import padfold
from padfold.ir import Module
from padfold.passes.base import Pass
from padfold.rewriting.pattern import Pattern
from padfold.verify import RewriteError

__all__ = ["assert_proved"]


def assert_proved(
    patterns: Pattern | Pass | Sequence[Pattern | Pass],
    program: str | os.PathLike[str] | Module,
    *,
    reorder_sums: bool = False,
) -> Module:
    """Fail unless the patterns rewrite `program` at least once, and every rewrite is proved.

    `program` is MLIR text, a path, or a module, which is left as it is. Returns the rewritten one.
    With `reorder_sums`, a float sum may add the same terms in any order and grouping.
    """
    __tracebackhide__ = True
    if isinstance(program, Module):
        module = program.clone()
    elif isinstance(program, str) and "{" in program:
        module = padfold.parse(program)
    else:
        module = padfold.load(program)
    steps = list(patterns) if isinstance(patterns, Sequence) else [patterns]
    try:
        report = padfold.rewrite(module, steps, verify="strict", reorder_sums=reorder_sums)
    except RewriteError as error:
        raise AssertionError(str(error)) from None
    if not report.applied:
        remarks = "".join(f"\n{remark}" for remark in report.remarks)
        raise AssertionError(f"nothing was rewritten, so nothing was proved{remarks}")
    return module
