"""Pairs the tensors of two programs by the values that they hold in one run.

    pairing = pair(before, after, arrays)
    pairing.partners(value)

Partners hold the same values in any order, so a tensor finds its packed, padded or transposed form,
and its strips. That is evidence from one input and a sample of the elements: only a proof makes
two tensors equal.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property

from padfold.interpreter.machine import Machine
from padfold.interpreter.numbers import Array
from padfold.ir import Value
from padfold.verify.locating.sketches import Sketch
from padfold.verify.locating.traces import Node, Trace
from padfold.verify.programs.program import Program

ROUNDING = 1e-5
"""How far apart the sums of two tensors may be, where only their last digits differ."""
# A tensor with fewer values than this lies within many another by chance.
_FEWEST_VALUES = 3
# How much larger padding may make a tensor, in the first program and in the second.
_GROWTH = 1.5, 8


def pair(before: Program, after: Program, arrays: Sequence[Array]) -> Pairing:
    """Runs the bodies of two functions of one block. It raises what the interpreter raises."""
    old = Trace.of(before, arrays, Machine(exact=True, undefined=2))
    return Pairing(old, Trace.of(after, arrays, Machine(exact=True, undefined=3)))


class _Side:
    """The nodes of one trace, by their sketches."""

    def __init__(self, trace: Trace) -> None:
        self.nodes = set(trace.nodes)
        self.by_key: dict[Hashable, list[Node]] = defaultdict(list)
        self.sketches: dict[Hashable, Sketch] = {}
        for node in trace.nodes:
            if (sketch := node.sketch) is not None:
                self.by_key[sketch.key].append(node)
                self.sketches.setdefault(sketch.key, sketch)

    @cached_property
    def by_hash(self) -> dict[int, list[Sketch]]:
        found = defaultdict(list)
        for sketch in self.sketches.values():
            for hash in sketch.sample.tolist() if len(sketch.sample) >= _FEWEST_VALUES else ():
                found[hash].append(sketch)
        return found


class Pairing:
    def __init__(self, before: Trace, after: Trace, is_rough: bool = False) -> None:
        """With `is_rough`, as where sums may be reordered, partners may differ by rounding."""
        self.before, self.after, self.is_rough = before, after, is_rough
        self._sides = _Side(before), _Side(after)

    def partners(self, value: Value) -> list[Value]:
        """The other program's values that hold the same numbers as `value`, in program order.

        A partner may have more elements, as padding, or fewer, as a strip. Constants count.
        """
        nodes = (x for node in self._nodes.get(value, ()) for x in self.partners_of(node))
        return list(dict.fromkeys(x.value for x in sorted(nodes, key=lambda x: x.number)))

    @cached_property
    def _nodes(self) -> dict[Value, list[Node]]:
        found = defaultdict(list)
        for node in (*self.before.nodes, *self.after.nodes):
            found[node.value].append(node)
        return found

    def _others(self, node: Node) -> _Side:
        return self._sides[node in self._sides[0].nodes]

    def twins(self, node: Node) -> list[Node]:
        """The other program's nodes with just the same values, zeros aside."""
        if (sketch := node.sketch) is None:
            return []
        others = self._others(node)
        if (same := others.by_key.get(sketch.key)) or not self.is_rough or node.is_given:
            return same or []
        near = (x for x in others.sketches.values() if sketch.is_near(x, ROUNDING))
        return [twin for x in near for twin in others.by_key[x.key]]

    def partners_of(self, node: Node) -> list[Node]:
        """Its twins. Without any, the nodes that it lies within, or that it holds with padding."""
        if (twins := self.twins(node)) or (own := node.sketch) is None:
            return twins
        if len(own.sample) < _FEWEST_VALUES:
            return []
        others, found = self._others(node), []
        growth = _GROWTH[others is self._sides[0]]
        for other in self.overlapping(node):
            nodes = others.by_key[other.key]
            # A maximum lies within its operand, and is no partner of that operand's twin.
            is_part = (
                own.size < other.size and not self.twins(nodes[0]) and own.share_in(other) == 1
            )
            if is_part or (
                other.size < own.size <= growth * other.size and other.share_in(own) == 1
            ):
                found += nodes
        return found

    def overlapping(self, node: Node) -> Iterable[Sketch]:
        """The other program's sketches that share one of the first values of its sample."""
        by_hash = self._others(node).by_hash
        firsts = () if node.sketch is None else node.sketch.sample[:16].tolist()
        return dict.fromkeys(sketch for hash in firsts for sketch in by_hash.get(hash, ()))
