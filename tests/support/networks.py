"""Random layers of a network, large enough for every form of `--pack-matmuls`.

Each function takes the writer, and adds one layer to the latest tensor. If the writer's numbers are
whole, every layer keeps them small and whole, so that a sum is exact in any order.
"""

import re
from math import prod

import numpy as np

from padfold._core import op_names
from support.linalg_ops import emit, named
from support.scalar_ops import convert
from support.writer import is_float, listed, typed

# Around the tiles of 8, 16 and 32. A multiple of 16 makes a product end in a tail.
WIDTHS = [8, 16, 32, 5, 17, 24, 33, 48, 3, 13, 50, 64, 1, 67]
CHANNELS = [4, 8, 2, 3, 9, 16, 1, 32]
SIDES = [5, 4, 7, 3, 9, 6, 14, 18, 1]
_LARGEST = 12_000

# The name of each op that slides a window, with the dimensions of its image and of its filter.
_WINDOWED = [
    (found[0], *found.groups())
    for name in op_names("structured")
    if (found := re.search(r"(?:(?:depthwise_)?conv_\dd|pooling)_(n[a-z]+)_([a-z]+).*", name))
]


def _latest(w, ranks, shape):
    """The latest tensor if it has one of these ranks, or else a new one of `shape`."""
    last = w.tensors[-1] if w.tensors else None
    if last and last.rank in ranks and 0 < prod(last.shape) < _LARGEST and last.element != "i1":
        return w.use(last)
    result = w.tensor(shape, w.usual, _dynamic(w, shape, w.chance(30)))
    w.parameter(result.type, w.array(shape, w.usual), result.name)
    w.tensors.append(result)
    return result


def _dynamic(w, shape, leads):
    """Mostly only the first extent is dynamic, as a batch or a number of tokens is."""
    return [leads, *(w.chance(w.dynamism) for _ in shape[1:])]


def _loops(*operands):
    """Per operand, the results of its map. Each loop is a digit."""
    return [[f"d{loop}" for loop in operand] for operand in operands]


def _map(w, source, element, body, *others):
    """An elementwise op. Each of `others` is a tensor, and the dimensions that it runs along."""
    whole, *rest = _loops(range(source.rank), *(dims for _, dims in others))
    inputs = [(w.use(source), whole), *zip((w.use(x) for x, _ in others), rest, strict=True)]
    init = w.empty(source.shape, element, source.dynamic)

    def yielded(*arguments):
        return [(body(*(name for name, _ in arguments[:-1])), element)]

    emit(w, source.shape, [], inputs, [(init, whole)], yielded)
    return w.tensors[-1]


def _converted(w, source, element):
    if source.element == element:
        return source
    return _map(w, source, element, lambda x: convert(w, x, source.element, element))


def _transposed(w, source, order):
    if list(order) == sorted(order):
        return source
    shape, dynamic = ([side[dim] for dim in order] for side in (source.shape, source.dynamic))
    init = w.empty(shape, source.element, dynamic)
    operands = f"ins({typed([w.use(source)])}) outs({typed([init])})"
    return w.define([w.like(init)], f"linalg.transpose {operands} permutation = {list(order)}")


def _groups(rank, dim):
    return [[d, d + 1] if d == dim else [d + (d > dim)] for d in range(rank)]


def _split(w, source, dim, outer):
    shape = [*source.shape[:dim], outer, source.shape[dim] // outer, *source.shape[dim + 1 :]]
    result = w.tensor(shape, source.element, [*source.dynamic[:dim], False, *source.dynamic[dim:]])
    sizes, _ = w.mixed(shape, result.dynamic)
    how = f"{_groups(source.rank, dim)} output_shape [{sizes}] : {source.type} into {result.type}"
    return w.define([result], f"tensor.expand_shape {w.use(source)} {how}")


def _joined(w, source, dim):
    def joined(side, join):
        return [*side[:dim], join(side[dim : dim + 2]), *side[dim + 2 :]]

    result = w.tensor(joined(source.shape, prod), source.element, joined(source.dynamic, any))
    how = f"{_groups(result.rank, dim)} : {source.type} into {result.type}"
    return w.define([result], f"tensor.collapse_shape {w.use(source)} {how}")


def _weight(w, shape, element):
    if w.chance(15):
        return w.operand(shape, element, [False] * len(shape))
    return w.use(w.constant(shape, element))


def _start(w, shape, element, dynamic):
    if w.chance(25):
        return w.operand(shape, element, dynamic)
    zero = None if w.chance(20) else np.zeros((), w.number(element).dtype)[()]
    return w.use(w.fill(shape, element, dynamic, w.scalar_constant(element, zero)))


def _total(w, element):
    """The type in which products of `element` are summed."""
    wider = {"i8": "i32", "f16": "f32", "bf16": "f32"}.get(element, element)
    return element if w.numbers != "whole" and w.chance(10) else wider


def _settle(w):
    """Brings a sum back to the network's type. Whole numbers are clamped, to stay small."""
    total = w.tensors[-1]
    element = total.element

    def clamped(x):
        dtype = w.number(element).dtype
        low, high = (w.scalar_constant(element, np.array(n).astype(dtype)[()]) for n in (-9, 9))
        kind = "imumf" if is_float(element) else "si"
        x = w.value(f"arith.max{kind} {x}, {low} : {element}")
        return w.value(f"arith.min{kind} {x}, {high} : {element}")

    # A clamp hides most errors in a sum, so the sum is a result too.
    if w.numbers == "whole":
        last = _converted(w, _map(w, total, element, clamped), w.usual)
        w.unused += [total] * (last != total)
    elif is_float(w.usual) or not is_float(element):
        _converted(w, total, w.usual)


def _scaled(w, n, k, element):
    """An `n` by `k` weight from narrow integers, with a scale for each row or each group."""
    group = w.pick([size for size in (k, 8, 4, 3) if k % size == 0])
    shape, narrow = [n, k // group, group] if group < k else [n, k], w.pick(["i8", "i8", "i4"])
    dims = range(len(shape) - 1)

    def body(byte, scale):
        number = w.value(f"arith.{w.pick(['sitofp', 'uitofp'])} {byte} : {narrow} to {element}")
        return w.value(f"arith.mulf {number}, {scale} : {element}")

    scales = _weight(w, shape[:-1], element), dims
    weight = _map(w, _weight(w, shape, narrow), element, body, scales)
    return _joined(w, weight, 1) if group < k else weight


def _product(w, a, weight, is_transposed):
    """`a` times a matrix, in one of the ways that exporters write it."""
    *batch, m, _ = a.shape
    n = weight.shape[not is_transposed]
    if is_transposed and w.chance(60):
        weight, is_transposed = _transposed(w, weight, [1, 0]), False
    name, rows = "batch_" * len(batch) + "matmul", "b, " * len(batch) + "m"
    sides = [f"{rows}, k", "n, k" if is_transposed else "k, n", f"{rows}, n"]
    if batch and w.chance(50):
        init = w.empty([*batch, *weight.shape], weight.element, [a.dynamic[0], *weight.dynamic])
        operands = f"ins({typed([w.use(weight)])}) outs({typed([init])})"
        weight = w.define([w.like(init)], f"linalg.broadcast {operands} dimensions = [0]")
        sides[1] = f"b, {sides[1]}"
    elif batch and is_transposed:
        # `batch_matmul` may leave out the batch or transpose a factor, but not both.
        name = "contract"
    maps = listed(f"affine_map<({rows}, n, k) -> ({side})>" for side in sides)
    is_plain = sides[1] == "b, " * len(batch) + "k, n"
    init = _start(w, [*batch, m, n], _total(w, a.element), [*a.dynamic[:-1], False])
    named(w, name, [a, w.use(weight)], init, "" if is_plain else f"indexing_maps = [{maps}] ")
    _settle(w)


def _rows(w):
    last = w.tensors[-1] if w.tensors else None
    if last and last.rank == 4 and prod(last.shape) < _LARGEST:
        _joined(w, last, w.pick([1, 2]))
    shape = [*[w.pick([1, 2, 3])] * w.chance(30), w.pick(WIDTHS), w.pick(WIDTHS)]
    return _latest(w, (2, 3), shape)


def dense(w):
    a = _rows(w)
    n, k, element = w.pick(WIDTHS), a.shape[-1], a.element
    if is_float(element) and w.chance(25):
        return _product(w, a, _scaled(w, n, k, element), True)
    is_transposed, is_narrow = w.chance(50), element == "f32" and w.chance(15)
    stored = w.pick(["f16", "bf16"]) if is_narrow else element
    weight = _weight(w, [n, k] if is_transposed else [k, n], stored)
    return _product(w, a, _converted(w, weight, element) if w.chance(70) else weight, is_transposed)


def tied(w):
    """A lookup in a table, and a product with the same table."""
    words, width, tokens = (w.pick(WIDTHS) for _ in range(3))
    table = w.use(w.constant([words, width], w.usual))
    ids = w.tensor([tokens], "i64", [w.chance(30)])
    w.parameter(ids.type, w.rng.integers(words, size=tokens), ids.name)

    def body(word, _):
        index = f"{convert(w, *word, 'index')}, {w.value('linalg.index 1 : index')}"
        return [(w.value(f"tensor.extract {table}[{index}] : {table.type}"), w.usual)]

    init = w.empty([tokens, width], w.usual, [*ids.dynamic, False])
    emit(w, init.shape, [], [(ids, ["d0"])], [(init, ["d0", "d1"])], body)
    if w.chance(50):
        activation(w)
    _product(w, w.use(w.tensors[-1]), table, True)


def attention(w):
    x = _latest(w, (2,), [w.pick(WIDTHS), w.pick(WIDTHS)])
    heads = w.pick([n for n in (2, 3, 4, 1) if x.shape[1] % n == 0])
    others = (w.operand(x.shape, x.element, x.dynamic) for _ in range(2))
    orders = [1, 0, 2], [1, 2, 0], [1, 0, 2]
    parts = zip((x, *others), orders, strict=True)
    query, key, value = (_transposed(w, _split(w, it, 1, heads), order) for it, order in parts)
    for right in (key, value):
        shape, dynamic = (
            [*a[:2], b[2]] for a, b in ((query.shape, right.shape), (query.dynamic, right.dynamic))
        )
        init = _start(w, shape, _total(w, x.element), dynamic)
        named(w, "batch_matmul", [w.use(query), w.use(right)], init)
        _settle(w)
        if right is key and prod(shape) < _LARGEST and w.chance(60):
            normalization(w)
        query = w.tensors[-1]
    _joined(w, _transposed(w, query, [1, 0, 2]), 1)


def _bytes(w, source):
    if is_float(source.element):
        return w.operand(source.shape, "i8", source.dynamic)
    return w.use(_converted(w, source, "i8"))


def _zero_points(w):
    def point():
        if w.chance(30):
            return w.scalar("i32")
        return w.scalar_constant("i32", w.pick([0, 3, -128, 127]))

    return [(point(), "i32"), (point(), "i32")]


def quantized(w):
    """A product of bytes with zero points: a named op, or ONNX's form, which subtracts first."""
    source = _rows(w)
    w.unused += [source] * is_float(source.element)
    a, n = _bytes(w, source), w.pick(WIDTHS)
    *batch, m, k = a.shape
    b, name = _weight(w, [*batch, k, n], "i8"), "batch_" * len(batch) + "matmul"
    shape, dynamic = [*batch, m, n], [*a.dynamic[:-1], False]
    if w.chance(50):
        init = _start(w, shape, "i32", dynamic)
        named(w, f"quantized_{name}", [a, b], init, scalars=_zero_points(w))
        return _settle(w)

    def less(*pair):
        wide = (w.value(f"arith.ext{w.pick('su')}i {x} : i8 to i32") for x in pair)
        return w.value(f"arith.subi {listed(wide)} : i32")

    def shifted(x):
        dims = w.pick([[], [], [x.rank - 1], [x.rank - 2]])
        point = w.operand([x.shape[dim] for dim in dims], "i8", [False] * len(dims))
        return w.use(_map(w, x, "i32", less, (point, dims)))

    named(w, name, [shifted(a), shifted(b)], _start(w, shape, w.pick(["i64", "i32"]), dynamic))
    _converted(w, w.tensors[-1], "i32")
    return _settle(w)


def _image(w, layout):
    """The latest image, with its dimensions in the order of the letters of `layout`."""
    sizes = {"n": w.pick([1, 1, 2]), "c": w.pick(CHANNELS), "d": w.pick([2, 3, 4])}
    sizes |= {"h": w.pick(SIDES[:6]), "w": w.pick(SIDES)}
    plain = layout.replace("g", "")
    last = w.tensors[-1] if w.tensors else None
    image = _latest(w, [len(plain)], [sizes[letter] for letter in plain])
    if image == last and sorted(w.layout) == sorted(plain):
        image = _transposed(w, image, list(map(w.layout.index, plain)))
    if w.chance(50):
        low, high = ([w.pick([1, 1, 0, 2]) * (x in "hw") for x in plain] for _ in range(2))
        shape = list(map(sum, zip(low, image.shape, high, strict=True)))
        result, element = w.tensor(shape, image.element, image.dynamic), image.element
        indices = listed(f"{w.name()}: index" for _ in plain)
        border = (
            f"{{\n^bb0({indices}):\n  tensor.yield {w.scalar_constant(element)} : {element}\n}}"
        )
        how = f"low{low} high{high} {border} : {image.type} to {result.type}"
        image = w.define([result], f"tensor.pad {w.use(image)} {how}")
    if "g" in layout:
        dim = plain.index("c")
        image = _split(w, image, dim, w.pick([n for n in (2, 3, 1) if image.shape[dim] % n == 0]))
    return w.use(image)


def window(w):
    """A convolution or a pooling. It mostly suits the latest tensor, so that layers form chains."""
    kind = w.pick(["conv", "conv", "conv", "depthwise", "pooling"])
    is_quantized = kind != "pooling" and w.chance(50 if w.usual == "i8" else 5)
    ops = [
        (name, layout, filter)
        for name, layout, filter in _WINDOWED
        if name.startswith(kind) and name.endswith("_q") == is_quantized
        if not (name.endswith("unsigned") and is_float(w.usual))
    ]
    usual = [op for op in ops if op[1] in ("nchw", "nhwc")]
    name, layout, filter = w.pick(usual if w.chance(65) else ops)
    image = _image(w, layout)
    if is_quantized:
        w.unused += [image] * is_float(image.element)
        image = _bytes(w, image)
    sizes, space = dict(zip(layout, image.shape, strict=True)), [x for x in layout if x in "dhw"]
    strides, dilations = ({x: w.pick(steps) for x in space} for steps in ([1, 1, 2], [1] * 4 + [2]))
    taps = {x: min(w.pick([3, 3, 2, 1, 5]), (sizes[x] - 1) // dilations[x] + 1) for x in space}
    sizes |= {"f": w.pick([*CHANNELS, 17, 33]), "m": w.pick([1, 2, 3])}
    if kind == "pooling":
        weights = w.empty(list(taps.values()), image.element, [False] * len(space))
    else:
        weights = _weight(w, [(sizes | taps)[letter] for letter in filter], image.element)
    sizes |= {x: (sizes[x] - (taps[x] - 1) * dilations[x] - 1) // strides[x] + 1 for x in space}
    result = layout.replace("c", "f") if kind == "conv" else layout + "m" * filter.endswith("cm")
    is_sum = kind != "pooling" or "sum" in name
    element = "i32" if is_quantized else _total(w, image.element) if is_sum else image.element
    shape = [sizes[letter] for letter in result]
    init = _start(w, shape, element, _dynamic(w, shape, image.dynamic[0]))
    vector = f"tensor<{len(space)}xi64>"
    steps = (f"dense<{list(side.values())}> : {vector}" for side in (dilations, strides))
    how = "{{dilations = {}, strides = {}}} ".format(*steps)
    named(w, name, [image, weights], init, how, _zero_points(w) if is_quantized else ())
    if found := re.search("gf|cm", result):
        _joined(w, w.tensors[-1], found.start())
    w.layout = layout.replace("g", "")
    _settle(w)


def activation(w):
    """A bias, a residual, or a function of each element."""
    x = _latest(w, range(1, 6), [w.pick(WIDTHS), w.pick(WIDTHS)])
    element, dims = x.element, w.pick([[x.rank - 1], [min(1, x.rank - 1)], range(x.rank)])
    other = w.operand([x.shape[dim] for dim in dims], element, [x.dynamic[dim] for dim in dims])
    names = ["addf", "maximumf", "subf"] if is_float(element) else ["addi", "maxsi", "muli"]
    is_free = is_float(element) and w.numbers != "whole"

    def body(*pair):
        result = w.value(
            f"arith.{w.pick(names + ['mulf', 'divf'] * is_free)} {listed(pair)} : {element}"
        )
        return w.value(f"math.tanh {result} : {element}") if is_free and w.chance(30) else result

    _map(w, x, element, body, (other, dims))


def normalization(w):
    """Each row less its sum or its maximum, as in a layer norm or a softmax."""
    x = _latest(w, range(2, 6), [w.pick(WIDTHS), w.pick(WIDTHS)])
    element, dim = x.element, x.rank - 1 if w.chance(70) else 1
    kept = [loop for loop in range(x.rank) if loop != dim]
    add, most, less = (
        ("addf", "maximumf", "subf") if is_float(element) else ("addi", "maxsi", "subi")
    )
    name = most if w.numbers == "whole" or w.chance(50) else add
    init = _start(w, [x.shape[d] for d in kept], element, [x.dynamic[d] for d in kept])

    def body(term, total):
        return [(w.value(f"arith.{name} {term[0]}, {total[0]} : {element}"), element)]

    whole, rows = _loops(range(x.rank), kept)
    emit(w, x.shape, [dim], [(x, whole)], [(init, rows)], body)
    _map(
        w,
        x,
        element,
        lambda *pair: w.value(f"arith.{less} {listed(pair)} : {element}"),
        (w.tensors[-1], kept),
    )


def skip_connection(w):
    """The latest tensor beside itself or another, as in a U-Net."""
    x = _latest(w, range(2, 6), [1, w.pick(CHANNELS), w.pick(SIDES), w.pick(SIDES)])
    other, dim = w.operand(x.shape, x.element, x.dynamic), w.pick([1, x.rank - 1])
    shape = [extent * (1 + (at == dim)) for at, extent in enumerate(x.shape)]
    result = w.tensor(shape, x.element, x.dynamic)
    types = f"({x.type}, {other.type}) -> {result.type}"
    w.define([result], f"tensor.concat dim({dim}) {x}, {other} : {types}")


TEXT = [dense] * 4 + [attention, tied, quantized, activation, activation, normalization]
IMAGES = [window] * 7 + [activation, activation, normalization, skip_connection, dense]
