"""Changes signatures, and makes copies of a function for callers that know its shapes.

A signature cannot change by a pattern, so it changes in place, inside a `Driver.edit`. A cast only
moves from one side of the function's border to the other, and no op that computes is touched.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from padfold.ir import Attribute, Builder, Op, Type, Value
from padfold.ir.control import CALLS, RETURNS, Function
from padfold.patterns.shapes.casts import (
    as_type,
    join,
    known_type,
    narrow_arguments,
    narrow_operands,
)
from padfold.rewriting.driver import Driver
from padfold.rewriting.pattern import Outcome, pattern


@contextmanager
def editing(driver: Driver, place: Op) -> Iterator[Builder]:
    driver.editor.begin(place)
    build = Builder(driver.editor)
    yield build
    replaced = build._replaced
    driver.editor.commit([old for old, _ in replaced], [new for _, new in replaced], build._erased)


def _sign(driver: Driver, function: Function, results: Sequence[Type]) -> None:
    inputs = ", ".join(str(value.type) for value in function.body.arguments)
    signature = Type(f"({inputs}) -> ({', '.join(map(str, results))})")
    driver.editor.set_attribute(function, "function_type", signature)


def narrow_inputs(driver: Driver, function: Function, types: Sequence[Type]) -> None:
    """Nothing may call the function yet."""
    with editing(driver, function) as build:
        narrow_arguments(build, function.body, types)
        _sign(driver, function, function.signature.results)


def narrow_results(driver: Driver, function: Function, calls: Sequence[Op] = ()) -> None:
    """The results get the extents that every return agrees on. `calls` are all of its callers."""
    returns = [last for block in function.regions[0] if (last := block.ops[-1]).name in RETURNS]
    old = function.signature.results
    types = [
        join([known_type(each.operands[position]) for each in returns], type) if returns else type
        for position, type in enumerate(old)
    ]
    returns_size = calls and any(v.as_int is not None for each in returns for v in each.operands)
    if types == list(old) and not returns_size:
        return
    with driver.edit("narrow_results", narrows=True):
        with editing(driver, function) as build:
            for each in returns:
                # Replacing a value by itself makes the commit erase its cast, once that is unused.
                for value in each.operands:
                    build.replace(value, value)
                narrow_operands(build, each, types)
            _sign(driver, function, types)
        for call in calls:
            with editing(driver, call) as build:
                for pair in zip(call.results, _call(call, build, function), strict=True):
                    build.replace(*pair)
                build.erase(call)


def private_copy(driver: Driver, function: Function, suffix: str) -> Function:
    """A copy before `function`, under a name that is free."""
    name, number = f"{function.symbol}_{suffix}", 0
    while function.lookup(name) is not None:
        number += 1
        name = f"{function.symbol}_{suffix}_{number}"
    with editing(driver, function) as build:
        copy = build.clone(function)
        driver.editor.set_attribute(copy, "sym_name", name)
        driver.editor.set_attribute(copy, "sym_visibility", "private")
    assert isinstance(copy, Function)
    return copy


def pin_sizes(driver: Driver, function: Function, sizes: Sequence[int | None]) -> None:
    """The body reads these constants in the place of its arguments. Nothing may call it yet."""
    with editing(driver, function.body.ops[0]) as build:
        for argument, size in zip(function.body.arguments, sizes, strict=True):
            if size is not None:
                build.replace(argument, build.constant(size, argument.type))


@pattern(*CALLS)
def call_copy(call: Op, build: Builder, *, callee: Function) -> Outcome:
    """call @f(cast(x)) -> cast(call @copy_of_f(x))."""
    return _call(call, build, callee)


def _call(call: Op, build: Builder, callee: Function) -> list[Value]:
    signature = callee.signature
    operands = [as_type(build, *pair) for pair in zip(call.operands, signature.inputs, strict=True)]
    name = "".join(f"\\{byte:02X}" for byte in callee.symbol.encode())
    new = build.remade(call, [operands], signature.results, {"callee": Attribute(f'@"{name}"')})
    results = [build.cast(a, b.type) for a, b in zip(new.results, call.results, strict=True)]
    if len(callee.regions[0]) == 1 and callee.body.ops[-1].name in RETURNS:
        # A size that the callee always returns is a constant to the caller too.
        for position, value in enumerate(callee.body.yielded):
            if value.as_int is not None:
                results[position] = build.hoisted(value)
    return results
