"""An elementwise op on tensors -> a generic around the same op on scalars."""

from __future__ import annotations

from collections import Counter
from functools import lru_cache

from padfold._core import op_names
from padfold.ir import AffineMap, Attribute, Builder, Op, Type
from padfold.ir.builder import loop_attributes
from padfold.patterns.generics import blank
from padfold.rewriting.driver import Driver
from padfold.rewriting.pattern import Declined, Outcome, pattern

_SCALAR = Declined("it does not work on tensors", quiet=True)


def convert_all(driver: Driver) -> None:
    """Rust takes the ops of static sizes in one call, unless each rewrite is to be proved."""
    if driver.is_checked:
        driver.apply([convert_elementwise], once=True)
        return
    driver.editor.seed(op_names("elementwise"), False, False)
    count, others = driver.editor.convert_static(lambda op: _attributes(op.functional_type))
    driver.report.applied += Counter({convert_elementwise.name: count})
    for op in others:
        if op.is_live and op.is_elementwise:
            driver.attempt(convert_elementwise, op)


@pattern(*op_names("elementwise"))
def convert_elementwise(op: Op, build: Builder) -> Outcome:
    types = [result.type for result in op.results]
    if not types[0].is_tensor:
        unranked = str(types[0]).startswith("tensor<*")
        return Declined("its tensors have no rank") if unranked else _SCALAR
    like = next(value for value in op.operands if value.type.is_tensor)
    inits = [blank(build, type, like) for type in types]
    return build.generic_around(op, inits, _attributes(op.functional_type))


@lru_cache(maxsize=1024)
def _attributes(signature: Type) -> dict[str, Attribute]:
    inputs, results = signature.inputs, signature.results
    types, rank = inputs + results, results[0].rank
    maps = [AffineMap.identity(rank) if type.is_tensor else AffineMap(rank, ()) for type in types]
    return loop_attributes(len(inputs), tuple(maps), ("parallel",) * rank)
