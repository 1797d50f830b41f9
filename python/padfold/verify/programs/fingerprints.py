"""Keys that are equal only for ops that mean the same, whatever their values are called."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Hashable, Iterable

from padfold._core import op_names
from padfold.ir import Attribute, Block, Constant, Op, Type, Value
from padfold.verify.programs.files import KNOWN, File, symbols

# Ops whose attributes neither name a symbol nor hold weights.
_PLAIN = frozenset([*op_names("structured"), *op_names("elementwise")])


def content(constant: Constant) -> Hashable:
    """A key for the type and the data. It reads the data, unless that is a splat."""
    splat = constant.splat
    if splat is not None:
        return constant.type, splat.tobytes()
    return constant.type, "sha256", hashlib.sha256(constant.tobytes()).digest()


class Fingerprints:
    """Values and blocks are numbered as they are met, so one instance spans one program."""

    def __init__(self, file: File | None, data: Callable[[Constant], Hashable] = content) -> None:
        """Without `file`, the keys may be compared only with others from the same module."""
        self._file = file
        self._data = data
        self._numbers: dict[Hashable, int] = {}

    def number(self, entity: Hashable) -> int:
        return self._numbers.setdefault(entity, len(self._numbers))

    def values(self, values: Iterable[Value]) -> Hashable:
        return tuple((self.number(value), self._type(value.type)) for value in values)

    def _type(self, type: Type) -> Hashable:
        if self._file is None or (type.kind != "other" and not set("#!") & set(str(type))):
            return type
        return self._file.spelled(str(type))

    def op(self, op: Op) -> Hashable:
        """It covers the regions, and the functions and globals that the op names."""
        results = op.results
        if len(results) == 1 and not op.operands and (constant := op.result.constant) is not None:
            return "constant", self.values(results), self._data(constant)
        attributes = sorted(op.attributes.items(), key=lambda pair: pair[0])
        return (
            op.name,
            self.values(op.operands),
            self.values(results),
            tuple((n, a if op.name in _PLAIN else self._attribute(op, a)) for n, a in attributes),
            tuple(tuple(map(self._block, region)) for region in op.regions),
            tuple(map(self.number, op.successors)),
            None if op.name in KNOWN else self._text(op, str(op)),
        )

    def _block(self, block: Block) -> Hashable:
        return self.number(block), self.values(block.arguments), tuple(map(self.op, block.ops))

    def _attribute(self, op: Op, attribute: Attribute) -> Hashable:
        value = attribute.value
        return self._data(value) if isinstance(value, Constant) else self._text(op, str(attribute))

    def _text(self, op: Op, text: str) -> Hashable:
        text = self._file.spelled(text) if self._file else text
        if "__elided__" in text:
            # Data that was left out may be anything, so it equals nothing else.
            return object()
        definers = self._file.definers if self._file else {}
        targets = [x for name in symbols(text) for x in (op.lookup(name), *definers.get(name, ()))]
        return text, tuple(target and self._target(target) for target in targets)

    def _target(self, target: Op) -> Hashable:
        met = target in self._numbers
        number = self.number(target)
        return number if met else self.op(target)
