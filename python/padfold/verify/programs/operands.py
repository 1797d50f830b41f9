"""How an op uses its operands: which it only overwrites, and whether its writes may collide."""

from __future__ import annotations

from padfold.analysis.maps import checked_form
from padfold.ir import AffineMap, Op, Value, linalg


def overwritten(op: Op) -> list[int]:
    """The positions of the inits whose elements make no difference."""
    if isinstance(op, linalg.Pack | linalg.Unpack) or op.name == "linalg.softmax":
        return [1]
    if not isinstance(op, linalg.Structured):
        return []
    maps, operands = op.maps, op.operands
    inits = range(len(op.inputs), len(operands))
    return [n for n in inits if maps[n].is_permutation and not op.reads(n)]


def is_only_overwritten(tensor: Value) -> bool:
    """Whether its elements make no difference to any op."""
    return all(position in overwritten(user) for user, position in tensor.uses)


def has_race(op: Op) -> bool:
    """Whether a result may depend on the order of iterations that are marked as parallel."""
    if not isinstance(op, linalg.Structured) or not op.on_tensors:
        return False
    # Not `op.loop_shape`: the rewrites rely on that, so a mistake in it must not hide a race.
    pairs = zip(op.maps, op.operands, strict=True)
    extents = {pair for map, x in pairs for pair in zip(map.positions, x.type.shape, strict=True)}
    loops = list(enumerate(op.iterators))
    if any((loop, 0) in extents for loop, _ in loops):
        return False
    parallel = {loop for loop, kind in loops if kind == "parallel" and (loop, 1) not in extents}
    first = len(op.inputs)
    for position, map in enumerate(op.maps[first:], first):
        if colliding := parallel - _told_apart(map):
            # The order makes no difference if they all write one value, and nothing reads it.
            written = op.body.yielded[position - first]
            if op.reads(position) or colliding & _loops_behind(op, written):
                return True
    return False


def _told_apart(map: AffineMap) -> set[int]:
    """The loops that can be read off the index which `map` gives."""
    forms = (checked_form(result) for result in map.results)
    return {loop for form in forms if form and len(form.steps) == 1 for loop in form.steps}


def _loops_behind(op: linalg.Structured, value: Value) -> set[int]:
    """The loops on whose iteration a value in the body may depend."""
    every, first = set(range(len(op.iterators))), len(op.inputs)
    behind = dict.fromkeys(op.body.arguments[first:], every)
    behind.update(zip(op.body.arguments[:first], (set(map.used) for map in op.maps), strict=False))
    for inner in op.body.ops[:-1]:
        loops = set[int]().union(*(behind.get(operand, ()) for operand in inner.operands))
        if inner.name == "linalg.index":
            loops = {inner.attr("dim")}
        elif inner.regions or not inner.is_pure:
            loops = every
        behind.update(dict.fromkeys(inner.results, loops))
    return behind.get(value, set())
