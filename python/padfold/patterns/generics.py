"""What the patterns on generics share: new inits, and a copy of a generic with fewer operands."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from padfold.indexing.fusion import bounding
from padfold.ir import AffineMap, Builder, Op, Type, Value, linalg, shape_of
from padfold.ir.builder import Body, loop_attributes


def blank(build: Builder, type: Type, like: Value) -> Value:
    """A `tensor.empty` of `type` with the extents of `like`, which it does not keep alive."""
    init = like._empty_init
    if init is not None and init.type == type:
        return init
    sizes = []
    if not type.is_static:
        extents = zip(type.shape, shape_of(like), strict=True)
        sizes = [build.index(size) for extent, size in extents if extent is None]
    return build.op("tensor.empty", sizes, (type,)).result


def remake(
    op: linalg.Generic,
    build: Builder,
    inputs: Sequence[Value],
    inits: Sequence[Value],
    maps: Sequence[AffineMap],
    body: Body,
    iterators: Sequence[str] | None = None,
) -> tuple[Value, ...]:
    """A generic in the place of `op`, with its other attributes."""
    operands, kinds = (*inputs, *inits), tuple(iterators or op.iterators)
    attributes = op.attributes | loop_attributes(len(inputs), tuple(maps), kinds)
    # The library function computes the old body on the old operands.
    attributes.pop("library_call", None)
    block = build.block([value.type.element for value in operands], "linalg.yield", body)
    types = [init.type for init in inits]
    return build.op(op.name, operands, types, attributes, (block,)).results


def live_part(op: linalg.Generic, results: Collection[int]) -> tuple[list[Op], set[Value]]:
    """The ops of the body that these results or an effect need, and the values that they use."""
    *ops, terminator = op.body.ops
    used = {terminator.operands[result] for result in results}
    live = []
    for inner in reversed(ops):
        if not used.isdisjoint(inner.results) or not inner.is_pure:
            live.append(inner)
            used.update(inner.operands, inner.captures)
    return live[::-1], used


class Trimmed:
    """A generic cut down to some of its results, with each input that it needs once.

    The init of a result that goes becomes an input if the body reads it, so its element must not
    change between the start and that read. `known` inputs are replaced by scalars.
    """

    def __init__(
        self, op: linalg.Generic, results: Sequence[int], known: Mapping[int, Value] | None = None
    ) -> None:
        self._op, self._results, self._known = op, results, known or {}
        self._live, used = live_part(op, results)
        self._keys = list(zip(op.operands, op.maps, strict=True))
        self._inits = [len(op.inputs) + result for result in results]
        self._read: list[int] = []
        spares: list[int] = []
        for operand, argument in enumerate(op.body.arguments):
            if operand not in self._inits:
                is_read = argument in used and operand not in self._known
                (self._read if is_read else spares).append(operand)
        maps = op.maps
        kept = [maps[operand] for operand in (*self._read, *self._inits)]
        bounds = bounding(kept, [maps[spare] for spare in spares], len(op.iterators))
        needed = sorted([*self._read, *(spares[position] for position in bounds)])
        self.inputs = list(dict.fromkeys(self._keys[operand] for operand in needed))

    def build(self, build: Builder) -> tuple[Value, ...]:
        old, inits = self._op.body.arguments, [self._keys[init] for init in self._inits]

        def body(*arguments: Value) -> list[Value]:
            elements = dict(zip(self.inputs, arguments, strict=False))
            mapping = {old[operand]: elements[self._keys[operand]] for operand in self._read}
            mapping |= {old[operand]: value for operand, value in self._known.items()}
            for init, argument in zip(self._inits, arguments[len(self.inputs) :], strict=True):
                mapping[old[init]] = argument
            for inner in self._live:
                build.clone(inner, mapping=mapping)
            yielded = [self._op.body.yielded[result] for result in self._results]
            return [mapping.get(value, value) for value in yielded]

        maps = [map for _, map in (*self.inputs, *inits)]
        inputs = [value for value, _ in self.inputs]
        return remake(self._op, build, inputs, [value for value, _ in inits], maps, body)
