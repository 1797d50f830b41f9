"""One op of `arith`, `math` or `complex`, applied to symbolic operands."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

import z3

from padfold.ir import Op, Type, Value
from padfold.smt import floats, integers
from padfold.smt.formats import bits_of, float_sort, is_infinite, is_nan
from padfold.smt.integers import Result, flag
from padfold.smt.scalars import Scalar, constant, misused, observed, parts, select, sort_of, unknown
from padfold.smt.terms import (
    Condition,
    Term,
    UnsupportedError,
    any_of,
    is_number,
    lower,
    negate,
    same,
)

LICENCES = frozenset({"afn", "arcp", "contract", "nsz", "reassoc"})
"""The fastmath flags that let a result stray. The other two only make poison."""
EITHER_ZERO = frozenset({"arith.maxnumf", "arith.minnumf"})
"""Between +0.0 and -0.0, these may give either."""

# The predicate `ogt` of `arith.cmpf`.
_GREATER = 2
_COMPLEX_MOVES = ("create", "re", "im", "neg", "conj")


class Evaluation(NamedTuple):
    """The results of an op or a body, and the condition under which it traps."""

    values: tuple[Scalar, ...]
    trap: Condition = False


def is_scalar_op(op: Op) -> bool:
    """Whether `apply` takes it. An op on tensors is applied to one element of each."""
    return op.is_elementwise or op.name in ("arith.select", "complex.create", "cf.assert")


def is_exact(op: Op) -> bool:
    """Whether every correct implementation of this scalar op gives the same bits."""
    return op.is_exact and "fastmath" not in op.attributes and op.name not in EITHER_ZERO


def literal(value: Value) -> Scalar | None:
    """The scalar constant that `value` is."""
    known = None if value.type.is_tensor else value.constant
    return None if known is None else constant(value.type, known.tobytes())


def apply(op: Op, operands: Sequence[Scalar]) -> Evaluation:
    """What an op of `arith`, `math` or `complex`, or a `cf.assert`, does with these operands."""
    if op.name == "cf.assert":
        fails = negate(integers.is_set(operands[0].term))
        return Evaluation((), any_of(fails, misused("assertion", operands[0])))
    if not is_scalar_op(op):
        raise UnsupportedError(f"{op.name} is not modelled")
    types = [result.type.element for result in op.results]
    for type in types:
        sort_of(type)
    if op.name == "arith.select":
        condition = operands[0]
        chosen = select(integers.is_set(condition.term), operands[1], operands[2])
        return Evaluation((steered(chosen, [condition]),))

    flags = op.flags
    result, computed = _result(op, operands, types[0], flags)
    if all(is_number(operand.term) for operand in operands):
        result = Result(tuple(map(lower, result.terms)), lower(result.poison), lower(result.trap))
    values = [Scalar(type, term) for type, term in zip(types, result.terms, strict=True)]
    poison = any_of(result.poison, _forbidden(flags, [*operands, *values]))
    marked = (steered(Scalar(x.type, x.term, poison, poison, computed), operands) for x in values)
    return Evaluation(tuple(marked), result.trap)


def steered(value: Scalar, sources: Sequence[Scalar]) -> Scalar:
    """`value`, made as undefined as the scalars that it depends on."""
    poison = any_of(value.poison, *(source.poison for source in sources))
    blank = any_of(value.blank, *(source.blank for source in sources))
    return value._replace(poison=poison, blank=blank)


def _forbidden(flags: Collection[str], values: Sequence[Scalar]) -> Condition:
    """Whether the op meets a NaN or an infinity that its flags rule out."""
    tests = [test for word, test in (("nnan", is_nan), ("ninf", is_infinite)) if word in flags]
    if not tests:
        return False
    reals = [x for v in values for x in (parts(v) if v.type.kind == "complex" else (v,))]
    return any_of(
        *(test(x.term, x.type) for x in reals if x.type.kind == "float" for test in tests)
    )


def _result(
    op: Op, operands: Sequence[Scalar], type: Type, flags: Collection[str]
) -> tuple[Result, Condition]:
    """The op's result, and whether float arithmetic made it."""
    dialect, _, name = op.name.partition(".")
    first = operands[0]
    licence = ",".join(sorted(LICENCES.intersection(flags)))
    inherited = any_of(*(operand.computed for operand in operands))
    if name == "bitcast":
        return Result((integers.from_bits(integers.bits(observed(first)), type),)), False
    if dialect == "complex":
        term = _complex(name, operands, type, licence)
        return Result((term,)), inherited if name in _COMPLEX_MOVES else True
    if name in integers.BINARY:
        return integers.BINARY[name](name, first, operands[1], flags), False
    if name in integers.UNARY:
        return integers.unary(name, first), False
    if name in integers.CASTS:
        return integers.cast(name, first, type, flags), False
    if name in ("cmpi", "cmpf"):
        compare = integers.compare if name == "cmpi" else floats.compare
        return Result((flag(compare(op.attr("predicate"), first, operands[1])),)), False
    if name in floats.CLASSES:
        return Result((flag(floats.classify(name, first)),)), False
    if name in ("fptosi", "fptoui"):
        return floats.to_integer(name, first, type), False
    if name in floats.SIGNS and "nsz" not in flags:
        return Result((floats.sign(name, [first, *map(observed, operands[1:])]),)), first.computed
    # Any other float op is at least a function of its operands, if its row has no more to say.
    if type.kind != "float" or op.may_trap:
        raise UnsupportedError(f"{op.name} is not modelled")
    if (mode := op.attr("roundingmode")) is not None:
        name = f"{name}.{floats.ROUNDING_MODES[mode]}"
    names = ["sin", "cos"] if name == "sincos" else [name]
    terms = tuple(floats.arithmetic(n, operands, type, licence) for n in names)
    if name == "clampf":
        return Result(terms, floats.compare(_GREATER, operands[1], operands[2])), True
    if op.may_poison and not {"nnan", "ninf"}.intersection(flags):
        raise UnsupportedError(f"the poison of {op.name} is not modelled")
    return Result(terms), True


def _complex(name: str, operands: Sequence[Scalar], type: Type, licence: str) -> Term:
    if name == "create":
        return lower(z3.Concat(operands[1].term, operands[0].term))
    pairs = [parts(operand) for operand in operands if operand.type.kind == "complex"]
    (a, b), (c, d) = pairs[0], pairs[-1]

    def real(name: str, left: Scalar, right: Scalar) -> Scalar:
        return Scalar(a.type, floats.arithmetic(name, (left, right), a.type, licence))

    if name in ("re", "im"):
        return (a if name == "re" else b).term
    if name in ("neg", "conj") and not licence:
        low = floats.sign("negf", [a]) if name == "neg" else a.term
        return lower(z3.Concat(floats.sign("negf", [b]), low))
    if name in ("add", "sub"):
        return lower(z3.Concat(real(f"{name}f", b, d).term, real(f"{name}f", a, c).term))
    if name in ("eq", "neq"):
        both = flag(floats.compare(1, a, c)) & flag(floats.compare(1, b, d))
        return both if name == "eq" else ~both
    # Lowerings of a product differ in rounding and around infinities, but not on 0 and 1.
    if name == "mul" and all(map(_is_unit_or_zero, (a, b, c, d))):
        low = real("subf", real("mulf", a, c), real("mulf", b, d))
        high = real("addf", real("mulf", b, c), real("mulf", a, d))
        return lower(z3.Concat(high.term, low.term))
    label = f"complex.{name}.{[str(operand.type) for operand in operands]}.{licence}"
    return unknown(type, label, [operand.term for operand in operands])


def _is_unit_or_zero(value: Scalar) -> bool:
    if float_sort(value.type) is None:
        return False
    return any(same(value.term, bits_of(x, value.type)) for x in (0.0, -0.0, 1.0, -1.0))
