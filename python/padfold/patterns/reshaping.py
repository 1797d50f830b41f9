"""Builds reshapes between known sizes, with the casts that their verifier asks for."""

from __future__ import annotations

from collections.abc import Sequence

from padfold.indexing.reassociation import Groups
from padfold.ir import Builder, Size, Type, Value
from padfold.ir.shapes import collapsed_type_shape, type_shape


def shaped(type: Type, sizes: Sequence[Size]) -> Type:
    return type.with_shape(type_shape(sizes))


def collapse(build: Builder, value: Value, groups: Groups, sizes: Sequence[Size]) -> Value:
    """`sizes` are those of `value`, and may be more static than its type."""
    if len(groups) == len(sizes):
        return value
    return build.collapse_shape(build.cast(value, shaped(value.type, sizes)), groups)


def expand(build: Builder, value: Value, groups: Groups, sizes: Sequence[Size]) -> Value:
    """`sizes` are those of the result."""
    if len(groups) == len(sizes):
        return value
    shape = collapsed_type_shape(sizes, groups)
    return build.expand_shape(build.cast(value, value.type.with_shape(shape)), groups, sizes)


def stated(build: Builder, value: Value, sizes: Sequence[Size]) -> Value:
    """`value`, with a type that also states those of `sizes` that are known."""
    pairs = zip(value.type.shape, sizes, strict=True)
    return build.cast(value, shaped(value.type, [size if n is None else n for n, size in pairs]))
