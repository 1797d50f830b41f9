"""Computes a constant from constants a piece at a time, so that memory stays bounded."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from padfold._core.data import Data
from padfold.interpreter.access import Tile, tiles
from padfold.interpreter.lanes import grids
from padfold.interpreter.machine import Frame, Machine, plan
from padfold.interpreter.numbers import Array
from padfold.ir import Constant, Op, Type, Value
from padfold.ir.dtypes import encode

_PIECE = 1 << 18


class Pointwise:
    """Elementwise ops over a box of points.

    Each of `sources` is a scalar, or has one axis per loop, of the loop's extent or 1. The `tables`
    are read by index, and held whole. Where MLIR
    allows more than one result, as on poison, the methods raise TrapError.
    """

    def __init__(
        self,
        ops: Sequence[Op],
        yielded: Sequence[Value],
        sources: Mapping[Value, Constant],
        extents: Sequence[int],
        tables: Mapping[Value, Constant],
    ) -> None:
        self._tables = {value: table.numpy() for value, table in tables.items()}
        self._sources, self._extents = sources, extents
        self._machine = Machine(exact=True, strict=True)
        # A piece has a shape of its own, whatever the types of the ops say.
        self._steps = [step._replace(tensors=()) for step in plan(ops, sources, yielded)]

    def _pieces(self, order: Sequence[int]) -> Iterator[tuple[Tile, Frame]]:
        """The points in the order of these loops, outermost first."""
        if 0 in self._extents:
            return
        for box in tiles([self._extents[loop] for loop in order], range(len(order)), _PIECE):
            tile = [box[order.index(loop)] for loop in range(len(order))]
            values = {value: _read(source, tile) for value, source in self._sources.items()}
            frame = Frame(self._machine, values | self._tables, grids(tile))
            with np.errstate(all="ignore"):
                frame.steps(self._steps)
            yield tile, frame

    def check(self) -> None:
        """Run every point for its asserts."""
        for _ in self._pieces(range(len(self._extents))):
            pass

    def data(self, value: Value, order: Sequence[int]) -> Data:
        """`value` at every point, with these loops as its dimensions."""

        def chunks() -> Iterator[memoryview]:
            for tile, frame in self._pieces(order):
                piece = np.broadcast_to(frame.values[value], list(map(len, tile))).transpose(order)
                yield encode(piece, Type.tensor(piece.shape, value.type.element))[1].data

        return Data.collect([self._extents[loop] for loop in order], value.type.width, chunks())


def _read(source: Constant, tile: Tile) -> Array:
    if not source.shape:
        return source.numpy()
    box = [
        axis if extent > 1 else range(1) for axis, extent in zip(tile, source.shape, strict=True)
    ]
    return source.sliced([axis.start for axis in box], list(map(len, box)), [1] * len(box)).numpy()
