"""Branches and loops, on values of known shapes."""

from __future__ import annotations

from collections.abc import Sequence

from padfold.ir import Builder, Op, Type, Value, control, tensor
from padfold.ir.view import DYNAMIC, Mixed
from padfold.patterns.shapes.casts import (
    as_type,
    join,
    known_type,
    narrow_arguments,
    narrow_operands,
    require_valid,
    sharpened,
    valid_offsets,
)
from padfold.rewriting.pattern import Declined, Outcome, pattern

LOOPS = ("scf.for", "scf.while")


def inits_of(loop: Op) -> Sequence[Value]:
    return loop.operands[3:] if loop.name == "scf.for" else loop.operands


def _cast_back(build: Builder, new: Op, old: Op) -> list[Value]:
    return [build.cast(a, b.type) for a, b in zip(new.results, old.results, strict=True)]


@pattern("scf.if")
def take_branch(op: Op, build: Builder) -> Outcome:
    """if(constant) -> the ops of the branch that runs."""
    condition = op.operands[0].as_int
    if condition is None:
        return Declined("its condition is not known before the run", quiet=True)
    blocks = op.regions[0 if condition else 1]
    return build.inline(blocks[0], ()) if blocks else ()


@pattern("scf.if")
def static_branches(op: Op, build: Builder) -> Outcome:
    """A result gets the extents on which both branches agree."""
    types = [
        join([known_type(region[0].yielded[result.index]) for region in op.regions], result.type)
        for result in op.results
    ]
    if types == [result.type for result in op.results]:
        return Declined("its branches agree on no further extent", quiet=True)
    new = build.clone(op, None, types)
    for (block,) in new.regions:
        narrow_operands(build, block.ops[-1], types)
    return _cast_back(build, new, op)


@pattern
def static_forall(op: control.Forall, build: Builder) -> Outcome:
    """Its results have the shapes of its inits. Its inserts can change only along with it."""
    inserts, (*ops, terminator) = op.inserts, op.body.ops
    values = [*op.inits, *(insert.source for insert in inserts or ())]
    if inserts is None or all(known_type(value) == value.type for value in values):
        return Declined("nothing more is known of its shapes", quiet=True)
    inits, editor = [sharpened(build, init) for init in op.inits], build._editor
    body = editor.block([value.type for value in (*op.counters, *inits)])
    shared = dict(zip(op.body.arguments, body.arguments, strict=True))
    editor.enter(body)
    mapping = {old: build.cast(new, old.type) for old, new in shared.items()}
    for inner in ops:
        build.clone(inner, mapping=mapping)

    def moved(entries: Sequence[Mixed]) -> list[Mixed]:
        return [mapping.get(n, n) if isinstance(n, Value) else n for n in entries]

    sources = [sharpened(build, mapping.get(each.source, each.source)) for each in inserts]
    remade = []
    for insert, source in zip(inserts, sources, strict=True):
        # The sizes of a slice are static exactly where the type of its source is.
        sizes, dest = moved(insert.sizes), shared[insert.dest]
        for dim, extent in zip(insert.kept, source.type.shape, strict=True):
            sizes[dim] = extent if extent is not None else _operand(insert, dim, mapping)
        # An offset may become a constant op, which cannot stand among the inserts.
        offsets = valid_offsets(build, moved(insert.offsets), dest, sizes)
        lists = {"offsets": offsets, "sizes": sizes, "strides": moved(insert.strides)}
        remade.append((insert, [[source], [dest]], lists))
    writes = editor.block([])
    editor.enter(writes)
    for insert, tensors, lists in remade:
        build.remade(insert, tensors, [], None, **lists)
    editor.leave()
    build.op(terminator.name, blocks=[writes])
    editor.leave()
    operands = [*op.operands[: len(op.operands) - len(inits)], *inits]
    new = build.op(op.name, operands, [init.type for init in inits], op.attributes, [body])
    require_valid(build)
    return _cast_back(build, new, op)


def _operand(insert: tensor.ParallelInsertSlice, dim: int, mapping: dict[Value, Value]) -> Value:
    """The copy of the operand that gives a dynamic size, even if it is a constant."""
    size = insert.segment(3)[insert.attr("static_sizes")[:dim].count(DYNAMIC)]
    return mapping.get(size, size)


@pattern(*LOOPS)
def static_loop(op: Op, build: Builder, *, carried: list[Type], results: list[Type]) -> Outcome:
    """The loop on the `carried` types, which every iteration is known to keep."""
    inits = [as_type(build, *pair) for pair in zip(inits_of(op), carried, strict=True)]
    new = build.clone(op, [*op.operands[: len(op.operands) - len(inits)], *inits], results)
    first, last = new.regions[0][0], new.regions[-1][0]
    narrow_arguments(build, first, carried)
    if first != last:
        narrow_operands(build, first.ops[-1], results)
        narrow_arguments(build, last, results)
    narrow_operands(build, last.ops[-1], carried)
    return _cast_back(build, new, op)
