"""Splits loops in place into several, which keeps the order of the iterations."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, pairwise

from padfold.indexing.reassociation import Groups
from padfold.ir.affine import AffineMap, loops
from padfold.ir.dim import Size


def consecutive(counts: Sequence[int]) -> Groups:
    """Groups of these lengths."""
    return tuple(tuple(range(*ends)) for ends in pairwise(accumulate(counts, initial=0)))


def joining(dims: range, rank: int) -> Groups:
    """The reassociation that makes one dimension of `dims`."""
    return consecutive([*[1] * dims.start, len(dims), *[1] * (rank - dims.stop)])


def joined_index(parts: Sequence[Size], extents: Sequence[Size]) -> Size:
    """The counter of a loop, from those of the loops of `extents` that it was split into."""
    index = parts[0]
    for part, extent in zip(parts[1:], extents[1:], strict=True):
        index = index * extent + part
    return index


def split_map(map: AffineMap, split: Groups) -> tuple[AffineMap, Groups] | None:
    """`map` once loop `n` has become the loops `split[n]`, and how to expand its operand.

    None if a loop that splits is part of a larger expression.
    """
    new = loops(sum(len(group) for group in split))
    renamed = map(*(new[group[0]] for group in split))
    results: list[Sequence[Size]] = []
    for old, result, loop in zip(map.results, renamed, map.positions, strict=True):
        if loop is not None:
            results.append([new[part] for part in split[loop]])
        elif any(len(split[used]) > 1 for used in AffineMap(map.dims, [old]).used):
            return None
        else:
            results.append([result])
    flat = (result for group in results for result in group)
    return AffineMap(len(new), flat), consecutive([len(group) for group in results])
