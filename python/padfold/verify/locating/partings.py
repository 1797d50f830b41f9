"""Picks the two tensors at which a run of two programs parts."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from math import prod
from typing import NamedTuple

from padfold._core.compare import Digests
from padfold.interpreter.numbers import Array
from padfold.ir import linalg
from padfold.verify.locating import elements
from padfold.verify.locating.pairing import ROUNDING, Pairing
from padfold.verify.locating.traces import Node

# How many of the first tensors without a partner are looked at, in each program.
_OLDS, _NEWS = 16, 256
# The most elements that a second run keeps, per program.
_KEPT = 1 << 25


class Parting(NamedTuple):
    old: Node
    new: Node
    element: elements.Pair | None
    arrays: tuple[Array, Array]
    since: Node | None = None
    """An earlier tensor without a partner, which `old` is computed from."""


def behind(nodes: Iterable[Node], passes: Callable[[Node], bool]) -> list[Node]:
    """`nodes`, and what they are computed from through nodes that pass. The nearest come first."""
    found = list(dict.fromkeys(nodes))
    seen = set(found)
    for node in found:
        fresh = [x for x in dict.fromkeys(node.inputs) if x not in seen and passes(x)]
        seen.update(fresh)
        found += fresh
    return found


def likeness(old: Node, new: Node) -> float:
    """About what share of the values of one the other holds too."""
    if old.sketch is None or new.sketch is None:
        return 0.0
    return max(old.sketch.share_in(new.sketch), new.sketch.share_in(old.sketch))


class Search:
    """Walks back from a result that differs, as far as the tensors have no partner.

    A tensor that was fused or folded away has none either, but the walk stops at the partner of
    what follows it.
    """

    def __init__(self, pairing: Pairing) -> None:
        self._pairing = pairing
        self._arrays: dict[Node, Array] = {}
        self._partners: dict[Node, list[Node]] = {}
        self._sources: dict[Node, list[Node]] = {}
        self._links: dict[tuple[Node, Node], bool] = {}

    def first(self, result: int) -> Parting:
        roots = self._pairing.before.results[result], self._pairing.after.results[result]
        old, new, since = self._choose(*roots)
        self._keep(old, new)
        # A sample misses a few wrong elements, which the arrays of the second run show.
        while self._drop_false_partners():
            old, new, since = self._choose(*roots)
            self._keep(old, new)
        return self.between(old, new, (old, new) == roots)._replace(since=since)

    def between(self, old: Node, new: Node, is_in_order: bool = False) -> Parting:
        """With `is_in_order`, the two are known to have one layout."""
        self._keep(old, new)
        while pair := self._differing_operands(old, new):
            (old, new), is_in_order = pair, True
        arrays = self._arrays[old], self._arrays[new]
        if is_in_order:
            element = elements.in_place(*arrays) if old.shape == new.shape else None
        else:
            element = elements.differing(*arrays, self._guides(old, new))
        if element and element.new is not None and old.is_computed and new.is_move:
            # The op that computed the element says more than the reshape or the concat after it.
            for maker in self._makers(new):
                if (
                    at := elements.found_in(self._arrays[maker], arrays[1], element.new)
                ) is not None:
                    arrays = arrays[0], self._arrays[maker]
                    return Parting(old, maker, element._replace(new=at), arrays)
        return Parting(old, new, element, arrays)

    def _makers(self, move: Node) -> list[Node]:
        ends = (x for node in behind([move], lambda x: x.is_move) for x in node.inputs)
        return [x for x in ends if x.is_computed and x in self._arrays]

    def _partners_of(self, node: Node) -> list[Node]:
        if node not in self._partners:
            self._partners[node] = self._pairing.partners_of(node)
        return self._partners[node]

    def _is_lost(self, node: Node) -> bool:
        return not self._partners_of(node)

    def _choose(self, old_root: Node, new_root: Node) -> tuple[Node, Node, Node | None]:
        """A tensor of each program that should be equal, and the first without a partner."""
        self._sources.clear()
        olds, news = (
            sorted(behind([root], self._is_lost), key=lambda node: node.number)
            for root in (old_root, new_root)
        )
        olds = [node for node in olds if node.is_computed][:_OLDS]
        folded = [node for node in news if node.is_given and node.sketch]
        news = [node for node in news if node.sketch and not node.is_given]
        if not olds or not any(node.is_computed for node in news):
            return old_root, new_root, None
        news = news[next(at for at, node in enumerate(news) if node.is_computed) :][:_NEWS]
        old, new = self._counterparts(olds, news, folded)
        first = min(set(behind([old], self._is_lost)) & set(olds), key=lambda node: node.number)
        return old, new, None if first is old else first

    def _counterparts(
        self, olds: Sequence[Node], news: Sequence[Node], folded: Sequence[Node]
    ) -> tuple[Node, Node]:
        for old in olds:
            for new in folded if all(x.is_given for x in self.sources(old)) else ():
                if prod(old.shape) > 2 and _score(old, new) >= 0.5:
                    return old, new
        misfits = {(old, new): self._misfit(old, new) for old in olds for new in news}
        fitting = [pair for pair, misfit in misfits.items() if not misfit and _may_hold(*pair)]
        if not fitting:
            computed = (new for new in news if new.is_computed)
            return olds[0], min(computed, key=lambda new: misfits[olds[0], new])
        # One op may have become several with the same sources, and several one.
        first, group = fitting[0]
        fitting = [(old, new) for old, new in fitting if not misfits[old, group]]
        fitting = [(old, new) for old, new in fitting if not misfits[first, new]]
        for old in dict.fromkeys(old for old, _ in fitting):
            scores = {new: _score(old, new) for other, new in fitting if other is old}
            if scores[best := max(scores, key=scores.__getitem__)] > 0:
                return old, best
        return self._by_structure(fitting)

    def _by_structure(self, fitting: Sequence[tuple[Node, Node]]) -> tuple[Node, Node]:
        """Picks among pairs with the same sources, where no value helps."""
        olds = list(dict.fromkeys(old for old, _ in fitting))
        news = [new for old, new in fitting if old is olds[0] and new.is_computed]
        if not news:
            return fitting[0]
        if isinstance(op := olds[0].value.op, linalg.Structured) and not op.is_parallel:
            # The ops that only the second program has are most likely partial sums.
            chain = [new for new in news if news[0] in behind([new], self._is_lost)]
            return olds[0], chain[max(0, len(chain) - len(olds))]
        # A fused op does as much arithmetic as those that it came from.
        steps = self._steps(news[0])
        return min(olds, key=lambda old: abs(self._steps(old) - steps)), news[0]

    def _steps(self, node: Node) -> int:
        ops = (x.value.op for x in behind([node], self._is_lost) if x.is_computed)
        return sum(inner.is_elementwise for op in ops if op for inner in (op, *op.walk()))

    def sources(self, node: Node) -> list[Node]:
        """The arguments, the constants and the tensors with partners that it is computed from."""
        if node not in self._sources:

            def passes(x: Node) -> bool:
                return x.is_move or (x.is_computed and self._is_lost(x))

            ends = (x for inner in behind([node], passes) for x in inner.inputs if not passes(x))
            telling = (x for x in ends if x.sketch and len(x.sketch.sample) > 1)
            self._sources[node] = list(dict.fromkeys(telling))
        return self._sources[node]

    def _misfit(self, old: Node, new: Node) -> int:
        """How many sources only one of the two has."""
        olds, news = self.sources(old), self.sources(new)
        links = [(a, b) for a in olds for b in news if self._are_linked(a, b)]
        return len(olds) + len(news) - len({node for link in links for node in link})

    def _are_linked(self, old: Node, new: Node) -> bool:
        if (old, new) not in self._links:
            self._links[old, new] = new in self._partners_of(old) or likeness(old, new) >= 0.5
        return self._links[old, new]

    def _keep(self, old: Node, new: Node) -> None:
        """Runs the programs again, for the arrays of these two and of what lies just behind."""
        for trace, node in ((self._pairing.before, old), (self._pairing.after, new)):
            if node in self._arrays and self._are_kept(self.sources(node)):
                continue
            wanted, room = {node}, _KEPT
            for other in behind([node], lambda _: True)[1:]:
                if prod(other.shape) <= min(room, _KEPT // 8):
                    wanted.add(other)
                    room -= prod(other.shape)
            for other in trace.nodes:
                self._arrays.pop(other, None)
            self._arrays |= trace.again(wanted)

    def _are_kept(self, nodes: Iterable[Node]) -> bool:
        return all(node in self._arrays or prod(node.shape) > _KEPT // 8 for node in nodes)

    def _drop_false_partners(self) -> bool:
        def is_false(*pair: Node) -> bool:
            if not all(node in self._arrays for node in pair):
                return False
            part, whole = sorted((self._arrays[node] for node in pair), key=lambda x: x.size)
            return not elements.holds(whole, part)

        dropped = False
        for node in self._arrays:
            if node.sketch and not self._pairing.twins(node) and self._partners_of(node):
                partners = [x for x in self._partners_of(node) if x in self._arrays]
                if partners and all(is_false(node, other) for other in partners):
                    self._partners[node], dropped = [], True
        return dropped

    def _differing_operands(self, old: Node, new: Node) -> tuple[Node, Node] | None:
        """If the two ops are the same, the cause lies in an operand, as one in a wrong order."""
        if self._pairing.is_rough or not is_same_op(old, new):
            return None
        for left, right in zip(old.operands, new.operands, strict=True):
            if left in self._arrays and right in self._arrays and left and right:
                is_weight = left.is_given and not left.is_move and right.is_given
                if is_weight or _is_undefined(left) or _is_undefined(right):
                    continue
                arrays = self._arrays[left], self._arrays[right]
                if left.shape != right.shape or elements.unequal(*arrays).any():
                    return left, right
        return None

    def _guides(self, old: Node, new: Node) -> list[tuple[Array, Array]]:
        """Partners among the tensors that each is computed from, element by element."""

        def alike(node: Node) -> list[Node]:
            found = behind([node], lambda other: other.shape == node.shape)
            return [other for other in found[1:4] if other in self._arrays]

        olds, news = alike(old), alike(new)
        pairs = ((a, b) for a in olds for b in news if b in self._partners_of(a))
        return [(self._arrays[a], self._arrays[b]) for a, b in pairs][:2]


def _may_hold(old: Node, new: Node) -> bool:
    """Whether `new` is large enough to stand for `old`, or else shares its values, as a strip."""
    return prod(new.shape) >= prod(old.shape) or likeness(old, new) >= 0.5


def _score(old: Node, new: Node) -> float:
    """Above 0 if `new` looks like `old` with some elements wrong, or with all a little off."""
    if old.sketch is None or new.sketch is None:
        return 0.0
    share = old.sketch.share_in(new.sketch)
    return (share if share >= 0.25 else 0.0) + old.sketch.is_near(new.sketch, 10 * ROUNDING)


def _is_undefined(node: Node) -> bool:
    """Whether it may still hold elements of a `tensor.empty`."""
    ops = (x.value.op for x in behind([node], lambda x: x.is_move)) if node.is_move else ()
    return any(op is not None and op.name == "tensor.empty" for op in ops)


def is_same_op(old: Node, new: Node) -> bool:
    left, right = old.value.op, new.value.op
    if left is None or right is None or old.value.index != new.value.index:
        return False
    keys = [Digests(op.module).outline(op)[0] for op in (left, right)]
    return len(old.operands) == len(new.operands) and keys[0] is not None and keys[0] == keys[1]
