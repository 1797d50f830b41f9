"""What can be told of a linalg op's body without a solver."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from operator import attrgetter

from padfold.ir import Constant, Type, Value, linalg

_IEEE = ("f16", "bf16", "f32", "f64")
_NO_NEGATIVE_ZERO = ("math.exp", "math.exp2", "math.absf", "arith.sitofp", "arith.uitofp")


def may_trap(op: linalg.Structured) -> bool:
    """Whether some elements could make its body trap."""
    return any(map(attrgetter("may_trap"), op.body.ops))


def avoids_negative_zero(value: Value, assumed: Collection[Value] = (), depth: int = 8) -> bool:
    """Whether no part of a number is ever -0.0, given that none of the `assumed` ones' is."""
    op = value.op
    if value in assumed:
        return True
    if op is None or depth == 0 or op.flags or str(_part(value.type)) not in _IEEE:
        return False
    # A sum is -0.0 only if both terms are.
    if op.name in ("arith.addf", "complex.add", "arith.extf"):
        return any(avoids_negative_zero(term, assumed, depth - 1) for term in op.operands)
    return op.name in _NO_NEGATIVE_ZERO or (op.name == "arith.mulf" and len(set(op.operands)) == 1)


def has_negative_zero(number: Constant) -> bool:
    bits, zero = number.tobytes(), _part(number.type).encode(-0.0)
    return zero in (bits[: len(zero)], bits[len(zero) :])


def _part(type: Type) -> Type:
    return type.part if type.kind == "complex" else type


def raw(constant: Constant | None) -> bytes | None:
    return None if constant is None else constant.tobytes()


def fingerprint(op: linalg.Structured) -> Hashable:
    """Equal for bodies that compute the same function of their arguments and captures."""
    arguments = op.body.arguments
    numbers = {value: position for position, value in enumerate(arguments)}
    parts: list[Hashable] = [tuple(value.type for value in arguments)]
    for inner in op.walk():
        for value in inner.operands:
            if value not in numbers:
                numbers[value] = len(numbers)
                constant = None if value.type.is_tensor else value.constant
                parts.append((value.type, raw(constant)))
        operands = tuple(numbers[value] for value in inner.operands)
        attributes = tuple((name, str(value)) for name, value in inner.attributes.items())
        parts.append((inner.name, operands, attributes, *(value.type for value in inner.results)))
        numbers.update({value: len(numbers) + value.index for value in inner.results})
    return tuple(parts)
