"""A tensor's shape in terms of a model's sizes, as an architecture file writes it."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from functools import cache
from math import prod
from typing import NamedTuple, TypeAlias

from padfold.errors import ArgumentError, suggest

AXES = ("vocab", "mlp", "heads")
"""What a request can grow."""

Term: TypeAlias = tuple[str, ...]
"""A product of sizes and numbers, outermost first."""
Extent: TypeAlias = tuple[Term, ...]
"""The terms that lie one after the other along a dimension. With none, any extent will do."""

_SEPARATOR = re.compile(r"(,|->|<-)")
# Where a shape has no arrow, these customary names tell whether a layer makes the channels or heads
# or sums over them. Those of the second set count only if the shape agrees, read as `nn.Linear`'s,
# because some models use them the other way round.
_MAKES = (
    {"c_fc", "relative_attention_bias", "gate_up_proj", "gate_proj", "up_proj"},
    {"q_proj", "k_proj", "v_proj", "qkv_proj", "query", "key", "value", "query_key_value", "Wqkv"}
    | {"q", "k", "v", "wq", "wk", "wv", "wqkv", "dense", "dense_h_to_4h", "fc1", "fc_in"}
    | {"w1", "w3", "wi", "wi_0", "wi_1"},
)
_SUMS = (
    {"c_proj", "down_proj"},
    {"o_proj", "out_proj", "o", "wo", "dense", "dense_4h_to_h", "fc2", "fc_out", "w2"},
)


class Shape(NamedTuple):
    extents: tuple[Extent, ...]
    input: int | None = None
    """The dimension that the layer sums over or looks up, if that is known."""

    @property
    def sizes_that_grow(self) -> frozenset[str]:
        return frozenset().union(*map(sizes_that_grow, self.extents))


def axis_of(size: str) -> str | None:
    """The axis that grows a size, which follows from the size's name."""
    if size == "kv_heads":
        return "heads"
    return size if size in AXES else "mlp" if size.endswith("_mlp") else None


@cache
def sizes_that_grow(extent: Extent) -> frozenset[str]:
    return frozenset(factor for term in extent for factor in term if axis_of(factor))


def value_of(term: Term, sizes: Mapping[str, int]) -> int:
    """A factor that starts with `/` divides."""

    def value(factor: str) -> int:
        return int(factor) if factor.isdecimal() else sizes[factor]

    divisor = prod(value(factor[1:]) for factor in term if factor[0] == "/")
    return prod(value(factor) for factor in term if factor[0] != "/") // max(divisor, 1)


def length_of(extent: Extent, sizes: Mapping[str, int]) -> int | None:
    return sum(value_of(term, sizes) for term in extent) if extent else None


def parse_shape(text: object, sizes: Collection[str]) -> Shape | None:
    """None stands for any shape at all."""
    if not isinstance(text, str):
        raise ArgumentError('a tensor is written as in `"up_proj.weight" = "mlp <- hidden"`')
    if text.strip() == "...":
        return None
    pieces = _SEPARATOR.split(text) if text.strip() else []
    inputs = [n + (mark == "<-") for n, mark in enumerate(pieces[1::2]) if mark != ","]
    if len(inputs) > 1:
        raise ArgumentError(f"{text!r} has more than one arrow")
    return Shape(tuple(_extent(piece, sizes) for piece in pieces[::2]), *inputs)


def with_known_input(name: str, shape: Shape) -> Shape:
    """Adds the arrow that a tensor's name implies, where one of its last two dimensions grows."""
    rank = len(shape.extents)
    growing = [dim for dim, extent in enumerate(shape.extents) if sizes_that_grow(extent)]
    if shape.input is not None or rank < 2 or growing not in ([rank - 2], [rank - 1]):
        return shape
    layer, (dim,) = name.removesuffix(".weight").rpartition(".")[2], growing
    is_last = dim == rank - 1
    if (
        shape.sizes_that_grow == {"vocab"}
        or layer in _MAKES[0]
        or (layer in _MAKES[1] and not is_last)
    ):
        return shape._replace(input=dim - 1 if is_last else dim + 1)
    if layer in _SUMS[0] or (layer in _SUMS[1] and is_last):
        return shape._replace(input=dim)
    return shape


def parse_term(text: str, sizes: Collection[str]) -> Term:
    factors = tuple("".join(factor.split()) for factor in text.split("*"))
    for factor in (factor.removeprefix("/") for factor in factors):
        if factor not in sizes and not re.fullmatch(r"[1-9][0-9]{0,17}", factor):
            hint = suggest(factor, sizes)
            raise ArgumentError(f"{factor!r} is neither a number nor a size defined above{hint}")
    return factors


def _extent(text: str, sizes: Collection[str]) -> Extent:
    if text.strip() == "?":
        return ()
    terms = tuple(parse_term(part, sizes) for part in text.split("+"))
    for term in terms:
        if "/" in text or sum(axis_of(factor) is not None for factor in term) > 1:
            raise ArgumentError(
                f"{text.strip()!r} has a division, or two sizes that grow in a term"
            )
        if "vocab" in term and terms != (("vocab",),):
            raise ArgumentError("vocab takes a dimension of its own")
    return terms
