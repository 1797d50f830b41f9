"""Drops the private globals that folds leave unused."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from padfold.ir import Constant, Op
from padfold.rewriting.driver import Driver


@contextmanager
def dropping_globals(driver: Driver) -> Iterator[None]:
    """A private global goes with its last load, as a constant op goes with its last use."""
    module = driver.module
    globals = module.walk("util.global")
    named = module._symbol_uses() if globals else {}
    yield
    unused = named.keys() - module._symbol_uses().keys() if named else ()
    if dead := [op for op in globals if _is_dead_weight(op, unused)]:
        with driver.edit("drop_globals") as editor:
            editor.commit((), (), dead)


def _is_dead_weight(op: Op, unused: Collection[str]) -> bool:
    is_unused = op.attr("sym_name") in unused and op.attr("sym_visibility") == "private"
    return is_unused and isinstance(op.attr("initial_value"), Constant)
