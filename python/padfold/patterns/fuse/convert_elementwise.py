"""An elementwise op on tensors -> a generic around the same op on scalars."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from padfold._core import op_names
from padfold.ir import AffineMap, Attribute, Builder, Op, Type, Value
from padfold.ir.builder import loop_attributes
from padfold.patterns.generics import blank
from padfold.rewriting.pattern import Declined, Outcome, pattern

_SCALAR = Declined("it does not work on tensors", quiet=True)


class _Plan(NamedTuple):
    attributes: dict[str, Attribute]
    results: tuple[Type, ...]
    shaped: int
    """An operand that is a tensor."""


@pattern(*op_names("elementwise"))
def convert_elementwise(op: Op, build: Builder) -> Outcome:
    plan = _plan(op.functional_type)
    if isinstance(plan, Declined):
        return plan
    attributes, types, shaped = plan
    like = op.operands[shaped]
    inits: tuple[Value, ...] = ()
    for type in types:
        inits += (blank(build, type, like),)
    return build.generic_around(op, inits, attributes)


@lru_cache(maxsize=1024)
def _plan(signature: Type) -> _Plan | Declined:
    inputs, results = signature.inputs, signature.results
    if not results[0].is_tensor:
        unranked = str(results[0]).startswith("tensor<*")
        return Declined("its tensors have no rank") if unranked else _SCALAR
    types, rank = inputs + results, results[0].rank
    maps = [AffineMap.identity(rank) if type.is_tensor else AffineMap(rank, ()) for type in types]
    shaped = [type.is_tensor for type in types].index(True)
    attributes = loop_attributes(len(inputs), tuple(maps), ("parallel",) * rank)
    return _Plan(attributes, results, shaped)
