"""generic(all-parallel generic) -> one generic, for a whole group of producers at once.

Building the group once, from its last consumer, keeps a chain linear in its length.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TypeAlias

from padfold.indexing.coverage import reaches_each_once
from padfold.indexing.fusion import Fused, bounding, fuse_maps, shapes_agree
from padfold.ir import AffineMap, Builder, Dim, Value, linalg
from padfold.ir.dim import evaluate
from padfold.patterns.generics import remake
from padfold.rewriting.pattern import Declined, Outcome, pattern

_Read: TypeAlias = tuple[Value, AffineMap]
"""A tensor, under a map from the loops of the root."""
_Member: TypeAlias = tuple[linalg.Generic, AffineMap, list[_Read | None]]
"""A producer, its iteration, and what it reads of each operand: None for an unread init."""

_NO_PRODUCER = Declined("no generic produces its inputs", quiet=True)
_SHARED = Declined("its producer has other users")


@pattern
def fuse_elementwise(root: linalg.Generic, build: Builder) -> Outcome:
    if not root.results and not root.on_tensors:
        return _NO_PRODUCER
    inits, maps = root.inits, root.maps
    reads = list(zip(root.inputs, maps, strict=False))
    members, refusal = _collect(root, reads)
    if not members:
        return refusal

    inside = {producer for producer, _, _ in members}
    wanted = dict.fromkeys(read for _, _, own in members for read in own if read)
    wanted.update(dict.fromkeys(reads))
    inputs = [read for read in wanted if read[0].op not in inside]
    init_maps = maps[len(reads) :]
    inputs += _bounds(wanted, inside, [*(map for _, map in inputs), *init_maps], maps[0].dims)
    operands = [value for value, _ in inputs]
    fused_maps = [*(map for _, map in inputs), *init_maps]
    if not fused_maps:
        return Declined("the fused op would have no operand")
    if not shapes_agree(fused_maps, [value.type.shape for value in (*operands, *inits)]):
        return Declined("the static shapes of its producers' operands contradict its own")

    def body(*arguments: Value) -> Sequence[Value]:
        elements = dict(zip(inputs, arguments, strict=False))
        computed: dict[Value, Value] = {}

        def element(read: _Read) -> Value:
            return computed.get(read[0]) or elements[read]

        for producer, iteration, own in members:
            block = producer.body
            given = [
                element(read) if read else unread
                for read, unread in zip(own, block.arguments, strict=True)
            ]
            indices = None if iteration.is_identity else partial(_index, build, iteration)
            computed.update(zip(producer.results, build.inline(block, given, indices), strict=True))
        return build.inline(root.body, [*map(element, reads), *arguments[len(inputs) :]])

    for producer, _, _ in reversed(members):
        build.erase(producer)
    return remake(root, build, operands, inits, fused_maps, body)


def _collect(root: linalg.Generic, reads: Sequence[_Read]) -> tuple[list[_Member], Declined]:
    """The producers that join `root`, each before its users, and why the last one did not.

    A producer joins once all its uses are in the group, and all ask for the same iteration.
    """
    members: list[_Member] = []
    refusal = _NO_PRODUCER
    waiting: dict[linalg.Generic, tuple[Fused | None, int]] = {}
    pending, block = list(reads), root.block
    while pending:
        value, map = pending.pop()
        producer = value.op
        if not isinstance(producer, linalg.Generic):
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
        if producer in waiting:
            earlier, uses = waiting[producer]
        else:
            earlier, uses = fused, sum([result.use_count for result in results])
        if earlier is None or (earlier is not fused and earlier.iteration != fused.iteration):
            waiting[producer] = None, 0
            refusal = Declined("it reads its producer at several places, which would repeat it")
        elif uses > 1:
            waiting[producer] = fused, uses - 1
            refusal = _SHARED
        elif obstacle := _obstacle(root, producer, fused):
            refusal = Declined(obstacle)
        else:
            own: list[_Read | None] = list(zip(operands, fused.maps, strict=True))
            for init in range(first, len(operands)):
                if not producer.reads(init):
                    own[init] = None
            members.append((producer, fused.iteration, own))
            pending += filter(None, own)
    return members[::-1], refusal


def _obstacle(root: linalg.Generic, producer: linalg.Generic, fused: Fused) -> str | None:
    if fused.too_deep:
        return "the divisions in the composed maps would nest too deeply"
    for operand, dim, loop in fused.pinned:
        extent = producer.operands[operand].type.shape[dim]
        if extent is None or extent != root.loop_shape[loop]:
            return "its producer may read only part of an operand"
    if len(producer.results) > 1:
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
    reads: dict[_Read, None], inside: set[linalg.Generic], maps: Sequence[AffineMap], count: int
) -> list[_Read]:
    """Unread inputs for the loops whose extent only a fused result gave: that result's init."""
    spares = list(reversed(reads))
    kept = []
    for position in bounding(maps, [map for _, map in spares], count):
        value, map = spares[position]
        while isinstance(producer := value.op, linalg.Generic) and producer in inside:
            value = producer.inits[value.index]
        kept.append((value, map))
    return kept


def _index(build: Builder, iteration: AffineMap, loop: int) -> Value:
    """A producer's `linalg.index`, from those of the root."""
    result = iteration.results[loop]
    return build.index(evaluate(result, lambda leaf: Dim.of(build.loop_index(leaf.position))))
