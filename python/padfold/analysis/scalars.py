"""What a scalar is, whether two are the same, and which one fills a tensor."""

from __future__ import annotations

from padfold.ir import Constant, Type, Value, linalg


def zero_of(element: Type) -> Constant:
    return Constant.from_bytes(element, bytes(element.width))


def same_bits(first: Constant | None, second: Constant | None) -> bool:
    return first is not None and second is not None and first.tobytes() == second.tobytes()


def same_scalar(first: Value | None, second: Value | None) -> bool:
    """Whether they are one value, or constants of the same bits."""
    if first is None or second is None:
        return False
    return first == second or same_bits(first.constant, second.constant)


def filler(value: Value) -> Value | None:
    """The scalar that every element of `value` is, if a `linalg.fill` makes it."""
    return op.element if isinstance(op := value.op, linalg.Fill) else None


def uniform(value: Value) -> Constant | None:
    """The one scalar that a constant or a fill holds."""
    constant = (filler(value) or value).constant
    return constant and constant.splat


def is_integer(type: Type) -> bool:
    """Whether it is `index`, or an integer of up to 64 bits."""
    return type.kind in ("int", "index") and 0 < type.bits <= 64
