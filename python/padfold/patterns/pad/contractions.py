"""Which ops are matmuls and convolutions, which of their loops to align, and how many there are."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from math import prod
from typing import NamedTuple

from padfold.analysis.bodies import multiply_add
from padfold.analysis.maps import window_loops
from padfold.analysis.products import PACKED_PRODUCTS
from padfold.ir import AffineMap, Op, linalg
from padfold.patterns.pad.masks import is_mask


def aligned_loops(op: linalg.Structured) -> tuple[int, ...]:
    """M, N and K of a matmul, the channels of a convolution, and nothing of any other op."""
    if op.is_parallel or op.name in PACKED_PRODUCTS or (found := multiply_add(op)) is None:
        return ()
    return _aligned_loops(op.maps, isinstance(op, linalg.Generic)) if found.term.only_widens else ()


@lru_cache(maxsize=1024)
def _aligned_loops(maps: tuple[AffineMap, ...], is_generic: bool) -> tuple[int, ...]:
    factors = [map for map in maps[:-1] if map.results]
    if len(factors) != 2:
        return ()
    left, right, out = factors[0].used, factors[1].used, maps[-1].used
    if windows := window_loops(maps):
        image, filter = (left, right) if None in factors[0].positions else (right, left)
        depth = (image & filter) - out - windows
        # Without input channels to sum over it is depthwise, and its one channel is in all three.
        kinds = [depth, (filter & out) - image] if depth else [image & filter & out]
        kinds = [kind - windows for kind in kinds]
    else:
        kinds = [(left & out) - right, (right & out) - left, (left & right) - out]
        if is_generic and not all(kinds):
            return ()
    # Of several loops of one kind, the outer ones are batches.
    return tuple(sorted(max(kind) for kind in kinds if kind))


def misaligned_loops(op: linalg.Structured, multiple: int) -> dict[int, int]:
    """The static extents that are to be multiples and are not, by loop."""
    loops = aligned_loops(op)
    shape = op.loop_shape if loops else ()
    return {loop: extent for loop in loops if (extent := shape[loop]) and extent % multiple}


class Census(NamedTuple):
    aligned: int
    misaligned: Sequence[str]
    """The name of each op that is not aligned."""
    pads: int
    slices: int
    masks: int
    arithmetic: int
    """Multiply-adds in matmuls and convolutions. A dynamic extent counts as 1."""

    @staticmethod
    def of(ops: Sequence[Op], multiple: int) -> Census:
        names = [op.name for op in ops]
        nests = [op for op in ops if isinstance(op, linalg.Structured)]
        products = [op for op in nests if aligned_loops(op)]
        misaligned = [op.name for op in products if misaligned_loops(op, multiple)]
        return Census(
            len(products) - len(misaligned),
            misaligned,
            names.count("tensor.pad"),
            names.count("tensor.extract_slice"),
            sum(map(is_mask, nests)),
            sum(prod(1 if n is None else n for n in op.loop_shape) for op in products),
        )

    def figures(self, before: Census) -> dict[str, int | float]:
        growth = self.arithmetic / before.arithmetic - 1 if before.arithmetic else 0
        return {
            "ops aligned": len(before.misaligned) - len(self.misaligned),
            "ops already aligned": before.aligned,
            "ops declined": len(self.misaligned),
            "pads in the input": before.pads,
            "pads left at run time": self.pads,
            "slices in the input": before.slices,
            "slices left at run time": self.slices,
            "masks added": self.masks - before.masks,
            "arithmetic growth in percent": round(100 * growth, 1),
        }
