"""The smallest sizes that meet a request, or else the nearest request that works."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, count, islice
from math import isqrt, lcm
from typing import cast

from padfold.align.config import Config, heads_of
from padfold.align.engines import Engines
from padfold.align.exactness import Limits
from padfold.align.relabelling import equals_a_mistral
from padfold.align.request import LARGEST, MOST_RANKS, Request
from padfold.align.schemes import Scheme
from padfold.align.shapes import axis_of
from padfold.errors import ArgumentError
from padfold.indexing import alignment
from padfold.indexing.alignment import Heads

# The group that the width must suit where the request names none.
_USUAL_GROUP = 32
_NOUNS = {"vocab": "the vocabulary", "mlp": "the MLP width", "heads": "the number of heads"}


class _Unmet(Exception):
    """Why a request cannot be met."""


def new_sizes(
    config: Config, limits: Limits, schemes: list[Scheme], request: Request
) -> dict[str, int]:
    """All sizes of the architecture, grown as asked."""

    def attempt(request: Request) -> dict[str, int]:
        return _Sizing(config, limits, Engines(config, limits, schemes, request), request).sizes()

    try:
        return attempt(request)
    except _Unmet as unmet:
        # It takes the flags in turn, each at the closest value that works beside the earlier ones.
        nearest = Request(engines=request.engines)
        for name, wanted in request.multiples().items():
            for value in _around(name, wanted, config):
                try:
                    attempt(candidate := replace(nearest, **{name: value}))  # type: ignore[arg-type]
                except _Unmet:
                    continue
                nearest = candidate
                break
        advice = "The nearest request that works is" if str(nearest) else "Leave it as it is"
        raise ArgumentError(f"cannot meet {request}: {unmet}. {advice} {nearest}".strip()) from None


def ranks_that_split(config: Config, engines: Engines) -> list[int]:
    """Those among which the engines split the model as it is, if need be in uneven shares."""
    counts = _divisors(config.sizes["heads"]) if "heads" in config.sizes else [1]
    return [n for n in counts if not engines.faults(config.sizes, n)]


class _Sizing:
    def __init__(self, config: Config, limits: Limits, engines: Engines, request: Request) -> None:
        self._config, self._limits, self._engines, self._request = config, limits, engines, request
        self._old, self._ranks = config.sizes, request.tensor_parallel

    def sizes(self) -> dict[str, int]:
        new, described = dict(self._old), set(map(axis_of, self._old))
        for axis, noun in _NOUNS.items():
            group = self._request.group_size if axis == "mlp" else None
            asked = max(getattr(self._request, axis), self._ranks, group or 1)
            if asked > 1 and axis not in described:
                name = self._config.architecture.name
                raise _Unmet(f"the architecture {name} does not describe {noun}")
        new |= {name: self._width(name) for name in new if axis_of(name) == "mlp"}
        new |= {"vocab": self._vocab()} if "vocab" in new else {}
        return new | (self._heads() if "heads" in new else {})

    def _vocab(self) -> int:
        old, reason = self._old["vocab"], self._limits.reason("vocab")
        if reason and old % self._request.vocab:
            raise _Unmet(f"the vocabulary must stay {old}, as {reason}")
        if reason:
            return old
        step = lcm(self._request.vocab, self._ranks)
        sizes = count(old + -old % step, step)
        return next(size for size in sizes if not self._engines.vocab_faults(size, self._ranks))

    def _width(self, name: str) -> int:
        old, group = self._old[name], self._request.group_size
        multiple = lcm(self._request.mlp, self._ranks * (group or 1))
        if old % multiple or self._ranks > 1 or group:
            multiple = lcm(multiple, self._ranks * self._engines.unit(name))
        if (new := old + -old % multiple) == old:
            return old
        if reason := self._limits.reason(name):
            raise _Unmet(f"the MLP width must stay {old}, as {reason}")
        group = group or _USUAL_GROUP
        spare = cast(int, alignment.spare_channels(old, new, group))
        if spare < 0 and name not in self._limits.units:
            raise _Unmet(
                f"{self._config.key(name)} would grow from {old} to {new}, which leaves some "
                f"group of {group} without a real channel"
            )
        return new

    def _heads(self) -> dict[str, int]:
        """Meets as many of the engines' rules as it can. Then it takes the fewest key-value heads,
        which set the size of the cache, and then the fewest query heads."""
        old = heads_of(self._old)
        query, shared = cast(tuple[int, int], old)
        if self._splits(old) and not self._faults(old):
            return {}
        whole = self._config.architecture.sizes["heads"].divides
        fixed, misread = self._limits.reason("heads"), self._engines.misreading()
        if fixed:
            allowed: Iterable[Heads] = [old]
        elif misread or whole:
            totals = [query] if misread else _divisors(self._old[str(whole)])
            allowed = [Heads(n, kv) for n in totals for kv in _divisors(n) if kv >= shared]
        else:
            return self._sized(self._any_count())
        best = min(filter(self._works, allowed), key=self._cost, default=None)
        if not fixed and (not best or self._faults(best)) and equals_a_mistral(self._config):
            best = self._any_count()
        if best:
            return self._sized(best)
        if fixed or misread:
            reason = f"the number of heads must stay {query}, as {fixed or misread}"
            if query % self._ranks:
                reason += (
                    f", and neither vLLM nor transformers splits them among {self._ranks} ranks"
                )
            raise _Unmet(reason)
        raise _Unmet(
            f"{self._config.architecture.name} needs a number of heads that divides "
            f"{self._config.key(str(whole))}, {self._old[str(whole)]}, and no such number fits"
        )

    def _any_count(self) -> Heads:
        """This ends at the latest with the old groups, and a multiple of all ranks and units."""
        old, ranks = heads_of(self._old), lcm(self._request.heads, self._ranks)
        query, first = cast(tuple[int, int], old)
        is_split = self._ranks > 1 and "vllm" in self._request.engines
        multiple = lcm(ranks, self._ranks * self._engines.unit("heads")) if is_split else ranks
        if "kv_heads" not in self._old:
            total = query + -query % lcm(multiple, self._limits.units.get("heads", 1))
            return Heads(total, total)
        group = query // first
        # Past this many, the counts only repeat how they fall into a quantiser's units.
        tries = group + self._limits.units.get("heads", 1)
        for shared in chain(_divisors(ranks), count(first + -first % ranks, ranks)):
            if shared >= first and self._splits(Heads(ranks, shared)):
                step, least = lcm(multiple, shared), shared * -(-group // (shared // first))
                for total in islice(count(least + -least % step, step), tries):
                    if self._works(new := Heads(total, shared)) and not self._faults(new):
                        return new
        raise AssertionError

    def _splits(self, heads: Heads) -> bool:
        asked = self._request.heads, self._ranks
        return not any(any(alignment.rank_faults(heads, each)) for each in asked)

    def _works(self, new: Heads) -> bool:
        old = heads_of(self._old)
        if not self._splits(new) or any(alignment.growth_faults(old, new)):
            return False
        if "kv_heads" not in self._old and new.query != new.key_value:
            return False
        if "heads" in self._limits.unknown and alignment.replicas(old, new) != 1:
            return False
        places = {"heads": alignment.query_heads, "kv_heads": alignment.key_value_heads}
        return not any(
            any(alignment.unit_faults(stretch, 1, alignment.Unit(self._limits.units.get(size, 1))))
            for size, place in places.items()
            for step in place(old, new)
            for stretch in step
            if stretch.real != stretch.width
        )

    def _faults(self, heads: Heads) -> int:
        """On one rank nothing is split, so groups that do not fit are no reason to add heads."""
        sizes = {**self._old, **self._sized(heads)}
        return len(self._engines.head_faults(sizes, self._ranks)) if self._ranks > 1 else 0

    def _cost(self, heads: Heads) -> tuple[int, int, int]:
        return self._faults(heads), cast(int, heads.key_value), cast(int, heads.query)

    def _sized(self, heads: Heads) -> dict[str, int]:
        pairs = zip(("heads", "kv_heads"), cast(tuple[int, int], heads), strict=True)
        return {name: size for name, size in pairs if name in self._old}


def _around(name: str, wanted: int, config: Config) -> Iterator[int]:
    """The values to try for a flag, the closest first, and the smaller of two that are as close."""
    if name in ("tensor_parallel", "heads"):
        values = set(range(1, min(2 * wanted, MOST_RANKS) + 1))
    else:
        sizes = (size for key, size in config.sizes.items() if axis_of(key) in ("vocab", "mlp"))
        values = {wanted, *(1 << n for n in range(21))}
        values.update(d for size in sizes for d in _divisors(size) if d <= LARGEST)
    yield from sorted(values, key=lambda value: (abs(value - wanted), value))


def _divisors(number: int) -> list[int]:
    small = [n for n in range(1, isqrt(number) + 1) if number % n == 0]
    return sorted({*small, *(number // n for n in small)})
