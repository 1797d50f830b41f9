"""Random structured ops. Each function takes the writer, and adds one op."""

from math import prod

from support.scalar_ops import binary, combiner, convert, expression, region
from support.writer import is_float, listed, typed


def _is_number(tensor):
    return tensor.element != "i1"


def emit(w, extents, reduced, inputs, inits, body):
    """A generic. `inputs` and `inits` are pairs of a tensor and the results of its map."""
    loops = listed(f"d{loop}" for loop in range(len(extents)))
    maps = listed(f"affine_map<({loops}) -> ({listed(results)})>" for _, results in inputs + inits)
    kinds = listed('"reduction"' if d in reduced else '"parallel"' for d in range(len(extents)))
    ins, outs = ([tensor for tensor, _ in side] for side in (inputs, inits))
    head = f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}"
    head += f"\n    ins({typed(ins)})" * bool(ins) + f" outs({typed(outs)})"
    text = region(w, [tensor.element for tensor in ins + outs], "linalg.yield", body)
    types = listed(init.type for init in outs)
    w.define([w.like(init) for init in outs], f"{head} {text} -> ({types})")


def _plain(extents, loops):
    return [(f"d{loop}", extents[loop]) for loop in loops]


def _twisted(w, extents, axes):
    """`axes` with a diagonal, a stride, a window, a reversal, a constant or a division."""
    if not extents or len(axes) > 3:
        return axes
    a, b = w.choose(len(extents)), w.choose(len(extents))
    m, n = extents[a], extents[b]
    options = [(f"d{a}", m), ("0", 1)]
    if 0 not in extents:
        options += [(f"d{a} * 2", 2 * m), (f"d{a} + d{b}", m + n - 1), (f"d{a} + 1", m + 1)]
        options += [(f"{m - 1} - d{a}", m), (f"d{a} floordiv 2", m), (f"d{a} mod 2", 2)]
    axis = w.pick(options)
    rest = [other for other in axes if other[0] != f"d{a}" or axis[0] == f"d{a}"]
    rest.insert(w.choose(len(rest) + 1), axis)
    return rest


def _access(make, axes, element):
    return make([extent for _, extent in axes], element), [result for result, _ in axes]


def generic(w, reduces=False):
    source = w.source(range(reduces, 5))
    added = w.chance(20) and source.rank < 4
    order = list(range(source.rank + added))
    order = w.shuffled(order) if w.chance(40) else order
    known = dict(zip(order, source.shape, strict=False))
    extents = [known[loop] if loop in known else w.extent() for loop in range(len(order))]
    loops = list(range(len(extents)))
    reduced = w.shuffled(order[: source.rank])[: 1 + w.chance(25)] if reduces else []
    inputs = [(source, [f"d{loop}" for loop in order[: source.rank]])]
    for _ in range(w.choose(3)):
        if w.chance(10):
            inputs.append(inputs[0])
            continue
        some = [d for d in w.shuffled(loops) if not w.chance(30)] if w.chance(50) else loops
        axes = (
            _twisted(w, extents, _plain(extents, some)) if w.chance(20) else _plain(extents, some)
        )
        inputs.append(_access(w.operand, axes, w.element()))

    inits, reads = [], []
    for position in range(1 + w.chance(15)):
        kept = [
            loop for loop in (w.shuffled(loops) if w.chance(25) else loops) if loop not in reduced
        ]
        axes = whole = _plain(extents, kept)
        if w.chance(12) and not (added and position == 0):
            # A parallel loop may not write one element twice, so it keeps an axis of its own.
            more = _twisted(w, [extents[d] for d in loops], whole) if not reduced else whole
            axes = more if set(whole) <= set(more) or _is_injective(more) else whole
        reads.append(bool(reduced) or w.chance(15))
        make = w.accumulator if reads[-1] or axes != whole or w.chance(10) else w.empty
        inits.append(_access(make, axes, source.element if w.chance(80) else w.element()))
    outer = [(w.scalar(source.element), source.element)] if w.chance(15) else []

    def body(*arguments):
        leaves = [*arguments[: len(inputs)], *outer]
        if loops and w.chance(15):
            leaves.append((w.value(f"linalg.index {w.pick(loops)} : index"), "index"))
        if w.chance(4):
            name, element = leaves[0]
            test = "cmpf ueq" if is_float(element) else "cmpi eq"
            holds = w.value(f"arith.{test}, {name}, {name} : {element}")
            w.lines.append(f'cf.assert {holds}, "holds"')
        for (old, element), read in zip(arguments[len(inputs) :], reads, strict=True):
            new = convert(w, *w.pick(leaves), element) if w.chance(12) else None
            new = new or expression(w, leaves, element)
            if read:
                new = w.value(
                    f"{combiner(w, element)} {listed(w.shuffled([old, new]))} : {element}"
                )
            yield new, element

    emit(w, extents, reduced, inputs, inits, body)


def _is_injective(axes):
    return not any(word in result for result, _ in axes for word in ("+ d", "mod", "div")) and all(
        result != "0" for result, _ in axes
    )


def reduction(w):
    generic(w, reduces=True)


def copy(w):
    """A generic that only yields its input, as unit dimensions come and go."""
    source = w.source()
    extents, read, written = [], [], []
    for extent, dynamic in [*zip(source.shape, source.dynamic, strict=True), (None, None)]:
        if w.chance(15) and len(written) + source.rank - len(read) < 4:
            written.append((f"d{len(extents)}", 1) if w.chance(50) else ("0", 1))
            extents += [1] * (written[-1][0] != "0")
        if extent == 1 and not dynamic and w.chance(40):
            read.append("0")
        elif extent is not None:
            read.append(f"d{len(extents)}")
            written += [(read[-1], extent)] * (extent != 1 or not w.chance(40))
            extents.append(extent)
    written = w.shuffled(written) if w.chance(15) else written
    init = _access(w.operand if w.chance(20) else w.empty, written, source.element)
    emit(w, extents, [], [(source, read)], [init], lambda element, _: [element])


def gather(w):
    table = w.source([1], lambda tensor: prod(tensor.shape) > 0)
    if not table.shape[0]:
        return pointwise(w)
    places = w.operand([w.extent(), w.extent()], "i32")
    size, loops = w.index(table.shape[0]), ["d0", "d1"]

    def body(place, _):
        index = w.value(f"arith.remui {convert(w, *place, 'index')}, {size} : index")
        return [(w.value(f"tensor.extract {table}[{index}] : {table.type}"), table.element)]

    init = w.empty(places.shape, table.element)
    return emit(w, places.shape, [], [(places, loops)], [(init, loops)], body)


def named(w, name, inputs, init, attributes="", scalars=()):
    """`scalars` are pairs of a name and a type, and follow the `inputs`."""
    names, types = zip(*((x.name, x.type) for x in inputs), *scalars, strict=True)
    operands = f"ins({listed(names)} : {listed(types)}) outs({typed([init])})"
    text = f"linalg.{name} {attributes}{operands} -> {init.type}"
    return w.define([w.like(init)], text)


def pointwise(w):
    a = w.source(accepts=_is_number)
    name = w.pick(["add", "mul", "max", "copy", *(["exp", "div"] if is_float(a.element) else [])])
    others = [] if name in ("copy", "exp") else [w.operand(a.shape, a.element)]
    named(w, name, [a, *others], w.empty(a.shape, a.element))


def reduce(w):
    source = w.source(range(1, 5))
    dim, element = w.choose(source.rank), source.element
    shape, dynamic = (side[:dim] + side[dim + 1 :] for side in (source.shape, source.dynamic))
    init = w.operand(shape, element, dynamic)
    x, total, new = w.name(), w.name(), w.name()
    w.define(
        [w.like(init)],
        f"linalg.reduce ins({typed([source])}) outs({typed([init])}) dimensions = [{dim}]\n"
        f"  ({x}: {element}, {total}: {element}) {{\n"
        f"  {new} = {combiner(w, element)} {total}, {x} : {element}\n"
        f"  linalg.yield {new} : {element}\n}}",
    )


def _wider(w, element):
    return (
        {"i8": "i32", "f16": "f32", "bf16": "f32"}.get(element, element)
        if w.chance(50)
        else element
    )


def matmul(w):
    a = w.source([2, 3])
    *batch, m, k = a.shape
    n, element = w.extent(), _wider(w, a.element)
    if not batch and w.chance(15):
        named(w, "matvec", [a, w.operand([k], a.element)], w.accumulator([m], element))
    elif not batch and w.chance(15):
        maps = listed(f"affine_map<(m, n, k) -> ({side})>" for side in ("m, k", "n, k", "m, n"))
        inputs = [a, w.operand([n, k], a.element)]
        named(w, "matmul", inputs, w.accumulator([m, n], element), f"indexing_maps = [{maps}] ")
    else:
        inputs = [a, w.operand([*batch, k, n], a.element)]
        named(w, "batch_" * len(batch) + "matmul", inputs, w.accumulator([*batch, m, n], element))


def mmt4d(w):
    a = w.source([4], _is_number)
    (m, k, rows, depth), n, columns = a.shape, w.extent(), w.extent()
    b = w.operand([n, k, columns, depth], a.element)
    named(w, "mmt4d", [a, b], w.accumulator([m, n, rows, columns], _wider(w, a.element)))


def convolution(w):
    """A convolution, a depthwise one or a pooling, in one or two dimensions."""
    image = w.source([4, 3], lambda tensor: _is_number(tensor) and 0 not in tensor.shape)
    if 0 in image.shape:
        image = w.operand([1, 3, 4, 3], image.element)
    channels_first, kind = w.chance(50), w.pick(["conv", "conv", "depthwise", "max", "sum"])
    batch, *space = image.shape
    channels = space.pop(0 if channels_first else -1)
    strides, dilations = ([w.pick([1, 1, 2]) for _ in space] for _ in range(2))
    window = [1 + w.choose(min(3, (n - 1) // d + 1)) for n, d in zip(space, dilations, strict=True)]
    axes = zip(space, window, strides, dilations, strict=True)
    out = [(n - (k - 1) * d - 1) // s + 1 for n, k, s, d in axes]
    hw, rank = "hw"[-len(space) :], len(space)
    layout = f"nc{hw}" if channels_first else f"n{hw}c"
    features = max(1, w.extent()) if kind == "conv" else channels
    if kind == "conv":
        name = f"conv_{rank}d_{layout}_" + (f"fc{hw}" if channels_first else f"{hw}cf")
        shape = [features, channels, *window] if channels_first else [*window, channels, features]
    elif kind == "depthwise":
        name = f"depthwise_conv_{rank}d_{layout}_" + (f"c{hw}" if channels_first else f"{hw}c")
        shape = [channels, *window] if channels_first else [*window, channels]
    else:
        name, shape = f"pooling_{layout}_{kind}", window
    weights = (w.empty if name.startswith("pool") else w.operand)(shape, image.element)
    result = [batch, features, *out] if channels_first else [batch, *out, features]
    vector = f"tensor<{rank}xi64>"
    how = f"{{dilations = dense<{dilations}> : {vector}, strides = dense<{strides}> : {vector}}} "
    named(w, name, [image, weights], w.accumulator(result, _wider(w, image.element)), how)


def tiled_matmul(w):
    """Loops over M, N and K, whose last tiles may be partial."""
    a = w.source([2], _is_number)
    (m, k), n, element = a.shape, w.extent(), a.element
    b, init = w.operand([k, n], element), w.accumulator([m, n], element)
    zero, tile = w.scalar_constant("index", 0), f"tensor<?x?x{element}>"
    steps, carried, loops = [w.pick([2, 3, 4]) for _ in range(3)], init.name, []
    bounds = [
        (w.index(x), w.scalar_constant("index", s)) for x, s in zip((m, n, k), steps, strict=True)
    ]
    result = w.like(init)
    for (upper, step), most in zip(bounds, steps, strict=True):
        name, counter, outer, carried = (
            w.name() if loops else result.name,
            w.name(),
            carried,
            w.name(),
        )
        w.lines.append(
            f"{name} = scf.for {counter} = {zero} to {upper} step {step} "
            f"iter_args({carried} = {outer}) -> ({init.type}) {{"
        )
        size = w.value(f"affine.min affine_map<(i)[n] -> ({most}, n - i)>({counter})[{upper}]")
        loops.append((name, counter, size))
    windows = [
        f"[{loops[i][1]}, {loops[j][1]}] [{loops[i][2]}, {loops[j][2]}] [1, 1]"
        for i, j in ((0, 2), (2, 1), (0, 1))
    ]
    x, y, z = (
        w.value(f"tensor.extract_slice {name}{window} : {like.type} to {tile}")
        for name, like, window in zip((a, b, carried), (a, b, init), windows, strict=True)
    )
    product = w.value(f"linalg.matmul ins({x}, {y} : {tile}, {tile}) outs({z} : {tile}) -> {tile}")
    last = w.value(
        f"tensor.insert_slice {product} into {carried}{windows[2]} : {tile} into {init.type}"
    )
    for name, _, _ in reversed(loops):
        w.lines += [f"scf.yield {last} : {init.type}", "}"]
        last = name
    w.tensors.append(result)
    w.unused.append(result)


def forall(w):
    """A parallel loop over tiles of rows, with arithmetic and perhaps a matmul on each."""
    a = w.source([2], _is_number)
    (rows, columns), element, step = a.shape, a.element, w.pick([2, 3, 1])
    init, upper = w.operand(a.shape, element), w.index(rows)
    width, tile = w.index(columns), f"tensor<?x?x{element}>"
    result, counter, shared = w.like(init), w.name(), w.name()
    w.lines.append(
        f"{result} = scf.forall ({counter}) = (0) to ({upper}) step ({step}) "
        f"shared_outs({shared} = {init}) -> ({init.type}) {{"
    )
    size = w.value(f"affine.min affine_map<(i)[n] -> ({step}, n - i)>({counter})[{upper}]")
    window = f"[{counter}, {w.scalar_constant('index', 0)}] [{size}, {width}] [1, 1]"
    x, y = (
        w.value(f"tensor.extract_slice {name}{window} : {like.type} to {tile}")
        for name, like in ((a, a), (shared, init))
    )
    for _ in range(1 + w.choose(3)):
        x = w.value(f"{binary(w, element)} {x}, {w.pick([x, y])} : {tile}")
    if w.chance(50):
        weights = w.value(f"tensor.splat {w.scalar_constant(element)}[{width}, {width}] : {tile}")
        x = w.value(
            f"linalg.matmul ins({x}, {weights} : {tile}, {tile}) outs({y} : {tile}) -> {tile}"
        )
    insert = f"tensor.parallel_insert_slice {x} into {shared}{window} : {tile} into {init.type}"
    w.lines += [f"scf.forall.in_parallel {{ {insert} }}", "}"]
    w.tensors.append(result)
    w.unused.append(result)
