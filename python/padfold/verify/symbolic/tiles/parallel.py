"""Loops whose trips work on separate tiles.

If each trip reads and writes the carried tensors only inside a tile of its own, then no trip sees
another's work. An element of the result is what the one trip that owns it makes of the inits.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from padfold.ir import Op, Value, control, linalg, tensor
from padfold.ir.view import Mixed
from padfold.smt import Scalar, UnsupportedError, bodies, literal
from padfold.smt.terms import Integer, all_of, floor_div, lower, same, times
from padfold.verify.symbolic import tensors
from padfold.verify.symbolic.context import Index, Symbolic, Tensor
from padfold.verify.symbolic.tiles.loop import Loop

_INSERTS = (tensor.InsertSlice, tensor.ParallelInsertSlice)


class _Axis(NamedTuple):
    """Along dimension `dim`, trip `t` owns `pitch` indices from `base + t * pitch` on."""

    dim: int
    base: Integer
    pitch: Integer

    def owner(self, index: Index) -> Integer:
        return lower(floor_div(index[self.dim] - self.base, self.pitch))


class _Uses(NamedTuple):
    versions: list[Value]
    """A carried tensor, and what inserts and inner loops make of it."""
    windows: list[Any]
    """The ops that read or write a slice of one of those."""


def _uses(loop: Op, position: int) -> _Uses | None:
    """How a loop uses a carried tensor. None unless it only takes and inserts slices."""
    carried = loop.body.arguments[position - len(loop.results)]
    found = _Uses([carried], [])
    for version in found.versions:
        for user in dict.fromkeys(version.users):
            if isinstance(user, tensor.ExtractSlice):
                found.windows.append(user)
            elif isinstance(user, _INSERTS) and user.source != version:
                found.windows.append(user)
                found.versions.extend(user.results)
            elif isinstance(user, control.For) and user.inits.count(version) == 1:
                if (inner := _uses(user, user.inits.index(version))) is None:
                    return None
                found.windows.extend(inner.windows)
                found.versions.append(user.results[user.inits.index(version)])
            elif not (isinstance(user, tensor.DimOf) or user == loop.body.ops[-1]):
                return None
    if isinstance(loop, control.Forall):
        return found
    kept = [value in found.versions for value in loop.body.yielded]
    return found if kept == [n == position for n in range(len(kept))] else None


class _Sizes:
    """Evaluates the offsets and sizes of windows at given trips, without running the body."""

    def __init__(self, loop: Loop, trips: Index, uses: Sequence[_Uses]) -> None:
        self._machine = loop.again()
        values = self._machine.values
        for counter, bounds, trip in zip(loop.op.body.arguments, loop.bounds, trips, strict=False):
            values[counter] = Scalar(counter.type, bounds.counter(trip))
        # Only their extents are read, and those never change.
        for use, init in zip(uses, loop.inits, strict=True):
            values.update(dict.fromkeys(use.versions, init))

    def __call__(self, size: Mixed) -> Integer:
        return size if isinstance(size, int) else self._value(size).term

    def _value(self, value: Value) -> Any:
        if value not in self._machine.values:
            op = value.op
            if op is None or op.name == "tensor.extract":
                raise UnsupportedError("a window that moves with an inner loop, or with data")
            is_slice = isinstance(op, tensor.ExtractSlice)
            if not (is_slice or bodies.is_modelled(op) or literal(value) is not None):
                raise UnsupportedError(f"a window that comes from {op.name}")
            for operand in op.operands:
                self._value(operand)
            self._machine.run(op)
        return self._machine.values[value]


def _axis(
    loop: Loop, counter: int, uses: Sequence[_Uses], position: int, slabs: bool
) -> _Axis | None:
    """A dimension of a carried tensor that the trips of this counter divide among them."""
    context, windows, trips = loop.machine.context, uses[position].windows, loop.any_trips()

    def guesses(dim: int) -> Iterator[_Axis]:
        if not slabs:
            first, second = (
                _Sizes(loop, [trip * (n == counter) for n in range(len(trips))], uses)(
                    windows[0].offsets[dim]
                )
                for trip in (0, 1)
            )
            pitch = lower(second - first)
            yield _Axis(dim, first, pitch if isinstance(pitch, int) else loop.bounds[counter].step)
        yield _Axis(dim, 0, 1)

    def is_kept_to(axis: _Axis) -> bool:
        start = axis.base + times(trips[counter], axis.pitch)
        with context.apart(loop.runs(trips)):
            size, claims = _Sizes(loop, trips, uses), [axis.pitch > 0]
            for window in windows:
                lists = window.offsets, window.sizes, window.strides
                offset, count, stride = (size(entries[axis.dim]) for entries in lists)
                for end in (offset, offset + times(count - 1, stride)):
                    claims += [start <= end, end < start + axis.pitch]
            return context.holds(all_of(*claims), exact=False)

    for dim in range(len(loop.inits[position].shape) if windows else 0):
        try:
            if any(isinstance(window.offsets[dim], int) for window in windows):
                continue
            if (axis := next(filter(is_kept_to, guesses(dim)), None)) is not None:
                return axis
        except UnsupportedError:
            continue
    return None


def _only_fills(op: Op, uses: Sequence[_Uses]) -> bool:
    """Whether the loop never reads what it carries, and has no reduction."""
    reads = any(isinstance(w, tensor.ExtractSlice) for use in uses for w in use.windows)
    nests = (inner for inner in op.walk() if isinstance(inner, linalg.Structured))
    return not reads and all(nest.is_parallel for nest in nests)


def results(loop: Loop, slabs: bool = False) -> list[Symbolic] | None:
    """The results, if the trips are seen to keep to their tiles.

    With `slabs`, only for a packing loop, whose trip `t` fills index `t` of a dimension.
    """
    if not (loop.is_on_tensors and loop.op.is_pure):
        return None
    found = [_uses(loop.op, position) for position in range(len(loop.inits))]
    uses = [use for use in found if use is not None]
    if len(uses) < len(found) or (slabs and not _only_fills(loop.op, uses)):
        return None
    tiled: list[Symbolic] = []
    for position in range(len(uses)):
        axes = []
        for counter, bounds in enumerate(loop.bounds):
            axes.append(_axis(loop, counter, uses, position, slabs))
            if axes[-1] is None and not same(bounds.trips, 1):
                return None
        tiled.append(_result(loop, position, axes))
    if not loop.is_modelled():
        return None
    loop.deal_with_traps(loop.inits)
    return tiled


def _result(loop: Loop, position: int, axes: Sequence[_Axis | None]) -> Tensor:
    """A counter without an axis has one trip, which owns everything."""
    context, init = loop.machine.context, loop.inits[position]

    def at(index: Index) -> Scalar:
        trips = [0 if axis is None else axis.owner(index) for axis in axes]

        def written() -> Scalar:
            with context.apart(loop.runs(trips)):
                return context.read(loop.once(trips, loop.inits)[position], index)

        return tensors.either(context, loop.runs(trips), written, lambda: context.read(init, index))

    return Tensor(init.element, init.shape, at)
