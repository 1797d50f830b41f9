"""Packing loops: every padded tile of an operand is made once, ahead of a loop nest."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce

from padfold.analysis.bounds import is_positive, upper_bound
from padfold.analysis.constants import is_made_of_constants
from padfold.indexing.padding import trip_count, trip_of
from padfold.ir import Builder, Op, Size, Value, control, size_of, tensor
from padfold.ir.builder import INDEX
from padfold.ir.dim import leaves, minimum
from padfold.ir.shapes import Extent, type_shape
from padfold.rewriting.pattern import Declined


def nest_around(op: Op) -> list[control.For]:
    """The `scf.for` loops directly around `op`, innermost first."""
    nest = []
    while isinstance(parent := op.parent, control.For):
        nest.append(parent)
        op = parent
    return nest


@dataclass(frozen=True)
class Packing:
    outermost: control.For
    loops: Sequence[control.For]
    """Those whose counter the tile depends on, outermost first."""
    counts: Sequence[Size]
    """Per such loop, how many tiles there is room for."""
    doubtful: Sequence[control.For]
    """The other loops, if they may be empty: then the nest cuts no tile, and nor may packing."""

    @staticmethod
    def of(op: Op, value: Value, shape: Sequence[Size], levels: int) -> Packing | Declined:
        """For the tiles that `value` takes at `op`, which are padded to `shape`."""
        nest = nest_around(op)[:levels]
        top = nest[-1]
        if any(loop.counter.type != INDEX or loop.attr("unsignedCmp") for loop in nest):
            return Declined("a loop's counter is not a signed index")
        if not all(_is_fixed(size, top) for size in shape):
            return Declined("the padded tile's shape changes inside the nest")
        if any(is_positive(1 - size_of(loop.step)) for loop in nest):
            return Declined("a loop's step is not positive")
        if 0 in shape:
            return Declined("the tile has no elements")
        needed, doubtful = [value], []
        loops: list[control.For] = []
        for loop in nest:
            chain = _chain(needed, top)
            if isinstance(chain, Declined):
                return chain
            if loop.counter in chain[1]:
                loops.insert(0, loop)
                needed += loop.operands[:3]
            elif not is_positive(size_of(loop.upper) - size_of(loop.lower)):
                doubtful.append(loop)
        if doubtful and _is_fixed_part(value, top):
            doubtful = []
        if not all(_is_fixed(_trips(loop), top) for loop in doubtful):
            return Declined("an inner loop may be empty in some iterations")
        bounds = _chain(needed[1:], top)
        if isinstance(bounds, Declined):
            return bounds
        if doubtful and any(op.may_trap and op.name != "tensor.dim" for op in bounds[0]):
            return Declined("a loop may be empty, and computing another's bounds may trap")
        counts = []
        for trips in map(_trips, loops):
            count = trips if _is_fixed(trips, top) else upper_bound(trips)
            if count is None:
                return Declined("an inner loop's trip count has no bound")
            counts.append(count)
        return Packing(top, loops, counts, doubtful)

    def tile(
        self,
        build: Builder,
        value: Value,
        shape: Sequence[Size],
        pad: Callable[[Value], Value],
        order: Sequence[int] | None,
    ) -> Value:
        """Build the packing loop, and return this iteration's tile out of its result."""
        stored = [shape[dim] for dim in order] if order else shape
        ones, zeros = [1] * len(self.loops), [0] * len(shape)
        runs = reduce(minimum, [1, *map(_trips, self.doubtful)])

        def made(mapping: dict[Value, Value]) -> Value:
            padded = pad(self._copy(build, value, mapping))
            return _transposed(build, padded, order, stored) if order else padded

        def pack(packed: Value, trips: list[Size], mapping: dict[Value, Value]) -> Value:
            if len(trips) == len(self.loops):
                tile = build.cast(made(mapping), tile_type)
                return build.insert_slice(tile, packed, [*trips, *zeros], [*ones, *stored])
            loop = self.loops[len(trips)]
            lower, upper, step = (self._copy(build, v, mapping) for v in loop.operands[:3])
            if self.doubtful and not trips:
                upper = build.index(size_of(lower) + (size_of(upper) - size_of(lower)) * runs)

            def body(counter: Value, carried: Value) -> Value:
                trip = trip_of(size_of(counter), size_of(lower), size_of(step))
                return pack(carried, [*trips, trip], {**mapping, loop.counter: counter})

            return build.loop(lower, upper, step, [packed], body)[0]

        tile_type = value.type.with_shape(type_shape(stored))
        with build.before(self.outermost):
            if not self.loops and not self.doubtful:
                tile = made({})
            else:
                tile = build.empty([*self.counts, *stored], value.type.element)
                if self.loops:
                    tile = pack(tile, [], {})
                else:
                    (tile,) = build.loop(
                        0, runs, 1, [tile], lambda *_: build.cast(made({}), tile_type)
                    )
        if self.loops:
            trips = [trip_of(*map(size_of, (x.counter, x.lower, x.step))) for x in self.loops]
            tile = build.extract_slice(tile, [*trips, *zeros], [*ones, *stored], type=tile_type)
        if order:
            return _transposed(build, tile, [order.index(dim) for dim in range(len(order))], shape)
        return tile

    def _copy(self, build: Builder, value: Value, mapping: dict[Value, Value]) -> Value:
        chain = _chain([value], self.outermost)
        assert not isinstance(chain, Declined)
        for op in chain[0]:
            if op.results[0] not in mapping:
                build.clone(op, mapping=mapping)
        return mapping.get(value, value)


def _transposed(build: Builder, tile: Value, order: Sequence[int], shape: Sequence[Size]) -> Value:
    init = build.empty(shape, tile.type.element)
    source = tile.type.with_shape([init.type.shape[order.index(d)] for d in range(len(order))])
    return build.transpose(build.cast(tile, source), init, order)


def _trips(loop: control.For) -> Size:
    return trip_count(size_of(loop.lower), size_of(loop.upper), size_of(loop.step))


def _is_fixed(size: Size, nest: Op) -> bool:
    values = (leaf.value if isinstance(leaf, Extent) else leaf for leaf in leaves(size))
    return all(value.dominates(nest) for value in values)


def _is_fixed_part(value: Value, nest: Op) -> bool:
    """Whether it is a static part of a static tensor, which is safe to cut at any time."""
    while value.type.is_static and not value.dominates(nest):
        if not isinstance(value.op, tensor.ExtractSlice) or len(value.op.operands) > 1:
            return False
        value = value.op.source
    return value.type.is_static


def _chain(values: Iterable[Value], nest: Op) -> tuple[list[Op], set[Value]] | Declined:
    """The ops in the nest that compute these values, in an order that works, and their counters."""
    ops: dict[Op, None] = {}
    counters, entered = set(), set()
    stack = [(value, False) for value in values]
    while stack:
        value, ready = stack.pop()
        op = value.op
        if ready and op is not None:
            ops[op] = None
        elif value.dominates(nest) or op in entered:
            continue
        elif op is None and value.index > 0:
            return Declined("it depends on a value that the loop carries")
        elif op is None:
            counters.add(value)
        elif not op.is_pure:
            return Declined(f"it depends on {op.name}, which may have effects")
        elif isinstance(op, tensor.Pad) and op.kept_because:
            return Declined(op.kept_because)
        else:
            entered.add(op)
            stack += [(value, True), *((used, False) for used in (*op.operands, *op.captures))]
    return list(ops), counters


def is_weight(tile: Value, user: Op) -> bool:
    """Whether the loops around `user` make `tile` out of constants whose data is in the file."""
    nest, found = nest_around(user)[-1], dict[Op, bool]()
    chain = _chain([tile], nest)
    if isinstance(chain, Declined):
        return False
    read = [tile, *(value for op in chain[0] for value in (*op.operands, *op.captures))]
    sources = [value for value in read if value.type.is_tensor and value.dominates(nest)]
    return all(is_made_of_constants(source, found) for source in sources) and all(
        op.operands or op.results[0].constant or isinstance(op, tensor.Empty) for op in found
    )
