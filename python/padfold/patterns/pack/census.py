"""How much of a model's work is packed, and for what causes the rest is left."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate
from math import prod

from padfold.analysis.bodies import multiply_add
from padfold.ir import Builder, Op, control, linalg
from padfold.ir.view import static
from padfold.patterns.pack.costs import LAST_CACHE, USUAL_EXTENT
from padfold.rewriting.driver import Driver
from padfold.rewriting.pattern import Declined, Outcome, pattern

_COUNTED = Declined("it only counts", quiet=True)
_MOST_CAUSES = 3


class Census:
    """The multiply-adds of each product, counted just before the products take their forms."""

    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        ops = (op for op in driver.editor.tensor_ops() if isinstance(op, linalg.Structured))
        products = (op for op in ops if not op.is_parallel and multiply_add(op))
        self._work: dict[Op, int] = {op: _work(op) for op in products}
        self._left, self._counts = Counter[str](), Counter[str]()

    def leave(self, op: Op) -> None:
        """No pattern has given `op` a form."""
        if op in self._work and (reason := self._driver.why_declined(op)):
            self._left[reason] += self._work[op]
            self._counts[reason] += 1
            self._driver.weights[op] = self._work[op]

    def report(self) -> None:
        report, total = self._driver.report, sum(self._work.values())
        packed = total - self._left.total()
        report.figures |= {"multiply-adds": total, "multiply-adds packed": packed}
        report.notes += self._summary(packed, total)

    def _summary(self, packed: int, total: int) -> Iterator[str]:
        if not total:
            yield "found no matmul or convolution to pack"
            return
        yield f"packed {_share(packed, total)} of the multiply-adds"
        for reason, work in self._left.most_common(_MOST_CAUSES):
            ops = f"{self._counts[reason]} op{'s' * (self._counts[reason] > 1)}"
            yield f"left {_share(work, total)}, in {ops}: {reason}"
        if len(self._left) > _MOST_CAUSES:
            yield "--remarks has the other causes"


@pattern
def count_as_left(op: linalg.Structured, build: Builder, *, census: Census) -> Outcome:
    census.leave(op)
    return _COUNTED


def is_small(ops: Iterable[Op]) -> bool:
    """Whether all that the products among `ops` read can stay in the cache from call to call."""
    sums = (op for op in ops if isinstance(op, linalg.Structured) and not op.is_parallel)
    types = (value.type for op in sums for value in op.inputs if value.type.is_tensor)
    sizes = (prod(n or USUAL_EXTENT for n in x.shape) * x.element.bits // 8 for x in types)
    return all(total <= LAST_CACHE for total in accumulate(sizes))


def _work(op: linalg.Structured) -> int:
    extents, around = list(op.loop_shape), op.parent
    while around is not None:
        if isinstance(around, control.For):
            bounds = static((around.lower, around.upper, around.step))
            trips = bounds and bounds[2] > 0 and -((bounds[0] - bounds[1]) // bounds[2])
            extents.append(None if bounds is None else max(0, trips or 0))
        around = around.parent
    return prod(USUAL_EXTENT if extent is None else extent for extent in extents)


def _share(part: int, total: int) -> str:
    """Neither 0% nor 100% is ever the result of rounding."""
    percent = round(100 * part / total)
    if 0 < part < total and percent in (0, 100):
        return "over 99%" if percent else "under 1%"
    return f"{percent}%"
