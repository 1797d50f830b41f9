"""generic(outs = another generic's result) -> generic(outs = empty), if only its shape matters.

Such a use would count as another user of the producer, and keep it from fusing.
"""

from __future__ import annotations

from padfold.indexing.coverage import reaches_all
from padfold.ir import Builder, Value, linalg
from padfold.patterns.generics import blank
from padfold.rewriting.pattern import Declined, Outcome, pattern

_NEEDED = Declined("no init is a result that it overwrites", quiet=True)


@pattern
def detach_init(op: linalg.Generic, build: Builder) -> Outcome:
    for init in op.inits:
        if isinstance(init.op, linalg.Generic):
            break
    else:
        return _NEEDED
    first, operands = len(op.inputs), op.operands

    def detached(operand: int, init: Value) -> Value:
        overwritten = (
            isinstance(init.op, linalg.Generic)
            and not op.reads(operand)
            and reaches_all(op.maps[operand], init.type.shape, op.loop_shape)
        )
        return blank(build, init.type, init) if overwritten else init

    inits = tuple(detached(operand, init) for operand, init in enumerate(op.inits, first))
    return _NEEDED if inits == op.inits else build.clone(op, operands[:first] + inits).results
