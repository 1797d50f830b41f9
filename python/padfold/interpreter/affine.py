"""Affine maps over arrays of indices, and the ops that apply them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, TypeAlias

import numpy as np

from padfold.interpreter.machine import Frame, TrapError, executes
from padfold.interpreter.numbers import Array
from padfold.ir import AffineMap, Op
from padfold.ir.affine import Variable
from padfold.ir.dim import evaluate


def _divide(function: Callable[[Any, Any], Any], left: Array, right: Array) -> Array:
    if np.any(right == 0):
        raise TrapError("division by zero in an affine map")
    return function(left, right)


_Operators: TypeAlias = dict[str, Callable[[Any, Any], Any]]

_OPERATORS: _Operators = {
    "mul": np.multiply,
    "floordiv": partial(_divide, np.floor_divide),
    "mod": partial(_divide, np.mod),
    "ceildiv": partial(_divide, lambda left, right: left // right + (left % right != 0)),
}


def apply(
    map: AffineMap, inputs: Sequence[Array], operators: _Operators = _OPERATORS
) -> list[Array]:
    """The results of `map`, for dimensions and then symbols that broadcast against each other."""

    def read(variable: Variable) -> Array:
        return inputs[variable.position + (map.dims if variable.kind == "s" else 0)]

    return [np.asarray(evaluate(result, read, operators), np.int64) for result in map.results]


@executes("affine.apply", "affine.min", "affine.max")
def _apply(op: Op, frame: Frame, *inputs: Array) -> Array:
    pick: Any = np.maximum if op.name == "affine.max" else np.minimum

    def divide(name: str, left: Array, right: Array) -> Any:
        frame.machine.unsettled(lambda: right < 0, "MLIR leaves a negative divisor undefined")
        return _OPERATORS[name](left, right)

    divisions = {name: partial(divide, name) for name in ("floordiv", "ceildiv", "mod")}
    return reduce(pick, apply(op.attr("map"), inputs, {**_OPERATORS, **divisions}))
