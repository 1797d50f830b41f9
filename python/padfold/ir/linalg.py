"""Typed views of the linalg dialect."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from padfold._core import Op, Type, Value, op_names
from padfold.ir.affine import AffineMap
from padfold.ir.loops import Matched, match_loops
from padfold.ir.view import Mixed, View


class Structured(View, names=op_names("structured")):
    """A loop nest: a generic or a named op. `body` has one argument per operand."""

    __slots__ = ()

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        """One per operand, from the loops to its index."""
        return self._indexing_maps()

    @property
    def iterators(self) -> tuple[str, ...]:
        """Per loop, "parallel" or "reduction"."""
        return self._iterators()

    @property
    def inputs(self) -> tuple[Value, ...]:
        return self.segment(0)

    @property
    def inits(self) -> tuple[Value, ...]:
        return self.segment(1)

    @property
    def is_parallel(self) -> bool:
        return self._is_parallel()

    @property
    def on_tensors(self) -> bool:
        """False if an operand is a buffer, or has no rank."""
        return all(value.type.kind not in ("memref", "other") for value in self.operands)

    def reads(self, operand: int) -> bool:
        """Whether the body uses the element of this operand."""
        return self._reads(operand)

    @property
    def index_ops(self) -> list[Op]:
        """The `linalg.index` ops that read this op's loops."""
        return [op for op in self.walk("linalg.index") if _owner(op) == self]

    @property
    def loop_sources(self) -> tuple[tuple[int, int], ...]:
        """Per loop, an operand and its dimension that give the extent: a static one if any."""
        sources = _loops(self.maps, self.functional_type).sources
        return tuple([sources[loop] for loop in range(len(sources))])

    @property
    def loop_shape(self) -> tuple[int | None, ...]:
        """Per loop, its extent if that is static."""
        return _loops(self.maps, self.functional_type).shape


@lru_cache(maxsize=1024)
def _loops(maps: tuple[AffineMap, ...], signature: Type) -> Matched:
    return match_loops(maps, tuple(type.shape for type in signature.inputs))


def _owner(op: Op) -> Op | None:
    parent = op.parent
    while parent is not None and not isinstance(parent, Structured):
        parent = parent.parent
    return parent


class Generic(Structured, names=["linalg.generic"]):
    __slots__ = ()


class Fill(Structured, names=["linalg.fill"]):
    __slots__ = ()

    @property
    def element(self) -> Value | None:
        """The value of every element, unless the fill converts it to another type."""
        value, init = self.operands
        return value if value.type == init.type.element else None


class Transpose(Structured, names=["linalg.transpose"]):
    __slots__ = ()

    @property
    def permutation(self) -> tuple[int, ...]:
        return tuple(self.attr("permutation"))


class _Tiling(View):
    __slots__ = ()

    @property
    def source(self) -> Value:
        return self.operands[0]

    @property
    def dest(self) -> Value:
        return self.operands[1]

    @property
    def inner_dims(self) -> tuple[int, ...]:
        return tuple(self.attr("inner_dims_pos"))

    @property
    def outer_order(self) -> tuple[int, ...]:
        """Empty if the outer dimensions keep their order."""
        return tuple(self.attr("outer_dims_perm", ()))

    @property
    def tile_operands(self) -> Sequence[Value]:
        """The tiles that the packed type has as dynamic extents, even if they are constants."""
        return self.segment(3) if isinstance(self, Pack) else self.operands[2:]

    @property
    def inner_tiles(self) -> tuple[Mixed, ...]:
        return self._mixed("static_inner_tiles", self.tile_operands)


class Pack(_Tiling, names=["linalg.pack", "tensor.pack"]):
    __slots__ = ()

    @property
    def border(self) -> Value | None:
        return next(iter(self.segment(2)), None)


class Unpack(_Tiling, names=["linalg.unpack", "tensor.unpack"]):
    __slots__ = ()
