"""Grows a model's tensors: where the new entries of each size go, and what they hold."""

from __future__ import annotations

import struct
from collections.abc import Mapping, Sequence
from functools import partial
from math import prod
from typing import Literal, NamedTuple, cast

from padfold._core.data import Data
from padfold.align.config import heads_of
from padfold.align.exactness import Limits
from padfold.align.forms import Dimension, Fill, Form, neutral_words
from padfold.align.shapes import axis_of, length_of, sizes_that_grow, value_of
from padfold.checkpoints.tensor import Tensor
from padfold.errors import ArgumentError
from padfold.indexing import alignment
from padfold.indexing.alignment import Stretch
from padfold.weights.plan import Plan, Planned

_INTEGERS = {"I32": "i", "I64": "q"}


class Step(NamedTuple):
    stretches: list[Stretch]
    kind: Literal["spread", "shared", "blank"]
    """A layer that makes the channels or heads gets copies, unless the step is "blank". A layer of
    floats that sums over them gets zeros, or in a "shared" step, halves of the real weights."""


class Resizer:
    """How each size gets from its old value to its new one."""

    def __init__(self, old: Mapping[str, int], new: Mapping[str, int], limits: Limits) -> None:
        self._old, self._new = old, new
        self.grown = {name for name in old if old[name] != new[name]}
        self.steps = {size: _steps(size, old, new, limits) for size in self.grown - {"vocab"}}
        self._origins: dict[Dimension, tuple[int, ...]] = {}

    def apply(self, plan: Plan, forms: Mapping[str, Form]) -> None:
        # A mixture has thousands of tensors of one form, so each form is worked out once.
        known: dict[tuple[Form, str, tuple[int, ...]], Planned | None] = {}
        for name, form in forms.items():
            tensor = plan.tensors[name]
            if (kind := (form, tensor.dtype, tensor.shape)) not in known:
                grows = self.grown & form.sizes_that_grow
                known[kind] = tensor.derive(partial(self._grow, form=form)) if grows else None
            if grown := known[kind]:
                plan.tensors[name] = grown._replace(shard=tensor.shard, inputs=(tensor,))

    def _grow(self, tensor: Tensor, form: Form) -> Tensor:
        if form.fill == "shape":
            lengths = [length_of(each.extent, self._new) for each in form.dimensions]
            old = _integers(tensor)
            return _tensor([n or kept for n, kept in zip(lengths, old, strict=True)], tensor.dtype)
        if form.fill == "groups":
            return self._regrouped(tensor, form)
        for axis, dimension in enumerate(form.dimensions):
            if self.grown & sizes_that_grow(dimension.extent):
                tensor = self._grow_axis(tensor, axis, dimension, form)
        return tensor

    def _grow_axis(self, tensor: Tensor, axis: int, dimension: Dimension, form: Form) -> Tensor:
        if dimension.extent == (("vocab",),):
            # The mean of the real rows gives the mean logit, which is never the largest.
            return tensor.padded_with_mean(axis, 0, self._new["vocab"] - self._old["vocab"])
        before, after = tensor.shape[:axis], tensor.shape[axis + 1 :]
        parts, start = [], 0
        for term in dimension.extent:
            length = cast(int, alignment.stored_length(value_of(term, self._old), dimension.unit))
            part, start = tensor.window(axis, start, length), start + length
            for place, size in enumerate(term if length else ()):
                if size in self.grown:
                    # The factors before the size repeat it, and those after it make up one entry.
                    repeats = value_of(term[:place], self._old)
                    inner = value_of(term[place + 1 :], self._old)
                    part = part.reshaped([prod(before) * repeats, length // repeats, prod(after)])
                    for step in self.steps[size]:
                        part = _stepped(part, step, inner, dimension, form)
                    part = part.reshaped([*before, repeats * part.shape[1], *after])
            parts.append(part)
        return Tensor.joined(parts, axis)

    def _regrouped(self, groups: Tensor, form: Form) -> Tensor:
        """Each input's group, which is out of order after `desc_act`. The scales move as if it
        were in order, so a group's new number follows from where its first input would go."""
        assert form.scheme
        (dimension,), (count,), size = form.dimensions, groups.shape, form.scheme.inputs or 1
        if dimension not in self._origins:
            numbers = _tensor(range(1, count + 1))
            grown = self._grow_axis(numbers, 0, dimension, form._replace(fill="zeros"))
            self._origins[dimension] = _integers(grown)
        origins = self._origins[dimension]
        if origins[count - 1] == count:
            added = _tensor([place // size for place in range(count, len(origins))])
            return Tensor.joined([groups, added], 0)
        firsts = ((at, n - 1) for at, n in enumerate(origins) if n and (n - 1) % size == 0)
        moved, old = {first // size: at // size for at, first in firsts}, _integers(groups)
        try:
            return _tensor([moved[old[n - 1]] if n else at // size for at, n in enumerate(origins)])
        except KeyError as error:
            raise ArgumentError(f"a g_idx names the group {error}, of {len(moved)}") from None


def _steps(size: str, old: Mapping[str, int], new: Mapping[str, int], limits: Limits) -> list[Step]:
    """Leaves out the steps that add nothing."""
    is_blank, count = axis_of(size) in limits.unknown, old[size]
    if axis_of(size) == "heads":
        place = alignment.query_heads if size == "heads" else alignment.key_value_heads
        lists = place(heads_of(old), heads_of(new))
        steps = [Step(stretches, "blank" if is_blank else "shared") for stretches in lists]
    elif size in limits.units:
        whole = count + -count % limits.units[size]
        steps = [
            Step(alignment.appended(count, whole), "blank"),
            Step(alignment.appended(whole, new[size]), "shared"),
        ]
    else:
        spread = alignment.spread_channels(count, new[size])
        steps = [Step(spread, "blank" if is_blank else "spread")]
    return [step for step in steps if any(each.real != each.width for each in step.stretches)]


def stretched(tensor: Tensor, stretches: Sequence[Stretch], fill: Fill | bytes) -> Tensor:
    """Grows the middle one of a tensor's three dimensions. Bytes are elements to repeat."""
    outer, _, inner = tensor.shape
    parts = []
    for start, stretch in alignment.with_starts(stretches):
        blocks, real, width = cast(tuple[int, ...], stretch)
        if blocks:
            runs = tensor.window(1, cast(int, start), blocks * real)
            runs = _lengthened(runs.reshaped([outer * blocks, real, inner]), width, fill)
            parts.append(runs.reshaped([outer, blocks * width, inner]))
    return Tensor.joined(parts, 1)


def _stepped(tensor: Tensor, step: Step, inner: int, dimension: Dimension, form: Form) -> Tensor:
    fill: Fill | bytes = "zeros"
    if step.kind != "blank":
        for stretch in step.stretches:
            assert not any(alignment.unit_faults(stretch, inner, dimension.unit))
        fill = form.fill if dimension.role == "input" else "copies"
    if fill == "halves" and step.kind == "spread":
        fill = "zeros"
    if form.fill == "neutral" and dimension.role == "input" and form.scheme:
        fill = neutral_words(form.scheme.bits)
    stretches = [alignment.stored_stretch(each, inner, dimension.unit) for each in step.stretches]
    return stretched(tensor, stretches, fill)


def _lengthened(runs: Tensor, width: int, fill: Fill | bytes) -> Tensor:
    count, real, inner = runs.shape
    if width == real or fill == "zeros":
        return runs.padded([0, 0, 0], [0, width - real, 0], None)
    if isinstance(fill, bytes):
        shape = 1, len(fill) // runs.data.width, 1
        words = Tensor(runs.dtype, shape, Data.from_bytes(shape, runs.data.width, fill))
        return Tensor.joined([runs, _repeated(words, (count, width - real, inner))], 1)
    if fill == "copies":
        return Tensor.joined([runs, _repeated(runs, (count, width - real, inner))], 1)
    while real < width:
        added = cast(int, alignment.doubled(real, width)) - real
        kept, given = runs.window(1, 0, added).halves()
        runs = Tensor.joined([kept, runs.window(1, added, real - added), given], 1)
        real += added
    return runs


def _repeated(runs: Tensor, shape: tuple[int, int, int]) -> Tensor:
    """Repeats the middle dimension from its start, and the others where they are 1."""
    count, real, inner = runs.shape
    times = -(-shape[1] // real)
    tiles = runs.data.reshape([count, 1, real, inner]).broadcast([shape[0], times, real, shape[2]])
    return Tensor(runs.dtype, (shape[0], times * real, shape[2]), tiles).window(1, 0, shape[1])


def _integers(tensor: Tensor) -> tuple[int, ...]:
    return struct.unpack(f"<{tensor.data.size}{_INTEGERS[tensor.dtype]}", tensor.data.read())


def _tensor(values: Sequence[int], dtype: str = "I32") -> Tensor:
    shape, code = (len(values),), _INTEGERS[dtype]
    packed = struct.pack(f"<{len(values)}{code}", *values)
    return Tensor(dtype, shape, Data.from_bytes(shape, struct.calcsize(code), packed))
