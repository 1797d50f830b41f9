"""Reassociations: which dimensions of a longer shape make up each dimension of a shorter one."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, pairwise
from operator import mul
from typing import TypeAlias

from padfold.ir.dim import Size, product

Groups: TypeAlias = tuple[tuple[int, ...], ...]


def collapsed(shape: Sequence[Size], groups: Groups) -> tuple[Size, ...]:
    return tuple(product(shape[dim] for dim in group) for group in groups)


def reassociate(long: Sequence[Size], short: Sequence[Size]) -> Groups | None:
    """The groups that collapse `long` to `short`, or None if none are known to."""
    groups: list[tuple[int, ...]] = []
    start = 0
    for extent in short:
        stops = range(start + 1, len(long) + 1)
        stop = next((stop for stop in stops if product(long[start:stop]) == extent), None)
        if stop is None:
            return None
        groups.append(tuple(range(start, stop)))
        start = stop
    if any(extent != 1 for extent in long[start:]):
        return None
    if groups:
        groups[-1] += tuple(range(start, len(long)))
    return tuple(groups)


def waypoint(source: Sequence[Size], target: Sequence[Size]) -> tuple[Size, ...]:
    """The shape to collapse `source` to, then expand to `target`. They differ in unit extents."""
    if reassociate(source, target) is not None:
        return tuple(target)
    if reassociate(target, source) is not None:
        return tuple(source)
    return tuple(extent for extent in source if extent != 1)


def common_shape(source: Sequence[int], target: Sequence[int]) -> tuple[int, ...]:
    """The longest shape without unit extents that both collapse to. They have equal products."""
    ends = [set(accumulate(shape, mul)) for shape in (source, target)]
    cuts = [1, *sorted(ends[0] & ends[1] - {0, 1})]
    return tuple(end // start for start, end in pairwise(cuts))


def compose_groups(coarse: Groups, fine: Groups) -> Groups:
    """The one collapse that does `fine`, then `coarse`."""
    return tuple(tuple(dim for part in group for dim in fine[part]) for group in coarse)


def settle(sizes: Sequence[Size], equal: Sequence[Size]) -> tuple[Size, ...]:
    """`sizes` in the terms of `equal`, which has the same product, where that determines them."""
    known = [product(n for n in side if isinstance(n, int)) for side in (sizes, equal)]
    ours, theirs = ([n for n in side if not isinstance(n, int)] for side in (sizes, equal))
    if len(ours) == len(theirs) == 1 and known[0] == known[1] != 0:
        return tuple(size if isinstance(size, int) else theirs[0] for size in sizes)
    return tuple(sizes)
