"""matmul(a, b) -> slice(matmul(pad(a), pad(b))), and the same for a convolution's channels."""

from __future__ import annotations

from collections.abc import Mapping

from padfold.indexing.padding import round_up
from padfold.ir import Builder, Value, linalg
from padfold.patterns.pad import neutral
from padfold.patterns.pad.axes import NOT_PLAIN, is_plain
from padfold.patterns.pad.contractions import misaligned_loops
from padfold.patterns.pad.masks import masked
from padfold.patterns.pad.operands import (
    Grown,
    Made,
    Widener,
    along,
    border_of,
    cut_back,
    is_overwritten,
    lane_of,
)
from padfold.rewriting.pattern import Declined, Outcome, pattern


@pattern
def align(op: linalg.Structured, build: Builder, *, multiple: int, made: Made) -> Outcome:
    extents = misaligned_loops(op, multiple)
    if not extents:
        return Declined("it is no matmul or convolution, or it is aligned", quiet=True)
    if not is_plain(op):
        return NOT_PLAIN
    loops = {loop: Grown(n, round_up(n, multiple)) for loop, n in extents.items()}
    return widen(op, build, loops, made)


def widen(
    op: linalg.Structured,
    build: Builder,
    loops: Mapping[int, Grown],
    made: Made,
    eager_mask: bool = False,
) -> Outcome:
    """`op` on longer loops, cut back. The loops are static, and none is part of a window."""
    operands, maps, olds = op.operands, op.maps, op.results
    first, growths = len(operands) - len(olds), [along(map, loops) for map in maps]

    def preferred(operand: int) -> neutral.Choices:
        """Lanes that are there already cost nothing, and a second pad merges with the first."""
        value = operands[operand]
        known = [lane_of(value, growths[operand]), None if eager_mask else border_of(value)]
        return list(filter(None, known))

    plan = neutral.plan(op, dict.fromkeys(loops, True), preferred, eager_mask=eager_mask)
    if isinstance(plan, Declined):
        return plan
    widener = Widener(build, op, made)
    padded: list[Value] = []
    for position, (value, map, growth) in enumerate(zip(operands, maps, growths, strict=True)):
        if not growth:
            padded.append(value)
        elif is_overwritten(op, position) and not plan.masks:
            padded.append(widener.empty(value, growth))
        else:
            dims = [d for d in growth if map.positions[d] in plan.guarded]
            padded.append(widener(value, growth, plan.values[position], dims))
    if plan.masks:
        limits = {r: {loop: loops[loop].real for loop in mask} for r, mask in plan.masks.items()}
        results = masked(build, op, padded, limits)
    else:
        results = build.reapplied(op, padded)
    parts = zip(results, growths[first:], olds, strict=True)
    return [cut_back(build, new, growth, old) for new, growth, old in parts]
