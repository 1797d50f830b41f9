"""Every structured linalg op, as the loop nest that its maps and its body describe."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from padfold.errors import RunError
from padfold.interpreter.access import Access, Tile, loop_extents, tiles
from padfold.interpreter.lanes import grids, run_lanes
from padfold.interpreter.machine import Frame, executes
from padfold.interpreter.numbers import Array
from padfold.interpreter.reductions import Reduction, find_reduction, has_flags
from padfold.ir import AffineMap, Op
from padfold.ir.linalg import Structured


@executes("linalg.index")
def _index(op: Op, frame: Frame) -> Array:
    if not frame.indices:
        raise RunError("linalg.index has no value outside a run of its op")
    return frame.indices[op.attr("dim")]


def _reads_indices(op: Structured) -> bool:
    return bool(op.index_ops)


def _covers(map: AffineMap, shape: Sequence[int]) -> bool:
    """Whether each dimension has a loop of its own, or else has one element."""
    loops = [loop for loop in map.positions if loop is not None]
    units = all(n == 1 for loop, n in zip(map.positions, shape, strict=True) if loop is None)
    return units and len(loops) == len(map.used) == len(set(loops))


def _gathered(values: Array, map: AffineMap, extents: Sequence[int]) -> Array:
    """The tensor in which iteration `i` put `values[i]` at `map(i)`, for a map that covers it."""
    shape = [extent if loop in map.used else 1 for loop, extent in enumerate(extents)]
    unused = [loop for loop in range(len(extents)) if loop not in map.used]
    full: Array = values if list(values.shape) == shape else np.broadcast_to(values, shape)
    loops = [loop for loop in map.positions if loop is not None]
    dims = (None if loop is None else slice(None) for loop in map.positions)
    return full.transpose([*loops, *unused])[(*dims, ..., *[0] * len(unused))]


@executes(*Structured.names)
def _loop_nest(op: Structured, frame: Frame, *operands: Array) -> Sequence[Array]:
    machine, maps, body = frame.machine, op.maps, op.body
    if any(value.type.kind == "memref" for value in op.operands) or any(m.symbols for m in maps):
        raise RunError(f"the interpreter cannot execute {op.name} on buffers or with symbols")
    first = len(operands) - len(op.results)
    extents = loop_extents(maps, [operand.shape for operand in operands])
    if 0 in extents:
        return operands[first:]
    accesses = [Access(x, maps[at], extents, at) for at, x in enumerate(operands)]
    # Whatever the iterator types say, iterations that may meet in one element run in order.
    apart = [access.determined() for access in accesses[first:]]
    serial = [d for d, n in enumerate(extents) if n > 1 and not all(d in loops for loops in apart)]
    indexed = machine.once(_reads_indices, op)

    def step(tile: Tile) -> list[Array]:
        arguments = [access.read(tile) for access in accesses]
        return run_lanes(frame, body, arguments, grids(tile) if indexed else ())

    written = zip(maps[first:], operands[first:], strict=True)
    if all(_covers(map, init.shape) and map.used.isdisjoint(serial) for map, init in written):
        reduction: Reduction | None = None
        if serial and not (machine.tracks_poison and has_flags(op)):
            reduction = machine.once(find_reduction, op)
        if reduction or not serial:
            whole = [range(extent) for extent in extents]
            lanes = reduction.run(frame, accesses, extents, serial) if reduction else step(whole)
            return [_gathered(x, m, extents) for x, m in zip(lanes, maps[first:], strict=True)]

    results = [init.copy() for init in operands[first:]]
    accesses[first:] = [Access(x, maps[at], extents, at) for at, x in enumerate(results, first)]
    for tile in tiles(extents, serial, 1):
        yielded = step(tile)
        if len(yielded) > 1:
            # One may be a view of another result, which is about to change.
            yielded = [values.copy() for values in yielded]
        for access, values in zip(accesses[first:], yielded, strict=True):
            access.write(tile, values)
    return results
