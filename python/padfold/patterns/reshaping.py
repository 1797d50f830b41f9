"""Builds reshapes between known sizes, with the casts that their verifier asks for."""

from __future__ import annotations

from collections.abc import Sequence

from padfold.indexing.reassociation import Groups, collapsed
from padfold.ir import Builder, Size, Type, Value


def shaped(type: Type, sizes: Sequence[Size]) -> Type:
    return type.with_shape([size if isinstance(size, int) else None for size in sizes])


def collapse(build: Builder, value: Value, groups: Groups, sizes: Sequence[Size]) -> Value:
    """`sizes` are those of `value`, and may be more static than its type."""
    if len(groups) == len(sizes):
        return value
    return build.collapse_shape(build.cast(value, shaped(value.type, sizes)), groups)


def expand(build: Builder, value: Value, groups: Groups, sizes: Sequence[Size]) -> Value:
    """`sizes` are those of the result."""
    if len(groups) == len(sizes):
        return value
    # A dynamic part makes its group dynamic, even beside an extent of 0.
    extents = zip(groups, collapsed(sizes, groups), strict=True)
    shape = [
        extent if isinstance(extent, int) and all(isinstance(sizes[d], int) for d in dims) else None
        for dims, extent in extents
    ]
    return build.expand_shape(build.cast(value, value.type.with_shape(shape)), groups, sizes)
