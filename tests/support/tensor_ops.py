"""Random ops on whole tensors. Each function takes the writer, and adds one op."""

from math import prod

from support import scalar_ops
from support.scalar_ops import expression, region
from support.writer import is_float, listed, typed


def constant(w):
    w.constant([w.extent() for _ in range(w.pick([2, 1, 3, 0, 4]))], w.element())


def cast(w):
    source = w.source()
    w.cast(source, [w.chance(50) for _ in source.shape])


def elementwise(w):
    a = w.source()
    b, form = w.operand(a.shape, a.element, a.dynamic), w.choose(6)
    target = w.pick(["f32", "i32", "f16", "i8"])
    conversion = target != a.element and scalar_ops.conversion(a.element, target)
    if form == 5 and conversion:
        result = w.tensor(a.shape, target, a.dynamic)
        w.define([result], f"{conversion} {a} : {a.type} to {result.type}")
    elif form == 4:
        test = w.tensor(a.shape, "i1", a.dynamic)
        w.use(w.define([test], f"{scalar_ops.comparison(w, a.element)}, {a}, {b} : {a.type}"))
        w.define([w.like(a)], f"arith.select {test}, {b}, {a} : {test.type}, {a.type}")
    elif form == 3:
        w.define([w.like(a)], f"arith.select {w.scalar('i1')}, {a}, {b} : {a.type}")
    elif form == 2 and is_float(a.element):
        w.define([w.like(a)], f"{w.pick(scalar_ops.FLOAT_UNARY)} {a} : {a.type}")
    elif form == 2:
        w.define([w.like(a), w.like(a)], f"arith.mulsi_extended {a}, {b} : {a.type}")
    else:
        w.define([w.like(a)], f"{scalar_ops.binary(w, a.element)} {a}, {b} : {a.type}")


def _border(w, rank, element):
    """A region that yields an outer value, its own constant, or a function of the index."""
    form = w.choose(8)
    outer = w.scalar(element) if form < 6 else None

    def body(*indices):
        return [(outer or expression(w, indices if form == 7 else [], element), element)]

    return region(w, ["index"] * rank, "tensor.yield", body)


def pad(w):
    source = w.source(range(1, 5))
    low, high = ([w.pick([0, 1, 0, 2]) for _ in source.shape] for _ in range(2))
    (lows, low_values), (highs, high_values) = w.mixed(low), w.mixed(high)
    shape = map(sum, zip(low, source.shape, high, strict=True))
    dynamic = map(any, zip(low_values, source.dynamic, high_values, strict=True))
    result = w.tensor(list(shape), source.element, [d and not w.chance(15) for d in dynamic])
    head = f"tensor.pad {source}{' nofold' * w.chance(6)} low[{lows}] high[{highs}]"
    border = _border(w, source.rank, source.element)
    w.define([result], f"{head} {border} : {source.type} to {result.type}")


def generate(w):
    result = w.tensor([w.extent() for _ in range(1 + w.choose(3))], w.element())
    border = _border(w, result.rank, result.element)
    w.define([result], f"tensor.generate {w.sizes(result)} {border} : {result.type}")


def _window(w, whole):
    """The text of a slice of `whole`, and the shape and the dynamic extents of the part."""
    offsets, sizes, strides = [], [], []
    for extent in whole.shape:
        entire = extent == 0 or not w.chance(60)
        offsets.append(0 if entire or w.chance(50) else w.choose(extent))
        strides.append(1 if entire else w.pick([1, 1, 2]))
        most = -((offsets[-1] - extent) // strides[-1])
        sizes.append(most if entire else most - w.choose(most))
    # MLIR's verifier refuses even an empty slice at offset 0 of a static extent of 0.
    offsets, _ = w.mixed(offsets, [n == 0 or w.chance(w.dynamism // 3) for n in whole.shape])
    (text, dynamic), (strides, _) = w.mixed(sizes), w.mixed(strides)
    kept = [(n, d) for n, d in zip(sizes, dynamic, strict=True) if d or n != 1 or not w.chance(30)]
    return f"[{offsets}] [{text}] [{strides}]", [n for n, _ in kept], [d for _, d in kept]


def extract_slice(w):
    source = w.source(range(1, 5))
    window, shape, dynamic = _window(w, source)
    result = w.tensor(shape, source.element, dynamic)
    w.define([result], f"tensor.extract_slice {source}{window} : {source.type} to {result.type}")


def insert_slice(w):
    dest = w.source(range(1, 5))
    window, shape, dynamic = _window(w, dest)
    part = w.operand(shape, dest.element, dynamic)
    text = f"tensor.insert_slice {part} into {dest}{window} : {part.type} into {dest.type}"
    w.define([w.like(dest)], text)


def concat(w):
    first = w.source(range(1, 5))
    dim, shape = w.choose(first.rank), list(first.shape)
    shape[dim] = w.extent()
    second = w.operand(shape, first.element, first.dynamic)
    shape[dim] += first.shape[dim]
    result = w.tensor(shape, first.element, first.dynamic)
    types = f"({first.type}, {second.type}) -> {result.type}"
    w.define([result], f"tensor.concat dim({dim}) {first}, {second} : {types}")


def collapse_shape(w):
    source, groups = w.source(range(2, 5)), [[0]]
    merged = 1 + w.choose(source.rank - 1)
    for dim in range(1, source.rank):
        if dim != merged and not w.chance(30):
            groups.append([])
        groups[-1].append(dim)
    shape = [prod(source.shape[dim] for dim in group) for group in groups]
    dynamic = [any(source.dynamic[dim] for dim in group) for group in groups]
    result = w.tensor(shape, source.element, dynamic)
    w.define(
        [result], f"tensor.collapse_shape {source} {groups} : {source.type} into {result.type}"
    )


def expand_shape(w):
    source = w.source(range(1, 4))
    dim = w.choose(source.rank)
    extent = source.shape[dim]
    factor = w.pick([n for n in (1, 2, 3) if extent % n == 0])
    parts = w.shuffled([(factor, False), (extent // factor, source.dynamic[dim])])
    axes = list(zip(source.shape, source.dynamic, strict=True))
    shape, dynamic = zip(*axes[:dim], *parts, *axes[dim + 1 :], strict=True)
    groups = [[d, d + 1] if d == dim else [d + (d > dim)] for d in range(source.rank)]
    result = w.tensor(shape, source.element, dynamic)
    head = f"tensor.expand_shape {source} {groups} output_shape [{w.mixed(shape, dynamic)[0]}]"
    w.define([result], f"{head} : {source.type} into {result.type}")


def reshape(w):
    source = w.source(range(1, 5))
    result = w.tensor(w.shuffled(source.shape), source.element)
    kind = f"tensor<{source.rank}xindex>"
    if w.chance(50):
        shape = w.value(f"tensor.from_elements {listed(map(w.index, result.shape))} : {kind}")
    else:
        shape = w.value(f"arith.constant dense<{list(result.shape)}> : {kind}")
    w.define(
        [result], f"tensor.reshape {source}({shape}) : ({source.type}, {kind}) -> {result.type}"
    )


def transpose(w):
    source = w.source(range(1, 5))
    order = w.shuffled(range(source.rank))
    shape, dynamic = ([side[dim] for dim in order] for side in (source.shape, source.dynamic))
    init = w.empty(shape, source.element, dynamic)
    text = f"linalg.transpose ins({typed([source])}) outs({typed([init])}) permutation = {order}"
    w.define([w.like(init)], text)


def broadcast(w):
    source = w.source(range(4))
    dim, shape, dynamic = w.choose(source.rank + 1), list(source.shape), list(source.dynamic)
    shape.insert(dim, w.extent())
    dynamic.insert(dim, w.chance(w.dynamism))
    init = w.empty(shape, source.element, dynamic)
    text = f"linalg.broadcast ins({typed([source])}) outs({typed([init])}) dimensions = [{dim}]"
    w.define([w.like(init)], text)


def pack(w):
    """A pack, and perhaps the unpack that undoes it."""
    source = w.source(range(1, 3))
    dims = w.shuffled(range(source.rank))[: 1 + w.choose(source.rank)]
    tiles, order = {dim: w.pick([2, 3, 1]) for dim in dims}, w.shuffled(range(source.rank))
    shape = [-(-source.shape[dim] // tiles.get(dim, 1)) for dim in order] + list(tiles.values())
    sizes, unknown = w.mixed(list(tiles.values()), [w.chance(w.dynamism // 4) for _ in dims])
    is_open = dict(zip(dims, unknown, strict=True))
    dynamic = [source.dynamic[dim] or is_open.get(dim) for dim in order] + unknown
    dest, border = w.empty(shape, source.element, dynamic), w.scalar(source.element)
    how = f"outer_dims_perm = {order} inner_dims_pos = {dims} inner_tiles = [{sizes}]"
    is_whole = not any(unknown) and all(source.shape[dim] % tiles[dim] == 0 for dim in dims)
    padding = "" if is_whole and w.chance(60) else f"padding_value({border} : {source.element}) "
    head = f"linalg.pack {source} {padding}{how}"
    packed = w.define([w.like(dest)], f"{head} into {dest} : {source.type} -> {dest.type}")
    if w.chance(50):
        dest = w.empty(source.shape, source.element, source.dynamic)
        text = f"linalg.unpack {w.use(packed)} {how} into {dest} : {packed.type} -> {dest.type}"
        w.define([w.like(dest)], text)
