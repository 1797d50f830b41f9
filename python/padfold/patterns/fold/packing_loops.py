"""A packing loop over a constant -> the packed constant."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import prod
from typing import NamedTuple, cast

from padfold.analysis.bounds import Facts
from padfold.analysis.maps import linear_form
from padfold.analysis.scalars import zero_of
from padfold.indexing.moves import gather_plan, reach
from padfold.indexing.padding import clipped, counter_at, trip_count
from padfold.ir import Builder, Constant, Dim, Size, Value, control, linalg, tensor
from padfold.ir.affine import Variable, loops
from padfold.ir.dim import evaluate, leaves
from padfold.ir.view import static
from padfold.patterns.fold.folder import Folder
from padfold.rewriting.pattern import Declined, Outcome, pattern

_NO_PACKING = Declined("it is no packing loop over a constant", quiet=True)
_UNPACKED = Declined("the loop does not store one whole tile per iteration, in order")
_TOO_MANY = Declined("one dimension has too many tiles")
# Each edge of the grid is checked tile by tile, and an irregular one is built tile by tile.
_LONGEST_EDGE, _MOST_PIECES = 1 << 20, 1 << 12


class _Tile(NamedTuple):
    source: Value
    slices: Sequence[tensor.ExtractSlice]
    """From the source to the tile."""
    pad: tensor.Pad | None
    order: Sequence[int]


@pattern
def fold_packing(loop: control.For, build: Builder, *, folder: Folder) -> Outcome:
    nest, insert = _nest(loop)
    tile = _tile(insert.source, loop) if insert else None
    source = folder.known(tile.source) if tile else None
    if insert is None or tile is None or source is None or not loop.is_pure:
        return _NO_PACKING
    if tile.pad and tile.pad.kept_because:
        return Declined(tile.pad.kept_because)
    shape, levels = static(loop.type.shape), len(nest)
    border = tile.pad.border.constant if tile.pad and tile.pad.border else None
    if shape is None or 0 in shape or (tile.pad and border is None):
        return Declined("the packed shape or the padding value is not a constant")
    grid = _Grid(nest, shape[:levels])
    whole = [*loops(levels), *[0] * len(tile.order)]
    if [grid.size(offset) for offset in insert.offsets] != whole:
        return _UNPACKED
    if insert.sizes != (*[1] * levels, *shape[levels:]) or any(n != 1 for n in insert.strides):
        return _UNPACKED
    packed = _gather(grid, tile, source, border, shape)
    if isinstance(packed, Declined):
        return packed
    return folder.emit(build, loop, packed, [tile.source])


def _nest(loop: control.For) -> tuple[list[control.For], tensor.InsertSlice | None]:
    """Loops that hand one empty tensor down, and the insertion at the bottom."""
    nest = [loop]
    if len(loop.inits) != 1 or not isinstance(loop.inits[0].op, tensor.Empty):
        return nest, None
    while nest[-1].counter.type.kind == "index" and not nest[-1].attr("unsignedCmp"):
        body = nest[-1].body
        inner, carried = body.yielded[0].op, body.arguments[1]
        if isinstance(inner, tensor.InsertSlice) and inner.dest == carried:
            return nest, inner
        if not isinstance(inner, control.For) or inner.inits != (carried,):
            break
        nest.append(inner)
    return nest, None


def _tile(value: Value, loop: control.For) -> _Tile | None:
    """`value` as transposes of a pad of slices of a tensor from before the loop."""
    order, pad = list(range(value.type.rank)), None
    slices: list[tensor.ExtractSlice] = []
    while not value.dominates(loop):
        match op := value.op:
            case tensor.Cast() if op.source.type.is_tensor:
                pass
            case linalg.Transpose() if pad is None and not slices:
                order = [op.permutation[dim] for dim in order]
            case tensor.Pad() if pad is None and not slices and all(n == 0 for n in op.low):
                pad = op
            case tensor.ExtractSlice() if all(stride == 1 for stride in op.strides):
                slices.insert(0, op)
            case _:
                return None
        value = op.operands[0]
    return _Tile(value, slices, pad, order) if slices else None


class _Grid:
    """Sizes in a loop nest, over the leaves d0, d1, ...: the number of each loop's iteration."""

    def __init__(self, nest: Sequence[control.For], counts: Sequence[int]) -> None:
        self.counts, self._facts = counts, Facts()
        self._counters: dict[Value, Size] = {}
        self._trips: list[Size] = []
        for level, loop in enumerate(nest):
            lower, upper, step = map(self.size, (loop.lower, loop.upper, loop.step))
            trips: Size = counts[level]
            # A step that is not positive is undefined, and the counter then stays unknown.
            if isinstance(step, int) and step > 0:
                self._counters[loop.counter] = counter_at(loops(len(nest))[level], lower, step)
                trips = trip_count(lower, upper, step)
            # A trip that is not made leaves its tile undefined, so it may as well be made.
            self._trips.append(trips if _is_known(trips) else counts[level])

    def size(self, size: int | Value) -> Size:
        return evaluate(self._facts.expand(size), lambda x: self._counters.get(x, Dim.of(x)))

    def points(self, *sizes: Size) -> Iterator[Mapping[int, int]] | Declined:
        """The iterations of the loops that these sizes depend on."""
        if not all(map(_is_known, sizes)):
            return Declined("which tiles it packs is known only at run time")
        used = {leaf.position for size in sizes for leaf in leaves(size)}
        for level in reversed(range(len(self.counts))):
            if level in used:
                used.update(leaf.position for leaf in leaves(self._trips[level]))
        levels = sorted(used)
        if prod(self.counts[level] for level in levels) > _LONGEST_EDGE:
            return _TOO_MANY
        trips = product(*(range(self.counts[level]) for level in levels))
        points = (dict(zip(levels, trip, strict=True)) for trip in trips)
        return (at for at in points if all(at[n] < _at(self._trips[n], at) for n in levels))


def _is_known(size: Size) -> bool:
    return all(isinstance(leaf, Variable) for leaf in leaves(size))


def _at(size: Size, point: Mapping[int, int]) -> int:
    return evaluate(size, lambda loop: point[loop.position])


def _gather(
    grid: _Grid, tile: _Tile, source: Constant, border: Constant | None, shape: Sequence[int]
) -> Constant | Declined:
    """Lay the source out so that all tiles are equally large, gather them, and pad them."""
    rank, levels = len(source.shape), len(grid.counts)
    offsets: list[Size] = [0] * rank
    sizes: list[Size] = list(source.shape)
    dims = list(range(rank))
    for part in tile.slices:
        for dim, shift, length in zip(dims, part.offsets, part.sizes, strict=True):
            offsets[dim], sizes[dim] = offsets[dim] + grid.size(shift), grid.size(length)
        dims = [dims[kept] for kept in part.kept]
    dims = [dims[dim] for dim in tile.order]

    filler, box, steps = border or zero_of(source.type.element), [], []
    for dim, (offset, size) in enumerate(zip(offsets, sizes, strict=True)):
        points = grid.points(offset, size)
        if isinstance(points, Declined):
            return points
        tiles = [(point, _at(offset, point), _at(size, point)) for point in points]
        if not all(0 <= at <= at + n <= source.shape[dim] for _, at, n in tiles):
            return Declined("a tile lies outside the constant")
        box.append(max((n for *_, n in tiles), default=0))
        if box[dim] == 0:
            return Declined("the tiles have no elements")
        edge = _Edge(dim, grid.counts, tiles, box[dim], filler)
        spread = edge.regular(source, offset) or edge.side_by_side(source)
        if spread is None:
            return _TOO_MANY
        source = spread[0]
        # The loops of the gather are those of the nest, then those within a tile.
        steps.append([*spread[1], *(int(own == dim) for own in dims)])
    strides = static(gather_plan(source.shape, [0] * rank, steps, levels + len(dims))[1])
    if strides is None or any(box[d] > n for d, n in zip(dims, shape[levels:], strict=True)):
        return _UNPACKED
    tiled = source.gathered([*grid.counts, *(box[d] for d in dims)], 0, strides)
    return _grown(tiled, shape, filler)


class _Edge(NamedTuple):
    """The tiles along one dimension of the source.

    Each method lays that dimension out so that every tile is a whole box, and gives the distance
    that a trip of each loop moves the box.
    """

    dim: int
    counts: Sequence[int]
    tiles: Sequence[tuple[Mapping[int, int], int, int]]
    """Each iteration, with its offset and size."""
    box: int
    filler: Constant

    def regular(self, source: Constant, offset: Size) -> tuple[Constant, list[int]] | None:
        """If the steps are constant and only the source's end clips a tile, a pad is enough."""
        form = linear_form(offset)
        if form is None or any(by < 0 for by in form.steps.values()):
            return None
        start, limit = form.start, max(at + n for _, at, n in self.tiles)
        if start < 0 or any(n != clipped(at, self.box, limit) for _, at, n in self.tiles):
            return None
        steps = [form.steps.get(level, 0) for level in range(len(self.counts))]
        travel = cast("int", reach(0, steps, self.counts)[1])
        return self._part(source, start, limit - start, travel + self.box), steps

    def side_by_side(self, source: Constant) -> tuple[Constant, list[int]] | None:
        """Otherwise each tile is padded by itself, and they follow each other in loop order."""
        used = self.tiles[0][0].keys()
        counts = [count if level in used else 1 for level, count in enumerate(self.counts)]
        if prod(counts) > _MOST_PIECES:
            return None
        places = {tuple(point.values()): (at, n) for point, at, n in self.tiles}
        first, *others = (
            self._part(source, *places.get(trips, (0, 0)), self.box)
            for trips in product(*(range(counts[level]) for level in used))
        )
        steps = [(n in used) * prod(counts[n + 1 :]) * self.box for n in range(len(counts))]
        return first.concatenated(others, self.dim), steps

    def _part(self, source: Constant, start: int, size: int, extent: int) -> Constant:
        offsets, shape = [0] * len(source.shape), list(source.shape)
        offsets[self.dim], shape[self.dim] = start, size
        part = source.sliced(offsets, shape, [1] * len(shape))
        shape[self.dim] = extent
        return _grown(part, shape, self.filler)


def _grown(constant: Constant, shape: Sequence[int], border: Constant) -> Constant:
    high = [new - old for old, new in zip(constant.shape, shape, strict=True)]
    return constant.padded([0] * len(high), high, border) if any(high) else constant


PATTERNS = [fold_packing]
