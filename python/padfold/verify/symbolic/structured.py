"""Every structured linalg op, as the loop nest that its maps and its body describe."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from padfold.analysis.maps import checked_form
from padfold.ir import AffineMap, Value
from padfold.ir.linalg import Structured
from padfold.smt import Evaluation, Scalar, UnsupportedError, bodies
from padfold.smt.terms import (
    Condition,
    Integer,
    all_of,
    any_of,
    equal,
    floor_div,
    implies,
    lower,
    negate,
    unique,
)
from padfold.verify.symbolic.context import Index, Tensor, inside, unknown_element
from padfold.verify.symbolic.machine import Machine, describe, models
from padfold.verify.symbolic.reductions.reduction import Reduction
from padfold.verify.symbolic.sites import Site
from padfold.verify.symbolic.tensors import either


def _solutions(op: Structured, map: AffineMap) -> dict[int, tuple[int, int, int]]:
    """Per loop of an output map: the dimension that is `offset + factor * loop`, and those two."""
    found: dict[int, tuple[int, int, int]] = {}
    for dim, form in enumerate(checked_form(result) for result in map.results):
        if form is not None and len(form.steps) == 1:
            ((loop, factor),) = form.steps.items()
            found.setdefault(loop, (dim, form.start, factor))
    if set(found) != map.used:
        raise UnsupportedError(f"{op.name} that writes through {map} is not modelled")
    return found


def _groups(op: Structured) -> list[tuple[int, ...]]:
    """Per result, the results whose running values it depends on, itself too."""
    running = op.body.arguments[len(op.inputs) :]
    reads: dict[Value, set[int]] = {value: {result} for result, value in enumerate(running)}
    for inner in op.body.ops[:-1]:
        found = set().union(*(reads.get(v, ()) for v in (*inner.operands, *inner.captures)))
        reads.update(dict.fromkeys(inner.results, found))
    groups = [{result, *reads.get(value, ())} for result, value in enumerate(op.body.yielded)]
    for _ in groups:
        groups = [set().union(*(groups[member] for member in group)) for group in groups]
    return [tuple(sorted(group)) for group in groups]


def _copied(op: Structured) -> int | None:
    """The position of the input whose elements the only result has, each in its place."""
    if len(op.results) != 1 or not op.maps[-1].is_permutation:
        return None
    for position, source in enumerate(op.inputs):
        is_alike = source.type == op.type and op.maps[position] == op.maps[-1]
        if is_alike and op.body.yielded[0] == op.body.arguments[position]:
            return position
    return None


class _Nest:
    def __init__(self, machine: Machine, op: Structured, operands: Sequence[Any]) -> None:
        self.machine, self.context, self.op, self.operands = machine, machine.context, op, operands
        self.maps, self.first = op.maps, len(op.inputs)
        self.outside = machine.captured(op)
        self.is_read = [argument.use_count > 0 for argument in op.body.arguments]
        self.name = unique("running")
        self.unread = [unknown_element(x.type, self.name, (), True) for x in op.body.arguments]
        """Stand-ins for the arguments that nothing reads."""
        found: dict[int, list[Integer]] = {}
        for operand, map in zip(operands, self.maps, strict=True):
            for loop, extent in zip(map.positions, getattr(operand, "shape", ()), strict=True):
                if loop is not None:
                    found.setdefault(loop, []).append(extent)
        # All of a loop's extents are equal, and a known one serves best.
        self.extents = [
            min(found[loop], key=lambda extent: not isinstance(extent, int))
            for loop in range(len(op.iterators))
        ]
        machine.require(op, *(equal(self.extents[d], n) for d in found for n in found[d]))
        self.note = machine.guard(self.extents)
        self.divided = self._require_bounds()

    def _require_bounds(self) -> list[int]:
        """Linear indices are checked at their ends. The operands with others are returned."""
        runs, divided = all_of(*(extent > 0 for extent in self.extents)), []
        for position, (operand, map) in enumerate(zip(self.operands, self.maps, strict=True)):
            for dim, result in enumerate(map.results):
                if (form := checked_form(result)) is None:
                    divided.append(position)
                elif map.positions[dim] is None:
                    reach = [
                        (n > 0, n * (self.extents[loop] - 1)) for loop, n in form.steps.items()
                    ]
                    ends = [
                        form.start + sum(n for up, n in reach if up == top) for top in (True, False)
                    ]
                    fits = inside(ends, [operand.shape[dim]] * 2)
                    self.machine.require(self.op, implies(runs, fits))
        return divided

    def read(self, position: int, loops: Index) -> Scalar:
        operand = self.operands[position]
        if isinstance(operand, Scalar):
            return operand
        return self.context.read(operand, bodies.apply_map(self.maps[position], loops)[0])

    def run(self, loops: Index, running: Mapping[int, Scalar], every: bool = False) -> Evaluation:
        """One iteration, with the running values of some results. `every` reads unused inputs."""
        arguments = []
        for position, argument in enumerate(self.op.body.arguments):
            is_read = self.is_read[position]
            if position - self.first in running:
                arguments.append(running[position - self.first])
            elif (is_read or every) and (position < self.first or self._is_written_once(position)):
                arguments.append(self.read(position, loops))
            elif is_read:
                name = f"{self.name}.{position}"
                arguments.append(unknown_element(argument.type, name, loops, False))
            else:
                arguments.append(self.unread[position])
        outcome = bodies.run_body(self.context, self.op.body, arguments, self.outside, loops)
        traps = [outcome.trap]
        for position in self.divided:
            index, by_zero = bodies.apply_map(self.maps[position], loops)
            traps += [by_zero, negate(inside(index, self.operands[position].shape))]
        return Evaluation(outcome.values, self.note(loops, any_of(*traps)))

    def _is_written_once(self, position: int) -> bool:
        return len(self.maps[position].used) == len(self.extents)

    def reduction(self, group: Sequence[int]) -> Reduction:
        """The results of a group are written by the same loops, and reduced over the rest."""
        used = self.maps[self.first + group[0]].used
        parallel = sorted(used)
        reduced = [loop for loop in range(len(self.extents)) if loop not in used]

        def loops(point: Index, iteration: Index) -> Index:
            known = dict(zip((*parallel, *reduced), (*point, *iteration), strict=True))
            return [known[loop] for loop in range(len(known))]

        def start(point: Index) -> list[Scalar]:
            return [self.read(self.first + r, loops(point, [0] * len(reduced))) for r in group]

        def step(point: Index, iteration: Index, values: Sequence[Scalar]) -> list[Scalar]:
            yielded = self.run(
                loops(point, iteration), dict(zip(group, values, strict=True))
            ).values
            return [yielded[result] for result in group]

        def unread(point: Index) -> list[Scalar]:
            return [self.unread[self.first + result] for result in group]

        types = [self.operands[self.first + result].element for result in group]
        outer, inner = ([self.extents[loop] for loop in kind] for kind in (parallel, reduced))
        ignores_inits = not reduced and not any(self.is_read[self.first + r] for r in group)
        first = unread if ignores_inits else start
        return Reduction(
            self.context, types, outer, inner, first, step, self.machine.proof.thorough
        )

    def result(self, position: int, reduction: Reduction, member: int) -> Tensor:
        init, map = self.operands[self.first + position], self.maps[self.first + position]
        solutions = sorted(_solutions(self.op, map).items())

        def at(index: Index) -> Scalar:
            point = [
                index[d] if (offset, n) == (0, 1) else lower(floor_div(index[d] - offset, n))
                for _, (d, offset, n) in solutions
            ]
            written: Condition = True
            if not map.is_projection:
                known = {loop: at for (loop, _), at in zip(solutions, point, strict=True)}
                place, _ = bodies.apply_map(map, [known.get(d, 0) for d in range(map.dims)])
                hits = (equal(left, right) for left, right in zip(place, index, strict=True))
                written = all_of(inside(point, reduction.parallel), *hits)
            return either(
                self.context,
                written,
                lambda: reduction.at(point)[member],
                lambda: self.context.read(init, index),
            )

        return Tensor(init.element, init.shape, at)


@models(*Structured.names)
def _structured(machine: Machine, op: Structured, *operands: Any) -> list[Tensor]:
    bodies.require_modelled(op)
    first, proof, groups = len(op.inputs), machine.proof, _groups(op)
    outputs = op.maps[first:]
    if any(map.symbols for map in op.maps) or len(outputs) != len(op.results):
        raise UnsupportedError(f"{op.name} with symbols in its maps is not modelled")
    for map, group in zip(outputs, groups, strict=True):
        _solutions(op, map)
        if any(outputs[member].used != map.used for member in group):
            raise UnsupportedError(
                "results of different loops that read each other are not modelled"
            )

    nest = _Nest(machine, op, operands)
    may_trap = bool(nest.divided) or any(inner.may_trap for inner in op.walk())
    machine.visits(op, Site(nest.extents, lambda loops: nest.run(loops, {}, True).trap, may_trap))

    if (source := _copied(op)) is not None:
        # What is made of a copy is then known to be what is made of its source.
        return [operands[source]]

    # A result that is its own running value never changes.
    kept = [op.body.arguments[first + r] == value for r, value in enumerate(op.body.yielded)]
    wanted = dict.fromkeys(
        group for group, is_kept in zip(groups, kept, strict=True) if not is_kept
    )
    made = {group: nest.reduction(group) for group in wanted}
    for reduction in made.values():
        if not reduction.is_written_out:
            proof.could_be_thorough = True
            reduction.study(machine.keeps_defined(op, operands))
        proof.reductions.enter(reduction, machine.side, describe(op))
    return [
        operands[first + r] if kept[r] else nest.result(r, made[group], group.index(r))
        for r, group in enumerate(groups)
    ]
