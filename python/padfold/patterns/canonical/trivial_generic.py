"""A generic that copies an operand -> that operand, reshaped by unit dimensions."""

from __future__ import annotations

from padfold.indexing.coverage import reaches_all, reaches_each_once, swept_loops
from padfold.indexing.reassociation import reassociate, waypoint
from padfold.ir import Builder, Size, Value, linalg, shape_of
from padfold.patterns.generics import Trimmed
from padfold.patterns.reshaping import collapse, expand
from padfold.rewriting.pattern import Declined, Outcome, pattern

_COMPUTES = Declined("it yields no argument", quiet=True)


@pattern
def erase_trivial_generic(op: linalg.Generic, build: Builder) -> Outcome:
    body, first = op.body, len(op.inputs)
    # The operand that each init is given, where it is given one.
    copies = {
        init: value.index
        for init, value in enumerate(body.yielded, first)
        if value.op is None and value.block == body
    }
    if not copies:
        return _COMPUTES
    if not all(inner.is_pure for inner in body.ops[:-1]):
        return Declined("its body has side effects")
    operands, maps = op.operands, op.maps
    if not op.results:
        same = [(operands[a], maps[a]) == (operands[b], maps[b]) for a, b in copies.items()]
        if len(same) == len(op.inits) and all(same):
            return ()
        return Declined("on buffers, only a copy onto itself under equal maps does nothing")

    obstacles = {init: _obstacle(op, source, init) for init, source in copies.items()}
    new = {
        init - first: _copy(op, build, source, init)
        for init, source in copies.items()
        if obstacles[init] is None
    }
    if not new:
        return Declined(next(filter(None, obstacles.values())))
    if computed := [result for result in range(len(op.results)) if result not in new]:
        new.update(zip(computed, Trimmed(op, computed).build(build), strict=True))
    return [new[result] for result in range(len(op.results))]


def _obstacle(op: linalg.Generic, source: int, init: int) -> str | None:
    """Why the result for `init` is not the whole of `source`, element for element."""
    if source == init:
        return None
    old, new = op.operands[source].type, op.operands[init].type
    maps, loop_shape = op.maps, op.loop_shape
    if not old.is_tensor:
        return "it copies a scalar"
    if not reaches_all(maps[init], new.shape, loop_shape):
        return "it may write only part of its result"
    swept = swept_loops(maps[init], new.shape, loop_shape)
    if swept_loops(maps[source], old.shape, loop_shape) != swept:
        return "its maps differ in more than unit dimensions"
    carries = source >= len(op.inputs) or op.reads(init)
    if carries and not reaches_each_once(maps[init], new.shape, loop_shape):
        return "an iteration reads what an earlier one wrote"
    if old.encoding != new.encoding or (old.encoding and maps[source] != maps[init]):
        return "the copy changes the encoding, or the shape under one"
    return None


def _copy(op: linalg.Generic, build: Builder, source: int, init: int) -> Value:
    value, type = op.operands[source], op.operands[init].type
    if op.maps[source] == op.maps[init]:
        return build.cast(value, type)
    # One name per loop, so that equal extents are seen to be equal.
    extents: dict[int | None, Size] = {None: 1}
    for loop, size in zip(op.maps[source].positions, shape_of(value), strict=True):
        extents.setdefault(loop, size)
    extents |= {loop: extent for loop, extent in enumerate(op.loop_shape) if extent is not None}
    before, after = ([extents[loop] for loop in op.maps[n].positions] for n in (source, init))
    middle = waypoint(before, after)
    down, up = reassociate(before, middle), reassociate(after, middle)
    assert down is not None
    assert up is not None
    return build.cast(expand(build, collapse(build, value, down, before), up, after), type)
