"""What an op becomes when it works on stored tensors in place of logical ones."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from padfold.ir import AffineMap, Builder, Value, linalg
from padfold.patterns.pack.layouts import Layout


class Passage(NamedTuple):
    operands: Mapping[int, Layout]
    """By position. The other operands stay as they are."""
    results: Sequence[Layout]
    make: Callable[[Builder, Sequence[Value]], Sequence[Value]]
    """Builds the new op on all operands, and returns its results."""
    overwritten: Collection[int] = ()
    """The operands whose elements do not matter."""


class Nest(NamedTuple):
    """The loops of a linalg op, once its operands are in other layouts."""

    operands: Mapping[int, Layout]
    maps: tuple[AffineMap, ...]
    iterators: tuple[str, ...]
    numbers: Mapping[int, int]
    """The new number of each old loop that is still one loop."""

    def passage(self, op: linalg.Structured) -> Passage:
        """`op` must write every element of its inits."""
        inputs = len(op.inputs)
        inits = range(inputs, len(self.maps))

        def make(build: Builder, operands: Sequence[Value]) -> Sequence[Value]:
            def body(*elements: Value) -> tuple[Value, ...]:
                return build.inline(op.body, elements, lambda n: build.loop_index(self.numbers[n]))

            ins, outs = operands[:inputs], operands[inputs:]
            return build.generic(ins, outs, self.maps, self.iterators, body)

        unread = [at for at in inits if not op.reads(at)]
        return Passage(self.operands, [self.operands[at] for at in inits], make, unread)
