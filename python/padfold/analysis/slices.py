"""Which tensors are a corner of a larger one."""

from __future__ import annotations

from padfold.ir import Value, tensor


def whole_of(value: Value) -> Value | None:
    """The tensor of which `value` is the low corner."""
    part = value.op
    if not isinstance(part, tensor.ExtractSlice):
        return None
    source, *dynamic = part.operands
    if not dynamic:
        offsets, strides = part.attr("static_offsets"), part.attr("static_strides")
    else:
        offsets, strides = part.offsets, part.strides
    is_corner = offsets.count(0) == strides.count(1) == len(offsets) == value.type.rank
    return source if is_corner else None
