"""`scf.forall`, where its iterations keep to separate tiles, so that their order cannot matter."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from padfold.ir import control
from padfold.smt import Scalar, UnsupportedError
from padfold.verify.symbolic.context import Index, Symbolic
from padfold.verify.symbolic.machine import Machine, describe, models
from padfold.verify.symbolic.tensor_ops import insert_slice, mixed
from padfold.verify.symbolic.tiles import parallel
from padfold.verify.symbolic.tiles.loop import Bounds, Loop


@models("scf.forall")
def _forall(machine: Machine, op: control.Forall, *operands: Any) -> list[Symbolic]:
    inserts, rest = op.inserts, iter(operands)
    # Two inserts into one tensor have no order either, and nothing here shows them to be apart.
    if inserts is None or len({insert.dest for insert in inserts}) < len(inserts):
        raise UnsupportedError(f"what the {describe(op)} writes is not modelled")
    lists = [mixed(machine, op, f"static{n}", rest) for n in ("LowerBound", "UpperBound", "Step")]
    bounds = list(map(Bounds, *lists))
    machine.require(op, *(step > 0 for *_, step in bounds))

    def iterate(machine: Machine, trips: Index, shared: Sequence[Symbolic]) -> list[Symbolic]:
        values: dict[Any, Any] = machine.values
        for counter, of, trip in zip(op.counters, bounds, trips, strict=True):
            values[counter] = Scalar(counter.type, of.counter(trip))
        results = dict(zip(op.shared, shared, strict=True))
        values.update(results)
        for inner in op.body.ops[:-1]:
            machine.run(inner)
        for insert in inserts:
            given = (values[value] for value in insert.operands)
            results[insert.dest] = insert_slice(machine, insert, *given)
        return list(results.values())

    loop = Loop(machine, op, bounds, list(rest), iterate, machine.captured(op))
    if (results := parallel.results(loop)) is None:
        raise UnsupportedError(f"the iterations of the {describe(op)} may share elements")
    return results
