"""Runs two programs on the same inputs. Only a difference seen here is ever reported."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import numpy as np

from padfold import smt
from padfold.errors import ArgumentError, Error, RunError
from padfold.interpreter import TrapError, differences, evaluate
from padfold.interpreter.control import call
from padfold.interpreter.machine import Machine, OpenResultError
from padfold.interpreter.shaking import Shaker
from padfold.ir import Op, Value, control
from padfold.smt import UnsupportedError
from padfold.smt.budget import USED_UP, Budget, OutOfTimeError
from padfold.smt.ops import EITHER_ZERO, LICENCES
from padfold.smt.scalars import is_scalar_type
from padfold.verify.limits import metered
from padfold.verify.locating import places
from padfold.verify.locating.pairing import Pairing
from padfold.verify.locating.traces import Trace, unread
from padfold.verify.programs.program import Program, entry_values, is_then, makes_poison
from padfold.verify.refuting import inputs, orders
from padfold.verify.refuting.inputs import Array
from padfold.verify.symbolic.prover import Claim
from padfold.verify.verdicts import Counterexample, Place, texts

_LARGEST = 2**27
# In iterations, most of which are those of products.
_QUICK_RUN = 10**7
# An element is defined if it is the same under each of these fillings of `tensor.empty`.
_FILLINGS = (0, 1, *range(4, 20))
# And under these too, where the other program's element is undefined: `max(empty, x)` is often x.
_MORE_FILLINGS = range(20, 120)
# How far two libraries may be apart on `tanh` and the like, in units of the last place.
_ULPS = 4
# How often each program is run again, to see what the order of its sums can change.
_SHAKES, _FEW_SHAKES = 12, 2
# How many more inputs a costly program gets, where its tensors differ and its results do not.
_PURSUITS = 4


def _computes_floats(op: Op) -> bool:
    if op.name == "linalg.softmax":
        return True
    makes_floats = any(value.type.element.kind in ("float", "complex") for value in op.results)
    return makes_floats and smt.is_scalar_op(op) and op.name != "arith.select"


def _inexact(program: Program) -> Counter[str]:
    """Its ops that have more than one right result."""
    ops = (op for op in program.every_op if _computes_floats(op))
    return Counter(op.name for op in ops if not (op.is_elementwise and smt.is_exact(op)))


def _may_be_undefined(program: Program) -> bool:
    """False only if no element that it reads is poison, or comes from a `tensor.empty`."""
    ops = program.every_op
    fresh = (op for op in ops if op.name in ("tensor.empty", "bufferization.alloc_tensor"))
    is_read = any(at not in unread(user) for op in fresh for user, at in op.result.uses)
    return is_read or makes_poison(ops) or any(op.name == "ub.poison" for op in ops)


class Tester:
    def __init__(self, claim: Claim, budget: Budget) -> None:
        self.claim, self.budget = claim, budget
        self.runs = 0
        """Those in which the original did not trap."""
        self.traps = 0
        """Those in which it did, or did not come to the rewrite."""
        self.obstacle: str | None = None
        """Why no more runs are possible."""
        self.is_costly = (claim.after if claim.narrowed else claim.before).work >= _QUICK_RUN
        """There is time for only a few runs."""
        self.pairing: Pairing | None = None
        """Of the latest run. Only that of a costly function is traced without being asked for."""
        self._agreed: Sequence[Array] | None = None
        """The inputs of the first run that agreed. Later ones are more awkward, and tell less."""
        # A rewrite says itself where it is, and a function that branches runs as one op.
        self._is_traced = claim.derived is None and not any(
            isinstance(op, control.Function) for op in (*claim.before.ops, *claim.after.ops)
        )
        self._fillings = _FILLINGS[:3] if self.is_costly else _FILLINGS
        ops = (*claim.before.every_op, *claim.after.every_op)
        # Where nothing computes a float, a NaN's payload is data like any other.
        self._by_bits = not any(map(_computes_floats, ops))
        self._is_licensed = any(op.flags & LICENCES for op in claim.before.every_op)
        self._is_rough = self._is_licensed or claim.reorders_sums
        self._shakes = _FEW_SHAKES if self.is_costly else _SHAKES
        # What replaces an inexact op may give another of its right results than the interpreter.
        self._replaced = set(_inexact(claim.before) - _inexact(claim.after))
        self._samples: Iterator[list[Array]] = inputs.samples(claim, budget, self._is_licensed)
        if max(claim.before.largest, claim.after.largest) > _LARGEST:
            self.obstacle = "the tensors are too large to run"
        for type in claim.input_types:
            if type.kind in ("memref", "vector") or not is_scalar_type(type.element):
                self.obstacle = f"the interpreter takes no input of type {type}"

    def glance(self, rounds: int, seconds: float) -> Counterexample | None:
        """`search`, cut off after `seconds` even in the middle of a run."""
        whole, self.budget = self.budget, self.budget.part(seconds)
        found = self.search(rounds, seconds / 2)
        self.budget = whole
        if self.obstacle == USED_UP:
            self.obstacle = None
        return found

    def search(self, rounds: int, seconds: float) -> Counterexample | None:
        """Try the next inputs. Past `seconds` it stops, once there has been a run."""
        stop = self.budget.left - seconds
        for _ in range(rounds if self.claim.before.inputs else min(rounds, 1 - self.runs)):
            if self.obstacle or (self.runs and self.budget.left < stop):
                break
            if (arrays := self._sample()) is not None and (found := self.replay(arrays)):
                return found
        return None

    def _sample(self) -> list[Array] | None:
        try:
            return next(self._samples)
        except (ArgumentError, UnsupportedError) as error:
            self.obstacle = str(error).removeprefix("error: ")
        except OutOfTimeError:
            self.obstacle = f"{USED_UP} before any input was found"
        return None

    def locate(self, found: Counterexample) -> Place | None:
        """Where the programs part on these inputs. A trap says itself where it is."""
        if found.result is not None and self._is_traced:
            with suppress(Error, MemoryError), np.errstate(all="ignore"):
                return places.place_of(self._pairing_for(found.inputs), found.result)
        return None

    def suspicion(self) -> Place | None:
        """Where the programs part in a run whose results agree, if they seem to."""
        if self._agreed is not None and self._is_traced:
            with suppress(Error, MemoryError), np.errstate(all="ignore"):
                return places.suspicion(self._pairing_for(self._agreed))
        return None

    def pursue(self, place: Place, seconds: float) -> Counterexample | None:
        """Try a few more inputs, to make the difference at a suspected place reach a result."""
        stop = self.budget.left - seconds
        for arrays in (
            places.aimed_at(place, self._agreed or ()) if place.before.is_constant else ()
        ):
            if self.budget.left > stop and (found := self.replay(arrays)):
                return found
        return self.search(_PURSUITS, self.budget.left - stop)

    def _pairing_for(self, arrays: Sequence[Array]) -> Pairing:
        known = self.pairing.before.arguments if self.pairing else None
        if self.pairing is None or known is None or _bytes(known) != _bytes(arrays):
            traces = (
                self._trace(self.claim.before, arrays, 2),
                self._trace(self.claim.after, arrays, 3),
            )
            self.pairing = Pairing(*traces, is_rough=self._is_rough)
        return self.pairing

    def _trace(self, program: Program, arrays: Sequence[Array], filling: int) -> Trace:
        self.budget.charge(program.seconds)
        return Trace.of(program, arrays, Machine(True, filling, hides_nans=not self._by_bits))

    def replay(self, arrays: Sequence[Array]) -> Counterexample | None:
        try:
            with metered(self.budget), np.errstate(all="ignore"):
                return self._compare(arrays)
        except TrapError:
            self.traps += 1
        except (RunError, ArgumentError) as error:
            self.obstacle = error.message
        except OutOfTimeError:
            self.obstacle = USED_UP
        except MemoryError:
            self.obstacle = "the tensors are too large to run"
        return None

    def _run(
        self, program: Program, arrays: Sequence[Array], filling: int, shaker: Shaker | None = None
    ) -> Sequence[Array]:
        # Counting Python's calls misses the work that NumPy does inside them.
        self.budget.charge(program.seconds)
        # A run that reads the bits of a computed NaN has many right results, and shows nothing.
        hides, exact = not self._by_bits, shaker is None
        if isinstance(function := next(iter(program.ops), None), control.Function):
            return call(Machine(exact, filling, hides_nans=hides, shaker=shaker), function, arrays)
        bindings = dict(zip(program.inputs, arrays, strict=True))
        results, ops = program.results, program.ops
        return evaluate(
            results,
            bindings,
            ops=ops,
            exact=exact,
            undefined=filling,
            hides_nans=hides,
            shaker=shaker,
        )

    def _is_reached(self, arrays: Sequence[Array]) -> bool:
        """Whether the loops and branches around a rewrite let these inputs come to it."""
        bindings = dict(zip(self.claim.before.inputs, arrays, strict=True))
        for block in self.claim.before.blocks:
            match [int(number) for number in evaluate(entry_values(block), bindings)]:
                case [low, high, step, counter] if step < 1 or counter not in range(
                    low, high, step
                ):
                    return False
                case [flag] if bool(flag) != is_then(block):
                    return False
        return True

    def _compare(self, arrays: Sequence[Array]) -> Counterexample | None:
        """A trap of the original comes out as `TrapError`: it leaves the other one free."""
        before, after = self.claim.before, self.claim.after
        if not self._is_reached(arrays):
            raise TrapError("the rewrite is not reached")

        def found(
            result: int | None, index: tuple[int, ...] | None, old: str, new: str
        ) -> Counterexample:
            labels = tuple(map(_label, before.inputs, arrays))
            return Counterexample(tuple(map(np.array, arrays)), labels, result, index, old, new)

        traces: list[Trace] = []

        def first_run(program: Program, filling: int) -> Sequence[Array]:
            if not (self.is_costly and self._is_traced):
                return self._run(program, arrays, filling)
            traces.append(self._trace(program, arrays, filling))
            return traces[-1].arrays

        def rerun(is_new: bool, shaker: Shaker) -> Sequence[Array]:
            return self._run(after if is_new else before, arrays, 2 + is_new, shaker)

        olds = first_run(before, 2)
        try:
            news = first_run(after, 3)
        except OpenResultError:
            raise
        except TrapError as trap:
            if self.claim.is_hoisted:
                # The original ran one iteration here, and might have trapped in another.
                self.runs, self.obstacle = 0, f"a hoisted op trapped ({trap.message})"
                return None
            for filling in self._fillings if self._needs_fillings(before) else ():
                self._run(before, arrays, filling)
            if self.claim.reorders_sums and not orders.traps_in_any_order(rerun, self._shakes):
                return None
            return found(None, None, "runs", f"traps ({trap.message}, at {trap.location})")
        if traces:
            self.pairing = Pairing(traces[0], traces[1], is_rough=self._is_rough)
        for position, (old, new) in enumerate(zip(olds, news, strict=True)):
            mask = self._differences(old, new) & ~self._excused(old, new)
            if self.claim.reorders_sums:
                mask = orders.beyond_any_order(mask, (old, new), position, rerun, self._shakes)
            mask = self._steady(mask, old, before, arrays, position, self._fillings)
            if not mask.any():
                continue
            if old.shape != new.shape:
                return found(position, None, *(f"of shape {list(x.shape)}" for x in (old, new)))
            again = (1,) if self.is_costly else (2, *_FILLINGS[:3])
            steady = self._steady(mask, new, after, arrays, position, again)
            if is_undefined := not steady.any():
                others = (self._run(after, arrays, filling)[position] for filling in _FILLINGS)
                count = sum(self._differences(old, other).astype(int) for other in others)
                mask = mask & (3 * count >= len(_FILLINGS))
                mask = self._steady(mask, old, before, arrays, position, _MORE_FILLINGS)
            else:
                mask = steady
            if mask.any():
                index = tuple(map(int, np.unravel_index(mask.argmax(), mask.shape)))
                was, now = texts(old[index], new[index])
                return found(position, index, was, "undefined" if is_undefined else now)
        self.runs, self._agreed = self.runs + 1, arrays if self._agreed is None else self._agreed
        return None

    def _needs_fillings(self, program: Program) -> bool:
        return not (self.is_costly and self._is_traced) or _may_be_undefined(program)

    def _steady(
        self,
        mask: Array,
        first: Array,
        program: Program,
        arrays: Sequence[Array],
        position: int,
        fillings: Iterable[int],
    ) -> Array:
        """`mask`, less the elements of the result `first` that these fillings show undefined."""
        if not mask.any() or not self._needs_fillings(program):
            return mask
        runs = (self._run(program, arrays, n)[position] for n in fillings)
        while mask.any() and (again := next(runs, None)) is not None:
            # A mask of another shape stands for a difference in shape.
            if mask.shape == first.shape or first.shape != again.shape:
                mask = mask & ~self._differences(first, again)
        return mask

    def _excused(self, old: Array, new: Array) -> Array:
        """Where `new` may be another right result of an inexact op that was replaced."""
        excused = np.array(False)
        if not self._replaced or old.shape != new.shape or old.dtype.kind in "iub":
            return excused
        left, right = old.astype(np.complex128), new.astype(np.complex128)
        if self._replaced & EITHER_ZERO:
            excused = excused | (left == 0) & (right == 0)
        if self._replaced - EITHER_ZERO:
            slack = _ULPS * _unit(old) * np.abs(left)
            excused = excused | (np.abs(left - right) < slack) & np.isfinite(left)
        return np.asarray(excused)

    def _differences(self, old: Array, new: Array) -> Array:
        if old.shape != new.shape:
            return np.array(True)
        if self._by_bits:
            return np.asarray(old.view(f"V{old.itemsize}") != new.view(f"V{new.itemsize}"))
        mask = np.asarray(differences(old, new))
        if self._is_licensed and old.dtype.kind not in "iub":
            # Under fastmath, only a gross difference between ordinary numbers is sure to be wrong.
            left, right = old.astype(np.complex128), new.astype(np.complex128)
            return np.asarray(np.isfinite(left) & ~np.isclose(left, right, rtol=0.1, atol=0.1))
        return mask


def _bytes(arrays: Sequence[Array]) -> list[object]:
    return [(array.shape, array.tobytes()) for array in arrays]


def _unit(array: Array) -> float:
    """The distance from 1 to the next float."""
    one = np.ones((), array.real.dtype)
    return float(np.nextafter(one, one + one)) - 1


def _label(value: Value, array: Array) -> str:
    type = value.type.with_shape(array.shape) if value.type.is_tensor else value.type
    return f"%{value.name or f'arg{value.index}'} : {type}"
