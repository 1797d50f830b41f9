"""Pairs the tensors of two programs by the values that they hold in one run.

    pairing = pair(before, after, arrays)
    pairing.partners(value)

Partners hold the same values in any order, so a tensor finds its packed, padded or transposed form,
and its strips. That is evidence from one input and a sample of the elements: only a proof makes
two tensors equal.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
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
# How many hashes of a sample are looked up, to find the tensors that share values with it.
_LOOKED_UP = 16
# How much larger padding may make a tensor, in the first program and in the second.
_GROWTH = 1.5, 8


def pair(before: Program, after: Program, arrays: Sequence[Array]) -> Pairing:
    """Runs the bodies of two functions of one block. It raises what the interpreter raises."""
    old = Trace.of(before, arrays, Machine(exact=True, undefined=2))
    return Pairing(old, Trace.of(after, arrays, Machine(exact=True, undefined=3)))


class _Side:
    """The nodes of one trace, by their sketches."""

    def __init__(self, trace: Trace) -> None:
        self.nodes = dict.fromkeys(trace.nodes)
        self.by_key: dict[Hashable, list[Node]] = defaultdict(list)
        self.sketches: dict[Hashable, Sketch] = {}
        for node in trace.nodes:
            if (sketch := node.sketch) is not None:
                self.by_key[sketch.key].append(node)
                self.sketches.setdefault(sketch.key, sketch)

    @cached_property
    def by_hash(self) -> dict[int, list[tuple[Node, Sketch]]]:
        """The nodes that are no moves, under each hash of their samples."""
        found = defaultdict(list)
        for node in self.nodes:
            if (
                (sketch := node.sketch)
                and not node.is_move
                and len(sketch.sample) >= _FEWEST_VALUES
            ):
                for hash in sketch.sample.tolist():
                    found[hash].append((node, sketch))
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
        same = others.by_key.get(sketch.key, [])
        if node.is_computed and len(sketch.sample) < _FEWEST_VALUES:
            # Many a fill has these few values by chance.
            same = [x for x in same if x.is_computed or (x.shape == node.shape and not x.is_move)]
        if same or not self.is_rough or node.is_given:
            return same
        near = (x for x in others.sketches.values() if sketch.is_near(x, ROUNDING))
        return [twin for x in near for twin in others.by_key[x.key]]

    def partners_of(self, node: Node) -> list[Node]:
        """Its twins. Without any, the nodes that it lies within, or that it holds with padding.

        Moves are left out of that: a slice or an im2col copy says no more than its source does.
        """
        if (twins := self.twins(node)) or (own := node.sketch) is None:
            return twins
        if node.is_move or len(own.sample) < _FEWEST_VALUES:
            return []
        others, found = self._others(node), []
        growth = _GROWTH[others is self._sides[0]]
        hashes = own.sample[:_LOOKED_UP].tolist()
        for other, sketch in dict.fromkeys(
            x for hash in hashes for x in others.by_hash.get(hash, ())
        ):
            if own.size < sketch.size:
                # A maximum lies within its operand, and is no partner of that operand's twin.
                is_partner = not self.twins(other) and own.share_in(sketch) == 1
            else:
                is_partner = (
                    sketch.size < own.size <= growth * sketch.size and sketch.share_in(own) == 1
                )
            found += [other] * is_partner
        return found
