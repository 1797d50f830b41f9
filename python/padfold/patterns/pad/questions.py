"""What the search for padding values is asked about a body, and what it answers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from padfold.ir import Constant


class Lane(NamedTuple):
    """The padded iterations of one loop."""

    loop: int
    padded: frozenset[int]
    """The operands that read their border there. The others may read real elements."""
    moving: frozenset[int]
    """The operands whose element depends on the loop."""
    kept: frozenset[int]
    """The results whose real elements are written there, so that they must stay as they are."""
    witnessed: bool
    """Whether the loop has a real iteration too, which did not trap."""


class Question(NamedTuple):
    lanes: tuple[Lane, ...]
    known: tuple[bytes | None, ...]
    """Per operand, the one value that it holds everywhere."""
    target: bytes | None = None
    """What the kept results must become, if not what they were."""
    no_negative_zero: frozenset[int] = frozenset()
    """The results that no padded iteration finds at -0.0, so that adding +0.0 is harmless."""


class Plan(NamedTuple):
    values: tuple[Constant | None, ...]
    """Per operand, its border, or None if any will do."""
    guarded: frozenset[int]
    """The loops whose lanes must hold those borders. The others' lanes may hold anything."""
    masks: Mapping[int, frozenset[int]]
    """Per result, the loops whose padded iterations the body must ignore, as no value works."""
