"""An elementwise op on tensors -> a generic around the same op on scalars."""

from __future__ import annotations

from padfold._core import op_names
from padfold.ir import AffineMap, Builder, Op, Value
from padfold.patterns.generics import blank
from padfold.rewriting.pattern import Declined, Outcome, pattern

_SCALAR = Declined("it does not work on tensors", quiet=True)


@pattern(*op_names("elementwise"))
def convert_elementwise(op: Op, build: Builder) -> Outcome:
    types = [result.type for result in op.results]
    if not types[0].is_tensor:
        unranked = types[0].kind == "other" and str(types[0]).startswith("tensor<*")
        return Declined("its tensors have no rank") if unranked else _SCALAR
    operands, rank = op.operands, types[0].rank
    identity = AffineMap.identity(rank)
    maps, like = [], operands[0]
    for operand in operands:
        if operand.type.is_tensor:
            maps.append(identity)
            like = operand if not like.type.is_tensor else like
        else:
            maps.append(AffineMap(rank, ()))

    def body(*elements: Value) -> tuple[Value, ...]:
        return build.clone(op, elements[: len(operands)], [type.element for type in types]).results

    inits = [blank(build, type, like) for type in types]
    return build.generic(
        operands, inits, maps + [identity] * len(inits), ("parallel",) * rank, body
    )
