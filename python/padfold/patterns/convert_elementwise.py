"""An elementwise op on tensors -> a generic around the same op on scalars."""

from __future__ import annotations

from functools import lru_cache

from padfold._core import op_names
from padfold.ir import AffineMap, Attribute, Builder, Op, Type
from padfold.patterns.generics import blank, loop_attributes
from padfold.rewriting.pattern import Declined, Outcome, pattern

_SCALAR = Declined("it does not work on tensors", quiet=True)


@pattern(*op_names("elementwise"))
def convert_elementwise(op: Op, build: Builder) -> Outcome:
    operands = op.operands
    count, all_types = len(operands), [value.type for value in operands + op.results]
    types = all_types[count:]
    if not types[0].is_tensor:
        unranked = types[0].kind == "other" and str(types[0]).startswith("tensor<*")
        return Declined("its tensors have no rank") if unranked else _SCALAR
    attributes, elements, shaped = _signature(count, *all_types)
    inits = [blank(build, type, operands[shaped]) for type in types]
    body = build.block(
        elements,
        "linalg.yield",
        lambda *scalars: build.clone(op, scalars[:count], elements[count:]).results,
    )
    return build.op("linalg.generic", [*operands, *inits], types, attributes, (body,)).results


@lru_cache(maxsize=1024)
def _signature(inputs: int, *types: Type) -> tuple[dict[str, Attribute], list[Type], int]:
    """The generic's attributes, its body's argument types, and an input that is a tensor."""
    rank = types[-1].rank
    maps = [AffineMap.identity(rank) if type.is_tensor else AffineMap(rank, ()) for type in types]
    shaped = [type.is_tensor for type in types].index(True)
    attributes = loop_attributes(inputs, tuple(maps), ("parallel",) * rank)
    return attributes, [type.element for type in types], shaped
