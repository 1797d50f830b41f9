"""A generic -> the same without duplicate inputs, unread inputs and unused results."""

from __future__ import annotations

from padfold.ir import Builder, linalg
from padfold.patterns.generics import Trimmed, live_part
from padfold.rewriting.pattern import Declined, Outcome, pattern

_LEAN = Declined("it needs every operand", quiet=True)


@pattern
def prune_generic(op: linalg.Generic, build: Builder) -> Outcome:
    inputs, results, arguments = op.inputs, op.results, op.body.arguments
    kept = [result.index for result in results if result.use_count]
    if not kept:
        return _LEAN
    all_read = all(argument.use_count for argument in arguments[: len(inputs)])
    if all_read and len(kept) == len(results) and len(set(inputs)) == len(inputs):
        return _LEAN
    # An unused result stays if it carries a value from one iteration to the next for a used one.
    while len(kept) < len(results):
        used = live_part(op, kept)[1]
        carried = [n for n in range(len(results)) if arguments[len(inputs) + n] in used]
        if set(carried) <= set(kept):
            break
        kept = sorted({*kept, *carried})
    trimmed = Trimmed(op, kept)
    if len(kept) == len(results) and len(trimmed.inputs) == len(inputs):
        return _LEAN
    new = dict(zip(kept, trimmed.build(build), strict=True))
    # Nothing uses the other results, so any value of their type stands for them.
    return [new.get(result, init) for result, init in enumerate(op.inits)]
