"""tensor.dim(x) -> a constant, or the size that x was made with."""

from __future__ import annotations

from padfold.ir import Builder, Dim, tensor
from padfold.ir.shapes import Extent, extent_of
from padfold.rewriting.pattern import Declined, Outcome, pattern

_UNKNOWN = Declined("nothing more is known of the extent", quiet=True)


@pattern
def resolve_dim(op: tensor.DimOf, build: Builder) -> Outcome:
    source, dim = op.source, op.dim
    if not isinstance(dim, int) or not source.type.is_tensor or not 0 <= dim < source.type.rank:
        return _UNKNOWN
    size = extent_of(source, dim)
    return _UNKNOWN if size == Dim.of(Extent(source, dim)) else build.index(size)
