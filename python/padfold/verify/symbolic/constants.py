"""Constants as symbolic tensors. The solver sees how weights were moved, and not their data."""

from __future__ import annotations

import math
from collections.abc import Hashable

from padfold import smt
from padfold.ir import Constant
from padfold.ir.constant import Derivation
from padfold.smt import Scalar, UnsupportedError
from padfold.smt.scalars import WIDE, is_wide
from padfold.smt.terms import Condition, Lemmas, Term, choose, unique
from padfold.verify.programs.fingerprints import content
from padfold.verify.symbolic import layouts, tensors
from padfold.verify.symbolic.computed import Computed, first_bytes
from padfold.verify.symbolic.context import Context, Index, Tensor, unknown_element

# Up to this many elements are spelled out to the solver, once a proof has failed without them.
_TABLE = 1024


class Constants:
    def __init__(self, context: Context, derived: dict[int, Constant] | None) -> None:
        """`derived` holds, by the identity of their data, constants that know how they were made.

        It is None for programs from two files, whose constants are told apart by their contents.
        """
        self._context = context
        self._derived = derived
        self._tensors: dict[Hashable, tuple[Constant, Tensor]] = {}
        self.computed = Computed(context)
        self.sources: dict[Tensor, Tensor] = {}
        """For a new constant, the tensor of the original whose elements it holds."""
        # A new constant is unexplained, so no proof will do without its elements.
        self._needs_data = False
        self.read_data = False
        """The proof depends on elements of a weight, and so says nothing about other weights."""

    def tensor(self, constant: Constant, is_new: bool = False) -> Tensor:
        """A constant that `is_new` may be what the original computes from its own constants."""
        data = constant._data
        key = content(constant) if self._derived is None else (data.id, constant.type)
        if key not in self._tensors:
            made = (self._derived or {}).get(data.id)
            if made is not None and made._step is not None and made.type == constant.type:
                tensor = self._follow(made._step, constant.shape, is_new)
            elif (splat := constant.splat or self._only_element(constant)) is not None:
                tensor = tensors.uniform(smt.constant(splat.type, splat.tobytes()), constant.shape)
            else:
                known = self._recognized(constant) if is_new else None
                self._needs_data |= is_new and known is None
                tensor = known or self._named(constant)
            self._tensors[key] = constant, tensor
        return self._tensors[key][1]

    def _only_element(self, constant: Constant) -> Constant | None:
        """A fresh model's biases are all 0, and each would pass for a corner of any longer one."""
        if self._derived is not None or not all(constant.shape):
            return None
        first, ones = first_bytes(constant), [1] * len(constant.shape)
        last = constant.sliced([extent - 1 for extent in constant.shape], ones, ones).tobytes()
        if first != last or constant.tobytes() != first * math.prod(constant.shape):
            return None
        return Constant.from_bytes(constant.type.element, first)

    def _follow(self, step: Derivation, shape: Index, is_new: bool) -> Tensor:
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
        return Tensor(element, shape, at, name, is_defined=True)

    def _recognized(self, constant: Constant) -> Tensor | None:
        self.read_data |= any(self.computed.tensors(constant.type.element))
        if found := layouts.recognized(self._context, self.computed, constant, self._named):
            self.sources[found[0]] = found[1]
            return found[0]
        return None
