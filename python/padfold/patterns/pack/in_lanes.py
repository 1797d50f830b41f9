"""What an op becomes when its rows are in lanes. It must treat each row on its own.

A sum along a row then keeps its order, and is still vectorized.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from padfold.analysis.products import ELEMENTS, annotations_of, bare_loops
from padfold.ir import AffineMap, Builder, Type, Value, linalg, tensor
from padfold.ir.loops import match_loops
from padfold.ir.view import static
from padfold.patterns.pack.held import static_shape
from padfold.patterns.pack.layouts import Layout
from padfold.patterns.pack.passage import Nest, Passage


def loop_nest(op: linalg.Structured, lead: int, layout: Layout) -> Passage | None:
    types = op.functional_type.inputs
    nest = _nest(types, op.maps, op.iterators, len(op.inputs), lead, layout)
    return nest.passage(op) if nest and _suits_any_lane(op, nest) else None


def _suits_any_lane(op: linalg.Structured, nest: Nest) -> bool:
    """Whether the body may run on what a border holds, and does not ask which row it is on."""
    for inner in op.body.ops[:-1]:
        if inner.name == "linalg.index":
            if inner.attr("dim") not in nest.numbers:
                return False
        elif inner.may_trap or inner.may_poison:
            return False
    return bool(op.results) and not annotations_of(op)


@lru_cache(maxsize=1024)
def _nest(
    types: tuple[Type, ...],
    maps: tuple[AffineMap, ...],
    iterators: tuple[str, ...],
    inputs: int,
    lead: int,
    layout: Layout,
) -> Nest | None:
    """The loops over the rows become one over tiles, and a last one over lanes."""
    for type, map in zip(types, maps, strict=True):
        if type.kind in ("memref", "other") or not type.is_static or type.encoding is not None:
            return None
        if bare_loops(map, type) is None or str(type.element) not in (*ELEMENTS, "i1"):
            return None
    extents = match_loops(maps, tuple(type.shape for type in types)).shape
    # An operand that is broadcast is too small to decide the layout of the others.
    if any(extent != 1 and loop not in maps[lead].used for loop, extent in enumerate(extents)):
        return None
    over = static(maps[lead].positions[dim] for dim in layout.rows)
    if over is None or any(iterators[loop] != "parallel" for loop in over):
        return None
    kept = [loop for loop in range(len(iterators)) if loop not in over[1:]]
    index, count = AffineMap.identity(len(kept) + 1).results, len(over)
    layouts, new_maps = {}, []
    for at, map in enumerate(maps):
        loops, lane = list(map.positions), []
        if at >= inputs or not map.used.isdisjoint(over):
            start = loops.index(over[0]) if over[0] in loops else len(loops)
            if tuple(loops[start : start + count]) != over:
                return None
            layouts[at] = Layout.in_lanes(len(loops), range(start, start + count), *layout.tiles)
            del loops[start + 1 : start + count]
            lane = [index[-1]]
        results = [0 if loop is None else index[kept.index(loop)] for loop in loops]
        new_maps.append(AffineMap(len(index), [*results, *lane]))
    kinds = (*(iterators[loop] for loop in kept), "parallel")
    numbers = {loop: number for number, loop in enumerate(kept) if loop not in over}
    return Nest(layouts, tuple(new_maps), kinds, numbers)


def extract_slice(op: tensor.ExtractSlice, lead: int, layout: Layout) -> Passage | None:
    """A slice that takes every row, such as the queries out of a joint projection."""
    offsets, sizes, strides = map(static, (op.offsets, op.sizes, op.strides))
    if offsets is None or sizes is None or strides is None or op.type.shape != sizes or 0 in sizes:
        return None
    rows, whole = layout.rows, static_shape(op.source.type)
    if any((offsets[dim], sizes[dim], strides[dim]) != (0, whole[dim], 1) for dim in rows):
        return None

    def make(build: Builder, operands: Sequence[Value]) -> list[Value]:
        starts = [*offsets[: rows.start + 1], *offsets[rows.stop :], 0]
        steps = [*strides[: rows.start + 1], *strides[rows.stop :], 1]
        return [build.extract_slice(operands[0], starts, layout.shape(sizes), steps)]

    return Passage({lead: layout}, [layout], make)
