"""Checks each tensor against its architecture, and grows it along the axes that change."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import cache, partial
from math import prod
from typing import cast

from padfold.align.architecture import Extent, Shape, Term, axis_of, value_of
from padfold.align.config import QUANTISED, Config
from padfold.checkpoints.dtypes import FLOATS
from padfold.checkpoints.tensor import Tensor
from padfold.errors import ArgumentError
from padfold.indexing import alignment
from padfold.indexing.alignment import Stretch
from padfold.weights.plan import Plan, Planned

# Without a group size, channels are spread for the smallest that quantisers commonly use. Each
# larger group that it divides then holds a real channel too.
_USUAL_GROUP = 32
_QUANTISER_TENSOR = re.compile(r"\.(qweight|qzeros|scales|g_idx|absmax|SCB|weight_(scale|packed))")


def explain(plan: Plan, config: Config) -> dict[str, Shape]:
    """The architecture's shape for each tensor. A tensor that has none, or another, is refused."""
    architecture, shapes = config.architecture, dict[str, Shape]()
    for name, tensor in plan.tensors.items():
        if (entry := architecture.entry(name)) is None:
            if _QUANTISER_TENSOR.search(name):
                raise ArgumentError(f"{name} shows that the model is quantised; {QUANTISED}")
            raise ArgumentError(
                f"the architecture {architecture.name} does not explain the tensor {name}, "
                f"{list(tensor.shape)}, so growing the model might change its answers. Give its "
                "shape in a file for --architecture, or leave it out with `padfold weights --drop`"
            )
        if (shape := architecture.tensors[entry]) is not None:
            if tensor.dtype not in FLOATS and any(map(_sizes_that_grow, shape)):
                raise ArgumentError(f"{name} is {tensor.dtype}, so it is quantised; {QUANTISED}")
            stated = [_length(extent, config.sizes) for extent in shape]
            fits = (n in (None, extent) for n, extent in zip(stated, tensor.shape, strict=True))
            if len(stated) != len(tensor.shape) or not all(fits):
                expected = ", ".join("?" if n is None else str(n) for n in stated)
                raise ArgumentError(
                    f"{name} has the shape {list(tensor.shape)}, but {config.path} and the "
                    f"architecture {architecture.name} make it [{expected}]"
                )
        shapes[name] = shape
    return shapes


class Resizer:
    """How each size gets from its old value to its new one."""

    def __init__(self, old: Mapping[str, int], new: Mapping[str, int], group: int | None) -> None:
        self._old, self._new = old, new
        self._grown = {name for name in old if old[name] != new[name]}
        self._group = group

    def apply(self, plan: Plan, shapes: Mapping[str, Shape]) -> None:
        # A mixture has thousands of tensors of one form, so each form is worked out once.
        by_form: dict[tuple[Shape, str, tuple[int, ...]], Planned] = {}
        for name, shape in shapes.items():
            if shape and any(self._grown & _sizes_that_grow(extent) for extent in shape):
                tensor = plan.tensors[name]
                if (form := (shape, tensor.dtype, tensor.shape)) not in by_form:
                    by_form[form] = tensor.derive(partial(self._grow, shape=shape))
                plan.tensors[name] = by_form[form]._replace(shard=tensor.shard, inputs=(tensor,))

    def expert_widths(self, shapes: Mapping[str, Shape]) -> set[int]:
        """The new value of each size that grows in the experts of a mixture."""
        experts = {shape for name, shape in shapes.items() if shape and ".experts." in name}
        sizes = {size for shape in experts for each in shape for size in _sizes_that_grow(each)}
        return {self._new[size] for size in sizes & self._grown}

    def _grow(self, tensor: Tensor, shape: tuple[Extent, ...]) -> Tensor:
        for axis, extent in enumerate(shape):
            if self._grown & _sizes_that_grow(extent):
                tensor = self._grow_axis(tensor, axis, extent)
        return tensor

    def _grow_axis(self, tensor: Tensor, axis: int, extent: Extent) -> Tensor:
        if extent == (("vocab",),):
            # The mean of the real rows gives the mean logit, which is never the largest.
            return tensor.padded_with_mean(axis, 0, self._new["vocab"] - self._old["vocab"])
        parts, start = [], 0
        for term in extent:
            length = value_of(term, self._old)
            parts.append(self._grow_term(tensor.window(axis, start, length), axis, term))
            start += length
        return Tensor.joined(parts, axis)

    def _grow_term(self, tensor: Tensor, axis: int, term: Term) -> Tensor:
        """The factors before the size repeat it, and those after it make up one of its entries."""
        for place, size in enumerate(term):
            if size in self._grown:
                before, after = tensor.shape[:axis], tensor.shape[axis + 1 :]
                outer = prod(before) * value_of(term[:place], self._old)
                inner = value_of(term[place + 1 :], self._old) * prod(after)
                entries = tensor.reshaped([outer, self._old[size], inner])
                grown = stretched(entries, self._stretches(size))
                return grown.reshaped([*before, value_of(term, self._new), *after])
        return tensor

    def _stretches(self, size: str) -> list[Stretch]:
        old, new = self._old[size], self._new[size]
        if size == "kv_heads":
            return alignment.key_value_heads(old, new)
        if size == "heads":
            old_kv, new_kv = self._old.get("kv_heads", old), self._new.get("kv_heads", new)
            return alignment.query_heads(old, old_kv, new, new_kv)
        spare = cast(int, alignment.spare_channels(old, new, _USUAL_GROUP))
        usual = _USUAL_GROUP if new % _USUAL_GROUP == 0 and spare >= 0 else new
        return alignment.spread_channels(old, new, self._group or usual)


def stretched(tensor: Tensor, stretches: Sequence[Stretch]) -> Tensor:
    """Grows the middle one of a tensor's three dimensions."""
    outer, _, inner = tensor.shape
    parts = []
    for start, stretch in alignment.with_starts(stretches):
        blocks, real, new_blocks, width = cast(tuple[int, ...], stretch)
        if new_blocks:
            runs = tensor.window(1, cast(int, start), blocks * real)
            high = [0, new_blocks - blocks, width - real, 0]
            padded = runs.reshaped([outer, blocks, real, inner]).padded([0] * 4, high, None)
            parts.append(padded.reshaped([outer, new_blocks * width, inner]))
    return Tensor.joined(parts, 1)


@cache
def _sizes_that_grow(extent: Extent) -> frozenset[str]:
    return frozenset(factor for term in extent for factor in term if axis_of(factor))


def _length(extent: Extent, sizes: Mapping[str, int]) -> int | None:
    return sum(value_of(term, sizes) for term in extent) if extent else None
