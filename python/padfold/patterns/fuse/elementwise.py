"""generic(all-parallel generic) -> one generic, for a whole group of producers at once.

Building the group once, from its last consumer, keeps a chain linear in its length.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from functools import partial
from typing import TypeAlias

from padfold.indexing.coverage import reaches_each_once
from padfold.indexing.fusion import Fused, bounding, fuse_maps, shapes_agree
from padfold.ir import AffineMap, Block, Builder, Dim, Value, linalg
from padfold.ir.dim import evaluate
from padfold.patterns.generics import remake
from padfold.rewriting.pattern import Declined, Outcome, pattern

_Read: TypeAlias = tuple[Value, AffineMap]
"""A tensor, under a map from the loops of the root."""
_Member: TypeAlias = tuple[linalg.Generic, tuple[AffineMap, ...], Callable[[int], Value] | None]
"""A generic, the maps from the root's loops to its operands, and how to get its loop indices."""

_NO_PRODUCER = Declined("no generic produces its inputs", quiet=True)
_SHARED = Declined("its producer has other users")


@pattern
def fuse_elementwise(root: linalg.Generic, build: Builder) -> Outcome:
    if not root.results and not root.on_tensors:
        return _NO_PRODUCER
    inits, maps = root.inits, root.maps
    reads = list(zip(root.inputs, maps, strict=False))
    members, seen, fused, refusal = _collect(root, reads, build)
    if not members:
        return refusal

    inputs = list(dict.fromkeys([read for read in seen if read[0] not in fused]))
    init_maps = maps[len(reads) :]
    inputs += _bounds(seen, fused, [*(map for _, map in inputs), *init_maps], maps[0].dims)
    operands = [value for value, _ in inputs]
    fused_maps = (*[map for _, map in inputs], *init_maps)
    if not fused_maps:
        return Declined("the fused op would have no operand")
    if not shapes_agree(fused_maps, tuple([value.type.shape for value in (*operands, *inits)])):
        return Declined("the static shapes of its producers' operands contradict its own")

    def body(*arguments: Value) -> Sequence[Value]:
        elements = dict(zip(inputs, arguments, strict=False))
        steps = [*reversed(members), (root, maps, None)]
        return build.inline_all(steps, elements, arguments[len(inputs) :])

    return remake(root, build, operands, inits, fused_maps, body)


def _collect(
    root: linalg.Generic, reads: Sequence[_Read], build: Builder
) -> tuple[list[_Member], list[_Read], set[Value], Declined]:
    """The producers that join `root`, users first; their reads and results; why one did not join.

    A producer joins once all its uses are in the group, and all ask for the same iteration.
    """
    members: list[_Member] = []
    joined: set[Value] = set()
    waiting: dict[linalg.Generic, tuple[Fused | None, int]] = {}
    seen, pending, block, refusal = [], list(reads), root.block, _NO_PRODUCER
    while pending:
        value, map = read = pending.pop()
        seen.append(read)
        producer = value.op
        if not isinstance(producer, linalg.Generic):
            continue
        if (inputs := _plain_inputs(value, map, block)) is not None:
            pending += [(each, map) for each in inputs]
            members.append((producer, (map,) * (len(inputs) + 1), None))
            joined.add(value)
            build.erase(producer)
            continue
        operands, maps, results = producer.operands, producer.maps, producer.results
        first = len(operands) - len(results)
        written = first + value.index
        if producer.block != block:
            refusal = Declined("its producer stands outside its region")
            continue
        if not producer.is_parallel:
            refusal = Declined("its producer is a reduction")
            continue
        if not maps[written].is_permutation and not reaches_each_once(
            maps[written], value.type.shape, producer.loop_shape
        ):
            refusal = Declined("its producer does not write each element exactly once")
            continue

        fused = fuse_maps(maps, written, map)
        uses = value.use_count if len(results) == 1 else sum(r.use_count for r in results)
        if uses > 1:
            earlier, uses = waiting.get(producer, (fused, uses))
            if earlier is None or (earlier is not fused and earlier.iteration != fused.iteration):
                waiting[producer] = None, 0
                refusal = Declined("its producer is read at several places, and would be repeated")
                continue
            if uses > 1:
                waiting[producer], refusal = (fused, uses - 1), _SHARED
                continue
        if obstacle := _obstacle(root, producer, fused, len(results)):
            refusal = Declined(obstacle)
            continue

        iteration, own = fused.iteration, fused.maps
        for operand, value in enumerate(operands):
            if operand < first or producer.reads(operand):
                pending.append((value, own[operand]))
        indices = None if iteration.is_identity else partial(_index, build, iteration)
        members.append((producer, own, indices))
        joined.update(results)
        build.erase(producer)
    return members, seen[::-1], joined, refusal


def _plain_inputs(value: Value, map: AffineMap, block: Block | None) -> Sequence[Value] | None:
    """Most producers pass every test of `_collect` in the plainest way, which one call tells."""
    return value._plain_inputs(block) if block and map.is_identity else None


def _obstacle(
    root: linalg.Generic, producer: linalg.Generic, fused: Fused, results: int
) -> str | None:
    if fused.too_deep:
        return "the divisions in the composed maps would nest too deeply"
    for operand, dim, loop in fused.pinned:
        extent = producer.operands[operand].type.shape[dim]
        if extent is None or extent != root.loop_shape[loop]:
            return "its producer may read only part of an operand"
    if results > 1:
        loop_shape, first = producer.loop_shape, len(producer.inputs)
        for operand, init in enumerate(producer.inits, first):
            once = reaches_each_once(producer.maps[operand], init.type.shape, loop_shape)
            if not once and producer.reads(operand):
                return "its producer accumulates into another result"
    if not producer.is_pure:
        if any(not op.is_pure and op.name != "cf.assert" for op in producer.body.ops[:-1]):
            return "its producer has side effects"
        if not reaches_each_once(fused.iteration, producer.loop_shape, root.loop_shape):
            return "its producer's assert would not run exactly once per element"
    return None


def _bounds(
    reads: Sequence[_Read], fused: Container[Value], maps: Sequence[AffineMap], count: int
) -> list[_Read]:
    """Unread inputs for the loops whose extent only a fused result gave: that result's init."""
    kept = []
    for position in bounding(maps, (map for _, map in reads), count):
        value, map = reads[position]
        while value in fused and isinstance(producer := value.op, linalg.Generic):
            value = producer.inits[value.index]
        kept.append((value, map))
    return kept


def _index(build: Builder, iteration: AffineMap, loop: int) -> Value:
    """A producer's `linalg.index`, from those of the root."""
    result = iteration.results[loop]
    return build.index(evaluate(result, lambda leaf: Dim.of(build.loop_index(leaf.position))))
