"""Ops with scalar results, and the bodies that are made of them."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any, Protocol

import z3

from padfold.ir import AffineMap, Block, Op, Type, Value
from padfold.ir.affine import Variable
from padfold.ir.builder import INDEX
from padfold.ir.dim import evaluate
from padfold.smt.integers import is_set, wrap
from padfold.smt.ops import Evaluation, apply, is_scalar_op, literal, steered
from padfold.smt.scalars import (
    Applied,
    Scalar,
    empty_element,
    is_scalar_type,
    is_wide,
    misused,
    select,
    traced,
    unknown,
    unknown_risk,
)
from padfold.smt.terms import (
    OPERATORS,
    Condition,
    Index,
    Integer,
    Term,
    UnsupportedError,
    all_of,
    any_of,
    call,
    choose,
    equal,
    inside,
    lower,
    negate,
)

_AFFINE = ("affine.apply", "affine.min", "affine.max")
_GLUE = ("linalg.yield", "tensor.yield", "scf.yield", "linalg.index", "scf.if")
QUERIES = ("tensor.extract", "tensor.dim", "tensor.rank")


class Surroundings(Protocol):
    """What a body needs from its user: the checker, or the search for padding values."""

    def decide(self, condition: Condition) -> Condition:
        """True or False, if that is known. Otherwise the condition."""

    def read(self, tensor: Any, index: Index) -> Scalar:
        """An element of a tensor from outside the body. Such a tensor also has a `shape`."""


def is_modelled(op: Op) -> bool:
    """Whether `scalar_op` takes it."""
    if not all(is_scalar_type(result.type) for result in op.results):
        return False
    if op.name in QUERIES:
        source = op.operands[0].type
        return source.is_tensor and is_scalar_type(source.element)
    return op.name in (*_AFFINE, "ub.poison") or is_scalar_op(op)


def require_modelled(op: Op) -> None:
    """Raise unless `run_body` can run the body of `op`."""
    for inner in op.walk():
        is_constant = len(inner.results) == 1 and literal(inner.result) is not None
        is_glue = inner.name in _GLUE
        scalar = all(is_scalar_type(result.type) for result in inner.results)
        if not (scalar and (is_constant or is_glue or is_modelled(inner))):
            raise UnsupportedError(f"{inner.name} inside {op.name} is not modelled")


def apply_map(map: AffineMap, inputs: Index) -> tuple[list[Integer], Condition]:
    """The results, over the mathematical integers, and when a divisor is zero."""
    zeros = []

    def dividing(name: str) -> Callable[[Integer, Integer], Integer]:
        def divide(left: Integer, right: Integer) -> Integer:
            zeros.append(equal(right, 0))
            result = OPERATORS[name](left, right)
            if isinstance(right, int) and right > 0:
                return result
            # MLIR defines these for positive divisors only, and its lowering does not round so.
            return choose(right < 0, call(f"affine.{name}", (left, right), z3.IntSort()), result)

        return divide

    def read(variable: Variable) -> Integer:
        return inputs[variable.position + (map.dims if variable.kind == "s" else 0)]

    operators = {**OPERATORS, **{name: dividing(name) for name in ("floordiv", "ceildiv", "mod")}}
    return [evaluate(result, read, operators) for result in map.results], any_of(*zeros)


def settle(context: Surroundings, term: Term) -> Term:
    """`term`, without an outermost choice that the present case decides."""
    while not isinstance(term, int) and z3.is_app_of(term, z3.Z3_OP_ITE):
        condition, then, otherwise = term.children()
        if not isinstance(decided := context.decide(condition), bool):
            break
        term = then if decided else otherwise
    return lower(term)


def scalar_op(context: Surroundings, op: Op, operands: Sequence[Any]) -> Evaluation:
    if not (is_scalar_op(op) or is_modelled(op) or op.name in QUERIES):
        raise UnsupportedError(f"{op.name} is not modelled")
    if op.name in QUERIES:
        return _query(context, op.name, operands[0], operands[1:])
    if op.name == "ub.poison":
        return Evaluation((empty_element(op.type)._replace(poison=True, blank=False),))
    if op.name in _AFFINE:
        results, trap = apply_map(op.attr("map"), [operand.term for operand in operands])
        exact = [settle(context, wrap(result)) for result in results]
        term = reduce(OPERATORS["max" if op.name == "affine.max" else "min"], exact)
        value = steered(Scalar(INDEX, settle(context, term)), operands)
        if op.may_trap and value.undefined is not False:
            # The undefined operand may be a divisor.
            risk = unknown_risk(str(op.attr("map")), operands)
            trap = any_of(trap, all_of(value.undefined, risk))
        return _with_blanks(op, operands, Evaluation((value,), trap))
    outcome = _with_blanks(op, operands, apply(op, operands))
    values = outcome.values
    if is_wide(operands[-1].type):
        values = tuple(value._replace(term=settle(context, value.term)) for value in values)
    if len(values) == 1:
        values = (traced(values[0], Applied(op, operands)),)
    return Evaluation(values, outcome.trap)


def _with_blanks(op: Op, operands: Sequence[Scalar], outcome: Evaluation) -> Evaluation:
    """One term stands for all elements of `tensor.empty`, yet two of them need not be equal.

    So where two meet, the result is an unknown function of the operands: `a - b` is not 0.
    """
    blanks = [x.blank for x in dict(zip(op.operands, operands, strict=True)).values()]
    if all(blank is False for blank in blanks):
        return outcome
    if op.name == "arith.select":
        # Only the chosen one matters, unless the choice itself is arbitrary.
        blanks = [blanks[0], any_of(*blanks[1:])]
    meet = any_of(*(all_of(*pair) for pair in itertools.combinations(blanks, 2)))
    kind = op.name, op.attr("predicate"), op.attr("map"), *(operand.type for operand in operands)
    values, risk = [], ".".join((op.name, *sorted(op.flags)))
    for position, value in enumerate(outcome.values):
        name = ".".join(map(str, ("blanks", position, value.type, *kind)))
        mixed = unknown(value.type, name, [operand.term for operand in operands])
        poison = any_of(value.poison, op.may_poison and all_of(meet, unknown_risk(risk, operands)))
        values.append(value._replace(term=choose(meet, mixed, value.term), poison=poison))
    return Evaluation(tuple(values), outcome.trap)


def _query(context: Surroundings, name: str, source: Any, operands: Sequence[Scalar]) -> Evaluation:
    index = [operand.term for operand in operands]
    undefined = any_of(*(misused("index", operand) for operand in operands))
    if name == "tensor.extract":
        trap = any_of(undefined, negate(inside(index, source.shape)))
        return Evaluation((_looked_up(context.read(source, index), operands),), trap)
    if name == "tensor.rank":
        return Evaluation((Scalar(INDEX, len(source.shape)),))
    extent: Integer = 0
    for dim, size in enumerate(source.shape):
        extent = choose(equal(index[0], dim), size, extent)
    trap = any_of(undefined, negate(inside(index, [len(source.shape)])))
    return Evaluation((_looked_up(Scalar(INDEX, settle(context, wrap(extent))), operands),), trap)


def _looked_up(value: Scalar, keys: Sequence[Scalar]) -> Scalar:
    """`value`, as chosen by an index or a condition. If that is poison, the op has trapped."""
    if (is_blind := any_of(*(key.blank for key in keys))) is False:
        return value
    # Two elements of `tensor.empty` may meet here, as in `_with_blanks`.
    name = ".".join(map(str, ("chosen", value.type, *(key.type for key in keys))))
    mixed = unknown(value.type, name, [value.term, *(key.term for key in keys)])
    term = choose(all_of(is_blind, value.blank), mixed, value.term)
    return value._replace(term=term, blank=any_of(value.blank, is_blind))


def run_body(
    context: Surroundings,
    block: Block,
    arguments: Sequence[Scalar],
    outside: Mapping[Value, Any],
    loops: Index | None = None,
) -> Evaluation:
    """`loops` is what `linalg.index` reads."""
    values: dict[Value, Any] = {**outside, **dict(zip(block.arguments, arguments, strict=True))}
    return _run(context, block, values, loops)


def _run(
    context: Surroundings, block: Block, values: dict[Value, Any], loops: Index | None
) -> Evaluation:
    traps = []
    for op in block.ops[:-1]:
        operands = [values[operand] for operand in op.operands]
        if op.name == "linalg.index":
            if loops is None:
                raise UnsupportedError("linalg.index outside its own op is not modelled")
            outcome = Evaluation((Scalar(INDEX, loops[op.attr("dim")]),))
        elif op.name == "scf.if":
            sides = [
                _run(context, r[0], values, loops) if r else Evaluation(()) for r in op.regions
            ]
            taken = context.decide(is_set(operands[0].term))
            pairs = zip(sides[0].values, sides[1].values, strict=True)
            trap = any_of(all_of(taken, sides[0].trap), all_of(negate(taken), sides[1].trap))
            merged = tuple(_looked_up(select(taken, *pair), operands) for pair in pairs)
            outcome = Evaluation(merged, any_of(trap, misused("condition", operands[0])))
        elif _chooses_by_place(op) and operands[0].undefined is False:
            outcome = Evaluation((select(context.decide(is_set(operands[0].term)), *operands[1:]),))
        elif not operands and len(op.results) == 1 and op.result.constant is not None:
            outcome = Evaluation((literal(op.result) or values[op.result],))
        else:
            outcome = scalar_op(context, op, operands)
        values.update(zip(op.results, outcome.values, strict=True))
        traps.append(outcome.trap)
    return Evaluation(tuple(values[value] for value in block.yielded), any_of(*traps))


def _chooses_by_place(op: Op) -> bool:
    """Such a select lays tensors side by side, so a proof splits on it as on a concatenation."""
    test = op.operands[0].op if op.name == "arith.select" and not op.flags else None
    place = test.operands[0].op if test and test.name == "arith.cmpi" else None
    return place is not None and place.name == "linalg.index"


def is_modelled_tensor(type: Type) -> bool:
    return type.is_tensor and is_scalar_type(type.element)
