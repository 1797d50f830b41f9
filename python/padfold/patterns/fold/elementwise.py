"""Folds elementwise ops on constants, where every machine would compute the same bits."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import prod

from padfold._core import op_names
from padfold._core.data import Data
from padfold.analysis.maps import linear_forms
from padfold.errors import ArgumentError, RunError
from padfold.ir import AffineMap, Builder, Constant, Op, Value, linalg, shape_of
from padfold.ir.loops import match_loops
from padfold.ir.view import static
from padfold.patterns.fold import small
from padfold.patterns.fold.folder import Folder, is_storable
from padfold.patterns.fold.moves import view_of
from padfold.patterns.fold.small import Nest
from padfold.rewriting.pattern import Declined, Outcome, pattern

ARITHMETIC = op_names("elementwise")
_LARGEST_TABLE = 64 << 20
_NOT_A_CANDIDATE = Declined("it is not an elementwise op on constants", quiet=True)


@pattern(*ARITHMETIC)
def fold_elementwise(op: Op, build: Builder, *, folder: Folder) -> Outcome:
    """op(constant, ...) -> constant, for an arith, math or complex op on tensors."""
    if not op.operands or not op.results[0].type.is_tensor:
        return _NOT_A_CANDIDATE
    known = _known(op.operands, folder)
    if known is None:
        return _NOT_A_CANDIDATE
    shape, *others = {constant.shape for constant in known.values() if constant.type.is_tensor}
    if others or any(
        n not in (None, m) for n, m in zip(op.results[0].type.shape, shape, strict=True)
    ):
        return Declined("the shapes of the operands and the result disagree")
    orders = [range(len(shape))] * len(op.results)
    return _fold(op, build, folder, known, Nest([op], op.results, known, shape, orders))


@pattern
def fold_elementwise_generic(op: linalg.Structured, build: Builder, *, folder: Folder) -> Outcome:
    """generic(constant, ...) -> constant, for an all-parallel generic or named op."""
    operands = op.operands
    # The first operand alone rules out most ops.
    if isinstance(op, linalg.Fill) or (operands and op.reads(0) and not folder.known(operands[0])):
        return _NOT_A_CANDIDATE
    if not (op.is_parallel and op.on_tensors):
        return _NOT_A_CANDIDATE
    body = op.body
    read = [at for at in range(len(operands)) if op.reads(at)]
    known = _known([operands[at] for at in read], folder)
    captured = None if known is None else _known(op.captures, folder)
    ops = body.ops[:-1]
    # An op that only moves data is folded lazily, by another pattern.
    if known is None or captured is None or all(inner.name == "arith.constant" for inner in ops):
        return _NOT_A_CANDIDATE
    maps, first = op.maps, len(op.inputs)
    if not all(map.is_permutation for map in maps[first:]):
        return Declined("an output map is not a permutation of the loops")
    shapes = [known[x].shape if x in known else static(shape_of(x)) for x in operands]
    ranked = tuple(shape for shape in shapes if shape is not None)
    loops = match_loops(maps, ranked) if len(ranked) == len(shapes) else None
    extents = None if loops is None or loops.clash else static(loops.shape)
    if extents is None or min(extents, default=0) < 0:
        return Declined("the extents of the loops are not constant, or disagree")
    sources = {value: c for value, c in captured.items() if not value.type.is_tensor}
    tables = {value: c for value, c in captured.items() if value.type.is_tensor}
    if tables and known:
        return Declined("it gathers by a tensor of indices")
    if any(table._data.nbytes > _LARGEST_TABLE for table in tables.values()):
        return Declined("it gathers from a constant that is too large to hold in memory")
    for at in read:
        spread = _over_loops(known[operands[at]], maps[at], extents)
        if isinstance(spread, Declined):
            return spread
        sources[body.arguments[at]] = spread
    orders = [static(map.positions) or () for map in maps[first:]]
    nest = Nest(ops, body.yielded, sources, extents, orders, tables)
    return _fold(op, build, folder, known | tables, nest)


PATTERNS = (fold_elementwise, fold_elementwise_generic)


def _known(values: Sequence[Value], folder: Folder) -> dict[Value, Constant] | None:
    known = {}
    for value in values:
        if (constant := folder.known(value)) is None:
            return None
        known[value] = constant
    return known


def _over_loops(source: Constant, map: AffineMap, extents: Sequence[int]) -> Constant | Declined:
    """`source` as the loops see it. A loop that `map` does not use has an axis of 1."""
    if 0 in extents:
        return source
    if (forms := linear_forms(map)) is None:
        return Declined("an input map is not linear in the loops")
    if (view := view_of(source, forms, range(len(extents)), extents)) is None:
        return Declined("an input is read out of bounds")
    shape = [extent if loop in map.used else 1 for loop, extent in enumerate(extents)]
    return source.splat or source.gathered(shape, *view)


def _fold(
    op: Op, build: Builder, folder: Folder, known: Mapping[Value, Constant], nest: Nest
) -> Outcome:
    for inner in nest.ops:
        if not inner.is_exact and not (inner.name == "tensor.extract" and nest.tables):
            if not inner.is_elementwise:
                return Declined(f"its body holds a {inner.name}, which is not arithmetic")
            return Declined(f"{inner.name} is not exact in IEEE 754, so targets may differ")
    count = prod(nest.extents)
    stored = [constant for constant in known.values() if constant.splat is None]
    uniform = not stored and not any(inner.name == "linalg.index" for inner in nest.ops)
    widest = max((result.type.width for result in op.results), default=0)
    if not is_storable(nest.extents, widest):
        return Declined("the result has too many elements")
    if count > 1 and not uniform:
        largest = max((prod(constant.shape) for constant in stored), default=0)
        if count > largest or count * widest > sum(constant.nbytes for constant in stored):
            return Declined("the result would be larger than the constants it is made from")

    box = nest._replace(extents=[1] * len(nest.extents)) if uniform and count else nest
    try:
        computed = small.computed(box)
        computed = _interpreted(box) if computed is None else computed
    except (RunError, ArgumentError) as error:
        return Declined(f"it has no single value: {error.message}")
    origins = [constant._origin for constant in stored if constant._origin]
    origin = next((origin for origin in origins if origin.is_resource), None)
    values = []
    for result, data, order in zip(op.results, computed, nest.orders, strict=True):
        shape = [nest.extents[loop] for loop in order]
        data = Data.splat(shape, data.read()) if uniform and count else data
        constant = Constant(result.type.with_shape(shape), data, origin)
        value = folder.emit(build, op, constant, list(known))
        if isinstance(value, Declined):
            return value
        values.append(build.cast(value, result.type))
    return values


def _interpreted(nest: Nest) -> list[Data]:
    from padfold.interpreter.folding import Pointwise

    points = Pointwise(nest.ops, nest.yielded, nest.sources, nest.extents, nest.tables)
    if not nest.yielded:
        points.check()
    return list(map(points.data, nest.yielded, nest.orders))
