"""op(unpack(x)) -> unpack(op(x)), for ops that treat each row of a tensor on its own.

Bias, activation, residual, normalization and softmax then run on tiles, one row per lane, and the
next product finds its operand packed. A sum along a row keeps its order, yet is vectorized.
"""

from __future__ import annotations

from functools import lru_cache

from padfold.hints import NamedTuple
from padfold.ir import AffineMap, Builder, Type, Value, linalg, tensor
from padfold.ir.view import static
from padfold.packing.lanes import Rows, from_lanes, held, in_lanes, static_shape
from padfold.packing.products import ELEMENTS, annotations_of, bare_loops
from padfold.rewriting.pattern import Declined, Outcome, pattern

_STAYS_PLAIN = Declined("it does not treat each packed row on its own", quiet=True)


class _Nest(NamedTuple):
    """A loop nest whose loops over rows have become one over tiles and a last one over lanes."""

    rows: tuple[Rows | None, ...]
    """Per operand. None for one that is the same for every row."""
    maps: tuple[AffineMap, ...]
    iterators: tuple[str, ...]
    numbers: dict[int, int]
    """The new number of each loop that is not over the rows."""


@pattern
def stay_packed(op: linalg.Structured, build: Builder) -> Outcome:
    operands, inputs = op.operands, len(op.inputs)
    found = [held(value) for value in operands[:inputs]]
    if not any(found):
        return _STAYS_PLAIN
    types, maps, iterators = tuple(value.type for value in operands), op.maps, op.iterators
    nests = (x and _nest(types, maps, iterators, inputs, at, x.rows) for at, x in enumerate(found))
    nest = next(filter(None, nests), None)
    if nest is None or not _suits_any_lane(op, nest):
        return _STAYS_PLAIN
    packed = []
    for at, (value, rows) in enumerate(zip(operands, nest.rows, strict=True)):
        if rows is None:
            packed.append(value)
        elif at >= inputs and not op.reads(at):
            packed.append(build.empty(rows.packed(value.type.shape), value.type.element))
        else:
            packed.append(in_lanes(build, value, rows, found[at] if at < inputs else held(value)))

    def body(*elements: Value) -> tuple[Value, ...]:
        return build.inline(op.body, elements, lambda loop: build.loop_index(nest.numbers[loop]))

    results = build.generic(packed[:inputs], packed[inputs:], nest.maps, nest.iterators, body)
    return [
        from_lanes(build, result, rows, static_shape(type))
        for result, rows, type in zip(results, nest.rows[inputs:], types[inputs:], strict=True)
        if rows is not None
    ]


def _suits_any_lane(op: linalg.Structured, nest: _Nest) -> bool:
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
    rows: Rows,
) -> _Nest | None:
    """The nest that takes operand `lead` with these `rows` in lanes, if there is one."""
    extents: dict[int, int | None] = {}
    for type, map in zip(types, maps, strict=True):
        if type.kind in ("memref", "other") or not type.is_static or type.encoding is not None:
            return None
        if bare_loops(map, type) is None or str(type.element) not in (*ELEMENTS, "i1"):
            return None
        extents |= {x: n for x, n in zip(map.positions, type.shape, strict=True) if x is not None}
    # An operand that is broadcast is too small to decide the layout of the others.
    if any(extent != 1 and loop not in maps[lead].used for loop, extent in extents.items()):
        return None
    over = static(maps[lead].positions[rows.start : rows.stop])
    if over is None or any(iterators[loop] != "parallel" for loop in over):
        return None
    kept = [loop for loop in range(len(iterators)) if loop not in over[1:]]
    index, count = AffineMap.identity(len(kept) + 1).results, len(over)
    all_rows: list[Rows | None] = []
    new_maps = []
    for at, map in enumerate(maps):
        loops = list(map.positions)
        if at < inputs and map.used.isdisjoint(over):
            all_rows.append(None)
            lane = []
        else:
            start = loops.index(over[0]) if over[0] in loops else len(loops)
            if tuple(loops[start : start + count]) != over:
                return None
            all_rows.append(Rows(start, start + count, rows.lanes))
            del loops[start + 1 : start + count]
            lane = [index[-1]]
        results = [0 if loop is None else index[kept.index(loop)] for loop in loops]
        new_maps.append(AffineMap(len(index), [*results, *lane]))
    kinds = (*(iterators[loop] for loop in kept), "parallel")
    numbers = {loop: number for number, loop in enumerate(kept) if loop not in over}
    return _Nest(tuple(all_rows), tuple(new_maps), kinds, numbers)


@pattern
def slice_in_lanes(op: tensor.ExtractSlice, build: Builder) -> Outcome:
    """A slice that takes every row, such as the queries out of a joint projection."""
    found = held(op.source)
    if found is None:
        return _STAYS_PLAIN
    offsets, sizes, strides = map(static, (op.offsets, op.sizes, op.strides))
    if offsets is None or sizes is None or strides is None or op.type.shape != sizes or 0 in sizes:
        return _STAYS_PLAIN
    rows = found.rows
    start, stop, _ = rows
    whole = zip(offsets, sizes, strides, static_shape(op.source.type), strict=True)
    if any(part != (0, part[3], 1, part[3]) for part in list(whole)[start:stop]):
        return _STAYS_PLAIN
    part = build.extract_slice(
        in_lanes(build, op.source, rows, found),
        [*offsets[: start + 1], *offsets[stop:], 0],
        rows.packed(sizes),
        [*strides[: start + 1], *strides[stop:], 1],
    )
    return from_lanes(build, part, rows, sizes)
