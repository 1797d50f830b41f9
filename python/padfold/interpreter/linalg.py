"""The linalg ops that are not loop nests: pack, unpack and softmax."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from padfold.interpreter.machine import Frame, TrapError, executes
from padfold.interpreter.math import approximated
from padfold.interpreter.numbers import Array, narrow, widen
from padfold.interpreter.reductions import fold_in_order
from padfold.interpreter.tensor import check_shape, mixed
from padfold.ir import Op
from padfold.ir.linalg import Pack, Unpack


class _Tiling:
    """Packing pads to `padded`, reshapes to `split`, then transposes by `order`."""

    def __init__(
        self, op: Pack | Unpack, plain: Sequence[int], packed: Sequence[int], sizes: Iterator[Array]
    ) -> None:
        tiles = dict(zip(op.inner_dims, mixed(op, "static_inner_tiles", sizes), strict=True))
        if min(tiles.values(), default=1) <= 0:
            raise TrapError("a tile size is not positive")
        outer = op.outer_order or range(len(plain))
        steps = [tiles.get(dim, 1) for dim in range(len(plain))]
        # Up to MLIR 21, the packed side may have more tiles than the plain one needs.
        counts = [
            max(-(-extent // step), packed[outer.index(dim)] if dim in tiles else 0)
            for dim, (extent, step) in enumerate(zip(plain, steps, strict=True))
        ]
        check_shape("the packed tensor", packed, [*(counts[d] for d in outer), *tiles.values()])
        self.padded = tuple(count * step for count, step in zip(counts, steps, strict=True))
        self.split = [n for pair in zip(counts, steps, strict=True) for n in pair]
        inner = [*tiles, *(dim for dim in range(len(plain)) if dim not in tiles)]
        self.order = [2 * dim for dim in outer] + [2 * dim + 1 for dim in inner]
        self.interior: Any = (*map(slice, plain), ...)


@executes(*Pack.names)
def _pack(op: Pack, frame: Frame, source: Array, dest: Array, *operands: Array) -> Array:
    rest = iter(operands)
    border = None if op.border is None else next(rest)
    tiling = _Tiling(op, source.shape, dest.shape, rest)
    if dest.size != source.size and border is None:
        raise TrapError("the tiles do not divide the source, and there is no padding value")
    padded = np.empty(tiling.padded, source.dtype)
    if border is not None:
        padded[...] = border
    padded[tiling.interior] = source
    return padded.reshape(tiling.split).transpose(tiling.order).reshape(dest.shape)


@executes(*Unpack.names)
def _unpack(op: Unpack, frame: Frame, source: Array, dest: Array, *sizes: Array) -> Array:
    tiling = _Tiling(op, dest.shape, source.shape, iter(sizes))
    tiled = source.reshape([tiling.split[axis] for axis in tiling.order])
    return tiled.transpose(np.argsort(tiling.order)).reshape(tiling.padded)[tiling.interior]


@executes("linalg.softmax")
def _softmax(op: Op, frame: Frame, source: Array, dest: Array) -> Array:
    """The steps of MLIR's own decomposition, each rounded to the element type."""
    check_shape("the output", dest.shape, source.shape)
    dim, dtype = op.attr("dimension"), source.dtype
    x = widen(np.moveaxis(source, dim, 0))
    powers = approximated(np.exp, op, frame, narrow(x - np.fmax.reduce(x, initial=-np.inf), dtype))
    if frame.machine.exact:
        total = fold_in_order(np.add, np.zeros(x.shape[1:], dtype), powers)
    else:
        total = widen(powers).sum(0)
    return np.moveaxis(narrow(widen(powers) / widen(total), dtype), 0, dim)
