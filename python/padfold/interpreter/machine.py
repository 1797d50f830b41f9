"""Runs blocks: looks up each op's function, locates its errors, and frees what is dead."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from padfold.errors import ArgumentError, RunError
from padfold.interpreter.numbers import Array, filler
from padfold.interpreter.shaking import Shaker
from padfold.ir import Block, Op, Type, Value

Semantics: TypeAlias = Callable[..., Any]
"""Takes the op, the frame and one array per operand. Returns an array, or a tuple of them.

Arrays are values: they may share memory, so no function writes into one that it was given.
"""

_Function = TypeVar("_Function", bound=Semantics)

SEMANTICS: dict[str, Semantics] = {}

_EXCLUDED = {"nnan": np.isnan, "ninf": np.isinf}


class TrapError(RunError):
    """The program did what MLIR leaves undefined, or failed an assert."""


class OpenResultError(TrapError):
    """The run has many right results, so the one that it would give shows nothing."""


def executes(*names: str) -> Callable[[_Function], _Function]:
    """Make a function the meaning of these ops."""

    def register(function: _Function) -> _Function:
        SEMANTICS.update(dict.fromkeys(names, function))
        return function

    return register


def describe(shape: Iterable[int | None]) -> str:
    return "x".join("?" if extent is None else str(extent) for extent in shape) or "of rank 0"


def fits(shape: Sequence[int], declared: Sequence[int | None]) -> bool:
    return shape == declared or (
        len(shape) == len(declared)
        and all(want in (None, got) for got, want in zip(shape, declared, strict=True))
    )


class Instruction(NamedTuple):
    op: Op
    function: Semantics
    operands: tuple[Value, ...]
    results: tuple[Value, ...]
    tensors: tuple[tuple[Value, tuple[int | None, ...]], ...]
    """The ranked results, with their declared shapes."""
    dead: tuple[Value, ...]
    """The values that nothing reads after this op."""


def plan(
    ops: Sequence[Op], arguments: Iterable[Value], kept: Collection[Value]
) -> list[Instruction]:
    """Steps for `ops`, which drop their results and `arguments` after the last use, bar `kept`."""
    unseen = {*arguments, *(result for op in ops for result in op.results)}.difference(kept)
    steps = []
    for op in reversed(ops):
        operands, results = op.operands, op.results
        dead = unseen.intersection((*operands, *results, *op.captures))
        unseen -= dead
        tensors = tuple((value, value.type.shape) for value in results if value.type.is_tensor)
        function = SEMANTICS.get(op.name, _unknown)
        if not op.flags.isdisjoint(_EXCLUDED):
            function = partial(_under_fastmath, function)
        if op.is_elementwise and tensors:
            function = partial(_on_equal_shapes, function)
        steps.append(Instruction(op, function, operands, results, tensors, tuple(dead)))
    return steps[::-1]


def _unknown(op: Op, frame: Frame, *operands: Array) -> None:
    raise RunError(op.why_opaque or f"the interpreter cannot execute {op.name}")


def _under_fastmath(function: Semantics, op: Op, frame: Frame, *operands: Array) -> Any:
    """The flags allow IEEE's result, except that nnan and ninf make such values poison."""
    outcome = function(op, frame, *operands)
    tests = [test for flag, test in _EXCLUDED.items() if flag in op.flags]
    results = outcome if isinstance(outcome, tuple) else (outcome,)

    def excluded() -> Array:
        return reduce(np.logical_or, (test(x) for test in tests for x in (*results, *operands)))

    pairs = zip(results, op.results, strict=True)
    return tuple(frame.machine.poison(array, value.type, excluded) for array, value in pairs)


def _on_equal_shapes(function: Semantics, op: Op, frame: Frame, *operands: Array) -> Any:
    pairs = zip(op.operands, operands, strict=True)
    shapes = dict.fromkeys(array.shape for value, array in pairs if value.type.is_tensor)
    if len(shapes) > 1:
        raise TrapError(f"the operands of {op.name} are {' and '.join(map(describe, shapes))}")
    return function(op, frame, *operands)


@dataclass
class Machine:
    """The settings of one run, and what it has worked out about the module."""

    exact: bool = False
    undefined: int | None = None
    strict: bool = False
    """Trap where MLIR allows more than one result, as on poison."""
    hides_nans: bool = False
    """Stop where the sign or the payload of a NaN is read, as arithmetic may give a NaN any."""
    shaker: Shaker | None = None
    """It moves every float sum, to show what their order can change. The run must not be exact."""
    _known: dict[tuple[Any, Any], Any] = field(default_factory=dict)

    @property
    def tracks_poison(self) -> bool:
        return self.undefined is not None or self.strict

    def once(self, work: Callable[[Any], Any], subject: Op | Block) -> Any:
        """`work(subject)`, remembered, since a loop comes back to the same ops."""
        key = work, subject
        if key not in self._known:
            self._known[key] = work(subject)
        return self._known[key]

    def empty(self, shape: Sequence[int], type: Type) -> Array:
        return filler(shape, type, self.undefined or 0)

    def unsettled(self, where: Callable[[], Array], reason: str) -> None:
        """Notes that compilers differ on the result at `where()`. Only a strict run minds."""
        if self.strict and np.any(where()):
            raise TrapError(reason)

    def expose(self, x: Array, type: Type) -> None:
        """Notes that the bits of `x` become part of a result."""
        if self.hides_nans and type.element.kind in ("float", "complex") and np.isnan(x).any():
            raise OpenResultError("the bits of a NaN are read")

    def poison(self, result: Array, type: Type, where: Callable[[], Array]) -> Array:
        """`result`, undefined at `where()`. Most runs never ask where that is."""
        if not self.tracks_poison:
            return result
        mask = where()
        if not np.any(mask):
            return result
        if self.strict:
            raise TrapError("a result is poison")
        return np.where(mask, self.empty(np.shape(result), type), result)


def _plan_block(block: Block) -> tuple[list[Instruction], tuple[Value, ...], tuple[Value, ...]]:
    arguments, (*ops, terminator) = block.arguments, block.ops
    kept = (*terminator.operands, *terminator.captures)
    return plan(ops, arguments, kept), arguments, terminator.operands


@dataclass
class Frame:
    """The values of one call.

    Inside the body of a structured op a scalar is an array with one element per iteration.
    """

    machine: Machine
    values: dict[Value, Array] = field(default_factory=dict)
    indices: Sequence[Array] = ()
    """What `linalg.index` reads."""

    def block(self, block: Block, arguments: Iterable[Array]) -> list[Array]:
        """Run a block, and return the operands of its terminator."""
        steps, parameters, yielded = self.machine.once(_plan_block, block)
        self.values.update(zip(parameters, arguments, strict=True))
        self.steps(steps)
        return [self.values[value] for value in yielded]

    def steps(self, steps: Iterable[Instruction]) -> None:
        values = self.values
        for op, function, operands, results, tensors, dead in steps:
            try:
                outcome = function(op, self, *[values[operand] for operand in operands])
                if isinstance(outcome, tuple | list):
                    values.update(zip(results, map(np.asarray, outcome), strict=True))
                elif results:
                    values[results[0]] = np.asarray(outcome)
                for result, declared in tensors:
                    if not fits(shape := values[result].shape, declared):
                        raise TrapError(f"the result is {describe(shape)}, not {result.type}")
            except RunError as error:
                error.location = error.location or op.location
                raise
            except ArgumentError as error:
                raise RunError(f"cannot execute {op.name}: {error.message}", op.location) from None
            except (MemoryError, OverflowError, ValueError) as error:
                # NumPy raises any of these for a shape that is too large or has too many axes.
                cause = str(error) or "out of memory"
                raise RunError(f"cannot execute {op.name}: {cause}", op.location) from error
            for value in dead:
                del values[value]
