"""Runs two programs on the same inputs. Only a difference seen here is ever reported."""

from __future__ import annotations

import re
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce

import numpy as np

from padfold import smt
from padfold.errors import ArgumentError, RunError
from padfold.interpreter import TrapError, differences, evaluate
from padfold.interpreter.control import call
from padfold.interpreter.machine import Machine
from padfold.ir import Op, Value, control
from padfold.smt import UnsupportedError
from padfold.smt.scalars import is_scalar_type
from padfold.verify import inputs
from padfold.verify.context import OutOfTimeError
from padfold.verify.inputs import Array
from padfold.verify.limits import time_limit
from padfold.verify.program import Program, entry_values, is_then
from padfold.verify.prover import Claim
from padfold.verify.verdicts import Counterexample

_LARGEST = 2**27
# An element is defined if it is the same under each of these fillings of `tensor.empty`.
_FILLINGS = (0, 1, *range(4, 20))
# And under these too, where the other program's element is undefined: `max(empty, x)` is often x.
_MORE_FILLINGS = range(20, 120)
# How far two libraries may be apart on `tanh` and the like, in units of the last place.
_ULPS = 4
_LATE = "the time limit passed"
_EITHER_ZERO = {"arith.maxnumf", "arith.minnumf"}
_LICENCE = re.compile(r"<.*\b(fast|afn|arcp|contract|nsz|reassoc)\b")


def _computes_floats(op: Op) -> bool:
    if op.name == "linalg.softmax":
        return True
    makes_floats = any(value.type.element.kind in ("float", "complex") for value in op.results)
    return makes_floats and smt.is_scalar_op(op) and op.name != "arith.select"


def _inexact(program: Program) -> Counter[str]:
    """Its ops that have more than one right result."""
    ops = (op for op in program.every_op if _computes_floats(op))
    return Counter(op.name for op in ops if not (op.is_elementwise and smt.is_exact(op)))


class Tester:
    def __init__(self, claim: Claim, deadline: float) -> None:
        self.claim, self.deadline = claim, deadline
        self.runs = 0
        """Those in which the original did not trap."""
        self.traps = 0
        """Those in which it did, or did not come to the rewrite."""
        self.obstacle: str | None = None
        """Why no more runs are possible."""
        ops = (*claim.before.every_op, *claim.after.every_op)
        # Where nothing computes a float, a NaN's payload is data like any other.
        self._by_bits = not any(map(_computes_floats, ops))
        flags = (str(op.attr("fastmath", "")) for op in claim.before.every_op if op.is_elementwise)
        self._is_licensed = any(map(_LICENCE.search, flags))
        # What replaces an inexact op may give another of its right results than the interpreter.
        self._replaced = set(_inexact(claim.before) - _inexact(claim.after))
        self._samples: Iterator[list[Array]] = inputs.samples(claim, deadline, self._is_licensed)
        if max(claim.before.largest, claim.after.largest) > _LARGEST:
            self.obstacle = "the tensors are too large to run"
        for value in claim.before.inputs:
            if value.type.kind in ("memref", "vector") or not is_scalar_type(value.type.element):
                self.obstacle = f"the interpreter takes no input of type {value.type}"

    def glance(self, rounds: int, seconds: float) -> Counterexample | None:
        """`search`, cut off after `seconds` even in the middle of a run."""
        deadline, self.deadline = self.deadline, min(self.deadline, time.monotonic() + seconds)
        found = self.search(rounds, seconds / 2)
        self.deadline = deadline
        if self.obstacle == _LATE:
            self.obstacle = None
        return found

    def search(self, rounds: int, seconds: float) -> Counterexample | None:
        """Try the next inputs. Past `seconds` it stops, once there has been a run."""
        stop = time.monotonic() + seconds
        for _ in range(rounds if self.claim.before.inputs else min(rounds, 1 - self.runs)):
            if self.obstacle or (self.runs and time.monotonic() > stop):
                break
            try:
                arrays = next(self._samples)
            except (ArgumentError, UnsupportedError) as error:
                self.obstacle = str(error).removeprefix("error: ")
            except OutOfTimeError:
                self.obstacle = "the time limit passed before any input was found"
            else:
                if found := self.replay(arrays):
                    return found
        return None

    def replay(self, arrays: Sequence[Array]) -> Counterexample | None:
        try:
            with time_limit(self.deadline), np.errstate(all="ignore"):
                return self._compare(arrays)
        except TrapError:
            self.traps += 1
        except (RunError, ArgumentError) as error:
            self.obstacle = error.message
        except OutOfTimeError:
            self.obstacle = _LATE
        except MemoryError:
            self.obstacle = "the tensors are too large to run"
        return None

    def _run(self, program: Program, arrays: Sequence[Array], filling: int) -> Sequence[Array]:
        if isinstance(function := next(iter(program.ops), None), control.Function):
            return call(Machine(True, filling), function, arrays)
        bindings = dict(zip(program.inputs, arrays, strict=True))
        return evaluate(program.results, bindings, ops=program.ops, undefined=filling)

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

        olds = self._run(before, arrays, 2)
        try:
            news = self._run(after, arrays, 3)
        except TrapError as trap:
            if self.claim.is_hoisted:
                # The original ran one iteration here, and might have trapped in another.
                self.runs, self.obstacle = 0, f"a hoisted op trapped ({trap.message})"
                return None
            for filling in _FILLINGS:
                self._run(before, arrays, filling)
            return found(None, None, "runs", f"traps ({trap.message}, at {trap.location})")
        for position, (old, new) in enumerate(zip(olds, news, strict=True)):
            mask = self._differences(old, new) & ~self._excused(old, new)
            mask = self._defined(mask, old, arrays, position, _FILLINGS)
            if not mask.any():
                continue
            if old.shape != new.shape:
                return found(position, None, *(f"of shape {list(x.shape)}" for x in (old, new)))
            others = (self._run(after, arrays, filling)[position] for filling in (0, 1, 4))
            varies = reduce(np.logical_or, (self._differences(new, other) for other in others))
            if is_undefined := not (mask & ~varies).any():
                others = (self._run(after, arrays, filling)[position] for filling in _FILLINGS)
                count = sum(self._differences(old, other).astype(int) for other in others)
                mask = mask & (3 * count >= len(_FILLINGS))
                mask = self._defined(mask, old, arrays, position, _MORE_FILLINGS)
            else:
                mask = mask & ~varies
            if mask.any():
                index = tuple(map(int, np.unravel_index(mask.argmax(), mask.shape)))
                was, now = _texts(old[index], new[index])
                return found(position, index, was, "undefined" if is_undefined else now)
        self.runs += 1
        return None

    def _defined(
        self,
        mask: Array,
        old: Array,
        arrays: Sequence[Array],
        position: int,
        fillings: Iterable[int],
    ) -> Array:
        """`mask`, less the elements of a result of the original that these fillings change."""
        for filling in fillings:
            if not mask.any():
                break
            again = self._run(self.claim.before, arrays, filling)[position]
            # A mask of another shape stands for a difference in shape.
            if mask.shape == old.shape or old.shape != again.shape:
                mask = mask & ~self._differences(old, again)
        return mask

    def _excused(self, old: Array, new: Array) -> Array:
        """Where `new` may be another right result of an inexact op that was replaced."""
        excused = np.array(False)
        if not self._replaced or old.shape != new.shape or old.dtype.kind in "iub":
            return excused
        left, right = old.astype(np.complex128), new.astype(np.complex128)
        if self._replaced & _EITHER_ZERO:
            excused = excused | (left == 0) & (right == 0)
        if self._replaced - _EITHER_ZERO:
            one = np.ones((), old.real.dtype)
            unit = float(np.nextafter(one, one + one)) - 1
            slack = _ULPS * unit * np.abs(left)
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


def _label(value: Value, array: Array) -> str:
    type = value.type.with_shape(array.shape) if value.type.is_tensor else value.type
    return f"%{value.name or f'arg{value.index}'} : {type}"


def _texts(old: np.generic, new: np.generic) -> tuple[str, str]:
    """Two elements, with their bits if they print alike."""
    left, right = str(old).lower(), str(new).lower()
    if left != right:
        return left, right
    return f"{left} (0x{old.tobytes()[::-1].hex()})", f"{right} (0x{new.tobytes()[::-1].hex()})"
