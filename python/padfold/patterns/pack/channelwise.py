"""Windows that slide over each channel alone: depthwise convolutions and poolings.

They run with channels last, and visit the taps in their old order.
"""

from __future__ import annotations

from itertools import product as every
from math import prod

from padfold.analysis.products import Product, annotations_of, product_of
from padfold.analysis.windows import Sliding, sliding
from padfold.ir import AffineMap, Builder, Value, linalg, loop_extents, shape_of
from padfold.ir.view import static
from padfold.patterns.pack.choice import is_channelwise
from padfold.patterns.pack.convolutions import Convolution, depthwise, tap_slice
from padfold.patterns.pack.costs import Tile, channel_multiple
from padfold.patterns.pack.held import permuted, stored
from padfold.patterns.pack.layouts import Layout, leave
from padfold.patterns.pack.settings import Settings
from padfold.rewriting.pattern import Declined, Outcome, pattern

_OTHER = Declined("it is no depthwise convolution, and no pooling of channels last", quiet=True)
# IREE fuses no op of more than 32 operands.
_MOST_OPERANDS = 32
# With fewer channels than this, the vectors run along a row of the image.
_FEWEST_CHANNELS = 8
_FEWEST_POSITIONS = 12


@pattern
def slide_by_channel(op: linalg.Structured, build: Builder, *, settings: Settings) -> Outcome:
    found = sliding(op)
    if found is None or not is_channelwise(op, found) or not op.on_tensors or annotations_of(op):
        return _OTHER
    if any(x.type.encoding for x in op.operands) or op.index_ops or not op.is_pure:
        return _OTHER
    extents = op.loop_shape
    taps = static(extents[loop] for loop in found.taps)
    if taps is None or static(extents[x] for x in found.positions) is None or 0 in extents:
        return Declined("the size of its image is dynamic; --set-input-shapes can fix it")
    if not op.reads(1):
        layout = permuted(op.operands[0], settings.given, through_pads=True)
        return _OTHER if layout is None else _unrolled(op, build, found, layout, taps)
    channels = extents[found.groups[-1]] if found.groups else None
    columns = channel_multiple(settings.costs, channels) if settings.costs and channels else 1
    is_named = op.name == "linalg.depthwise_conv_2d_nhwc_hwc"
    if is_named and columns == 1 and min(x or 2 for x in extents[1:]) > 1:
        return Declined("it is depthwise with channels last, which IREE vectorizes", quiet=True)
    image, width = op.operands[0], extents[found.positions[-1]] or 0
    plain = Layout(tuple(range(image.type.rank)))
    is_row_last = found.windows[-1].dim == image.type.rank - 1 and found.windows[-1].stride == 1
    # Long rows vectorize as well as channels do, so no copy is made only to have channels last.
    if is_row_last and width >= _FEWEST_POSITIONS and not permuted(image, (), through_pads=True):
        return _unrolled(op, build, found, plain, taps)
    if _suits_named_op(op, found):
        tile = Tile(width, columns, 1)
        return build.cast(depthwise(Convolution(build, op, found, tile)), op.type)
    loops = op.maps[0].positions
    last = [dim for dim, loop in enumerate(loops) if loop in found.groups]
    if prod(op.operands[0].type.shape[dim] or _FEWEST_CHANNELS for dim in last) < _FEWEST_CHANNELS:
        last = []
    order = (*(dim for dim in range(len(loops)) if dim not in last), *last)
    return _unrolled(op, build, found, Layout(order), taps)


def _suits_named_op(op: linalg.Structured, found: Sliding) -> bool:
    """IREE drops loops of extent 1, and then no longer knows the op for a convolution."""
    windows, batch, groups, channels, filters = found
    if (len(windows), len(batch), len(groups), channels, filters) != (2, 1, 1, (), ()):
        return False
    extents = op.loop_shape
    if any((extents[loop] or 0) < 2 for loop in (*found.taps, *found.positions, *groups)):
        return False
    is_one_type = len({value.type.element for value in op.operands}) == 1
    is_in_order = list(found.taps) == sorted(found.taps)
    return is_one_type and is_in_order and isinstance(product_of(op), Product)


def _unrolled(
    op: linalg.Structured, build: Builder, found: Sliding, layout: Layout, taps: tuple[int, ...]
) -> Outcome:
    """All-parallel generics that take a slice of the image for each tap, and apply the body."""
    if prod(taps) > 2 * _MOST_OPERANDS:
        return Declined("its window is too large to write out")
    (image, filter, init), extents = op.operands, loop_extents(op)
    reads, weighs, writes = (list(map.positions) for map in op.maps)
    for window in found.windows:
        reads[window.dim] = window.position
    reads = [reads[dim] for dim in layout.order]
    loops = [*(loop for loop in reads if loop in writes), *found.filters]
    index = AffineMap.identity(len(loops)).results
    result = Layout(tuple(map(writes.index, loops)))

    def along(own: list[int | None]) -> AffineMap:
        return AffineMap(len(loops), [index[loops.index(x)] if x in loops else 0 for x in own])

    image = stored(build, image, layout)
    dims = [layout.order.index(window.dim) for window in found.windows]
    sizes = [extents[loop or 0] for loop in reads]
    if is_weighed := op.reads(1):
        order = sorted(range(len(weighs)), key=lambda dim: weighs[dim] in loops)
        filter, weighs = stored(build, filter, Layout(tuple(order))), [weighs[d] for d in order]
    in_order = sorted(range(len(taps)), key=lambda at: found.taps[at])
    steps = sorted(every(*map(range, taps)), key=lambda tap: [tap[at] for at in in_order])
    total, each = stored(build, init, result), 1 + is_weighed
    most = (_MOST_OPERANDS - 2) // each
    for first in range(0, len(steps), most):
        inputs = [total]
        for tap in steps[first : first + most]:
            inputs.append(tap_slice(build, image, dims, found, tap, sizes))
            if is_weighed:
                at = dict(zip(found.taps, tap, strict=True))
                offsets = [at.get(loop or 0, 0) for loop in weighs]
                part = [1 if loop in at else extents[loop or 0] for loop in weighs]
                inputs.append(build.extract_slice(filter, offsets, part))

        def body(running: Value, *elements: Value) -> Value:
            for start in range(0, len(elements) - 1, each):
                pair = elements[start], elements[start + is_weighed]
                (running,) = build.inline(op.body, [*pair, running])
            return running

        whole, pair = AffineMap.identity(len(loops)), [along(reads), along(weighs)][:each]
        maps = [whole, *pair * (len(inputs) // each if is_weighed else len(inputs) - 1), whole]
        dest = build.empty(shape_of(total), total.type.element)
        (total,) = build.generic(inputs, [dest], maps, ["parallel"] * len(loops), body)
    return build.cast(leave(build, total, result, shape_of(op.result)), op.type)
