"""The one way a proof is stated: a claim, its assumptions, and a wrong variant that must fail."""

from __future__ import annotations

from collections.abc import Iterable

import z3

Formula = z3.BoolRef | bool
Formulas = Formula | Iterable[Formula]

# Far above what any obligation needs, so that a loaded machine does not fail one.
TIMEOUT_MS = 60_000


def prove(
    claim: Formulas,
    *,
    assuming: Formulas = (),
    wrong: Formulas,
    example: Formulas = (),
) -> None:
    """Fails unless `claim` follows from `assuming`, and `wrong` does not.

    Several formulas stand for their conjunction. The case that refutes `wrong` satisfies the
    assumptions, so they are not contradictory. `example` narrows the search for that case when Z3
    cannot find one unaided; it plays no part in proving the claim. `unknown` is a failure.
    """
    __tracebackhide__ = True
    assumptions = conjunction(assuming)
    case = find(assumptions, z3.Not(conjunction(claim)))
    assert case is None, f"the claim fails for {case}"
    refute(wrong, assuming=[assumptions, conjunction(example)])


def refute(wrong: Formulas, *, assuming: Formulas = ()) -> None:
    """Fails unless some case satisfies `assuming` and breaks `wrong`."""
    __tracebackhide__ = True
    assumptions = conjunction(assuming)
    if find(assumptions, z3.Not(conjunction(wrong))) is None:
        assert find(assumptions) is not None, "the assumptions contradict each other"
        raise AssertionError("the wrong variant holds too, so the claim shows nothing")


def find(*formulas: Formula) -> z3.ModelRef | None:
    """A case that satisfies all of `formulas`, or None if there provably is none."""
    __tracebackhide__ = True
    solver = z3.Solver()
    solver.set(timeout=TIMEOUT_MS)
    solver.add(*formulas)
    verdict = solver.check()
    assert verdict != z3.unknown, f"Z3 gave up: {solver.reason_unknown()}"
    return solver.model() if verdict == z3.sat else None


def conjunction(formulas: Formulas) -> z3.BoolRef:
    parts = [formulas] if isinstance(formulas, z3.BoolRef | bool) else list(formulas)
    return z3.And(z3.BoolVal(True), *parts)
