"""What an op becomes when its dimensions are in another order, such as channels last."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from padfold.analysis.products import annotations_of, bare_loops
from padfold.ir import AffineMap, Builder, Type, Value, linalg, tensor
from padfold.ir.view import static
from padfold.patterns.pack.held import reshaped
from padfold.patterns.pack.layouts import Layout
from padfold.patterns.pack.passage import Nest, Passage


def transpose(op: linalg.Transpose, lead: int, layout: Layout) -> Passage:
    """The stored tensor stays as it is."""
    order = tuple(map(op.permutation.index, layout.order))
    return Passage({lead: layout}, [Layout(order)], lambda _, operands: operands[:1])


def loop_nest(op: linalg.Structured, lead: int, layout: Layout) -> Passage | None:
    if not op.results or not op.on_tensors or not op.is_pure or annotations_of(op):
        return None
    nest = _nest(op.functional_type.inputs, op.maps, op.iterators, len(op.inputs), lead, layout)
    return nest and nest.passage(op)


@lru_cache(maxsize=1024)
def _nest(
    types: tuple[Type, ...],
    maps: tuple[AffineMap, ...],
    iterators: tuple[str, ...],
    inputs: int,
    lead: int,
    layout: Layout,
) -> Nest | None:
    """The parallel loops take the order of the stored tensor. The others keep theirs."""
    pairs = list(zip(types, maps, strict=True))
    if any(type.encoding or bare_loops(map, type) is None for type, map in pairs):
        return None
    units = {x for t, m in pairs for x, n in zip(m.positions, t.shape, strict=True) if n == 1}
    running, leads = set(range(len(iterators))) - units, maps[lead].positions
    # An operand that is broadcast is too small to decide the layout of the others.
    if not running <= maps[lead].used:
        return None
    parallel = {loop for loop, kind in enumerate(iterators) if kind == "parallel"}
    if any(
        map.used != parallel and not parallel - units <= map.used <= parallel
        for map in maps[inputs:]
    ):
        return None
    stored = [loop for dim in layout.order if (loop := leads[dim]) is not None]
    stored = [*(loop for loop in range(len(iterators)) if loop not in stored), *stored]
    loops = sorted(stored, key=lambda loop: 0 if loop in parallel else 1 + loop)
    renamed = AffineMap.select(len(loops), map(loops.index, range(len(loops))))
    layouts, new_maps = {}, []
    for at, own in enumerate(maps):
        order = tuple(range(len(own.results)))
        # A vector that is broadcast, such as a bias, is read as it is.
        if at in (lead, *range(inputs, len(maps))) or len(running & own.used) > 1:
            # A dimension of 1 that no loop has, as in a sum's result, goes where the lead's does.
            like = leads if len(order) == len(leads) else own.positions
            dims = zip(own.positions, like, strict=True)
            order = _sorted_like([other if x is None else x for x, other in dims], stored)
            layouts[at] = Layout(order)
        results = own.compose(renamed).results
        new_maps.append(AffineMap(len(loops), [results[dim] for dim in order]))
    numbers = {loop: number for number, loop in enumerate(loops)}
    return Nest(layouts, tuple(new_maps), tuple(iterators[loop] for loop in loops), numbers)


def _sorted_like(loops: Sequence[int | None], stored: Sequence[int]) -> tuple[int, ...]:
    places = [-1 if loop is None else stored.index(loop) for loop in loops]
    return tuple(sorted(range(len(loops)), key=places.__getitem__))


def extract_slice(op: tensor.ExtractSlice, lead: int, layout: Layout) -> Passage | None:
    if op.type.rank != op.source.type.rank:
        return None

    def make(build: Builder, operands: Sequence[Value]) -> list[Value]:
        lists = op.offsets, op.sizes, op.strides
        offsets, sizes, strides = ([each[dim] for dim in layout.order] for each in lists)
        return [build.extract_slice(operands[0], offsets, sizes, strides)]

    return Passage({lead: layout}, [layout], make)


def concat(op: tensor.Concat, lead: int, layout: Layout) -> Passage | None:
    if not all(value.type.is_static for value in (*op.operands, op.result)):
        return None
    operands, dim = dict.fromkeys(range(len(op.operands)), layout), layout.order.index(op.dim)
    return Passage(operands, [layout], lambda build, parts: [build.concat(parts, dim)])


def reshape(
    op: tensor.CollapseShape | tensor.ExpandShape, lead: int, layout: Layout
) -> Passage | None:
    """Dimensions that are joined must be neighbours in the stored tensor too, but for units."""
    old, new = static(op.source.type.shape), static(op.type.shape)
    if old is None or new is None or 0 in old:
        return None
    groups = op.reassociation
    if isinstance(op, tensor.ExpandShape):
        order = tuple(part for dim in layout.order for part in groups[dim])
    else:
        parts = [dim for dim in layout.order if old[dim] != 1]
        firsts = [next((parts.index(x) for x in group if x in parts), -1) for group in groups]
        order = tuple(sorted(range(len(groups)), key=firsts.__getitem__))
        if parts != [part for dim in order for part in groups[dim] if old[part] != 1]:
            return None
    # A batch of 1 stays in front, as convolutions have it.
    order = tuple(sorted(order, key=lambda dim: (dim, new[dim]) != (0, 1)))
    shape = tuple(new[dim] for dim in order)
    return Passage({lead: layout}, [Layout(order)], lambda build, x: [reshaped(build, x[0], shape)])
