"""Packs and unpacks cancel, and take in the pads, transposes and slices beside them."""

from __future__ import annotations

from collections.abc import Sequence

from padfold.analysis.bounds import is_positive, same_size
from padfold.analysis.maps import transposition
from padfold.analysis.scalars import same_scalar
from padfold.analysis.slices import whole_of
from padfold.indexing.tiles import before_transpose, spare_tiles
from padfold.ir import Attribute, Builder, Size, Value, linalg, shape_of, size_of, tensor
from padfold.ir.view import static
from padfold.patterns.canonical.no_ops import as_type
from padfold.rewriting.pattern import Declined, Outcome, pattern

_UNRELATED = Declined("its source is not the op that it could join", quiet=True)
_OTHER_LAYOUT = Declined("the pack and the unpack have different layouts", quiet=True)
_OTHER_SHAPE = Declined("the pack and the unpack are not known to have the same extents")


def _outer_order(op: linalg.Pack | linalg.Unpack) -> tuple[int, ...]:
    plain = op.source if isinstance(op, linalg.Pack) else op.dest
    return op.outer_order or tuple(range(plain.type.rank))


def _tiles(op: linalg.Pack | linalg.Unpack) -> dict[int, Size]:
    return dict(zip(op.inner_dims, map(size_of, op.inner_tiles), strict=True))


def _counts(op: linalg.Pack | linalg.Unpack) -> dict[int, Size]:
    """The number of tiles along each dimension of the plain tensor."""
    packed = op.dest if isinstance(op, linalg.Pack) else op.source
    return dict(zip(_outer_order(op), shape_of(packed), strict=False))


def _same_layout(pack: linalg.Pack, unpack: linalg.Unpack) -> bool:
    same_tiles = list(_tiles(pack).items()) == list(_tiles(unpack).items())
    return same_tiles and _outer_order(pack) == _outer_order(unpack)


def _same_shape(first: Value, second: Value) -> bool:
    return all(map(same_size, shape_of(first), shape_of(second)))


def _has_no_border(pack: linalg.Pack) -> bool:
    """Whether every element of the result is one of the source."""
    counts, shape = _counts(pack), shape_of(pack.source)
    whole = (same_size(counts[dim] * tile, shape[dim]) for dim, tile in _tiles(pack).items())
    return pack.border is None or all(whole)


@pattern
def unpack_of_pack(unpack: linalg.Unpack, build: Builder) -> Outcome:
    """unpack(pack(x)) -> x. The unpack drops the border, whatever that holds."""
    pack = unpack.source.op
    if not isinstance(pack, linalg.Pack):
        return _UNRELATED
    if not _same_layout(pack, unpack):
        return _OTHER_LAYOUT
    if not _same_shape(pack.source, unpack.dest):
        return _OTHER_SHAPE
    return as_type(build, pack.source, unpack.type)


@pattern
def pack_of_unpack(pack: linalg.Pack, build: Builder) -> Outcome:
    """pack(unpack(y)) -> y, unless the pack writes its padding value over a border of y."""
    unpack = pack.source.op
    if not isinstance(unpack, linalg.Unpack):
        return _UNRELATED
    if not _same_layout(pack, unpack):
        return _OTHER_LAYOUT
    if not _same_shape(unpack.source, pack.dest):
        return _OTHER_SHAPE
    if not _has_no_border(pack):
        return Declined("the border that the unpack drops may not hold the pack's padding value")
    return as_type(build, unpack.source, pack.type)


@pattern
def pad_into_pack(pack: linalg.Pack, build: Builder) -> Outcome:
    """pack(pad(x, v)) -> pack(x, v), if the pad only fills up the last tiles."""
    pad = pack.source.op
    if not isinstance(pad, tensor.Pad) or pad.type.encoding != pad.source.type.encoding:
        return _UNRELATED
    if reason := pad.kept_because:
        return Declined(reason)
    if (border := pad.border) is None:
        return Declined("the padding value depends on the index")
    if not (_has_no_border(pack) or same_scalar(border, pack.border)):
        return Declined("the pad and the pack have different padding values")
    tiles, counts, shape = _tiles(pack), _counts(pack), shape_of(pad.source)
    for dim, (low, high) in enumerate(zip(pad.low, pad.high, strict=True)):
        if low != 0 or (high != 0 and dim not in tiles):
            return Declined("the pad is not at the high end of tiled dimensions alone")
        if high != 0 and spare_tiles(counts[dim], tiles[dim], shape[dim]) != 0:
            return Declined("the pad may add a whole tile, which a pack's own padding cannot")
        # A pad that ends where the last tile does has grown, as no tile is spare.
        if not (is_positive(size_of(high) + 1) or _has_no_border(pack)):
            return Declined("an amount of the pad may be negative")
    groups = [[pad.source], [pack.dest], [build.hoisted(border)], pack.tile_operands]
    return build.remade(pack, groups, [pack.type]).result


@pattern
def transpose_into_pack(pack: linalg.Pack, build: Builder) -> Outcome:
    """pack(transpose(x)) -> pack(x), with the dimensions renamed."""
    op = pack.source.op
    if not isinstance(op, linalg.Structured) or (permutation := _permutation(op)) is None:
        return _UNRELATED
    source = op.operands[0]
    if source.type.encoding or op.type.encoding:
        return Declined("a tensor has an encoding")
    # A generic may know an extent on one side only, and the pack's types must still agree.
    shape = [op.type.shape[permutation.index(dim)] for dim in range(len(permutation))]
    source = build.cast(source, source.type.with_shape(shape))
    groups = [[source], [pack.dest], pack.segment(2), pack.tile_operands]
    return build.remade(pack, groups, [pack.type], _renamed(pack, permutation)).result


@pattern
def transpose_into_unpack(op: linalg.Structured, build: Builder) -> Outcome:
    """transpose(unpack(y)) -> unpack(y), with the dimensions renamed."""
    unpack = op.operands[0].op if op.operands else None
    if not isinstance(unpack, linalg.Unpack) or (permutation := _permutation(op)) is None:
        return _UNRELATED
    if unpack.type.encoding or op.type.encoding:
        return Declined("a tensor has an encoding")
    if unpack.result.use_count > 1:
        return Declined("the unpacked tensor has other users")
    # The unpack's types must still agree on which extents are static.
    type = op.type.with_shape([unpack.type.shape[dim] for dim in permutation])
    groups = [[unpack.source], [build.cast(op.inits[0], type)], unpack.tile_operands]
    changes = _renamed(unpack, [*map(permutation.index, range(len(permutation)))])
    return build.cast(build.remade(unpack, groups, [type], changes).result, op.type)


def _permutation(op: linalg.Structured) -> Sequence[int] | None:
    """None unless `op` is a transpose of tensors, under any name."""
    if len(op.operands) != 2 or len(op.inputs) != 1 or not op.on_tensors:
        return None
    moves = len(op.body.ops) == 1 and op.body.yielded == op.body.arguments[:1]
    return transposition(*op.maps) if moves and op.operands[0].type.is_tensor else None


def _renamed(op: linalg.Pack | linalg.Unpack, permutation: Sequence[int]) -> dict[str, Attribute]:
    return {
        "inner_dims_pos": Attribute.integers(before_transpose(op.inner_dims, permutation)),
        "outer_dims_perm": Attribute.integers(before_transpose(_outer_order(op), permutation)),
    }


@pattern
def slice_into_unpack(part: tensor.ExtractSlice, build: Builder) -> Outcome:
    """slice(unpack(y)) -> unpack(y), if the slice only shortens the last tiles."""
    unpack = part.source.op
    if not isinstance(unpack, linalg.Unpack):
        return _UNRELATED
    if whole_of(part.result) is None:
        return Declined("the slice is not the low corner of the unpacked tensor")
    if part.source.use_count > 1:
        return Declined("the unpacked tensor has other users")
    tiles, counts, sizes = _tiles(unpack), _counts(unpack), [size_of(n) for n in part.sizes]
    for dim, size in enumerate(sizes):
        if same_size(size, shape_of(unpack.dest)[dim]):
            continue
        if dim not in tiles:
            return Declined("the slice shortens a dimension that is not tiled")
        if static([size]) is None or spare_tiles(counts[dim], tiles[dim], size) != 0:
            return Declined("the slice may drop a whole tile, which an unpack cannot")
    dest = build.empty(sizes, part.type.element, part.type.encoding)
    smaller = build.remade(unpack, [[unpack.source], [dest], unpack.tile_operands], [dest.type])
    return build.cast(smaller.result, part.type)


PATTERNS = (
    unpack_of_pack,
    pack_of_unpack,
    pad_into_pack,
    transpose_into_pack,
    transpose_into_unpack,
    slice_into_unpack,
)
