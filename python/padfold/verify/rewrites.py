"""Verifies each rewrite as it is applied, on the few ops that it touches."""

from __future__ import annotations

from collections.abc import Hashable, Iterator

from padfold._core import compare
from padfold.errors import Location
from padfold.ir import Constant, Module, Op, control
from padfold.rewriting.driver import Edit, Rewrite
from padfold.rewriting.report import Report, Unproved
from padfold.smt import Budget
from padfold.verify import slices
from padfold.verify.edits import unproved_parts
from padfold.verify.functions import explain, refute
from padfold.verify.programs.idle import idle_calls
from padfold.verify.programs.program import Program, makes_poison
from padfold.verify.refuting.replay import Tester
from padfold.verify.symbolic.prover import Claim, Failure, prove
from padfold.verify.verdicts import RewriteError

# How far back from the rewrite each attempt looks. See `slices`.
_REACHES = (1, 6, 16, 48)
# In nominal seconds, so that the verdicts do not depend on the machine.
_SECONDS_PER_ATTEMPT = 10.0
# The most iterations that a slice may take to run, unless it is the narrowest.
_AFFORDABLE = 10**8


class RewriteChecker:
    """Counts verdicts into `report`. Refuses a wrong rewrite, and if `strict` an unproved one."""

    def __init__(self, report: Report, strict: bool = False, reorders_sums: bool = False) -> None:
        self._report = report
        self._strict = strict
        self._reorders_sums = reorders_sums
        self._proofs: dict[Hashable, Failure | None] = {}
        self._derived: dict[int, Constant] = {}
        self._defined: dict[Module, bool] = {}
        self._silent: set[Op] = set()
        """The functions that are known to hold no call and no store, idle calls apart."""
        self._idle: dict[Module, list[Op]] = {}

    def edit(self, edit: Edit) -> None:
        self._defined.clear()
        self._silent.clear()
        self._idle.clear()
        parts = list(unproved_parts(edit))
        for op, result in parts:
            if result.verdict == "differs":
                cause = "" if result.counterexample else f": {result.reason}"
                message = f"{edit.name} is wrong on @{result.name}{cause}"
                raise RewriteError(message, op.location, edit.name, result.counterexample)
        if not parts:
            self._report.verdicts["proved"] += edit.rewrites
            return
        op, worst = max(parts, key=lambda part: part[1].verdict == "unknown")
        self._unproved(edit.name, f"@{worst.name}", op.location, worst.verdict, worst.reason)
        self._report.verdicts[worst.verdict] += edit.rewrites

    def _unproved(self, name: str, on: str, location: Location, verdict: str, reason: str) -> None:
        if self._strict:
            message = f"pattern {name} is {verdict}, and not proved, on {on}: {reason}"
            raise RewriteError(message, location, name)
        self._report.unproved.append(Unproved(location, name, f"{verdict}: {reason}"))

    def rewrite(self, rewrite: Rewrite) -> None:
        self._judge(rewrite)
        if not all(op.is_pure for op in rewrite.created):
            self._silent.clear()

    def _judge(self, rewrite: Rewrite) -> None:
        made = _lineage(rewrite)
        self._derived.update(made)
        failures = []
        for claim in self._claims(rewrite, made):
            key = slices.key(claim), tuple(claim.stages.values())
            if key in self._proofs:
                failure, read_data = self._proofs[key], False
            else:
                failure, read_data = prove(claim, Budget(_SECONDS_PER_ATTEMPT))
            if not read_data:
                self._proofs[key] = failure and Failure(failure.reason)
            if failure is None:
                self._report.verdicts["proved"] += 1
                return
            failures.append((claim, failure))
        verdict, reason = self._test(rewrite, failures)
        self._unproved(rewrite.pattern, rewrite.root.name, rewrite.root.location, verdict, reason)
        self._report.verdicts[verdict] += 1

    def _claims(self, rewrite: Rewrite, made: dict[int, Constant]) -> Iterator[Claim]:
        """Each has more of the program in it than the last. Any one of them is enough."""
        module, slicer, size = rewrite.root.module, slices.Slicer(rewrite), None
        if module not in self._defined:
            self._defined[module] = not makes_poison(module.walk())
        for reach in _REACHES:
            before, after = slicer.programs(reach)
            self._defined[module] &= not makes_poison(after.every_op)
            # A pattern may reuse a constant that an earlier rewrite made.
            derived = made if reach == _REACHES[0] else self._derived
            if size != (size := (len(before.ops), len(derived))):
                stages = self._stages(rewrite, before, after)
                defined, reorders = self._defined[module], self._reorders_sums
                yield Claim(before, after, derived, defined, True, stages, reorders_sums=reorders)

    def _stages(self, rewrite: Rewrite, before: Program, after: Program) -> dict[Op, int]:
        """For `Claim.stages`. It is empty if no call or store stands between any of the ops."""
        function = rewrite.root
        while (parent := function.parent) and not isinstance(function, control.Function):
            function = parent
        if function in self._silent:
            return {}
        defining = (value.op or value.block.ops[0] for value in (*before.results, *after.results))
        ops = list(dict.fromkeys([*before.ops, *after.ops, *defining]))
        if (module := function.module) not in self._idle:
            self._idle[module] = idle_calls(module)
        ignored = [*rewrite.created, *(call for call in self._idle[module] if call.is_live)]
        numbers = compare.stages(module, function, ops, ignored)
        if numbers is None:
            self._silent.add(function)
        ranks = {number: rank for rank, number in enumerate(sorted(set(numbers or ())))}
        return {op: ranks[n] for op, n in zip(ops, numbers or (), strict=False) if len(ranks) > 1}

    def _test(self, rewrite: Rewrite, failures: list[tuple[Claim, Failure]]) -> tuple[str, str]:
        """The widest slice that can be run decides: its inputs are the likeliest to occur."""
        for claim, failure in reversed(failures):
            tester = Tester(claim, Budget(_SECONDS_PER_ATTEMPT))
            if claim.before.work > _AFFORDABLE and claim is not failures[0][0]:
                continue
            if found := refute(tester, failure, seconds=1.0):
                message = f"pattern {rewrite.pattern} is wrong on {rewrite.root.name}"
                raise RewriteError(message, rewrite.root.location, rewrite.pattern, found)
            if tester.runs:
                return "tested", explain(tester, failure)
        return "unknown", explain(tester, failure)


def _lineage(rewrite: Rewrite) -> dict[int, Constant]:
    """The new constants that know how they were made, and those that they were made from."""
    found: dict[int, Constant] = {}
    pending = list(rewrite.constants.values())
    while pending:
        constant = pending.pop()
        step, data = constant._step, constant._data
        if step is None or data.id in found:
            continue
        # A transform that changes nothing may hand back its source's data.
        if all(source._data.id != data.id for source in step.sources):
            found[data.id] = constant
        pending += step.sources
    return found
