"""pad(pad(x, v), v) -> pad(x, v)."""

from __future__ import annotations

from padfold.analysis.bounds import is_positive
from padfold.analysis.scalars import same_scalar
from padfold.ir import Builder, size_of, tensor
from padfold.rewriting.pattern import Declined, Outcome, pattern


@pattern
def merge_pads(outer: tensor.Pad, build: Builder) -> Outcome:
    inner = outer.source.op
    if not isinstance(inner, tensor.Pad) or outer.kept_because or inner.kept_because:
        return Declined("these are not two plain pads", quiet=True)
    border = outer.border
    if border is None or not same_scalar(border, inner.border):
        return Declined("their borders differ", quiet=True)
    first, second = ([size_of(n) for n in (*pad.low, *pad.high)] for pad in (inner, outer))
    # A negative amount cuts, and then the two do not add.
    if not all(is_positive(amount + 1) for amount in (*first, *second)):
        return Declined("an amount may be negative", quiet=True)
    amounts, rank = [a + b for a, b in zip(first, second, strict=True)], outer.type.rank
    low, high = amounts[:rank], amounts[rank:]
    parts = zip(outer.type.shape, low, inner.source.type.shape, high, strict=True)
    # The new pad's type is as static as its operands make it, or as the old one was.
    sums = [(old, None if n is None else a + n + b) for old, a, n, b in parts]
    type = outer.type.with_shape([new if isinstance(new, int) else old for old, new in sums])
    return build.cast(build.pad(inner.source, low, high, build.hoisted(border), type), outer.type)
