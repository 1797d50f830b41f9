"""How a stored tensor lies along a model's sizes: plain, or as one part of a layout."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import cache
from math import lcm
from typing import Any, Literal, NamedTuple, TypeAlias, cast

from padfold.align.schemes import Scheme
from padfold.align.shapes import Extent, Shape, length_of, sizes_that_grow
from padfold.checkpoints.text import Toml
from padfold.indexing.alignment import Unit, stored_length

Role: TypeAlias = Literal["output", "input", "unknown"]
Fill: TypeAlias = Literal["halves", "zeros", "copies", "neutral", "groups", "shape"]
"""What a new input gets. `layouts.toml` explains all but the halves, which are for plain floats."""

_WORD = 32


class Dimension(NamedTuple):
    extent: Extent
    role: Role
    unit: Unit = Unit()
    is_packed: bool = False
    """Whether its unit is words of values, and not a group."""


class Form(NamedTuple):
    dimensions: tuple[Dimension, ...]
    fill: Fill = "halves"
    scheme: Scheme | None = None

    @property
    def sizes_that_grow(self) -> frozenset[str]:
        return frozenset().union(*(sizes_that_grow(each.extent) for each in self.dimensions))

    def stored_shape(self, sizes: Mapping[str, int]) -> list[int | None]:
        """None stands for any extent."""
        if self.fill == "shape":
            return [len(self.dimensions)]
        lengths = ((length_of(each.extent, sizes), each) for each in self.dimensions)
        return [n if n is None else _stored_extent(n, each) for n, each in lengths]


def plain_form(shape: Shape) -> Form:
    """A vector, such as a bias, has one value for each output."""
    others: Role = "unknown" if shape.input is None and len(shape.extents) > 1 else "output"
    extents = enumerate(shape.extents)
    return Form(tuple(Dimension(e, "input" if n == shape.input else others) for n, e in extents))


@cache
def layouts() -> dict[str, dict[str, dict[str, Any]]]:
    """The tables of `layouts.toml`."""
    table = Toml(os.path.join(os.path.dirname(__file__), "layouts.toml"), "a layout", 1).table
    return {name: parts for name, parts in table.items() if name != "version"}


def part_form(part: Mapping[str, Any], matrix: Shape, scheme: Scheme | None) -> Form:
    """One tensor of a layout, for a matrix whose input is known."""
    assert matrix.input is not None
    sides = {
        "in": Dimension(matrix.extents[matrix.input], "input"),
        "out": Dimension(matrix.extents[1 - matrix.input], "output"),
        "?": Dimension((), "output"),
    }
    fill: Fill = part.get("new", "copies")
    if fill == "shape":
        return Form((sides["out"], sides["in"]), fill, scheme)
    dimensions = []
    for text in part["shape"].split(","):
        side, _, unit = (word.strip() for word in text.partition("/"))
        dimension = sides[side]
        if scheme and unit == "words":
            run = lcm(scheme.bits, _WORD)
            words = Unit(run // scheme.bits, run // _WORD)
            dimension = dimension._replace(unit=words, is_packed=True)
        elif scheme and unit == "groups":
            group = scheme.inputs if side == "in" else scheme.outputs
            whole = dimension._replace(extent=(("1",),))
            dimension = dimension._replace(unit=Unit(group)) if group else whole
        dimensions.append(dimension)
    has_one_group = scheme is not None and scheme.inputs is None
    return Form(tuple(dimensions), "zeros" if fill == "groups" and has_one_group else fill, scheme)


def neutral_words(bits: int) -> bytes:
    """The fewest whole words whose every value is the middle of its range, which stands for 0."""
    run = lcm(bits, _WORD)
    return sum(1 << top - 1 for top in range(bits, run + 1, bits)).to_bytes(run // 8, "little")


def _stored_extent(length: int, dimension: Dimension) -> int:
    entries, elements = cast(tuple[int, int], dimension.unit)
    # A last run of words ends with its last value.
    if dimension.is_packed:
        return -(-length * elements // entries)
    return cast(int, stored_length(length, dimension.unit))
