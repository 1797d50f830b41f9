"""A counted loop on symbolic values, of which any one trip can be run."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import z3

from padfold.ir import Op, Value
from padfold.smt import UnsupportedError
from padfold.smt.terms import (
    Condition,
    Integer,
    all_of,
    between,
    ceil_div,
    choose,
    lower,
    times,
    unique,
)
from padfold.verify.symbolic.context import Index, Symbolic, Tensor, UnprovedError
from padfold.verify.symbolic.machine import Machine


class Bounds(NamedTuple):
    lower: Integer
    upper: Integer
    step: Integer

    def counter(self, trip: Integer) -> Integer:
        return lower(self.lower + times(trip, self.step))

    def runs(self, trip: Integer) -> Condition:
        return all_of(trip >= 0, between(self.lower, self.counter(trip), self.upper))

    @property
    def trips(self) -> Integer:
        count = ceil_div(self.upper - self.lower, self.step)
        return lower(choose(self.lower < self.upper, count, 0))


class Loop(NamedTuple):
    """The arguments of the body of `op` are a counter per entry of `bounds`, then one per init."""

    machine: Machine
    op: Op
    bounds: Sequence[Bounds]
    inits: Sequence[Any]
    iterate: Callable[[Machine, Index, Sequence[Symbolic]], list[Any]]
    """Runs the body on a machine, at a trip of each counter, on these carried values."""
    outside: dict[Value, Symbolic]
    """What the body captures. The machine's own values change as a loop around this one runs."""

    @property
    def carried(self) -> Sequence[Value]:
        return self.op.body.arguments[len(self.bounds) :]

    @property
    def is_on_tensors(self) -> bool:
        return bool(self.inits) and all(isinstance(init, Tensor) for init in self.inits)

    def any_trips(self) -> Index:
        return [z3.Int(unique("trip")) for _ in self.bounds]

    def runs(self, trips: Index) -> Condition:
        return all_of(*map(Bounds.runs, self.bounds, trips))

    def again(self) -> Machine:
        return Machine(self.machine.proof, "again", dict(self.outside))

    def once(self, trips: Index, carried: Sequence[Symbolic]) -> list[Any]:
        """What one trip yields. Its traps are left to `deal_with_traps`."""
        return self.iterate(self.again(), trips, carried)

    def is_modelled(self) -> bool:
        """Whether `once` can run the body. A loop that is run again has been asked before."""
        if self.machine.side == "again":
            return True
        trips = self.any_trips()
        try:
            with self.machine.context.apart(self.runs(trips)):
                self.once(trips, self.inits)
        except (UnsupportedError, UnprovedError):
            return False
        return True

    def deal_with_traps(self, carried: Sequence[Symbolic]) -> None:
        """Assume or prove, as the side demands, that no trip traps on these carried values."""
        machine, trips = self.machine, self.any_trips()
        if machine.side != "again":
            counted = [(trip, of.trips) for trip, of in zip(trips, self.bounds, strict=True)]
            one_trip = machine.on_any_trip(self.op, self.runs(trips), counted)
            with one_trip, machine.proof.reductions.tile():
                self.iterate(machine, trips, carried)
