"""A convolution -> the form that its plan names. All but one give the result with channels last."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product as every

from padfold.analysis.products import Access
from padfold.analysis.scalars import filler
from padfold.analysis.windows import Sliding, Window, sliding
from padfold.indexing.loop_splits import joining
from padfold.indexing.windows import reach, tap_start
from padfold.ir import Attribute, Builder, Size, Value, linalg, loop_extents, shape_of
from padfold.ir.dim import maximum
from padfold.patterns.pack.choice import convolution_plan
from padfold.patterns.pack.convolution_plans import Form
from padfold.patterns.pack.costs import Tile, rounded
from padfold.patterns.pack.held import stored
from padfold.patterns.pack.kernel import multiply_add
from padfold.patterns.pack.layouts import Layout, leave, padded
from padfold.patterns.pack.matrices import to_matrix
from padfold.patterns.pack.settings import Settings
from padfold.patterns.pack.wide import from_tiles, in_tiles, weight_tiles, widen
from padfold.patterns.reshaping import collapse, stated
from padfold.rewriting.pattern import Declined, Outcome, pattern

_AS_A_PRODUCT = Declined("it is packed as any other product is", quiet=True)
LEFT_DIRECT = Declined("IREE's own code for this layer is faster than a packed one")


@pattern
def convolve(op: linalg.Structured, build: Builder, *, settings: Settings) -> Outcome:
    found = sliding(op)
    plan = found and convolution_plan(op, found, settings)
    if not found or not plan or plan.form is Form.GATHERED:
        return _AS_A_PRODUCT
    if plan.form is Form.CHANNELS_FIRST and plan.tile.rows == op.type.shape[-1]:
        return LEFT_DIRECT
    return build.cast(FORMS[plan.form](Convolution(build, op, found, plan.tile)), op.type)


class Convolution:
    """The operands of a convolution, in the layouts that its forms share.

    The rows of `tile` may reach past the last position. The image is then padded to match.
    """

    def __init__(self, build: Builder, op: linalg.Structured, found: Sliding, tile: Tile) -> None:
        self.build, self.op, self.loops, self.tile = build, op, found, tile
        self.extents = loop_extents(op)
        self.wider = list(self.extents)
        self.wider[found.positions[-1]] = tile.rows
        self.filter = Access(op.operands[1], op.maps[1])
        self.written = (*found.batch, *found.positions, *found.groups, *found.filters)
        self.layout = Layout(tuple(map(op.maps[2].positions.index, self.written)))
        """That of the result: channels last."""

    def image(self, order: Sequence[int]) -> Value:
        """The image, with the dimensions of these loops in order."""
        found = self.loops
        dims = {loop: dim for dim, loop in enumerate(self.op.maps[0].positions)}
        dims |= {window.position: window.dim for window in found.windows}
        image, last = static_image(self.build, self.op, found), found.windows[-1]
        sizes = list(shape_of(image))
        needed = reach(self.tile.rows, self.extents[last.tap], last.stride, last.dilation)
        sizes[last.dim] = maximum(sizes[last.dim], needed)
        for loop in found.groups:
            sizes[dims[loop]] = self.wider[loop]
        layout = Layout(tuple(dims[loop] for loop in order))
        return stored(self.build, image, layout, sizes)

    def start(self) -> Value:
        """The init with channels last, or the scalar that fills it."""
        init = self.op.operands[2]
        return filler(init) or stored(self.build, init, self.layout)

    def sizes(self, loops: Sequence[int]) -> list[Size]:
        return [self.wider[loop] for loop in loops]

    def result(self, value: Value) -> Value:
        """From channels last, without the padding."""
        shape = [self.extents[loop] for loop in self.written]
        if list(shape_of(value)) != shape:
            value = self.build.extract_slice(value, [0] * len(shape), shape)
        return leave(self.build, value, self.layout, shape_of(self.op.result))

    def summed(self, terms: Sequence[tuple[Value, Value]], is_k_last: bool) -> Value:
        """The init plus a product of each pair: an image with K, and tiles of weights."""
        build, found = self.build, self.loops
        total = in_tiles(build, self.start(), self.sizes(self.written), self.tile.columns)
        groups = range(len(found.groups))
        outer = len(found.batch) + len(found.windows)
        n, *pixel, j, k = range(len(groups), len(groups) + outer + 3)
        left = (*pixel, *groups, k) if is_k_last else (*pixel[:-1], *groups, k, pixel[-1])
        loops = [left, (*groups, n, k, j), (*pixel, *groups, n, j)]
        for image, weights in terms:
            total = multiply_add(build, [image, weights, total], loops, self.tile.depth)
        return self.result(from_tiles(build, total, [self.extents[x] for x in self.written]))

    def attributes(self) -> dict[str, Attribute]:
        windows = self.loops.windows
        lists = {"strides": [x.stride for x in windows], "dilations": [x.dilation for x in windows]}
        return {name: Attribute(f"dense<{x}> : vector<2xi64>") for name, x in lists.items()}


def static_image(build: Builder, op: linalg.Structured, found: Sliding) -> Value:
    """The image, with the extents that the other operands tell. A window may not read it all."""
    image, extents = op.operands[0], loop_extents(op)
    own = zip(op.maps[0].positions, shape_of(image), strict=True)
    sizes = [size if loop is None else extents[loop] for loop, size in own]
    image = stated(build, image, sizes)
    dynamic = [window for window in found.windows if image.type.shape[window.dim] is None]
    for dim, position, tap, stride, dilation in dynamic:
        sizes[dim] = reach(extents[position], extents[tap], stride, dilation)
    return build.extract_slice(image, [0] * len(sizes), sizes) if dynamic else image


def tap_slice(
    build: Builder,
    image: Value,
    dims: Sequence[int],
    found: Sliding,
    tap: Sequence[int],
    sizes: Sequence[Size],
) -> Value:
    """What one tap reads for each position. `dims` are those of `image` that have the windows."""
    offsets: list[Size] = [0] * len(sizes)
    strides = [1] * len(sizes)
    for dim, window, at in zip(dims, found.windows, tap, strict=True):
        offsets[dim], strides[dim] = tap_start(0, at, window.stride, window.dilation), window.stride
    return build.extract_slice(image, offsets, sizes, strides)


def _shifted(conv: Convolution, joins_rows: bool = False) -> Value:
    build, found, tile = conv.build, conv.loops, conv.tile
    pixel, k = (*found.batch, *found.positions, *found.groups), found.channels
    image = widen(build, conv.image((*pixel, *k)), conv.op.type.element)
    if joins_rows:
        *above, row = found.windows
        image = _side_by_side(conv, image, row, pixel.index(row.position), len(pixel))
        rank = image.type.rank
        image = collapse(build, image, joining(range(rank - 2, rank), rank), shape_of(image))
        found, k = found._replace(windows=tuple(above)), (row.tap, *k)
    outer = [(loop,) for loop in (*found.taps, *found.groups)]
    weights = weight_tiles(build, conv.filter, outer, found.filters, k, conv.extents, tile.columns)
    count = len(found.windows)
    dims, each = range(len(found.batch), len(found.batch) + count), shape_of(weights)[count:]
    terms = []
    for tap in every(*(range(extent or 0) for extent in weights.type.shape[:count])):
        left = tap_slice(build, image, dims, found, tap, [*conv.sizes(pixel), shape_of(image)[-1]])
        type = weights.type.with_shape(weights.type.shape[count:])
        right = build.extract_slice(
            weights, [*tap, *[0] * len(each)], [*[1] * count, *each], None, type
        )
        terms.append((left, right))
    return conv.summed(terms, is_k_last=True)


def _sliced(conv: Convolution) -> Value:
    """im2col with a row of positions last, so that each copy moves whole vectors."""
    build, found, tile = conv.build, conv.loops, conv.tile
    *above, row = found.positions
    outer = (*found.batch, *above, *found.groups)
    image = conv.image((*outer, *found.channels, row))
    image = widen(build, image, conv.op.type.element)
    for window in reversed(found.windows):
        dim = -1 if window.position == row else outer.index(window.position)
        image = _side_by_side(conv, image, window, dim, len(outer) + 1)
    rank = image.type.rank
    image = collapse(build, image, joining(range(len(outer), rank - 1), rank), shape_of(image))
    groups, k = [(loop,) for loop in found.groups], (*found.channels, *found.taps)
    weights = weight_tiles(build, conv.filter, groups, found.filters, k, conv.extents, tile.columns)
    return conv.summed([(image, weights)], is_k_last=False)


def _side_by_side(conv: Convolution, image: Value, window: Window, dim: int, at: int) -> Value:
    """A copy with a new dimension `at`, for the taps of the window that slides along `dim`."""
    build, count = conv.build, conv.op.loop_shape[window.tap] or 0
    sizes, strides = list(shape_of(image)), [1] * image.type.rank
    sizes[dim], strides[dim] = conv.wider[window.position], window.stride
    before, after = sizes[:at], sizes[at:]
    copies = build.empty([*before, count, *after], image.type.element)
    for tap in range(count):
        offsets: list[Size] = [0] * len(sizes)
        offsets[dim] = tap_start(0, tap, window.stride, window.dilation)
        part = build.extract_slice(image, offsets, sizes, strides)
        place = [*[0] * len(before), tap, *[0] * len(after)]
        copies = build.insert_slice(part, copies, place, [*before, 1, *after])
    return copies


def _channels_last(conv: Convolution) -> Value:
    build, found = conv.build, conv.loops
    image = conv.image((*found.batch, *found.positions, *found.channels))
    parts = [(loop,) for loop in (*found.taps, *found.channels, *found.filters)]
    weights = to_matrix(build, conv.filter, parts, conv.extents)
    filters = rounded(weights.type.shape[-1] or 0, conv.tile.columns)
    weights = padded(build, weights, [*shape_of(weights)[:-1], filters])
    init = _init(conv, conv.start(), [*conv.sizes(conv.written[:-1]), filters])
    (total,) = build.named(
        "linalg.conv_2d_nhwc_hwcf", [image, weights], [init], **conv.attributes()
    )
    return conv.result(total)


def depthwise(conv: Convolution) -> Value:
    """`linalg.depthwise_conv_2d_nhwc_hwc`, which sums the taps in the order of their loops."""
    build, found = conv.build, conv.loops
    (group,) = found.groups
    if channels := conv.op.loop_shape[group]:
        conv.wider[group] = rounded(channels, conv.tile.columns)
    image, loops = conv.image(conv.written), (*found.taps, group)
    weights = to_matrix(build, conv.filter, [(loop,) for loop in loops], conv.extents)
    operands = [image, padded(build, weights, conv.sizes(loops))]
    init = _init(conv, conv.start(), conv.sizes(conv.written))
    (total,) = build.named(
        "linalg.depthwise_conv_2d_nhwc_hwc", operands, [init], **conv.attributes()
    )
    return conv.result(total)


def _channels_first(conv: Convolution) -> Value:
    """The op as it is, on rows that are padded to a length that IREE tiles well."""
    build, op, found = conv.build, conv.op, conv.loops
    image = conv.image((*found.batch, *found.channels, *found.positions))
    shape = shape_of(op.result)
    init = _init(conv, filler(op.inits[0]) or op.inits[0], [*shape[:-1], conv.tile.rows])
    total = build.clone(op, [image, op.operands[1], init], [init.type]).result
    return build.extract_slice(total, [0] * len(shape), shape)


def _init(conv: Convolution, start: Value, shape: Sequence[Size]) -> Value:
    if start.type.is_tensor:
        return padded(conv.build, start, shape)
    return conv.build.fill(start, conv.build.empty(shape, start.type))


FORMS: dict[Form, Callable[[Convolution], Value]] = {
    Form.SHIFTED: _shifted,
    Form.JOINED: partial(_shifted, joins_rows=True),
    Form.SLICED: _sliced,
    Form.CHANNELS_LAST: _channels_last,
    Form.CHANNELS_FIRST: _channels_first,
}
