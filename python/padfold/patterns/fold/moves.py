"""A loop nest that only moves the elements of constants -> constants."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import cast

from padfold.analysis.maps import Linear, linear_forms, transposition
from padfold.indexing.moves import gather_plan, reach
from padfold.ir import AffineMap, Builder, Constant, Value, linalg, loop_extents
from padfold.ir.view import static
from padfold.patterns.fold.folder import NOT_CONSTANT, Folder, is_storable
from padfold.rewriting.pattern import Declined, Outcome, pattern


@pattern
def fold_moves(op: linalg.Structured, build: Builder, *, folder: Folder) -> Outcome:
    """Transposes, copies, and generics whose body yields its arguments."""
    operands = op.operands
    if isinstance(op, linalg.Transpose) and op.results:
        source = folder.source(operands[0])
        if isinstance(source, Declined):
            return source
        return folder.emit(build, op, source.transposed(op.permutation), operands[:1])
    body = op.body
    if not op.results or not set(body.yielded).issubset(body.arguments):
        return NOT_CONSTANT
    if isinstance(op, linalg.Fill) or not op.is_pure:
        return NOT_CONSTANT
    first_init, results = len(op.inputs), list[Value]()
    for init, yielded in enumerate(body.yielded, first_init):
        if yielded.index >= first_init or not operands[yielded.index].type.is_tensor:
            return NOT_CONSTANT
        source = folder.source(operands[yielded.index])
        if isinstance(source, Declined):
            return source
        extents = static(loop_extents(op))
        if extents is None:
            return Declined("a loop's extent is known only at run time")
        result = moved(source, op.maps[yielded.index], op.maps[init], extents)
        if isinstance(result, Declined):
            return result
        value = folder.emit(build, op, result, [operands[yielded.index]])
        if isinstance(value, Declined):
            return value
        results.append(build.cast(value, operands[init].type))
    return results


def moved(
    source: Constant,
    reads: AffineMap,
    writes: AffineMap,
    extents: Sequence[int],
    whole: bool = True,
) -> Constant | Declined:
    """What the loops write. If `whole`, a dimension that is read by one loop has its extent."""
    order = static(writes.positions)
    if order is None or not writes.is_projection:
        return Declined("it does not write every element of its result")
    if any(extent != 1 for loop, extent in enumerate(extents) if loop not in order):
        return Declined("it writes an element of its result several times, or never")
    shape = [extents[loop] for loop in order]
    if not is_storable(shape, source.type.width):
        return Declined("the size of the result is out of range")
    forms = linear_forms(reads)
    if forms is None:
        return Declined("an index is not a sum of loops")
    view = view_of(source, forms, order, shape)
    pairs = zip(reads.positions, source.shape, strict=True)
    if view is None or (whole and any(n is not None and extents[n] != size for n, size in pairs)):
        return Declined("it reads outside its source")
    permutation = transposition(reads, writes)
    if permutation is not None and shape == [source.shape[dim] for dim in permutation]:
        return source.transposed(permutation)
    if source.splat is not None:
        return source.splat.broadcast(shape)
    offset, strides = view
    repeats = any(n > 1 and stride == 0 for n, stride in zip(shape, strides, strict=True))
    if (repeats and 0 not in shape) or prod(shape) > prod(source.shape):
        return Declined("a broadcast is not written out")
    return source.gathered(shape, 0 if 0 in shape else offset, strides)


def view_of(
    source: Constant, forms: Sequence[Linear], loops: Sequence[int], extents: Sequence[int]
) -> tuple[int, list[int]] | None:
    """The offset and the strides at which these loops read `source`. None if they leave it."""
    starts = [form.start for form in forms]
    steps = [[form.steps.get(loop, 0) for loop in loops] for form in forms]
    if 0 not in extents:
        for start, row, size in zip(starts, steps, source.shape, strict=True):
            least, greatest = cast("tuple[int, int]", reach(start, row, extents))
            if least < 0 or greatest >= size:
                return None
    offset, strides = gather_plan(source.shape, starts, steps, len(loops))
    return cast("int", offset), cast("list[int]", strides)


PATTERNS = [fold_moves]
