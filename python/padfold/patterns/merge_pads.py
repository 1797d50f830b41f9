"""pad(pad(x, v), v) -> pad(x, v)."""

from __future__ import annotations

from padfold.ir import Builder, tensor
from padfold.ir.view import static
from padfold.padding.bodies import same_bits
from padfold.rewriting.pattern import Declined, Outcome, pattern


@pattern
def merge_pads(outer: tensor.Pad, build: Builder) -> Outcome:
    inner = outer.source.op
    if not isinstance(inner, tensor.Pad) or outer.kept_because or inner.kept_because:
        return Declined("these are not two plain pads", quiet=True)
    border = outer.border and outer.border.constant
    if border is None or not same_bits(border, inner.border and inner.border.constant):
        return Declined("their borders differ", quiet=True)
    # An amount that is known only at run time may be negative, and then the two do not add.
    first, second = static((*inner.low, *inner.high)), static((*outer.low, *outer.high))
    if first is None or second is None:
        return Declined("an amount is dynamic", quiet=True)
    amounts, rank = [a + b for a, b in zip(first, second, strict=True)], outer.type.rank
    merged = build.pad(inner.source, amounts[:rank], amounts[rank:], build.constant(border))
    return build.cast(merged, outer.type)
