"""The function that a run starts in, and the types that it has for inputs of given shapes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TypeAlias

from padfold._core import Module, Type
from padfold.errors import ArgumentError
from padfold.ir.control import Function
from padfold.ir.shapes import Shape

Shapes: TypeAlias = Sequence[Shape | None]
"""One entry per argument. None keeps the argument as it is."""


def parse_shapes(text: str) -> Shapes:
    """Shapes as the command line writes them: `2x50,_,?x3`. Raises ValueError."""
    shapes: list[Shape | None] = []
    for entry in text.split(","):
        if not re.fullmatch(r"_|(\?|[0-9]{1,18})(x(\?|[0-9]{1,18}))*", entry):
            raise ValueError(f"{entry!r} is not _ or a shape such as 1x128 or ?x128")
        extents = entry.split("x")
        shapes.append(
            None if entry == "_" else tuple(None if n == "?" else int(n) for n in extents)
        )
    return tuple(shapes)


def entry_function(module: Module, name: str | None) -> Function:
    """The function of that name. By default @main, or else the only public function."""
    found = [op for kind in Function.names for op in module.walk(kind) if isinstance(op, Function)]
    defined = [function for function in found if not function.is_declaration]
    wanted = (name or "main").removeprefix("@")
    named = [function for function in defined if function.symbol == wanted]
    if named:
        return min(named, key=lambda function: function.parent != module.op)
    public = [f for f in defined if f.attr("sym_visibility", "public") == "public"]
    if name is None and len(public) == 1:
        return public[0]
    for op in module._set_aside():
        is_candidate = op.attr("function_type") and (name is None or op.attr("sym_name") == wanted)
        if op.why_opaque and is_candidate:
            raise ArgumentError(op.why_opaque, op.location)
    known = ", ".join(f"@{function.symbol}" for function in (public or defined)[:8])
    hint = f"choose an entry from {known}" if known else "the module defines none"
    raise ArgumentError(f"there is no function @{wanted}: {hint}", module.op.location)


def input_types(function: Function, shapes: Shapes) -> list[Type]:
    """The types of the arguments, with the extents that `shapes` gives."""
    types, name = function.signature.inputs, f"@{function.symbol}"
    if len(shapes) != len(types):
        message = (
            f"{name} takes {len(types)} argument{'s' * (len(types) != 1)} "
            f"({', '.join(map(str, types))}), but the input shapes list {len(shapes)}; "
            "write _ for an argument that stays as it is"
        )
        raise ArgumentError(message, function.location)
    narrow = []
    for position, (type, shape) in enumerate(zip(types, shapes, strict=True)):
        found = type if shape is None else narrowed(type, shape)
        if found is None and not (type.is_tensor or unranked_element(type)):
            message = (
                f"argument {position} of {name} is a {type}, and only a builtin tensor takes a "
                "shape; write _ for it, or first lower the model to linalg on tensors"
            )
            raise ArgumentError(message, function.location)
        if found is None:
            text = "x".join("?" if n is None else str(n) for n in shape or ())
            message = f"the shape {text} contradicts argument {position} of {name}, a {type}"
            raise ArgumentError(message, function.location)
        narrow.append(found)
    return narrow


def narrowed(type: Type, shape: Shape) -> Type | None:
    """`type` with the static extents of `shape` too, or None if no tensor has both."""
    if not type.is_tensor:
        element = unranked_element(type)
        return element and Type.tensor(shape, element)
    own = type.shape
    if len(own) != len(shape):
        return None
    pairs = list(zip(own, shape, strict=True))
    if any(a != b and a is not None and b is not None for a, b in pairs):
        return None
    return type.with_shape([b if a is None else a for a, b in pairs])


def unranked_element(type: Type) -> Type | None:
    """The element type, if `type` is a tensor without a rank."""
    match = re.fullmatch(r"tensor<\*x(.*)>", str(type)) if type.kind == "other" else None
    return Type(match[1]) if match else None
