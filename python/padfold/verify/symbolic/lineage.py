"""Which tensors each tensor is made from, and so which of the original's a new one may equal.

All of it serves guesses. A wrong one costs time, and cannot make a proof wrong.
"""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from padfold.ir import Op, Value, linalg
from padfold.verify.symbolic.context import Tensor

_serial = itertools.count()
# How many tensors after a source are looked at, where the original has other sources too.
_NEAR = 48


@dataclass(eq=False)
class Old:
    """A tensor of the original."""

    tensor: Tensor
    sources: Sequence[Old] = ()
    step: str = ""
    """The last op that computes each element. It is empty for a tensor that only moves them."""
    reduces: bool = False
    is_continued: bool = False
    users: list[Old] = field(default_factory=list)
    is_tied: bool = False
    """The new program has it too, in some layout."""
    number: int = field(default_factory=lambda: next(_serial))

    def __post_init__(self) -> None:
        is_move = self.sources and not self.step
        self.roots: frozenset[Old] = roots_of(self.sources) if is_move else frozenset({self})
        """The inputs, weights and computed tensors whose elements it holds."""
        for source in self.sources:
            source.users.append(self)


def roots_of(tensors: Collection[Old]) -> frozenset[Old]:
    return frozenset().union(*(tensor.roots for tensor in tensors))


@dataclass(frozen=True)
class New:
    """How a new tensor stands to the original."""

    frontier: frozenset[Old]
    """The nearest tensors of the original that it is made from."""
    computes: bool = False
    reduces: bool = False
    misses: int = 0
    """How often in a row no equal was found on the way from the frontier."""


def step_of(value: Value) -> str:
    """For `Old.step`."""
    op = value.op
    if not isinstance(op, linalg.Structured):
        is_computed = op is not None and (op.is_elementwise or op.name.startswith("scf."))
        return op.name if op and is_computed else ""
    last = op.body.yielded[value.index].op
    return "" if last is None and op.is_parallel else last.name if last else op.name


def repeats_step(value: Value) -> bool:
    """Whether its op may be a reduction that is written out."""
    op, step = value.op, step_of(value)
    return isinstance(op, linalg.Structured) and (len(op.inputs) > 2 or len(op.walk(step)) > 1)


def reduces(op: Op) -> bool:
    return not op.is_parallel if isinstance(op, linalg.Structured) else op.name.startswith("scf.")


def is_continued(value: Value) -> bool:
    """Whether its one user may go on with the same sum, as the next of a chain does."""
    if value.use_count != 1:
        return False
    ((user, position),) = value.uses
    if not isinstance(user, linalg.Structured) or len(user.results) != 1:
        return False
    goes_on = user.is_parallel or position >= len(user.inputs)
    return goes_on and step_of(user.result) == step_of(value)


class Region:
    """The tensors that the original makes from some roots alone."""

    def __init__(self, roots: frozenset[Old]) -> None:
        self._roots = roots
        self.made: dict[Old, New] = {root: New(frozenset({root})) for root in roots}
        pending = list(roots)
        for known in pending:
            for user in known.users:
                if user not in self.made and all(x in self.made for x in user.sources):
                    made = [self.made[source] for source in user.sources]
                    self.made[user] = following(made, user.step, user.reduces)
                    pending.append(user)

    def from_all(self) -> list[Old]:
        """Those that are made from every one of the roots."""
        return [old for old, made in self.made.items() if made.frontier == self._roots]

    def reductions_nearby(self) -> Iterator[Old]:
        """The next reductions that read the latest root, whatever else they read."""
        latest = max(self._roots, key=lambda root: root.number)
        pending, seen = [(latest.number, latest)], {latest}
        while pending and len(seen) < _NEAR:
            _, known = heapq.heappop(pending)
            if known.reduces and known is not latest and not known.is_tied:
                yield known
            for user in set(known.users) - seen:
                seen.add(user)
                heapq.heappush(pending, (user.number, user))


def following(sources: Sequence[New], step: str, reduces: bool) -> New:
    """What an op makes of these."""
    return New(
        frozenset().union(*(source.frontier for source in sources)),
        bool(step) or any(source.computes for source in sources),
        reduces or any(source.reduces for source in sources),
        max((source.misses for source in sources), default=0),
    )
