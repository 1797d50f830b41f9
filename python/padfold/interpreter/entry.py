"""The two ways in: call a function, or compute some values from others."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from padfold.errors import ArgumentError, RunError
from padfold.interpreter.arguments import accept
from padfold.interpreter.control import call
from padfold.interpreter.machine import Frame, Machine, plan
from padfold.interpreter.shaking import Shaker
from padfold.ir import Module, Op, Value
from padfold.signatures import entry_function


def run(
    module: Module,
    *arrays: ArrayLike,
    entry: str | None = None,
    exact: bool = False,
    undefined: int | None = None,
) -> tuple[NDArray[Any], ...]:
    """Call a function, and return one new array per result.

    `entry` defaults to @main, or else to the only public function. `exact` keeps the loop order of
    float reductions. `undefined` picks what fills `tensor.empty` and poison: 0 is zero bits, 1 is
    one bits, and a larger number seeds random bits.
    """
    function = entry_function(module, entry)
    parameters = function.body.arguments
    if len(arrays) != len(parameters):
        types = ", ".join(str(value.type) for value in parameters)
        count = f"{len(parameters)} argument{'s' * (len(parameters) != 1)}"
        message = f"@{function.symbol} takes {count} ({types}), but got {len(arrays)}"
        if len(arrays) < len(parameters):
            message += f": {_label(parameters[len(arrays)])} is missing"
        raise ArgumentError(message, function.location)
    with np.errstate(all="ignore"):
        try:
            arguments = [
                accept(x, p.type, _label(p)) for x, p in zip(arrays, parameters, strict=True)
            ]
        except ArgumentError as error:
            raise ArgumentError(error.message, function.location) from None
        results = call(Machine(exact, undefined), function, arguments)
    try:
        return tuple(np.array(result, order="C") for result in results)
    except MemoryError as error:
        raise RunError(f"a result does not fit in memory: {error}", function.location) from None


def _label(value: Value) -> str:
    name = f" (%{value.name})" if value.name else ""
    return f"{'argument' if value.op is None else 'result'} {value.index}{name}"


def _needed(roots: Iterable[Op], known: Mapping[Value, object]) -> list[Op]:
    """`roots` and the ops that they depend on, each after its operands."""
    order: list[Op] = []
    seen: set[Op] = set()
    stack = [(op, False) for op in reversed(list(roots))]
    while stack:
        op, ready = stack.pop()
        if ready:
            order.append(op)
        elif op not in seen:
            seen.add(op)
            stack.append((op, True))
            stack += [(source, False) for source in _definers((*op.operands, *op.captures), known)]
    return order


def _definers(values: Iterable[Value], known: Mapping[Value, object]) -> list[Op]:
    ops = []
    for value in values:
        if value not in known:
            if value.op is None:
                raise ArgumentError(f"{_label(value)} has no value")
            ops.append(value.op)
    return ops


def evaluate(
    values: Sequence[Value],
    bindings: Mapping[Value, ArrayLike],
    *,
    ops: Sequence[Op] = (),
    exact: bool = True,
    undefined: int | None = None,
    strict: bool = False,
    hides_nans: bool = False,
    shaker: Shaker | None = None,
) -> tuple[NDArray[Any], ...]:
    """Compute `values` from `bindings`, running only what they and `ops` depend on.

    The results may be read-only, and may share memory with the bindings.
    """
    with np.errstate(all="ignore"):
        known = {value: accept(x, value.type, _label(value)) for value, x in bindings.items()}
        frame = Frame(Machine(exact, undefined, strict, hides_nans, shaker), dict(known))
        for step in plan(_needed([*ops, *_definers(values, known)], known), (), [*values, *known]):
            frame.steps([step])
            # An op may run for one result while another is bound.
            frame.values.update({value: known[value] for value in step.results if value in known})
    return tuple(frame.values[value] for value in values)
