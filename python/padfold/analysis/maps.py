"""What an indexing map does with its loops."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from padfold.ir import AffineMap, Dim, Size
from padfold.ir.affine import Variable
from padfold.ir.dim import leaves


class Linear(NamedTuple):
    """The index `start + sum(steps[loop] * loop)`. No step is 0."""

    start: int
    steps: Mapping[int, int]


def linear_form(index: Size) -> Linear | None:
    """None if a result of a map holds anything but loops, such as a division or a symbol."""
    if isinstance(index, int):
        return Linear(index, {})
    terms = index.terms.items()
    steps = {t.position: n for t, n in terms if isinstance(t, Variable) and t.kind == "d"}
    return Linear(index.constant, steps) if len(steps) == len(terms) else None


@lru_cache(maxsize=1024)
def linear_forms(map: AffineMap) -> tuple[Linear, ...] | None:
    """One per result, if all of them are linear."""
    forms = tuple(form for index in map.results if (form := linear_form(index)))
    return forms if len(forms) == len(map.results) else None


def checked_form(index: Size) -> Linear | None:
    """`linear_form` for the prover and the interpreter, which must not take it on trust."""
    if (form := linear_form(index)) is None:
        return None
    terms = (Dim.of(Variable("d", loop)) * step for loop, step in form.steps.items())
    return form if form.start + sum(terms) == index and all(form.steps.values()) else None


def window_loops(maps: Sequence[AffineMap]) -> frozenset[int]:
    """The loops that some operand's index combines with something else."""
    return frozenset(
        leaf.position
        for map in maps
        if None in map.positions
        for result, loop in zip(map.results, map.positions, strict=True)
        if loop is None
        for leaf in leaves(result)
    )


def transposition(reads: AffineMap, writes: AffineMap) -> list[int] | None:
    """The permutation of the `linalg.transpose` that a copy under these maps is, if it is one."""
    if not (reads.is_permutation and writes.is_permutation):
        return None
    return [reads.positions.index(loop) for loop in writes.positions]
