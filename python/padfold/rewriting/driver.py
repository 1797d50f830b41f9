"""Applies patterns until none fires, one rewrite at a time, each whole or not at all."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Protocol

from padfold._core import Editor
from padfold._core.compare import restore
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


class Edit(NamedTuple):
    """A change that is no pattern, and has been made in place."""

    name: str
    before: Module
    """A clone from before the change."""
    after: Module
    narrows: bool
    """Arguments may have gained static extents. The change need hold only for such inputs."""
    is_cleanup: bool
    """It only removes dead and duplicate ops."""
    rewrites: int
    """How many it counts as."""


class Checker(Protocol):
    """Each method raises to refuse a change, which the driver then undoes."""

    def rewrite(self, rewrite: Rewrite) -> None: ...
    def edit(self, edit: Edit) -> None: ...


class Driver:
    """What a pass works with. Each change that it makes is one that the checker sees."""

    def __init__(
        self,
        module: Module,
        report: PassReport,
        checker: Checker | None = None,
        reorders_sums: bool = False,
    ) -> None:
        self.reorders_sums = reorders_sums
        """The user allows a sum to add the same terms in another order."""
        self.module = module
        self.report = report
        self.editor = Editor(module)
        self._checker = checker
        self._build = Builder(self.editor)
        self._declined: dict[Op, dict[str, str]] = {}
        self.weights: dict[Op, int] = {}
        """How much it matters that an op is left alone. That orders the causes of remarks."""

    @property
    def is_checked(self) -> bool:
        """Whether each rewrite must come through this driver, for the checker to see it."""
        return self._checker is not None

    def apply(
        self, patterns: Sequence[Pattern], *, bottom_up: bool = False, once: bool = False
    ) -> int:
        """Try the patterns, in order, on each op, and return how many rewrites were made.

        New ops, and ops whose operands or users changed, are tried again unless `once` is set.
        """
        anywhere = [pattern for pattern in patterns if pattern.roots is None]
        names = {name for pattern in patterns for name in pattern.roots or ()}
        by_root: dict[str, list[Pattern]] = {name: [] for name in names}
        for pattern in patterns:
            for name in names if pattern.roots is None else pattern.roots:
                by_root[name].append(pattern)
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
                        self._declined.setdefault(op, {})[pattern.name] = outcome.reason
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
                self._checker.rewrite(
                    Rewrite(pattern.name, op, replaced, created, build._erased, build._constants)
                )
                editor.commit(old, new, build._erased)
        except BaseException:
            editor.rollback()
            raise
        self.report.applied[pattern.name] += 1
        return True

    @contextmanager
    def edit(self, name: str, narrows: bool = False) -> Iterator[Editor]:
        """Change the module in place, as one rewrite. A check proves whole functions for it."""
        before = self.module.clone() if self._checker else None
        yield self.editor
        self._accept(name, before, narrows, False, 1)

    def remove_dead_code(self) -> int:
        """Erase the ops that have no effect and no user, and return how many went."""
        return self._clean_up("remove_dead_code", self.editor.remove_dead_code)

    def merge_equal_ops(self) -> int:
        """Replace each pure op by an equal one that dominates it, and return how many went."""
        return self._clean_up("merge_equal_ops", self.editor.merge_equal_ops)

    def _clean_up(self, name: str, work: Callable[[], int]) -> int:
        before = self.module.clone() if self._checker else None
        if count := work():
            self._accept(name, before, False, True, count)
        return count

    def _accept(
        self, name: str, before: Module | None, narrows: bool, is_cleanup: bool, count: int
    ) -> None:
        if self._checker is not None and before is not None:
            try:
                self._checker.edit(Edit(name, before, self.module, narrows, is_cleanup, count))
            except BaseException:
                restore(self.module, before)
                raise
        self.report.applied[name] += count

    def why_declined(self, op: Op) -> str | None:
        """The reason of the first pattern that gave one."""
        return next(iter(self._declined.get(op, {}).values()), None)

    def finish(self) -> None:
        """Turn the refusals that still stand into remarks, by cause, with the largest first."""
        remarks, sizes = [], Counter[str]()
        for op, reasons in self._declined.items():
            for name, reason in reasons.items() if op.is_live else ():
                remarks.append(Remark(op.location, name, reason))
                sizes[reason] += self.weights.get(op, 1)
        self.report.remarks += sorted(remarks, key=lambda x: (-sizes[x.reason], x.reason, x))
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
