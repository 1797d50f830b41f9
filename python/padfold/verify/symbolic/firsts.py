"""Guesses which value of the original a new one equals, from their first elements.

Padding, packing, transposing and reshaping all leave the first element in its place. Its term has
no index variables, so each tensor's is built once, however many later ones read it.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Generic, TypeVar

from padfold.smt import Scalar, UnsupportedError
from padfold.smt.terms import outline
from padfold.verify.symbolic.context import Context

T = TypeVar("T")

# A transposed product swaps its factors, which lie no deeper than this in a step of a reduction.
_LEVELS = 3


class ByFirst(Generic[T]):
    """Things of the original, to be looked up by the terms that `first` gives for them."""

    def __init__(self, context: Context, first: Callable[[T], Sequence[Scalar]]) -> None:
        self._context, self._first = context, first
        self._unread: list[T] = []
        self._found: dict[Hashable, list[T]] = {}
        self._alive: list[Sequence[Scalar]] = []

    def add(self, original: T) -> None:
        self._unread.append(original)

    def like(self, new: T) -> Sequence[T]:
        """Those that start as `new` does, in the order in which they were added."""
        for original in self._unread:
            self._found.setdefault(self._key(original), []).append(original)
        self._unread.clear()
        return self._found.get(self._key(new), ())

    def _key(self, thing: T) -> Hashable:
        try:
            with self._context.guessing():
                self._alive.append(scalars := self._first(thing))
        except UnsupportedError:
            return object()
        return tuple((scalar.type, outline(scalar.term, _LEVELS)) for scalar in scalars)
