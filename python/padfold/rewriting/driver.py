"""Applies patterns until none fires, one rewrite at a time, each whole or not at all."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from padfold._core import Editor
from padfold.errors import Error, OptionError, PatternError
from padfold.ir import Builder, Constant, Module, Op, Value
from padfold.rewriting.pattern import Declined, Pattern
from padfold.rewriting.report import PassReport, Remark

# Patterns that undo each other stop after this many rewrites per op, plus the base.
_STEPS_PER_OP, _BASE_STEPS = 20, 10_000


class Rewrite(NamedTuple):
    """A rewrite that is about to take effect: the old and the new ops are both in place."""

    pattern: str
    root: Op
    replaced: Sequence[tuple[Value, Value]]
    """Each old value, with its new one."""
    created: Sequence[Op]
    """The outermost new ops."""
    erased: Sequence[Op]
    """The root, and ops with effects that go with it."""
    constants: dict[Value, Constant]
    """The new constants, which remember how they were made."""


Checker: TypeAlias = Callable[[Rewrite], None]
"""Raises to refuse a rewrite."""


class Driver:
    """What a pass works with."""

    def __init__(self, module: Module, report: PassReport, checker: Checker | None = None) -> None:
        self.module = module
        self.report = report
        self.editor = Editor(module)
        self._checker = checker
        self._build = Builder(self.editor)
        self._declined: dict[tuple[Op, str], str] = {}

    def apply(
        self, patterns: Sequence[Pattern], *, bottom_up: bool = False, once: bool = False
    ) -> int:
        """Try the patterns, in order, on each op, and return how many rewrites were made.

        New ops, and ops whose operands or users changed, are tried again unless `once` is set.
        """
        anywhere = [pattern for pattern in patterns if pattern.roots is None]
        names = {name for pattern in patterns for name in pattern.roots or ()}
        by_root = {n: [p for p in patterns if p.roots is None or n in p.roots] for n in names}
        size = self.editor.seed(None if anywhere else list(names), bottom_up, not once)
        limit = _BASE_STEPS + _STEPS_PER_OP * size
        steps, pop, attempt = 0, self.editor.pop, self.attempt
        while (op := pop()) is not None:
            for pattern in by_root.get(op.name, anywhere):
                if attempt(pattern, op):
                    steps += 1
                    break
            if steps >= limit:
                self.report.hit_step_limit = True
                break
        return steps

    def attempt(self, pattern: Pattern, op: Op) -> bool:
        """Try one pattern on one op."""
        editor, build = self.editor, self._build
        editor.begin(op)
        build._replaced, build._erased, build._constants = [], [op], {}
        try:
            try:
                outcome = pattern.function(op, build)
                if isinstance(outcome, Declined):
                    editor.rollback()
                    if not outcome.quiet:
                        self._declined[op, pattern.name] = outcome.reason
                    return False
                old, new = _pairs(op, outcome, build._replaced)
                if self._checker is None:
                    editor.commit(old, new, build._erased)
                else:
                    editor.check(old, new, build._erased)
            except OptionError:
                raise
            except Exception as error:
                cause = error.message if isinstance(error, Error) else repr(error)
                message = f"pattern {pattern.name} failed on {op.name}: {cause}"
                raise PatternError(message, op.location) from error
            if self._checker is not None:
                replaced, created = list(zip(old, new, strict=True)), editor.created()
                self._checker(
                    Rewrite(pattern.name, op, replaced, created, build._erased, build._constants)
                )
                editor.commit(old, new, build._erased)
        except BaseException:
            editor.rollback()
            raise
        self.report.applied[pattern.name] += 1
        return True

    def finish(self) -> None:
        """Turn the refusals that still stand into remarks."""
        self.report.remarks += sorted(
            Remark(op.location, name, reason)
            for (op, name), reason in self._declined.items()
            if op.is_live
        )
        self._declined.clear()


def _pairs(
    root: Op, outcome: Value | Sequence[Value], others: Sequence[tuple[Value, Value]]
) -> tuple[Sequence[Value], Sequence[Value]]:
    old, new = root.results, (outcome,) if type(outcome) is Value else outcome
    if not isinstance(new, (tuple, list)):
        raise TypeError(f"it returned {outcome!r}, not values or Declined")
    if len(old) != len(new):
        raise ValueError(f"it returned {len(new)} values for {len(old)} results")
    if not others:
        return old, new
    return (*old, *(pair[0] for pair in others)), (*new, *(pair[1] for pair in others))
