"""Constant bounds of a program's sizes, through slices, index arithmetic and loop ranges.

Index arithmetic is taken not to wrap, as in MLIR's affine ops.
"""

from __future__ import annotations

from collections.abc import Hashable
from functools import reduce

from padfold.indexing.bounds import Bounds, Range, counter_range
from padfold.ir import Dim, Op, Size, Value, control, linalg, size_of, tensor
from padfold.ir.dim import OPERATORS, evaluate, leaves, maximum, minimum
from padfold.ir.shapes import Extent, extent_of

# How many definitions one question looks through, so that long chains stay linear.
_DEPTH = 24
_BINARY = {
    "arith.addi": lambda left, right: left + right,
    "arith.subi": lambda left, right: left - right,
    "arith.muli": OPERATORS["mul"],
    "arith.minsi": minimum,
    "arith.maxsi": maximum,
}
_DIVISIONS = {"arith.floordivsi": "floordiv", "arith.ceildivsi": "ceildiv"}
# These mean the same as the above, and as an affine map, on operands that are not negative.
_NATURAL = {
    "arith.divsi": "floordiv",
    "arith.divui": "floordiv",
    "arith.ceildivui": "ceildiv",
    "arith.remsi": "mod",
    "arith.remui": "mod",
    "arith.minui": "min",
    "arith.maxui": "max",
}


def upper_bound(size: Size | Value) -> int | None:
    facts = Facts()
    expanded = facts.expand(size)
    bound = Bounds(facts.ranges).upper(expanded)
    return bound if isinstance(bound, int) else None


def is_positive(size: Size | Value) -> bool:
    bound = upper_bound(-size_of(size))
    return bound is not None and bound < 0


def same_size(first: Size | Value, second: Size | Value) -> bool:
    """Whether two sizes are known to be equal."""
    if isinstance(first, int) and isinstance(second, int):
        return first == second
    first, second = size_of(first), size_of(second)
    if first == second:
        return True
    facts = Facts()
    return facts.expand(first) == facts.expand(second)


class Facts:
    """Rewrites sizes over loop counters and unknowns, and collects the ranges of those."""

    def __init__(self) -> None:
        self.ranges: dict[Hashable, Range] = {}
        self._expanded: dict[Hashable, Size] = {}

    def expand(self, size: Size | Value, depth: int = _DEPTH) -> Size:
        return evaluate(size_of(size), lambda leaf: self._leaf(leaf, depth - 1))

    def _leaf(self, leaf: Value | Extent, depth: int) -> Size:
        if leaf not in self._expanded:
            found = self._define(leaf, depth) if depth > 0 else None
            if found is None:
                found = Range(0 if isinstance(leaf, Extent) else None)
            if isinstance(found, Range):
                self.ranges[leaf] = found
                found = Dim.of(leaf)
            self._expanded[leaf] = found
        return self._expanded[leaf]

    def _define(self, leaf: Value | Extent, depth: int) -> Size | Range | None:
        if isinstance(leaf, Extent):
            if (listed := _listed(leaf)) is not None:
                return self.expand(listed, depth)
            extent = extent_of(carried_init(leaf.value) or leaf.value, leaf.dim)
            return None if extent == Dim.of(leaf) else self.expand(extent, depth)
        if leaf.op is not None:
            return self._result(leaf.op, depth)
        loop = leaf.block.parent
        if not isinstance(loop, control.For) or leaf.index > 0 or loop.attr("unsignedCmp"):
            return None
        lower, upper, step = (self.expand(bound, depth) for bound in loop.operands[:3])
        return None if isinstance(step, int) and step <= 0 else counter_range(lower, upper, step)

    def _result(self, op: Op, depth: int) -> Size | Range | None:
        name = op.name
        if name in ("affine.min", "affine.max"):
            try:
                results = op.attr("map")(*(self.expand(value, depth) for value in op.operands))
            except ZeroDivisionError:
                return None
            size: Size = reduce(minimum if name == "affine.min" else maximum, results)
            return _small(size)
        if name == "arith.index_cast" and op.operands[0].type.bits == op.type.bits:
            return self.expand(op.operands[0], depth)
        if name == "arith.select":
            return self._select(op, depth)
        if name not in _BINARY and name not in _DIVISIONS and name not in _NATURAL:
            return None
        left, right = (self.expand(value, depth) for value in op.operands)
        if name in _BINARY:
            return _small(_BINARY[name](left, right))
        operator = _DIVISIONS.get(name) or _NATURAL[name]
        if operator not in ("min", "max") and not (isinstance(right, int) and right > 0):
            return None
        natural = [side for side in (left, right) if Bounds(self.ranges).at_least(side, 0)]
        if name in _DIVISIONS or len(natural) == 2:
            return _small(OPERATORS[operator](left, right))
        return Range(0, natural[0]) if operator == "min" and natural else None

    def _select(self, op: Op, depth: int) -> Size | Range:
        condition, *choices = op.operands
        left, right = (self.expand(value, depth) for value in choices)
        compare = condition.op
        if compare is not None and compare.name == "arith.cmpi":
            # slt and sle are 2 and 3, sgt and sge 4 and 5.
            predicate, compared = compare.attr("predicate"), list(compare.operands)
            # Exports ask whether a size is negative, which is how PyTorch says "work it out".
            if (predicate, compared[1].as_int) == (2, 0):
                size = self.expand(compared[0], depth)
                if Bounds(self.ranges).at_least(size, 0):
                    return right
            if 2 <= predicate <= 5 and choices in (compared, compared[::-1]):
                least = (predicate <= 3) == (choices == compared)
                return _small(minimum(left, right) if least else maximum(left, right))
        return Range(minimum(left, right), maximum(left, right))


def _listed(extent: Extent) -> Value | None:
    """The entry for this extent in the shape that a `tensor.reshape` is given."""
    op = extent.value.op
    shape = op.shape.op if isinstance(op, tensor.Reshape) else None
    is_list = (
        shape is not None and shape.name == "tensor.from_elements" and shape.type.element.bits == 64
    )
    return shape.operands[extent.dim] if shape is not None and is_list else None


def _small(size: Size) -> Size | Range:
    """`size`, unless shared operands have made its tree too large to walk."""
    return size if all(count < 256 for count, _ in enumerate(leaves(size))) else Range()


def carried_init(value: Value, depth: int = 8) -> Value | None:
    """The init of a loop's argument or result, if each iteration keeps its shape."""
    loop = value.op or value.block.parent
    if not isinstance(loop, control.For) or depth == 0:
        return None
    position = value.index - (value.op is None)
    current: Value | None = loop.body.yielded[position]
    for _ in range(_DEPTH):
        if current == loop.body.arguments[position + 1]:
            return loop.inits[position]
        match op := current and current.op:
            case tensor.InsertSlice():
                current = op.dest
            case linalg.Structured() if current:
                current = op.inits[current.index]
            case control.For() if current:
                current = carried_init(current, depth - 1)
            case _:
                break
    return None
