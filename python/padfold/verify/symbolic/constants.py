"""Constants as symbolic tensors. The solver sees how weights were moved, and not their data."""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from padfold import smt
from padfold.errors import ArgumentError, RunError
from padfold.interpreter import evaluate
from padfold.ir import Constant, Op, Value, linalg
from padfold.ir.constant import Step
from padfold.ir.view import static
from padfold.smt import Scalar, UnsupportedError
from padfold.smt.scalars import WIDE, is_wide
from padfold.smt.terms import Condition, Lemmas, Term, choose, unique
from padfold.verify.limits import time_limit
from padfold.verify.programs.fingerprints import content
from padfold.verify.symbolic import tensors
from padfold.verify.symbolic.context import Context, Index, Tensor, unknown_element

# Up to this many elements are spelled out to the solver, once a proof has failed without them.
_TABLE = 1024
# No larger tensor is computed to be compared with a constant.
_COMPUTED = 2**28


def _same_bits(left: NDArray[Any], right: NDArray[Any]) -> bool:
    return left.flat[:8].tobytes() == right.flat[:8].tobytes() and left.tobytes() == right.tobytes()


def _is_determined(op: Op) -> bool:
    """Whether its operands fix every bit of what it does."""
    if smt.is_scalar_op(op):
        return smt.is_exact(op)
    if len(op.results) == 1 and op.result.constant is not None:
        return True
    return (
        op.name.startswith(("tensor.", "linalg.", "affine.", "scf.")) and "softmax" not in op.name
    )


def overwritten(op: Op) -> list[int]:
    """The positions of the inits whose elements make no difference."""
    if not isinstance(op, linalg.Structured):
        return []
    maps, operands = op.maps, op.operands
    inits = range(len(op.inputs), len(operands))
    return [n for n in inits if maps[n].is_permutation and not op.reads(n)]


class Constants:
    def __init__(self, context: Context, derived: dict[int, Constant] | None) -> None:
        """`derived` holds, by the identity of their data, constants that know how they were made.

        It is None for programs from two files, whose constants are told apart by their contents.
        """
        self._context = context
        self._derived = derived
        self._tensors: dict[Hashable, tuple[Constant, Tensor]] = {}
        self._computed: dict[Value, Tensor | None] = {}
        self._blanks: set[Value] = set()
        self._arrays: dict[Value, NDArray[Any] | None] = {}
        # A new constant is unexplained, so no proof will do without its elements.
        self._needs_data = False
        self.read_data = False
        """The proof depends on elements of a weight, and so says nothing about other weights."""

    def note(self, op: Op, results: Sequence[object]) -> None:
        """Remember the results of an op of the original, if they follow from constants alone."""
        unread = [n for n in overwritten(op) if op.operands[n].type.is_static]
        read = (value for position, value in enumerate(op.operands) if position not in unread)
        if not all(value in self._computed for value in (*read, *op.captures)):
            return
        self._blanks.update(op.operands[n] for n in unread if op.operands[n] not in self._computed)
        if self._context.conditions or not all(map(_is_determined, (op, *op.walk()))):
            return
        for value, result in zip(op.results, results, strict=True):
            if not isinstance(result, Tensor):
                self._computed[value] = None
            elif (shape := static(result.shape)) is not None and math.prod(shape) <= _COMPUTED:
                self._computed[value] = result

    def tensor(self, constant: Constant, is_new: bool = False) -> Tensor:
        """A constant that `is_new` may be what the original computes from its own constants."""
        data = constant._data
        key = content(constant) if self._derived is None else (data.id, constant.type)
        if key not in self._tensors:
            made = (self._derived or {}).get(data.id)
            if made is not None and made._step is not None and made.type == constant.type:
                tensor = self._follow(made._step, constant.shape, is_new)
            elif (splat := constant.splat) is not None:
                tensor = tensors.uniform(smt.constant(splat.type, splat.tobytes()), constant.shape)
            else:
                known = self._recognized(constant) if is_new else None
                self._needs_data |= is_new and known is None
                tensor = known or self._named(constant)
            self._tensors[key] = constant, tensor
        return self._tensors[key][1]

    def _follow(self, step: Step, shape: Index, is_new: bool) -> Tensor:
        """What a method of `Constant` makes. The proofs about the kernels say that it does."""
        context = self._context
        source, *others = (self.tensor(constant, is_new) for constant in step.sources)
        origin = [0] * len(others[0].shape) if others else []
        match step.method, step.arguments:
            case "padded", (low, _):
                border = context.read(others[0], origin)
                return tensors.padded(context, source, low, shape, lambda _: border)
            case "transposed", (order,):
                return tensors.transposed(context, source, order)
            case "sliced", (offsets, sizes, strides):
                return tensors.sliced(context, source, offsets, sizes, strides)
            case "inserted", (offsets, strides):
                return tensors.inserted(context, others[0], source, offsets, strides)
            case "concatenated", (dim,):
                return tensors.concatenated(context, [source, *others], dim)
            case "reshaped", _:
                return tensors.regrouped(context, source, shape)
            case "broadcast", _:
                # A read ignores the index wherever the extent is 1.
                return tensors.viewed(context, source, shape, lambda i: i if source.shape else ())
            case "gathered", (_, offset, strides):
                flat = tensors.regrouped(context, source, [math.prod(source.shape)])

                def place(index: Index) -> Index:
                    return [offset + sum(i * n for i, n in zip(index, strides, strict=True))]

                return tensors.viewed(context, flat, shape, place)
            case "packed", (inner_dims, _, outer_order):
                value = context.read(others[0], origin) if others else None
                return tensors.packed(context, source, shape, inner_dims, outer_order, value)
            case "unpacked", (inner_dims, outer_order, _):
                return tensors.unpacked(context, source, shape, inner_dims, outer_order)
        raise UnsupportedError(f"Constant.{step.method} is not modelled")

    def _named(self, constant: Constant) -> Tensor:
        """Unknown elements, which are looked up only if the constant is small."""
        element, shape, name = constant.type.element, constant.shape, unique("weight")
        count = math.prod(shape)

        def look_up(*index: Term) -> Term:
            self.read_data = True
            raw, width = constant.tobytes(), element.width
            offset = tensors.linearize(self._context, index, shape)

            def search(low: int, high: int) -> Term:
                if high - low == 1:
                    return smt.constant(element, raw[low * width : high * width]).term
                middle = (low + high) // 2
                if isinstance(offset, int):
                    return search(low, middle) if offset < middle else search(middle, high)
                return choose(offset < middle, search(low, middle), search(middle, high))

            return search(0, count)

        def at(index: Index) -> Scalar:
            if 0 < count <= _TABLE and all(isinstance(i, int) for i in index):
                return Scalar(element, look_up(*index))
            return unknown_element(element, name, index, defined=True)

        if 0 < count <= _TABLE:

            def entry(term: Term, *index: Term) -> Condition:
                return term == look_up(*index)

            lemmas = Lemmas(
                cheap=lambda *terms: not self._needs_data or entry(*terms),
                exact=lambda *terms: self._needs_data or entry(*terms),
            )
            self._context.lemmas[name + WIDE * is_wide(element)] = lemmas
        return Tensor(element, shape, at, is_defined=True)

    def _array(self, value: Value) -> NDArray[Any] | None:
        if value not in self._arrays:
            try:
                blanks = {blank: Constant.of(0, blank.type).numpy() for blank in self._blanks}
                with time_limit(self._context.deadline):
                    self._arrays[value] = evaluate([value], blanks)[0]
            except (RunError, ArgumentError):
                self._arrays[value] = None
        return self._arrays[value]

    def _recognized(self, constant: Constant) -> Tensor | None:
        """`constant` in terms of a tensor of the original that it is, or that it starts with."""
        candidates = [
            (value, tensor)
            for value, tensor in reversed(self._computed.items())
            if tensor is not None
            and tensor.element == constant.type.element
            and len(tensor.shape) == len(constant.shape)
            and all(0 < n <= m for n, m in zip(tensor.shape, constant.shape, strict=True))
        ]
        if not candidates:
            return None
        self.read_data = True
        try:
            array = constant.numpy()
        except ArgumentError:
            return None
        # The largest and latest explains the most. A fill explains nothing, yet fits many a corner.
        for value, tensor in sorted(candidates, key=lambda pair: -math.prod(pair[1].shape)):
            if value.op is None or value.op.name in ("tensor.empty", "linalg.fill"):
                continue
            known = self._array(value)
            corner: Any = (*map(slice, tensor.shape), ...)
            if known is not None and _same_bits(array[corner], known):
                return self._extended(tensor, constant, array)
        return None

    def _extended(self, start: Tensor, constant: Constant, array: NDArray[Any]) -> Tensor:
        """`start`, and around it whichever blocks of `constant` hold a single value."""
        context, rank = self._context, array.ndim
        if start.shape == constant.shape:
            return start
        result = self._named(constant)
        cuts = zip(start.shape, array.shape, strict=True)
        spans = [[range(n), range(n, m)] if n < m else [range(n)] for n, m in cuts]
        for block in list(itertools.product(*spans))[1:]:
            offsets, sizes = [span.start for span in block], [len(span) for span in block]
            part = array[tuple(slice(span.start, span.stop) for span in block)]
            if _same_bits(part, np.broadcast_to(part.flat[:1].reshape(()), part.shape)):
                raw = constant.sliced(offsets, [1] * rank, [1] * rank).tobytes()
                border = tensors.uniform(smt.constant(start.element, raw), sizes)
                result = tensors.inserted(context, border, result, offsets, [1] * rank)
        return tensors.inserted(context, start, result, [0] * rank, [1] * rank)
