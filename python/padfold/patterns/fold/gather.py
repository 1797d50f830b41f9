"""A generic that reads a constant at indices linear in its loops -> a view of that constant."""

from __future__ import annotations

from collections.abc import Callable

from padfold.analysis.maps import linear_form
from padfold.ir import AffineMap, Builder, Size, Value, linalg, loop_extents, tensor
from padfold.ir.affine import loops
from padfold.ir.view import static
from padfold.patterns.fold.folder import NOT_CONSTANT, Folder
from padfold.patterns.fold.moves import moved
from padfold.rewriting.pattern import Declined, Outcome, pattern

# These wrap alike in 64 bits, so an index that ends up in bounds is the one computed here.
_ARITHMETIC: dict[str, Callable[..., Size]] = {
    "arith.addi": lambda left, right: left + right,
    "arith.subi": lambda left, right: left - right,
    "arith.muli": lambda left, right: left * right,
    "arith.index_cast": lambda size: size,
}


@pattern
def fold_gather(op: linalg.Generic, build: Builder, *, folder: Folder) -> Outcome:
    """`fold_elementwise_generic` takes the other gathers, by computing each element."""
    body = op.body
    extract = body.yielded[0].op if len(op.results) == 1 else None
    if not isinstance(extract, tensor.Extract) or extract.block != body:
        return NOT_CONSTANT
    source, extents = folder.known(extract.source), static(loop_extents(op))
    if source is None or extents is None or not op.is_pure:
        return NOT_CONSTANT
    sizes = _linear_values(op)
    indices = [sizes.get(index, index.as_int) for index in extract.operands[1:]]
    known = [index for index in indices if index is not None]
    if len(known) < len(indices):
        return NOT_CONSTANT
    result = moved(source, AffineMap(len(extents), known), op.maps[-1], extents, whole=False)
    if isinstance(result, Declined):
        return result
    return folder.emit(build, op, result, [extract.source])


def _linear_values(op: linalg.Generic) -> dict[Value, Size]:
    """The integers of the body that are a constant plus multiples of the loops."""
    size: Size
    variables, sizes = loops(len(op.iterators)), dict[Value, Size]()
    for inner in op.body.ops[:-1]:
        operands = [sizes.get(value, value.as_int) for value in inner.operands]
        if None in operands or any(v.type.bits != 64 for v in (*inner.operands, *inner.results)):
            continue
        if inner.name == "linalg.index":
            size = variables[inner.attr("dim")]
        elif inner.name in _ARITHMETIC:
            size = _ARITHMETIC[inner.name](*operands)
        elif inner.name == "affine.apply" and not inner.may_trap:
            (size,) = inner.attr("map")(*operands)
        else:
            continue
        form = linear_form(size)
        if form and all(abs(n) < 2**62 for n in (form.start, *form.steps.values())):
            sizes[inner.result] = size
    return sizes
