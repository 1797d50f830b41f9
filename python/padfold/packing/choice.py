"""Chooses the tiles of one product, and which of its factors is the left side."""

from __future__ import annotations

from collections.abc import Mapping
from math import prod
from typing import NamedTuple

from padfold.indexing.packing import row_tile
from padfold.ir.view import static
from padfold.packing.products import Group, Product
from padfold.packing.targets import Tiles
from padfold.rewriting.pattern import Declined


class Choice(NamedTuple):
    tiles: Tiles
    """For `linalg.mmt4d`, whose rows are the product's N if the factors are swapped."""
    is_swapped: bool


def choose(product: Product, tiles: Tiles | Mapping[str, Tiles]) -> Choice | Declined:
    """`tiles` are the user's own, which stay as they are, or a target's by element type."""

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
        return Choice(tiles, False)
    factors = [access.value.type.element for access in (product.left, product.right)]
    narrow, total = min(factors, key=lambda type: type.bits), product.init.value.type.element
    if str(narrow) not in tiles or str(total) not in (("i32",) if total.kind == "int" else tiles):
        return Declined(f"the target has no kernel for {narrow} into {total}")
    full = tiles[str(narrow)]
    # Only the tile of the rows can shrink, so the narrow side goes there.
    is_swapped = n < full.n and (m is None or n < m)
    rows = n if is_swapped else m
    return Choice(full if rows is None else full._replace(m=row_tile(rows, full.m)), is_swapped)
