"""What the padded lanes of a value are known to hold."""

from __future__ import annotations

from padfold.analysis.bounds import is_positive, same_size
from padfold.analysis.scalars import same_bits, uniform
from padfold.ir import Constant, Size, Value, linalg, size_of, tensor
from padfold.ir.shapes import extent_of
from padfold.patterns.pad import neutral, standard
from padfold.patterns.pad.axes import axes_of
from padfold.patterns.pad.masks import limits_of

# How many definitions one question looks through, so that long chains stay linear.
_DEPTH = 16


def cut_dims(value: Value, whole: Value) -> list[int]:
    """The dimensions in which `value` is not known to be as long as `whole`."""
    short, long = value.type.shape, whole.type.shape
    if None not in short and None not in long:
        return [dim for dim, extent in enumerate(short) if extent != long[dim]]
    dims = range(len(short))
    return [dim for dim in dims if not same_size(extent_of(value, dim), extent_of(whole, dim))]


class Borders:
    """Answers for one state of the module."""

    def __init__(self) -> None:
        self._known: dict[tuple[Value, int, Size], Constant | None] = {}

    def held(self, value: Value, dim: int, start: Size, depth: int = _DEPTH) -> Constant | None:
        """What every element holds whose index in `dim` is `start` or more."""
        key = value, dim, start
        if key not in self._known:
            self._known[key] = uniform(value) or (self._find(*key, depth - 1) if depth else None)
        return self._known[key]

    def _find(self, value: Value, dim: int, start: Size, depth: int) -> Constant | None:
        op = value.op
        if op is None:
            return None
        if isinstance(op, tensor.Pad):
            return self._of_pad(op, dim, start, depth)
        for axis, (operands, results) in axes_of(op).items():
            if (value.index, dim) not in results:
                continue
            if isinstance(op, linalg.Structured):
                return self._of_loop(op, value.index, axis, start, depth)
            if len(operands) == 1 and not op.is_elementwise:
                return self.held(op.operands[0], operands[0][1], start, depth)
        return None

    def _of_pad(self, pad: tensor.Pad, dim: int, start: Size, depth: int) -> Constant | None:
        border = pad.border and pad.border.constant
        if border is None or pad.low[dim] != 0:
            return None
        if _reaches(start, extent_of(pad.source, dim)):
            return border
        return border if same_bits(self.held(pad.source, dim, start, depth), border) else None

    def _of_loop(
        self, op: linalg.Structured, result: int, loop: int, start: Size, depth: int
    ) -> Constant | None:
        maps, first = op.maps, len(op.inputs)
        written_once = maps[first + result].is_permutation
        mask = limits_of(op.body.yielded[result]) if written_once else None
        if mask and loop in mask[0]:
            limit = size_of(mask[0][loop])
            # The comparison is unsigned, so no index reaches a negative limit.
            if _reaches(start, limit) and (same_size(start, limit) or is_positive(limit + 1)):
                return mask[1].constant
        operands, needed = op.operands, standard.needed(op, result)
        known: list[Constant | None] = [None] * len(maps)
        # Operands without the loop are quick to ask about, and one unknown often ends the search.
        for n in sorted(range(len(maps)), key=lambda n: loop in maps[n].positions):
            if loop in (positions := maps[n].positions):
                if op.reads(n) or n == first + result:
                    known[n] = self.held(operands[n], positions.index(loop), start, depth)
            else:
                known[n] = uniform(operands[n])
            if known[n] is None and n in needed:
                return None
        # An init that is written again and again holds its first value only by induction.
        for operand in range(first, len(maps)):
            if operand != first + result and not maps[operand].is_permutation:
                known[operand] = None
        if not any(known) or not (written_once or known[first + result]):
            return None
        yielded = neutral.yielded(op, known, result)
        return yielded if written_once or same_bits(yielded, known[first + result]) else None


def _reaches(start: Size, end: Size) -> bool:
    gap = start - end
    return gap >= 0 if isinstance(gap, int) else same_size(start, end)
