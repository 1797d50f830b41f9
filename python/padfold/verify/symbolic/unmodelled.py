"""Ops that have no meaning here. Each does the same only as the same op on the same values."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from padfold.ir import Op
from padfold.smt import UnsupportedError
from padfold.verify.symbolic.context import (
    Symbolic,
    UnprovedError,
)
from padfold.verify.symbolic.proof import Proof, Unmodelled


def only_computes(op: Op) -> bool:
    """Whether its results depend on nothing but its operands: not on memory, nor on a global."""
    return op.is_pure and all(
        not inner.name.startswith(("util.", "ml_program.", "memref.", "func."))
        and all(value.type.kind not in ("memref", "other") for value in inner.operands)
        for inner in (op, *op.walk())
    )


def record(proof: Proof, op: Op, key: Hashable, inputs: Sequence[Symbolic]) -> Sequence[Symbolic]:
    """Unknown results for an op of the original."""
    results = [proof.unknown(result.type) for result in op.results]
    found = proof.pure if only_computes(op) else proof.effects
    found.append(Unmodelled(op, key, inputs, results))
    return results


def match(
    proof: Proof, op: Op, key: Hashable, inputs: Sequence[Symbolic], why: UnsupportedError
) -> Sequence[Symbolic]:
    """The results of the original's op that equals `op`. Ops with effects must keep their order."""
    is_pure = only_computes(op)
    for old in proof.pure if is_pure else proof.effects[:1]:
        if old.key == key and not any(map(proof.agree, old.operands, inputs)):
            if not is_pure:
                del proof.effects[0]
            return old.results
    if op.name == "arith.constant":
        raise UnprovedError(f"the data of the constant at {op.location} is not in the file")
    raise UnprovedError(f"{why}, and the original has no equal of the one at {op.location}")
