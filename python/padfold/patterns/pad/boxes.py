"""The box that an op is padded to: the new extents of its loops, and so of its operands."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from padfold.analysis.bounds import is_positive, upper_bound
from padfold.indexing.padding import rises, round_up, window_extent
from padfold.ir import AffineMap, Dim, Size, Value, linalg, loop_extents
from padfold.ir.dim import Node, leaves
from padfold.ir.shapes import extent_of
from padfold.patterns.pad.axes import LONGEST
from padfold.patterns.pad.operands import Grown, Growth
from padfold.rewriting.pattern import Declined


def loop_box(op: linalg.Structured, multiples: Mapping[int, int]) -> dict[int, Grown] | Declined:
    """Each of these loops, at its smallest constant bound rounded up to its multiple."""
    extents, box = loop_extents(op), {}
    if not all(_fits(value, map, extents) for value, map in zip(op.operands, op.maps, strict=True)):
        return Declined("its operands' extents do not fit its loops")
    for loop, multiple in multiples.items():
        real = extents[loop]
        # Every operand that has the loop has its extent, so the best of their bounds holds.
        bounds = [
            bound
            for value, map in zip(op.operands, op.maps, strict=True)
            for dim, position in enumerate(map.positions)
            if position == loop and (bound := upper_bound(extent_of(value, dim))) is not None
        ]
        if not bounds and multiple == 1:
            return Declined(f"loop {loop} has no constant bound, and no multiple to round up to")
        box[loop] = Grown(real, round_up(max(min(bounds), 0) if bounds else real, multiple))
    return box


def _fits(value: Value, map: AffineMap, loops: Sequence[Size]) -> bool:
    """False if known extents show a mismatch, which types hid and padding would bring to light."""
    first, last = [0] * len(loops), [extent - 1 for extent in loops]
    for dim, (loop, *ends) in enumerate(zip(map.positions, map(*first), map(*last), strict=True)):
        extent = extent_of(value, dim)
        if not isinstance(extent, int):
            continue
        if loop is not None and isinstance(loops[loop], int) and loops[loop] != extent:
            return False
        reached = [end for end in ends if isinstance(end, int) and loop is None and 0 not in loops]
        if extent < 0 or not all(0 <= end < extent for end in reached):
            return False
    return True


def lengthened(box: Growth) -> dict[int, bool]:
    """The loops that gain iterations, each with whether it then has a real one too."""
    return {
        # Rounding up at run time leaves an empty loop empty.
        loop: isinstance(padded, Dim) or is_positive(real)
        for loop, (real, padded) in box.items()
        if real != padded
    }


def operand_box(
    op: linalg.Structured, value: Value, map: AffineMap, box: Growth
) -> dict[int, Grown] | Declined:
    """The dimensions of an operand that depend on the box's loops, with their new extents."""
    loops = [box[n].padded if n in box else real for n, real in enumerate(loop_extents(op))]
    growth = {}
    for dim, (index, loop) in enumerate(zip(map.results, map.positions, strict=True)):
        used = {leaf.position for leaf in leaves(index)} & box.keys()
        real = extent_of(value, dim)
        if loop is not None and loop in box:
            growth[dim] = Grown(
                box[loop].real if isinstance(box[loop].real, int) else real, loops[loop]
            )
        elif used:
            longer = any(box[n].real != box[n].padded for n in used)
            if longer and not rises(index):
                return Declined(f"the index {index} does not rise with its loops")
            bound = upper_bound(real)
            room = real if bound is None else bound
            growth[dim] = Grown(real, window_extent(index, loops, room) if longer else room)
    if any(n >= LONGEST for _, padded in growth.values() for n in _numbers(padded)):
        return Declined("a padded extent would not fit 64 bits")
    return growth


def _numbers(size: Size) -> Iterator[int]:
    """The magnitude of each constant and factor in a size."""
    if isinstance(size, int):
        yield abs(size)
        return
    yield from (abs(number) for number in (size.constant, *size.terms.values()))
    for term in size.terms:
        if isinstance(term, Node):
            yield from (*_numbers(term.left), *_numbers(term.right))
