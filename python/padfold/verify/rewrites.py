"""Verifies each rewrite as it is applied, on the few ops that it touches."""

from __future__ import annotations

from collections.abc import Hashable, Iterator

from padfold.ir import Constant, Module
from padfold.rewriting.driver import Rewrite
from padfold.rewriting.report import Report, Unproved
from padfold.smt import Budget
from padfold.smt.ops import may_poison
from padfold.verify import slices
from padfold.verify.functions import explain, refute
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

    def __init__(self, report: Report, strict: bool = False) -> None:
        self._report = report
        self._strict = strict
        self._proofs: dict[Hashable, Failure | None] = {}
        self._derived: dict[int, Constant] = {}
        self._defined: dict[Module, bool] = {}

    def __call__(self, rewrite: Rewrite) -> None:
        made = _lineage(rewrite)
        self._derived.update(made)
        failures = []
        for claim in self._claims(rewrite, made):
            key = slices.key(claim)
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
        location, name = rewrite.root.location, rewrite.pattern
        if self._strict:
            message = (
                f"pattern {name} is {verdict}, and not proved, on {rewrite.root.name}: {reason}"
            )
            raise RewriteError(message, location, name)
        self._report.verdicts[verdict] += 1
        self._report.unproved.append(Unproved(location, name, f"{verdict}: {reason}"))

    def _claims(self, rewrite: Rewrite, made: dict[int, Constant]) -> Iterator[Claim]:
        """Each has more of the program in it than the last. Any one of them is enough."""
        module, slicer, size = rewrite.root.module, slices.Slicer(rewrite), None
        if module not in self._defined:
            self._defined[module] = not any(map(may_poison, module.walk()))
        for reach in _REACHES:
            before, after = slicer.programs(reach)
            self._defined[module] &= not any(map(may_poison, after.every_op))
            # A pattern may reuse a constant that an earlier rewrite made.
            derived = made if reach == _REACHES[0] else self._derived
            if size != (size := (len(before.ops), len(derived))):
                yield Claim(before, after, derived, self._defined[module])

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
