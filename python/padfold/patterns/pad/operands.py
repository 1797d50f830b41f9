"""Builds the padded operands of an op, and cuts its results back."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Mapping
from functools import lru_cache
from typing import NamedTuple, TypeAlias, TypeVar

from padfold.analysis.bounds import same_size
from padfold.analysis.scalars import same_bits, zero_of
from padfold.analysis.slices import whole_of
from padfold.ir import AffineMap, Builder, Constant, Op, Size, Type, Value, linalg, shape_of, tensor
from padfold.ir.builder import is_usable
from padfold.ir.shapes import extent_of
from padfold.ir.view import static
from padfold.patterns.pad.axes import REGROUPINGS, axes_of, regrown, resized
from padfold.patterns.pad.bodies import raw
from padfold.patterns.pad.borders import Borders

V = TypeVar("V", Value, Value | None)
Made: TypeAlias = dict[Hashable, Value]
"""The padded values of a run, so that the users of one operand share one."""


class Grown(NamedTuple):
    """An extent, before and after."""

    real: Size
    padded: Size


Growth = Mapping[int, Grown]
"""By dimension, or by loop."""


def along(map: AffineMap, loops: Growth) -> Growth:
    """The growth of an operand's dimensions, from that of the loops."""
    return {dim: loops[n] for dim, n in enumerate(map.positions) if n is not None and n in loops}


@lru_cache(maxsize=1024)
def _grown_type(type: Type, *growth: tuple[int, Grown]) -> Type | None:
    """`type` after the growth, if all of its extents are then static."""
    grown = resized(type, {dim: n if isinstance(n, int) else None for dim, (_, n) in growth})
    return grown if grown.is_static else None


def pad_high(
    build: Builder, value: Value, growth: Growth, border: Constant | None, nofold: bool = False
) -> Value:
    """`value`, padded at its high end. Without a `border` its lanes may hold anything."""
    if not growth and not nofold:
        return value
    extents = {dim: n if isinstance(n, int) else None for dim, (_, n) in growth.items()}
    type, dims = resized(value.type, extents), range(value.type.rank)
    high = [growth[dim].padded - growth[dim].real if dim in growth else 0 for dim in dims]
    if not nofold and all(amount == 0 for amount in high):
        return build.cast(value, type)
    filler = build.constant(border or zero_of(type.element))
    return build.pad(value, [0] * len(high), high, filler, type, nofold)


def is_overwritten(op: linalg.Structured, operand: int) -> bool:
    """Whether it is an init of which the op keeps only the shape."""
    is_init = operand >= len(op.inputs)
    return is_init and not op.reads(operand) and op.maps[operand].is_permutation


def grown_empty(build: Builder, value: Value, growth: Growth) -> Value:
    shape = [growth[d].padded if d in growth else n for d, n in enumerate(shape_of(value))]
    return build.empty(shape, value.type.element)


def cut_back(build: Builder, padded: Value, growth: Growth, old: Value) -> Value:
    """The real elements of `padded`, as a replacement for `old`."""
    long, short = padded.type, old.type
    if long.is_static and short.is_static and 0 not in long.shape:
        return padded if long == short else build.corner(padded, short)
    if any(real != grown for real, grown in growth.values()):
        sizes = [growth[d].real if d in growth else n for d, n in enumerate(shape_of(padded))]
        if 0 in padded.type.shape:
            # LLVM rejects every slice of a tensor without elements.
            padded = build.empty(sizes, old.type.element)
        else:
            padded = build.extract_slice(padded, [0] * len(sizes), sizes)
    return build.cast(padded, old.type)


def lane_of(value: Value, growth: Growth) -> Constant | None:
    """What the lanes hold, if `value` was cut from a tensor that is padded just so."""
    whole = whole_of(value)
    if whole is None:
        return None
    for dim in range(value.type.rank):
        wanted = growth[dim].padded if dim in growth else extent_of(value, dim)
        if not same_size(wanted, extent_of(whole, dim)):
            return None
    lanes = Borders()
    held = [lanes.held(whole, d, extent_of(value, d)) for d, (a, b) in growth.items() if a != b]
    return held[0] if held and all(same_bits(lane, held[0]) for lane in held) else None


def border_of(value: Value) -> Constant | None:
    """The padding value of the pad that made `value`, or the tensor it was cut from."""
    pad = (whole_of(value) or value).op
    return pad.border.constant if isinstance(pad, tensor.Pad) and pad.border else None


class Widener:
    """Makes operands of static padded extents for `user`, out of what is already there."""

    def __init__(self, build: Builder, user: Op, made: Made) -> None:
        self._build, self._user, self._made = build, user, made

    def __call__(
        self,
        value: Value,
        growth: Growth,
        border: Constant | None = None,
        dims: Collection[int] = (),
    ) -> Value:
        """The lanes of `dims` hold `border`. The others, or all without it, may hold anything."""
        if not growth:
            return value
        whole = whole_of(value)
        if border is None or not dims:
            border, dims = None, ()
            if whole is not None and whole.type == _grown_type(value.type, *growth.items()):
                return whole
            if rebuilt := self._once(value, growth, lambda: self._rebuild(value, growth)):
                return rebuilt
        if reshaped := self._above_reshape(value, growth, border, dims):
            return reshaped
        if whole is not None:
            spare = [d for d in growth if d not in dims and whole.type.shape[d] == growth[d].padded]
            if spare:
                value = self._recut(value, whole, {dim: growth[dim].padded for dim in spare})
                growth = {dim: grown for dim, grown in growth.items() if dim not in spare}
        key = (value, raw(border or zero_of(value.type.element)))
        return self._once(key, growth, lambda: pad_high(self._build, value, growth, border))

    def _above_reshape(
        self, value: Value, growth: Growth, border: Constant | None, dims: Collection[int]
    ) -> Value | None:
        """A reshape's source is padded in its place, if other users can then share the pad."""
        op = value.op
        if not isinstance(op, REGROUPINGS):
            return None
        sources = {axis.results[0][1]: dim for dim, axis in axes_of(op).items()}
        if op.source.use_count == 1 or not growth.keys() <= sources.keys():
            return None
        above = {sources[dim]: grown for dim, grown in growth.items()}
        extents = {dim: n for dim, (_, n) in above.items() if isinstance(n, int)}
        source = self(op.source, above, border, [sources[dim] for dim in dims])
        return self._once(
            (op, source), growth, lambda: regrown(self._build, op, [source], extents)[0]
        )

    def _once(self, key: Hashable, growth: Growth, make: Callable[[], V]) -> V | Value:
        """What an earlier user made for this key, if it is in reach."""
        key = key, tuple(growth.items())
        if (earlier := self._made.get(key)) is not None and is_usable(earlier, self._user):
            return earlier
        if value := make():
            self._made[key] = value
        return value

    def empty(self, value: Value, growth: Growth) -> Value:
        """Room for `value`, padded."""
        build = self._build
        return self._once((value, "room"), growth, lambda: grown_empty(build, value, growth))

    def _recut(self, value: Value, whole: Value, extents: Mapping[int, Size]) -> Value:
        sizes = [extents.get(dim, size) for dim, size in enumerate(shape_of(value))]
        if all(map(same_size, sizes, shape_of(whole))):
            return whole
        return self._build.extract_slice(whole, [0] * len(sizes), sizes)

    def _rebuild(self, value: Value, growth: Growth) -> Value | None:
        """An empty tensor, a fill or a broadcast is made larger in the first place."""
        op = value.op
        if isinstance(op, tensor.Empty):
            return self.empty(value, growth)
        if not isinstance(op, linalg.Structured) or not op.on_tensors or len(op.results) != 1:
            return None
        *maps, out = op.maps
        if len(op.body.ops) > 1 or not out.is_permutation or op.reads(len(maps)):
            return None
        if not all(map.is_projection and not map.is_permutation for map in maps):
            return None
        loops = {out.positions[dim]: grown for dim, grown in growth.items()}
        inputs = [
            self(source, {d: loops[loop] for d, loop in enumerate(map.positions) if loop in loops})
            for source, map in zip(op.inputs, maps, strict=True)
        ]
        init = self.empty(value, growth)
        return self._build.cast(self._build.reapplied(op, [*inputs, init])[0], init.type)


def high_padding(pad: tensor.Pad) -> tuple[dict[int, Grown], Constant] | None:
    """The growth and the border of a plain pad, of static extents at their high end."""
    border, high = pad.border and pad.border.constant, static(pad.high)
    if pad.kept_because or border is None or high is None or any(n != 0 for n in pad.low):
        return None
    growth = {}
    for dim, (extent, amount) in enumerate(zip(pad.source.type.shape, high, strict=True)):
        if amount and extent is None:
            return None
        if amount and extent is not None:
            growth[dim] = Grown(extent, extent + amount)
    return (growth, border) if growth else None
