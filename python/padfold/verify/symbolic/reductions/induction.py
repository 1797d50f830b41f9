"""Shows that two reductions agree, each at one point of its parallel loops.

Each runs through a box of iterations. A link that keeps their order says which iterations the
boxes share. Suppose:

1. their first accumulators agree;
2. a shared iteration takes any one accumulator to results that agree;
3. any other iteration leaves any accumulator as it is.

Then the accumulators agree after each iteration, by induction, and so do the results.

Adding +0.0 changes only -0.0, so rule 3 may leave out that one accumulator if it cannot occur.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from padfold.smt import Scalar
from padfold.smt.formats import bits_of, float_sort
from padfold.smt.terms import Condition, all_of
from padfold.verify.symbolic.context import Context, Index, any_index, inside
from padfold.verify.symbolic.reductions.links import Link
from padfold.verify.symbolic.reductions.reduction import Judge, Lane, agree


def lanes_agree(old: Lane, new: Lane, links: Iterable[Link], judge: Judge, exact: bool) -> bool:
    """`links` are guesses, of which one is enough."""
    if not judge(old.start(), new.start()):
        return False
    return any(_steps_agree(old, new, link, judge, exact) for link in links)


def _steps_agree(old: Lane, new: Lane, link: Link, judge: Judge, exact: bool) -> bool:
    context, values = new.reduction.context, new.reduction.accumulators()
    there, here, in_both = link.any_shared(context)
    with context.within(in_both):
        if not judge(old.step(there, values), new.step(here, values)):
            return False
    for lane, seen in ((new, link), (old, link.flipped())):
        for iteration, is_extra in _extra_iterations(context, seen):
            with context.within(is_extra):
                after = lane.step(iteration, values)
                both = (values, after) if lane is new else (after, values)
                if context.holds(agree(*both), exact=False):
                    continue
                is_sure = _avoids_minus_zero(lane, link)
                with context.within(not is_sure or _no_minus_zero(values)):
                    if (is_sure or exact) and judge(*both):
                        continue
                return False
    return True


def _extra_iterations(context: Context, link: Link) -> Iterator[tuple[Index, Condition]]:
    """The iterations that only the new box has: those at which some group has counted too far."""
    for group in link.groups:
        end, count = link.counts(group)
        if context.decide(count <= end) is not True:
            iteration = any_index(link.new)
            is_beyond = link.offset(context, group, iteration) >= end
            yield iteration, all_of(inside(iteration, link.new), is_beyond)


def _no_minus_zero(values: Sequence[Scalar]) -> Condition:
    floats = (value for value in values if float_sort(value.type) is not None)
    return all_of(*(value.term != bits_of(-0.0, value.type) for value in floats))


def _avoids_minus_zero(lane: Lane, link: Link) -> bool:
    """Whether no iteration that the other side lacks meets -0.0 in an accumulator.

    It holds at the start, or after a first iteration that is shared. Every iteration keeps it.
    """
    context, box = lane.reduction.context, lane.reduction.reduced
    values = lane.reduction.accumulators()
    if _no_minus_zero(values) is True:
        return False
    if not context.holds(_no_minus_zero(lane.start()), exact=False):
        is_shared = all_of(*(extent > 0 for extent in (*link.old, *link.new)))
        with context.within():
            cleared = _no_minus_zero(lane.step([0] * len(box), values))
            if not context.holds(all_of(is_shared, cleared), exact=False):
                return False
    iteration = any_index(box)
    with context.within(inside(iteration, box), _no_minus_zero(values)):
        return context.holds(_no_minus_zero(lane.step(iteration, values)), exact=False)
