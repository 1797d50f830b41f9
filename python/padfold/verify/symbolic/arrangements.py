"""Guesses where a tensor of the original has each element of a new one, from what both read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from padfold.smt import Scalar
from padfold.smt.digits import Sum
from padfold.smt.equations import solution
from padfold.smt.lemmas import applications
from padfold.smt.terms import Integer, depends_on, identity, lift, same
from padfold.verify.symbolic.context import Context, Index, Tensor, any_index, inside
from padfold.verify.symbolic.matching import Map, differences, reads_of
from padfold.verify.symbolic.reductions.origins import lanes_in

# How many of the reductions behind an element are looked into.
_LANES = 4


def same_layout(new: Tensor) -> Map:
    index = any_index(new.shape)
    return Map(index, index)


def layouts(context: Context, old: Tensor, new: Tensor) -> Iterator[Map]:
    """Maps from an index into `new` to one into `old`, the likeliest first."""
    there, here = any_index(old.shape), any_index(new.shape)
    with context.guessing(inside(there, old.shape), inside(here, new.shape)):
        zeros, spare = _equations(context, context.read(old, there), context.read(new, here))
        indices = context.indices
        for variable, extent in spare:
            indices.presume(lift(inside([variable], [extent])))

    def guesses() -> Iterator[Index]:
        # The reads of a symmetric weight may contradict the others.
        for equations in (zeros, zeros[::-1]):
            found = solution(indices, equations, there, [variable for variable, _ in spare])
            yield _completed(found, old.shape, here, new.shape)
        if len(there) == len(here) and all(map(_may_be_padded, old.shape, new.shape)):
            yield here

    tried: dict[object, Index] = {}
    for guess in guesses():
        key = tuple(map(identity, guess))
        if key not in tried and not any(_is_nonlinear(at, here) for at in guess):
            tried[key] = guess
            yield Map(here, guess)


def _equations(
    context: Context, old: Scalar, new: Scalar
) -> tuple[list[Sum], list[tuple[Integer, Integer]]]:
    """Sums that are 0 if the two are equal, and the iterations in those, each with its extent."""
    olds, news = ([lane.sample() for lane, _ in lanes_in(x)[:_LANES]] for x in (old, new))
    if not (olds and news):
        return differences(*(reads_of(context, _written_out(x)) for x in (old, new))), []
    pairs = ((a, b) for a in olds for b in news)
    a, b = max(pairs, key=lambda pair: len(pair[0].reads.keys() & pair[1].reads.keys()))
    # What is read outside the steps may be more of them, so only a bias and the like is taken.
    outer = [reads_of(context, [x]) for x in (old, new)]
    rest = {name: reads for name, reads in outer[0].items() if name not in a.reads}
    zeros = [*differences(a.reads, b.reads), *differences(rest, outer[1])]
    return zeros, list(zip((*b.iteration, *a.iteration), (*b.box, *a.box), strict=True))


def _written_out(element: Scalar) -> list[Scalar]:
    lanes = [lane for lane, _ in lanes_in(element) if lane.reduction.is_short]
    return [element, *(lanes[0].written_out() if len(lanes) == 1 else ())]


def _may_be_padded(old: Integer, new: Integer) -> bool:
    return not (isinstance(old, int) and isinstance(new, int)) or old <= new


def _is_nonlinear(at: Integer, variables: Index) -> bool:
    """Such a map is slow to prove. A later reshape is likely to restore the original's layout."""
    return any(x.num_args() and depends_on(x, variables) for x in applications([lift(at)]))


def _completed(found: Sequence[Integer | None], old: Index, here: Index, new: Index) -> Index:
    """No read tells of a dimension along which all is equal. It takes an unused new one."""
    known = [at for at in found if at is not None]
    unused = [(x, n) for x, n in zip(here, new, strict=True) if not isinstance(x, int)]
    unused = [(x, n) for x, n in unused if not any(depends_on(at, [x]) for at in known)]
    index = []
    for at, extent in zip(found, old, strict=True):
        if at is None and unused:
            at, _ = unused.pop(next((k for k, (_, n) in enumerate(unused) if same(n, extent)), 0))
        index.append(0 if at is None else at)
    return index
