"""Chooses the tiles of one product, and which of its factors is the left side."""

from __future__ import annotations

from collections.abc import Mapping
from math import prod
from typing import NamedTuple, TypeAlias

from padfold.analysis.products import Group, Product, has_window
from padfold.indexing.packing import row_tile
from padfold.ir import Op, Value, linalg, tensor
from padfold.ir.view import static
from padfold.patterns.pack.held import RESHAPES, held
from padfold.patterns.pack.targets import Tiles
from padfold.rewriting.pattern import Declined

Tiling: TypeAlias = Tiles | Mapping[str, Tiles]
"""The user's own tiles, which never shrink, or a target's tiles by element type."""

_PASSABLE = (linalg.Structured, tensor.ExtractSlice, *RESHAPES)
# How many ops after a product are searched. A longer chain is taken to lead to another one.
_LOOK_AHEAD = 64


class Choice(NamedTuple):
    tiles: Tiles
    """For `linalg.mmt4d`, whose rows are the product's N if the factors are swapped."""
    is_swapped: bool


def choose(product: Product, result: Value, tiles: Tiling) -> Choice | Declined:
    def extent(group: Group) -> int | None:
        extents = static(product.extents[loop] for loop in group)
        return None if extents is None else prod(extents)

    batch, m, n, k = map(extent, product.loops)
    if n is None or k is None:
        return Declined(f"{'N' if n is None else 'K'} is dynamic; --set-input-shapes can fix it")
    if product.is_convolution and batch != 1:
        return Declined("it is a grouped or depthwise convolution")
    if m == n == 1 and product.init.value.type.rank < 2:
        return Declined("it is a dot product, which has no rows or columns to tile")
    if isinstance(tiles, Tiles):
        return Choice(tiles, tiles.m == tiles.n and _prefers_swap(product, result))
    factors = [access.value.type.element for access in (product.left, product.right)]
    narrow, total = min(factors, key=lambda type: type.bits), product.init.value.type.element
    if str(narrow) not in tiles or str(total) not in (("i32",) if total.kind == "int" else tiles):
        return Declined(f"the target has no kernel for {narrow} into {total}")
    full = tiles[str(narrow)]
    # Only the tile of the left side can shrink, so a narrow side goes there.
    narrow_side = n if m is None else min(m, n)
    shrunk = full._replace(m=row_tile(narrow_side, full.m))
    return Choice(shrunk, _prefers_swap(product, result) if shrunk == full else narrow_side != m)


def _prefers_swap(product: Product, result: Value) -> bool:
    """Whether M is better in the lanes of the kernel's result, where N would be."""
    left, right = (access.value.constant for access in (product.left, product.right))
    if left is not None and right is None:
        return False
    positions, (_, m, n, _) = product.init.map.positions, product.loops
    # With M last, as in a convolution with channels first, the unpack is then a plain copy.
    is_m_last = bool(m and n) and positions.index(m[-1]) > positions.index(n[-1])
    return is_m_last or (result.type.is_static and _gains_from_lanes(result))


def _gains_from_lanes(result: Value) -> bool:
    """Whether ops that can stay packed lead to a product, a sum, or a residual that is packed."""
    values, seen = [result], set[Op]()
    while values and len(seen) < _LOOK_AHEAD:
        for user in values.pop().users:
            if isinstance(user, linalg.Structured) and not user.is_parallel:
                if not any(map(has_window, user.maps)):
                    return True
            elif isinstance(user, _PASSABLE) and user not in seen:
                if len(user.operands) > 2 and any(map(held, user.operands)):
                    return True
                seen.add(user)
                values += user.results
    return bool(values)
