"""The arguments that each build is called with."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from padfold.errors import ArgumentError
from padfold.interpreter.arguments import accept
from padfold.interpreter.numbers import Array
from padfold.ir import Type
from padfold.ir.control import Function
from padfold.ir.dtypes import dtype_of
from padfold.ir.view import static


def arguments_of(function: Function, given: Sequence[Any]) -> list[Array]:
    """The given arrays, once they are checked. Without any, random ones, the same on each run."""
    types, name = function.signature.inputs, f"@{function.symbol}"
    for type in (*types, *function.signature.results):
        if not type.is_tensor:
            message = f"{name} takes or returns a {type}, and padfold bench passes only tensors"
            raise ArgumentError(message, function.location)
    if given and len(given) != len(types):
        message = f"{name} needs one --input per argument: {len(types)}, not {len(given)}"
        raise ArgumentError(message, function.location)
    rng, labels = np.random.default_rng(0), [f"argument {n} of {name}" for n in range(len(types))]
    if given:
        return list(map(accept, given, types, labels))
    return [_random(rng, type, label, function) for type, label in zip(types, labels, strict=True)]


def _random(rng: np.random.Generator, type: Type, label: str, function: Function) -> Array:
    """Integers are 0 or 1, which suits a token, a mask and a position alike."""
    if (shape := static(type.shape)) is None:
        advice = "give an --input for each argument, or fix its shape with --set-input-shapes"
        raise ArgumentError(f"{label} is a {type}: {advice}", function.location)
    is_whole = type.element.kind in ("int", "index")
    numbers = rng.integers(0, 2, shape) if is_whole else rng.standard_normal(shape, np.float32)
    return np.asarray(numbers).astype(dtype_of(type))
