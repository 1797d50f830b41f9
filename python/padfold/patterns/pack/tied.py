"""Other readers of a packed weight read the packed copy, so that the weight is stored once.

They are the lookup in a tied embedding, and the sums that a zero point needs. Each gets a pack of
its own, which folds to the very constant that the product's pack folds to.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator

from padfold.indexing.packing import packed_index
from padfold.ir import Builder, Dim, Op, Value, linalg, shape_of, tensor
from padfold.patterns.pack.layouts import Layout, leave
from padfold.rewriting.driver import Driver
from padfold.rewriting.pattern import Outcome, pattern


def read_packed_copies(driver: Driver, given: Collection[Op]) -> None:
    packs: dict[int, linalg.Pack] = {}
    for op in driver.module.walk("linalg.pack"):
        if isinstance(op, linalg.Pack) and op not in given and (weight := op.source.constant):
            packs.setdefault(weight._data.id, op)
    for op in list(_readers(driver, given)) if packs else ():
        weight = op.operands[0].constant
        pack = packs.get(weight._data.id) if weight and weight.splat is None else None
        if pack and pack.source.type == op.operands[0].type:
            rewrite = look_up_in_tiles if isinstance(op, tensor.Extract) else sum_from_tiles
            driver.attempt(
                rewrite.bind(pack=pack),
                op if isinstance(op, linalg.Structured) else op.parent or op,
            )


def _readers(driver: Driver, given: Collection[Op]) -> Iterator[Op]:
    for op in driver.module.walk("tensor.extract"):
        if isinstance(nest := op.parent, linalg.Generic) and len(nest.walk(op.name)) == 1:
            yield op
    for op in driver.module.walk("linalg.generic"):
        if isinstance(op, linalg.Generic) and op not in given and not op.is_parallel:
            yield op


def _twin(build: Builder, pack: linalg.Pack, weight: Value) -> Value:
    """What `pack` gives, built from `weight` in front of the root."""
    dest = build.empty(shape_of(pack.result), pack.type.element)
    return build.clone(pack, [weight, dest, *map(build.hoisted, pack.segment(2))]).result


@pattern
def look_up_in_tiles(op: linalg.Generic, build: Builder, *, pack: linalg.Pack) -> Outcome:
    (extract,), layout = op.walk("tensor.extract"), Layout.of(pack)
    assert layout is not None
    tiles = _twin(build, pack, extract.operands[0])

    def body(*arguments: Value) -> list[Value]:
        mapping = dict(zip(op.body.arguments, arguments, strict=True))
        for inner in op.body.ops[:-1]:
            if inner != extract:
                build.clone(inner, mapping=mapping)
                continue
            index = [Dim.of(mapping.get(value, value)) for value in extract.operands[1:]]
            place = map(build.index, packed_index(index, layout.dims, layout.tiles, layout.order))
            mapping[extract.result] = build.value(
                "tensor.extract", tiles, *place, type=extract.type
            )
        return [mapping.get(value, value) for value in op.body.yielded]

    return build.generic(op.inputs, op.inits, op.maps, op.iterators, body)


@pattern
def sum_from_tiles(op: linalg.Generic, build: Builder, *, pack: linalg.Pack) -> Outcome:
    weight, layout = op.operands[0], Layout.of(pack)
    assert layout is not None
    plain = leave(build, _twin(build, pack, weight), layout, shape_of(pack.source))
    return build.clone(op, [plain, *op.operands[1:]]).results
