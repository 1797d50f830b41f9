"""A weight that is computed from narrow integers and scales. The narrow tensors are packed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from padfold.analysis.products import Access, Group, annotations_of, bare_loops, only_moves
from padfold.indexing.loop_splits import consecutive
from padfold.ir import AffineMap, Builder, Value, linalg, shape_of, tensor
from padfold.ir.dim import ceil_div
from padfold.ir.view import static
from padfold.patterns.pack.layouts import Layout, enter
from padfold.patterns.reshaping import collapse


class Scaled(NamedTuple):
    op: linalg.Structured
    """It computes each element of the weight."""
    n: int
    """Its loop along N."""
    k: Group
    """Its loops along K, the outermost first."""
    extents: tuple[int, ...]

    def tiles(self, build: Builder, columns: int, part: range) -> Value:
        """The tiles `part` of `[N / columns, K, columns]`."""
        weight = self.in_layout(build, (columns,), part)
        return collapse(build, weight, consecutive([1, len(self.k), 1]), shape_of(weight))

    def in_layout(self, build: Builder, tiles: Sequence[int], part: range | None = None) -> Value:
        """`[N / tile, K..., tile]`. A second tile is along the last loop of K, and comes last."""
        op, outer = self.op, (self.n, *self.k)
        tiled = dict(zip((self.n, self.k[-1]), tiles, strict=False))
        index = AffineMap.identity(len(outer) + len(tiles)).results
        inputs, maps = [], []
        for value, map in zip(op.inputs, op.maps, strict=False):
            loops = map.positions
            order = [loops.index(loop) for loop in outer if loop in loops]
            order += [dim for dim in range(len(loops)) if dim not in order]
            own = {loops.index(loop): tile for loop, tile in tiled.items() if loop in loops}
            if value.type.is_tensor:
                value = enter(build, value, Layout(tuple(order), (*own,), (*own.values(),)))
            if part is not None and self.n in loops and len(part) != value.type.shape[0]:
                rest = shape_of(value)[1:]
                value = build.extract_slice(
                    value, [part.start, *[0] * len(rest)], [len(part), *rest]
                )
            kept = (loops[dim] for dim in order)
            results = [index[outer.index(x)] if x is not None and x in outer else 0 for x in kept]
            results += [index[len(outer) + at] for at, loop in enumerate(tiled) if loop in loops]
            inputs.append(value)
            maps.append(AffineMap(len(index), results))
        shape = [ceil_div(self.extents[loop], tiled.get(loop, 1)) for loop in outer]
        shape[0] = shape[0] if part is None else len(part)
        dest = build.empty([*shape, *tiles], op.type.element)
        maps.append(AffineMap.identity(len(index)))
        return build.generic(
            inputs, [dest], maps, ["parallel"] * len(index), lambda *x: build.inline(op.body, x)
        )[0]


def scaled_factor(factor: Access, n: Group, k: Group) -> Scaled | None:
    """The op that widens integers to this factor of a product, seen through moves and reshapes."""
    value, along = factor.value, factor.loops
    if along is None or len(n) != 1 or set(along) != {*n, *k} or not k:
        return None
    # Per dimension of `value`: its place among N and then K. Places are compared as sequences.
    places = [None if x is None else ((*n, *k).index(x),) for x in factor.map.positions]
    ranks: list[tuple[int, ...] | None] = list(places)
    while True:
        op = value.op
        if isinstance(op, tensor.CollapseShape):
            groups = zip(ranks, op.reassociation, strict=True)
            ranks = [rank and (*rank, dim) for rank, group in groups for dim in group]
        elif isinstance(op, linalg.Structured) and only_moves(op) and op.maps[0].is_permutation:
            reads, writes = op.maps
            if op.operands[0].type.element != op.type.element or not writes.is_permutation:
                return None
            ranks = [ranks[writes.positions.index(loop)] for loop in reads.positions]
        else:
            break
        value = op.operands[0]
    if not isinstance(op, linalg.Structured) or not _widens_integers(op):
        return None
    extents, written = static(op.loop_shape), static(op.maps[-1].positions)
    if extents is None or written is None:
        return None
    ranked = sorted((rank, x) for rank, x in zip(ranks, written, strict=True) if rank)
    across = [loop for rank, loop in ranked if rank[0] == 0 and extents[loop] > 1]
    down = tuple(loop for rank, loop in ranked if rank[0] > 0 and extents[loop] > 1)
    return Scaled(op, across[0], down, extents) if len(across) == 1 and down else None


def _widens_integers(op: linalg.Structured) -> bool:
    if len(op.results) != 1 or not op.is_parallel or not op.on_tensors or annotations_of(op):
        return False
    if (
        not op.maps[-1].is_permutation
        or op.reads(len(op.inputs))
        or op.type.element.kind != "float"
    ):
        return False
    # The body also runs on the zeros that fill the last tile.
    if any(x.may_trap or x.may_poison or x.name == "linalg.index" for x in op.body.ops[:-1]):
        return False
    pairs = list(zip(op.inputs, op.maps, strict=False))
    if any(x.type.encoding or bare_loops(map, x.type) is None for x, map in pairs):
        return False
    whole = [x.type.element for x, map in pairs if len(map.used) == map.dims]
    return bool(whole) and all(element.bits <= 8 for element in whole)
