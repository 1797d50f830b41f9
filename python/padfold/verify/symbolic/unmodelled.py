"""Ops that have no meaning here. Each does the same only as the same op on the same values."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from padfold.ir import Op
from padfold.smt import UnsupportedError
from padfold.verify.programs.operands import has_race, overwritten
from padfold.verify.symbolic.context import (
    Index,
    Symbolic,
    Tensor,
    UnprovedError,
)
from padfold.verify.symbolic.proof import Proof, Unmodelled

_CHOOSING = ("tensor.empty", "bufferization.alloc_tensor", "scf.forall", "tensor.scatter")


def only_computes(op: Op) -> bool:
    """Whether its results depend on nothing but its operands: not on memory, nor on a global."""
    return op.is_pure and all(
        not inner.name.startswith(("util.", "ml_program.", "memref.", "func."))
        and all(value.type.kind not in ("memref", "other") for value in inner.operands)
        for inner in (op, *op.walk())
    )


def _chooses(op: Op) -> bool:
    """Whether two runs on the same operands may differ: by what memory held, or by a race."""
    return op.name in _CHOOSING or has_race(op)


def record(proof: Proof, op: Op, key: Hashable, inputs: Sequence[Symbolic]) -> Sequence[Symbolic]:
    """Unknown results for an op of the original."""
    context, stage, is_pure = proof.context, proof.context.stage, only_computes(op)
    context.stage += not is_pure
    # Many new ops may match one that has no effects, and need not equal each other.
    read = (value for position, value in enumerate(inputs) if position not in overwritten(op))
    is_open = is_pure and (
        any(map(_chooses, (op, *op.walk()))) or any(map(proof.may_be_blank, read))
    )
    results = [proof.unknown(x.type, _shape(op, inputs), is_open=is_open) for x in op.results]
    found = Unmodelled(op, key, inputs, results, stage, context.case)
    (proof.pure if is_pure else proof.effects).append(found)
    return results


def _shape(op: Op, operands: Sequence[Any]) -> Index | None:
    """The extents of the result, for the ops of `_SHAPES`."""
    if op.name not in _SHAPES or not all(isinstance(operand, Tensor) for operand in operands):
        return None
    shape = _SHAPES[op.name](op, *(operand.shape for operand in operands))
    return [x if n is None else n for x, n in zip(shape, op.type.shape, strict=True)]


def _gathered(op: Op, source: Index, indices: Index) -> Index:
    dims, keeps_rank = op.attr("gather_dims"), op.type.rank == len(indices) - 1 + len(source)
    kept = [1 if d in dims else n for d, n in enumerate(source) if keeps_rank or d not in dims]
    return [*indices[:-1], *kept]


# The result's extents, from those of the operands, for ops that `--set-input-shapes` retypes.
_SHAPES: dict[str, Callable[..., Index]] = {
    "linalg.softmax": lambda op, source, init: init,
    "tensor.gather": _gathered,
    "tensor.scatter": lambda op, source, dest, indices: dest,
}


def _is_retyped(old: Op, new: Op) -> bool:
    """Whether the ops are the same, but for which extents their types state."""

    def outline(op: Op) -> object:
        types = [value.type for value in (*op.operands, *op.results)]
        if not all(type.is_tensor and type.encoding is None for type in types):
            return op
        inherent = {name: value for name, value in op.attributes.items() if "." not in name}
        return op.name, inherent, [(type.rank, type.element) for type in types]

    return new.name in _SHAPES and outline(old) == outline(new)


def match(
    proof: Proof, op: Op, key: Hashable, inputs: Sequence[Symbolic], why: UnsupportedError
) -> Sequence[Symbolic]:
    """The results of the original's op that equals `op`. Ops with effects must keep their order."""
    context, is_pure = proof.context, only_computes(op)
    candidates = proof.pure if is_pure else list(itertools.islice(proof.effects, 1))
    for old in candidates:
        is_alike = old.key == key or (old.case == context.case and _is_retyped(old.op, op))
        if not (is_alike and context.has_passed(old.stage)):
            continue
        if any(map(proof.agree, old.operands, inputs)):
            continue
        if is_pure:
            # The next op of this kind is more likely to be the next one of the original.
            proof.pure.append(proof.pure.pop(next(n for n, x in enumerate(proof.pure) if x is old)))
        else:
            proof.effects.popleft()
            context.pass_to(old.stage + 1)
        return old.results
    if op.name == "arith.constant":
        raise UnprovedError(f"the data of the constant at {op.location} is not in the file")
    raise UnprovedError(f"{why}, and the original has no equal of the one at {op.location}")
