"""Affine maps, as functions over sizes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from padfold._core import Attribute
from padfold.errors import ArgumentError
from padfold.ir.dim import OPERATORS, Dim, Size, evaluate, leaves, render


class Variable(NamedTuple):
    """A leaf of a map's results: a dimension ("d") or a symbol ("s")."""

    kind: str
    position: int

    def __str__(self) -> str:
        return f"{self.kind}{self.position}"


@lru_cache(maxsize=256)
def loops(count: int) -> tuple[Dim, ...]:
    """The dimensions d0, d1, ... to write a map's results with."""
    return tuple(Dim.of(Variable("d", position)) for position in range(count))


class AffineMap:
    """`(d0, ...)[s0, ...] -> (results)`. Call it on the dimensions, then the symbols."""

    def __init__(self, dims: int, results: Iterable[Size], symbols: int = 0) -> None:
        self.dims = dims
        self.symbols = symbols
        self.results = tuple(results)
        self._hash = hash((dims, symbols, self.results))

    @staticmethod
    @lru_cache(maxsize=256)
    def identity(rank: int) -> AffineMap:
        return AffineMap(rank, loops(rank))

    @staticmethod
    def select(dims: int, positions: Iterable[int]) -> AffineMap:
        """The map whose results are these dimensions."""
        return AffineMap(dims, (loops(dims)[position] for position in positions))

    def __call__(self, *inputs: Size) -> tuple[Size, ...]:
        if len(inputs) != self.dims + self.symbols:
            raise ArgumentError(f"{self} takes {self.dims + self.symbols} inputs")

        def read(variable: Variable) -> Size:
            return inputs[variable.position + (self.dims if variable.kind == "s" else 0)]

        return tuple(evaluate(result, read) for result in self.results)

    def compose(self, inner: AffineMap) -> AffineMap:
        """`self(inner(...))`, for maps without symbols."""
        return _compose(self, inner)

    @cached_property
    def positions(self) -> tuple[int | None, ...]:
        """Per result: the dimension that it is, or None if it is any other expression."""
        terms = (result.term if isinstance(result, Dim) else None for result in self.results)
        return tuple(
            t.position if isinstance(t, Variable) and t.kind == "d" else None for t in terms
        )

    @cached_property
    def used(self) -> frozenset[int]:
        """The dimensions that some result depends on."""
        found = (leaf for result in self.results for leaf in leaves(result))
        return frozenset(leaf.position for leaf in found if leaf.kind == "d")

    @cached_property
    def is_projection(self) -> bool:
        """Whether the results are distinct dimensions."""
        return None not in self.positions and len(set(self.positions)) == len(self.positions)

    @cached_property
    def is_permutation(self) -> bool:
        return self.is_projection and len(self.results) == self.dims

    @cached_property
    def is_identity(self) -> bool:
        return self.positions == tuple(range(self.dims))

    @cached_property
    def inverse(self) -> AffineMap:
        if not self.is_permutation:
            raise ArgumentError(f"{self} is not a permutation")
        return AffineMap.select(self.dims, map(self.positions.index, range(self.dims)))

    @cached_property
    def attribute(self) -> Attribute:
        return Attribute(str(self))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, AffineMap):
            return NotImplemented
        return (self.dims, self.symbols, self.results) == (other.dims, other.symbols, other.results)

    def __hash__(self) -> int:
        return self._hash

    def __repr__(self) -> str:
        dims = ", ".join(f"d{position}" for position in range(self.dims))
        symbols = ", ".join(f"s{position}" for position in range(self.symbols))
        results = ", ".join(render(result, str) for result in self.results)
        return f"affine_map<({dims}){f'[{symbols}]' if symbols else ''} -> ({results})>"


@lru_cache(maxsize=4096)
def _compose(outer: AffineMap, inner: AffineMap) -> AffineMap:
    composed = AffineMap(inner.dims, outer(*inner.results))
    # A cache that meets the same object again needs no comparison.
    return next(map for map in (outer, inner, composed) if map == composed)


def from_core(attribute: Attribute, dims: int, symbols: int, results: Sequence[Any]) -> AffineMap:
    """The map that the core hands over as nested tuples, with a list for each sum."""

    def read(tree: Any) -> Size:
        if isinstance(tree, int):
            return tree
        if isinstance(tree, list):
            return sum(map(read, tree))
        if len(tree) == 2:
            return Dim.of(Variable(*tree))
        result: Size = OPERATORS[tree[0]](read(tree[1]), read(tree[2]))
        return result

    converted = AffineMap(dims, map(read, results), symbols)
    # The spelling stays, unless it hides a bare loop from the verifier, as `d0 + 1 - 1` does.
    pairs = zip(converted.positions, results, strict=True)
    if all(loop is None or tree == ("d", loop) for loop, tree in pairs):
        if converted.is_identity and not symbols:
            # A cache that meets the same object again needs no comparison.
            return AffineMap.identity(dims)
        converted.attribute = attribute
    return converted
