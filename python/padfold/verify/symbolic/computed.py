"""The tensors that the original program computes from its constants alone, and their elements."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from padfold import smt
from padfold.errors import ArgumentError, RunError
from padfold.interpreter import evaluate
from padfold.ir import Constant, Op, Type, Value
from padfold.ir.view import static
from padfold.verify.limits import metered
from padfold.verify.programs.operands import overwritten
from padfold.verify.symbolic.context import Context, Tensor

# No larger tensor is computed to be compared with a constant.
_LARGEST = 2**28


def _is_determined(op: Op) -> bool:
    """Whether its operands fix every bit of what it does."""
    if smt.is_scalar_op(op):
        return op.is_exact
    if len(op.results) == 1 and op.result.constant is not None:
        return True
    return (
        op.name.startswith(("tensor.", "linalg.", "affine.", "scf.")) and "softmax" not in op.name
    )


def first_bytes(constant: Constant) -> bytes:
    """Those of its first element. No other element is read."""
    ones = [1] * len(constant.shape)
    return (constant.sliced([0] * len(ones), ones, ones) if ones else constant).tobytes()


def same_bits(left: NDArray[Any], right: NDArray[Any]) -> bool:
    """The arrays may differ in shape, and are compared in row-major order."""
    bits = f"{'u' if left.itemsize <= 8 else 'V'}{left.itemsize}"
    return np.array_equal(left.view(bits), right.view(bits).reshape(left.shape))


class Computed:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._known: set[Value] = set()
        self._tensors: dict[Value, Tensor] = {}
        self._blanks: set[Value] = set()
        self._symmetries: dict[Value, list[tuple[int, int]]] = {}
        self._firsts: dict[Value, bytes | None] = {}

    def note(self, op: Op, results: Sequence[object]) -> None:
        """Remember the results of an op of the original, if they follow from constants alone."""
        unread = [n for n in overwritten(op) if op.operands[n].type.is_static]
        read = (value for position, value in enumerate(op.operands) if position not in unread)
        if not self._known.issuperset((*read, *op.captures)):
            return
        self._blanks.update(op.operands[n] for n in unread if op.operands[n] not in self._known)
        if self._context.conditions or not all(map(_is_determined, (op, *op.walk()))):
            return
        for value, result in zip(op.results, results, strict=True):
            if not isinstance(result, Tensor):
                self._known.add(value)
            elif (shape := static(result.shape)) is not None and math.prod(shape) <= _LARGEST:
                self._known.add(value)
                # Skip fills: a uniform tensor matches part of many constants by accident.
                if op.name not in ("tensor.empty", "linalg.fill") and all(shape):
                    self._tensors[value] = result

    def tensors(self, element: Type) -> Iterator[tuple[Value, Tensor]]:
        """Those with these elements, in the order of the program."""
        return (entry for entry in self._tensors.items() if entry[1].element == element)

    def symmetries(self, value: Value) -> list[tuple[int, int]]:
        """The pairs of dimensions that it is known to keep its elements under a swap of."""
        if value not in self._symmetries:
            shape = self._tensors[value].shape if value in self._tensors else ()
            dims = itertools.combinations(range(len(shape)), 2)
            pairs = [(a, b) for a, b in dims if shape[a] == shape[b] > 1]
            array = self.array(value) if pairs else None
            found = (x for x in pairs if array is not None and same_bits(array, array.swapaxes(*x)))
            self._symmetries[value] = list(found)
        return self._symmetries[value]

    def first(self, value: Value) -> bytes | None:
        """`first_bytes`, or None as for `array`. Only this is kept: a model's arrays are large."""
        if value not in self._firsts:
            constant = value.constant
            if constant is None and (array := self.array(value)) is not None:
                constant = Constant.from_numpy(array.flat[:1], Type.tensor([1], value.type.element))
            self._firsts[value] = None if constant is None else first_bytes(constant)
        return self._firsts[value]

    def array(self, value: Value) -> NDArray[Any] | None:
        """None if the interpreter cannot compute it, or if compilers differ on it."""
        try:
            if (constant := value.constant) is not None:
                return constant.numpy()
            blanks = {blank: Constant.of(0, blank.type).numpy() for blank in self._blanks}
            with metered(self._context.budget):
                return evaluate([value], blanks, strict=True)[0]
        except (RunError, ArgumentError):
            return None
