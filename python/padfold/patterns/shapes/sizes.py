"""Sizes, the tensors that list them, and the checks on them, once their operands are constants."""

from __future__ import annotations

from math import prod

from padfold.ir import Builder, Constant, Op, Type, hints, tensor
from padfold.ir.shapes import type_shape
from padfold.ir.view import fold, static
from padfold.patterns.canonical import no_ops, scalars
from padfold.patterns.canonical.known_element import extract_known_element
from padfold.patterns.canonical.resolve_dim import resolve_dim
from padfold.patterns.fold import elementwise, moves, tensor_ops
from padfold.patterns.fold.folder import Folder
from padfold.patterns.shapes.casts import ContradictionError, known_type, meet
from padfold.rewriting.pattern import Declined, Outcome, Pattern, pattern
from padfold.signatures import narrowed

_OPEN = Declined("it is not known before the run", quiet=True)
# A tensor of more integers than this is data, and is left to `--fold-constants`.
_LONGEST_LIST = 64


def lists_sizes(type: Type) -> bool:
    shape = static(type.shape) if type.is_tensor else None
    is_whole = type.element.kind in ("int", "index")
    return shape is not None and is_whole and len(shape) <= 1 and prod(shape) <= _LONGEST_LIST


@pattern("cf.assert")
def decide_assert(op: Op, build: Builder) -> Outcome:
    holds = op.operands[0].as_int
    if holds == 0:
        raise ContradictionError(f"this assert fails: {op.attr('msg')}")
    return _OPEN if holds is None else ()


@pattern
def decide_assumption(op: hints.Assume, build: Builder) -> Outcome:
    if (numbers := static(value.as_int for value in op.operands)) is None:
        return _OPEN
    unsigned = [n % 2**value.type.bits for n, value in zip(numbers, op.operands, strict=True)]
    if not any(all(map(hints.Assumption.holds, each, unsigned)) for each in op.alternatives):
        raise ContradictionError(f"this assumption is false for {', '.join(map(str, numbers))}")
    return op.operands


@pattern
def untie_shape(op: hints.TieShape, build: Builder) -> Outcome:
    """A cast says the same as a tie to constant sizes."""
    shape = type_shape(op.sizes)
    if None in shape:
        return _OPEN
    return build.cast(build.cast(op.source, meet(known_type(op.source), shape)), op.type)


@pattern
def check_cast(op: tensor.Cast, build: Builder) -> Outcome:
    source = known_type(op.source)
    if source.is_tensor and narrowed(op.type, source.shape) is None:
        raise ContradictionError(f"a {source} cannot be cast to a {op.type}")
    return _OPEN


@pattern
def check_extract(op: tensor.Extract, build: Builder) -> Outcome:
    for at, extent in zip(op.indices, op.source.type.shape, strict=True):
        if isinstance(at, int) and extent is not None and not 0 <= at < extent:
            raise ContradictionError(f"the index {at} is outside a {op.source.type}")
    return _OPEN


@pattern("tensor.from_elements")
def fold_from_elements(op: Op, build: Builder) -> Outcome:
    elements = [constant for value in op.operands if (constant := value.constant)]
    if len(elements) < len(op.operands) or op.type.encoding:
        return _OPEN
    raw = b"".join(element.tobytes() for element in elements)
    return build.constant(Constant.from_bytes(op.type, raw))


@pattern("tensor.insert")
def fold_insert(op: Op, build: Builder, *, folder: Folder) -> Outcome:
    element, dest, index = op.operands[0], op.operands[1], static(map(fold, op.operands[2:]))
    # Any value will do for the elements of an empty tensor.
    whole = Constant.of(0, op.type) if isinstance(dest.op, tensor.Empty) else folder.known(dest)
    if element.constant is None or whole is None or index is None:
        return _OPEN
    if not all(0 <= at < extent for at, extent in zip(index, whole.shape, strict=True)):
        raise ContradictionError(f"the index {index[0]} is outside a {op.type}")
    ones = [1] * len(index)
    return build.constant(whole.inserted(element.constant.broadcast(ones), index, ones))


SCALARS = (
    *scalars.PATTERNS,
    resolve_dim,
    decide_assert,
    decide_assumption,
    untie_shape,
    check_extract,
    extract_known_element,
    check_cast,
    no_ops.drop_cast,
)


def list_patterns() -> list[Pattern]:
    """The folds for ops whose one result `lists_sizes`."""
    folder = Folder()
    folds = [fold_insert, *tensor_ops.PATTERNS, *moves.PATTERNS, *elementwise.PATTERNS]
    return [fold_from_elements, *(each.bind(folder=folder) for each in folds)]
