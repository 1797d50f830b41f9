"""Typed views of the tensor dialect."""

from __future__ import annotations

from padfold._core import Block, Value
from padfold.ir.view import Mixed, View, fold


class _Sourced(View):
    __slots__ = ()

    @property
    def source(self) -> Value:
        return self.operands[0]


def _uniform(body: Block) -> Value | None:
    """What `body` yields, if that is defined outside it or is a constant."""
    (value,) = body.yielded
    if not all(op.is_pure for op in body.ops[:-1]):
        return None
    return value if value.block != body or value.constant else None


class _Sized(View):
    __slots__ = ()

    @property
    def sizes(self) -> tuple[Mixed, ...]:
        rest = iter(self.operands)
        return tuple(fold(next(rest)) if n is None else n for n in self.type.shape)


class Empty(_Sized, names=["tensor.empty"]):
    __slots__ = ()


class Generate(_Sized, names=["tensor.generate"]):
    __slots__ = ()

    @property
    def element(self) -> Value | None:
        """The value of every element, unless it depends on the index. See `Pad.border`."""
        return _uniform(self.body)


class Cast(_Sourced, names=["tensor.cast"]):
    __slots__ = ()


class DimOf(_Sourced, names=["tensor.dim"]):
    __slots__ = ()

    @property
    def dim(self) -> Mixed:
        return fold(self.operands[1])


class Pad(_Sourced, names=["tensor.pad"]):
    __slots__ = ()

    @property
    def low(self) -> tuple[Mixed, ...]:
        return self._mixed("static_low", self.segment(1))

    @property
    def high(self) -> tuple[Mixed, ...]:
        return self._mixed("static_high", self.segment(2))

    @property
    def nofold(self) -> bool:
        return bool(self.attr("nofold"))

    @property
    def border(self) -> Value | None:
        """The padding value, unless it depends on the index.

        It may be a constant inside the region: `Builder.hoisted` makes it usable outside.
        """
        return _uniform(self.body)

    @property
    def kept_because(self) -> str | None:
        """Why no pass may touch this pad, if that is so."""
        if self.nofold:
            return "the pad is marked nofold"
        if any(isinstance(amount, int) and amount < 0 for amount in (*self.low, *self.high)):
            return "the pad has a negative amount"
        return None


class _Slice(_Sourced):
    __slots__ = ()

    def _list(self, attribute: str, position: int) -> tuple[Mixed, ...]:
        return self._mixed(attribute, self.segment(position + isinstance(self, _Insertion)))

    @property
    def offsets(self) -> tuple[Mixed, ...]:
        return self._list("static_offsets", 1)

    @property
    def sizes(self) -> tuple[Mixed, ...]:
        return self._list("static_sizes", 2)

    @property
    def strides(self) -> tuple[Mixed, ...]:
        return self._list("static_strides", 3)

    @property
    def kept(self) -> tuple[int, ...]:
        """The dimensions of the whole that the part has. A slice may drop those of size 1."""
        part = (self.source.type if isinstance(self, _Insertion) else self.type).shape
        kept: list[int] = []
        for dim, size in enumerate(self.attr("static_sizes")):
            if len(kept) < len(part) and (size != 1 or part[len(kept)] == 1):
                kept.append(dim)
        return tuple(kept)


class ExtractSlice(_Slice, names=["tensor.extract_slice"]):
    __slots__ = ()


class _Insertion(_Slice):
    __slots__ = ()

    @property
    def dest(self) -> Value:
        return self.operands[1]


class InsertSlice(_Insertion, names=["tensor.insert_slice"]):
    __slots__ = ()


class ParallelInsertSlice(_Insertion, names=["tensor.parallel_insert_slice"]):
    """It has no result: `dest` is an argument of the `scf.forall` around it."""

    __slots__ = ()


class _Regroup(_Sourced):
    __slots__ = ()

    @property
    def reassociation(self) -> tuple[tuple[int, ...], ...]:
        groups: tuple[tuple[int, ...], ...] = self.attr("reassociation")
        return groups


class CollapseShape(_Regroup, names=["tensor.collapse_shape"]):
    __slots__ = ()


class ExpandShape(_Regroup, names=["tensor.expand_shape"]):
    __slots__ = ()

    @property
    def sizes(self) -> tuple[Mixed, ...]:
        return self._mixed("static_output_shape", self.operands[1:])


class Reshape(_Sourced, names=["tensor.reshape"]):
    __slots__ = ()

    @property
    def shape(self) -> Value:
        return self.operands[1]


class Concat(View, names=["tensor.concat"]):
    __slots__ = ()

    @property
    def dim(self) -> int:
        return int(self.attr("dim"))


class Extract(_Sourced, names=["tensor.extract"]):
    __slots__ = ()

    @property
    def indices(self) -> tuple[Mixed, ...]:
        return tuple(map(fold, self.operands[1:]))
