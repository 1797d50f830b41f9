"""Keys that are equal only for ops that mean the same, whatever their values are called."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping

from padfold._core.compare import Digests, data_digest
from padfold.ir import Constant, Module, Op, Value


def content(constant: Constant) -> Hashable:
    """A key for the type and the data. It reads the data, unless that is a splat."""
    splat = constant.splat
    return constant.type, data_digest((splat or constant)._data)


class Fingerprints:
    """Values and blocks are numbered as they are met, so one instance spans one program."""

    def __init__(
        self, digests: Mapping[Module, Digests] | None, data: Callable[[Constant], Hashable]
    ) -> None:
        """`data` gives the key of a constant. `digests` holds those that are worked out already."""
        self._digests = dict(digests or {})
        self._data = data
        self._numbers: dict[Hashable, int] = {}

    def number(self, entity: Hashable) -> int:
        return self._numbers.setdefault(entity, len(self._numbers))

    def values(self, values: Iterable[Value]) -> Hashable:
        """The types count by their text, which tells them apart only within one module."""
        return tuple((self.number(value), value.type) for value in values)

    def op(self, op: Op) -> Hashable:
        """It covers the regions, and the functions and globals that the op names."""
        if (module := op.module) not in self._digests:
            self._digests[module] = Digests(module)
        digest, holes = self._digests[module].outline(op)
        constants = [value.constant for value in holes]
        if digest is None or None in constants:
            # Data that is not at hand may be anything, so it equals nothing else.
            return object()
        blocks = (block for region in op.regions for block in region)
        entities = (*op.operands, *op.captures, *op.results, *blocks, *op.successors)
        weights = (self._data(constant) for constant in constants if constant is not None)
        return digest, tuple(map(self.number, entities)), tuple(weights)
