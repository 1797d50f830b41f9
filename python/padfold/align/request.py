"""What the user asks for, the smallest sizes that meet it, and the nearest request that works."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from itertools import count
from math import isqrt, lcm

from padfold.align.architecture import axis_of
from padfold.align.config import Config
from padfold.errors import ArgumentError, OptionError
from padfold.indexing.alignment import growth_faults, rank_faults, spare_channels

_LARGEST = 1 << 20
# The search for head counts is exhaustive, and no machine has this many ranks.
_MOST_RANKS = 1 << 12
_NOUNS = {"vocab": "the vocabulary", "mlp": "the MLP width", "heads": "the number of heads"}


@dataclass(frozen=True)
class Request:
    """Each field is a multiple that was asked for. 1 asks for nothing, but a group of 1 does."""

    tensor_parallel: int = 1
    group_size: int | None = None
    vocab: int = 1
    mlp: int = 1
    heads: int = 1

    def __post_init__(self) -> None:
        for name, value in self._given().items():
            most = _MOST_RANKS if name in ("tensor_parallel", "heads") else _LARGEST
            if type(value) is not int or not 1 <= value <= most:
                raise OptionError(f"{_flag(name)} takes a number from 1 to {most:,}, not {value!r}")

    def __str__(self) -> str:
        return " ".join(f"{_flag(name)} {value}" for name, value in self._given().items())

    def _given(self) -> dict[str, int]:
        values = vars(self)
        return {f.name: values[f.name] for f in fields(self) if values[f.name] != f.default}

    def multiple(self, axis: str) -> int:
        if axis == "mlp":
            return lcm(self.mlp, self.tensor_parallel * (self.group_size or 1))
        return lcm(getattr(self, axis), self.tensor_parallel)


class _Unmet(Exception):
    """Why a request cannot be met."""


def new_sizes(config: Config, fixed: Mapping[str, str], request: Request) -> dict[str, int]:
    """All sizes of the architecture, grown as asked. `fixed` has the axes that may not grow."""
    try:
        return _sizes(config, fixed, request)
    except _Unmet as unmet:
        nearest = str(_nearest(config, fixed, request))
        advice = f"The nearest request that works is {nearest}" if nearest else "Leave it as it is"
        raise ArgumentError(f"cannot meet {request}: {unmet}. {advice}") from None


def _sizes(config: Config, fixed: Mapping[str, str], request: Request) -> dict[str, int]:
    old, new = config.sizes, dict(config.sizes)
    described = set(map(axis_of, old))
    for axis, noun in _NOUNS.items():
        if axis not in described and request.multiple(axis) > 1:
            raise _Unmet(f"the architecture {config.architecture.name} does not describe {noun}")
    for name, size in old.items():
        if (axis_name := axis_of(name)) in ("vocab", "mlp"):
            new[name] = size + -size % request.multiple(axis_name)
            if new[name] != size and axis_name in fixed:
                raise _Unmet(f"{_NOUNS[axis_name]} must stay {size}, as {fixed[axis_name]}")
            group = request.group_size if axis_name == "mlp" else None
            if group and spare_channels(size, new[name], group) < 0:  # type: ignore[operator]
                raise _Unmet(
                    f"{config.key(name)} would grow from {size} to {new[name]}, which leaves "
                    f"some group of {group} without a real channel"
                )
    if "heads" in old:
        new["heads"], kv_heads = _heads(config, fixed, (request.heads, request.tensor_parallel))
        new |= {"kv_heads": kv_heads} if "kv_heads" in old else {}
    return new


def _heads(config: Config, fixed: Mapping[str, str], ranks: tuple[int, ...]) -> tuple[int, int]:
    """The fewest query heads that work, and then the fewest key-value heads."""
    heads = config.sizes["heads"]
    kv_heads = config.sizes.get("kv_heads", heads)

    def splits(new_heads: int, new_kv_heads: int) -> bool:
        return not any(any(rank_faults(new_heads, new_kv_heads, each)) for each in ranks)

    if splits(heads, kv_heads):
        return heads, kv_heads
    if "heads" in fixed:
        raise _Unmet(f"{_NOUNS['heads']} must stay {heads}, as {fixed['heads']}")
    step, whole = lcm(*ranks), config.architecture.sizes["heads"].divides
    if whole:
        totals = (n for n in _divisors(config.sizes[whole]) if n >= heads and n % step == 0)
    else:
        # This ends at the latest with the old groups, and key-value heads that `step` divides.
        totals = (n for n in count(heads + -heads % step, step))
    for total in totals:
        for shared in _divisors(total) if "kv_heads" in config.sizes else [total]:
            if splits(total, shared) and not any(growth_faults(heads, kv_heads, total, shared)):
                return total, shared
    raise _Unmet(
        f"{config.architecture.name} needs a number of heads that divides "
        f"{config.key(str(whole))}, {config.sizes[str(whole)]}, and no such number fits"
    )


def _nearest(config: Config, fixed: Mapping[str, str], request: Request) -> Request:
    """Takes the flags in turn, each at the closest value that works beside the earlier ones."""
    found = Request()
    for name, wanted in request._given().items():
        for value in _around(name, wanted, config):
            try:
                _sizes(config, fixed, candidate := replace(found, **{name: value}))
            except _Unmet:
                continue
            found = candidate
            break
    return found


def _around(name: str, wanted: int, config: Config) -> Iterator[int]:
    """The values to try for a flag, the closest first, and the smaller of two that are as close."""
    if name in ("tensor_parallel", "heads"):
        values = set(range(1, min(2 * wanted, _MOST_RANKS) + 1))
    else:
        sizes = (size for key, size in config.sizes.items() if axis_of(key) in ("vocab", "mlp"))
        values = {wanted, *(1 << n for n in range(21))}
        values.update(d for size in sizes for d in _divisors(size) if d <= _LARGEST)
    yield from sorted(values, key=lambda value: (abs(value - wanted), value))


def _divisors(number: int) -> list[int]:
    small = [n for n in range(1, isqrt(number) + 1) if number % n == 0]
    return sorted({*small, *(number // n for n in small)})


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
