"""Bodies that yield `combine(accumulator, term)`, run without a Python step per iteration."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from padfold.interpreter.access import Access, Tile, tiles
from padfold.interpreter.contractions import IN_ORDER, contract, contract_in_order
from padfold.interpreter.lanes import grids, is_lanewise
from padfold.interpreter.machine import SEMANTICS, Frame, Instruction, plan
from padfold.interpreter.numbers import Array, narrow, signed, widen, wrap
from padfold.interpreter.shaking import bulk
from padfold.ir import Op, Value
from padfold.ir.linalg import Structured

_IN_ANY_ORDER = {
    *(f"arith.{name}i" for name in ("add", "mul", "and", "or", "xor")),
    *(f"arith.{end}{kind}" for end in ("max", "min") for kind in ("si", "ui", "imumf", "numf")),
}
_ROUNDING: dict[str, np.ufunc] = {
    "arith.addf": np.add,
    "arith.mulf": np.multiply,
    "complex.add": np.add,
}
_PRODUCTS = {"arith.addf": "arith.mulf", "arith.addi": "arith.muli", "complex.add": "complex.mul"}

# Elements per step: terms should stay in cache, and a convolution's unrolled windows in memory.
_TERMS, _FACTORS = 1 << 18, 1 << 24


def fold_in_order(function: np.ufunc, start: Array, terms: Array) -> Array:
    """Combine `start` with `terms[0]`, `terms[1]`, ..., rounding after each."""
    if start.size < 256:
        return function.accumulate(np.concatenate([start[None], terms]), dtype=start.dtype)[-1]
    for term in terms:
        start = function(start, term)
    return start


def _combine(op: Op, frame: Frame, start: Array, terms: Array) -> Array:
    if op.name in _ROUNDING:
        function = _ROUNDING[op.name]
        if frame.machine.exact:
            return fold_in_order(function, start, terms)
        # NumPy's default start for a sum is +0, which would lose a sum of -0.
        neutral = -np.zeros((), widen(start).dtype) if function is np.add else 1
        total = function(widen(start), function.reduce(widen(terms), initial=neutral))
        if (shaker := frame.machine.shaker) and op.name == "arith.addf":
            magnitude = bulk(start) + bulk(terms).sum(0)
            return shaker.shaken(total, magnitude, (start, terms), terms.dtype)
        return total
    semantics = SEMANTICS[op.name]
    while len(terms):
        half, odd = divmod(len(terms), 2)
        if odd:
            start = semantics(op, frame, start, terms[-1])
        terms = semantics(op, frame, terms[:half], terms[half : 2 * half])
    return start


@dataclass(frozen=True)
class _Part:
    """The ops of a body that compute `values`."""

    op: Structured
    steps: list[Instruction]
    values: Sequence[Value]

    @staticmethod
    def of(op: Structured, values: Sequence[Value], without: Sequence[Op]) -> _Part:
        ops = [inner for inner in op.body.ops[:-1] if inner not in without]
        return _Part(op, plan(ops, (), values), values)

    def run(self, frame: Frame, accesses: Sequence[Access], tile: Tile) -> list[Array]:
        inner = Frame(frame.machine, frame.values, grids(tile))
        for argument, access in zip(self.op.body.arguments, accesses, strict=True):
            inner.values[argument] = access.read(tile)
        inner.steps(self.steps)
        return [inner.values[value] for value in self.values]


@dataclass(frozen=True)
class Reduction:
    combiners: Sequence[Op]
    terms: _Part
    factors: _Part | None
    """For a sum of products whose two factors each come from one operand."""

    def run(
        self, frame: Frame, accesses: Sequence[Access], extents: Sequence[int], serial: list[int]
    ) -> list[Array]:
        """Each result, with one axis per loop."""
        whole = [range(extent) for extent in extents]
        totals = [access.read(whole) for access in accesses[-len(self.combiners) :]]
        if self.factors and (self.combiners[0].name == "arith.addi" or not frame.machine.exact):
            return [self._contract(self.factors, frame, accesses, whole, serial, totals[0])]
        if self.factors and totals[0].dtype.name in IN_ORDER:
            total = totals[0].copy()
            for tile, place in _pieces(accesses, whole, serial):
                left, right = self.factors.run(frame, accesses, tile)
                summed = {loop: len(tile[loop]) for loop in serial}
                total[place] = contract_in_order(total[place], left, right, summed)
            return [total]
        dtypes, shape = [total.dtype for total in totals], totals[0].shape
        for tile in tiles(extents, serial, _TERMS // prod(shape)):
            for at, terms in enumerate(self.terms.run(frame, accesses, tile)):
                terms = np.broadcast_to(terms, [len(axis) for axis in tile])
                terms = np.moveaxis(terms, serial, range(len(serial))).reshape(-1, *shape)
                totals[at] = _combine(self.combiners[at], frame, totals[at], terms)
        return [x.astype(dtype, copy=False) for x, dtype in zip(totals, dtypes, strict=True)]

    def _contract(
        self,
        factors: _Part,
        frame: Frame,
        accesses: Sequence[Access],
        whole: Tile,
        serial: list[int],
        start: Array,
    ) -> Array:
        type = self.combiners[0].type
        integral = type.kind in ("int", "index")
        total = signed(start).astype(np.int64) if integral else widen(start).copy()
        for tile, place in _pieces(accesses, whole, serial):
            left, right = factors.run(frame, accesses, tile)
            summed, before = {loop: len(tile[loop]) for loop in serial}, total[place]
            after = before + contract(left, right, summed, len(tile))
            if (shaker := frame.machine.shaker) and type.kind == "float":
                magnitude = bulk(before) + contract(bulk(left), bulk(right), summed, len(tile))
                after = shaker.shaken(after, magnitude, (before, left, right), start.dtype)
            total[place] = after
        return wrap(total, type) if integral else narrow(total, start.dtype)


def _pieces(
    accesses: Sequence[Access], whole: Tile, serial: list[int]
) -> Iterator[tuple[Tile, tuple[slice, ...]]]:
    """Tiles whose factors are small enough to copy, each with its part of the result.

    They come in an order that keeps that of each sum.
    """
    pending = [list(whole)]
    while pending:
        tile = pending.pop()
        sizes = [list(map(min, access.shape, map(len, tile))) for access in accesses[:-1]]
        largest = max(sizes, key=prod, default=[])
        if prod(largest) <= _FACTORS:
            kept = (slice(r.start, r.stop) for r in tile)
            yield tile, tuple(slice(None) if d in serial else x for d, x in enumerate(kept))
            continue
        loop = largest.index(max(largest))
        if loop in serial:
            loop = next(outer for outer in serial if len(tile[outer]) > 1)
        middle = len(tile[loop]) // 2
        halves = tile[loop][middle:], tile[loop][:middle]
        pending += [[*tile[:loop], half, *tile[loop + 1 :]] for half in halves]


def _sources(op: Structured, ops: Sequence[Op]) -> list[set[int]]:
    """For each of `ops`, the loops along which its results vary."""
    loops = {arg: set(map.used) for arg, map in zip(op.body.arguments, op.maps, strict=True)}
    found = []
    for inner in ops:
        along = set().union(*(loops.get(value, ()) for value in (*inner.operands, *inner.captures)))
        if inner.name == "linalg.index" or inner.regions:
            along = set(range(len(op.iterators)))
        loops.update(dict.fromkeys(inner.results, along))
        found.append(along)
    return found


def has_flags(op: Structured) -> bool:
    """Whether a partial result could be poison, which only a run in loop order would meet."""
    return any(inner.flags for inner in op.body.ops)


def find_reduction(op: Structured) -> Reduction | None:
    body, combiners, terms = op.body, [], []
    if not is_lanewise(body):
        return None
    for accumulator, result in zip(body.arguments[len(op.inputs) :], body.yielded, strict=True):
        combiner = result.op
        if (
            combiner is None
            or not (combiner.name in _IN_ANY_ORDER or combiner.name in _ROUNDING)
            or accumulator.users != [combiner]
            or result.use_count != 1
        ):
            return None
        combiners.append(combiner)
        terms += [value for value in combiner.operands if value != accumulator]
    factors, product = None, terms[0].op
    if (
        len(terms) == terms[0].use_count == 1
        and product is not None
        and product.block == body
        and product.name == _PRODUCTS.get(combiners[0].name)
    ):
        part = _Part.of(op, product.operands, [product, *combiners])
        inputs = op.maps[:-1]
        varying = _sources(op, [step.op for step in part.steps])
        if all(any(loops <= map.used for map in inputs) for loops in varying):
            factors = part
    return Reduction(combiners, _Part.of(op, terms, combiners), factors)
