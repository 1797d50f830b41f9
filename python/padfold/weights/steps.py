"""What every step of a rule is: a lazy map from named tensors to named tensors."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from typing import Any, ClassVar, NamedTuple

from padfold.errors import ArgumentError, Error
from padfold.weights.plan import Planned

_LARGEST = 2**62


class Picked(NamedTuple):
    """A tensor on its way through a rule."""

    name: str
    tensor: Planned
    glob: int
    """Which of the rule's globs picked it."""
    parts: tuple[str, ...]
    """What each `*` of that glob matched."""

    def fill(self, template: str, position: int = 0) -> str:
        return template.format(self.name, *self.parts, i=position)


class Misfit(Exception):
    """A step does not fit a tensor. The rule adds its own number and place to the message."""

    def __init__(self, picked: Picked, error: Error) -> None:
        self.picked, self.error = picked, error


@contextmanager
def fitting(picked: Picked) -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise Misfit(picked, error) from None


@dataclass(frozen=True)
class RuleStep:
    """A step checks its own options when it is made, and the tensors when it is applied.

    Its first field is its argument in a recipe and on the command line, and the others are its
    options there. So a new step needs only its class, and its name in the package's `__all__`.
    """

    key: ClassVar[str]
    """Its name in a recipe and on the command line."""
    usage: ClassVar[tuple[str, str]]
    """An example of its argument, and what it does, for `--help`."""
    spans_shards: ClassVar[bool] = False
    """Whether a shard's output can depend on other shards."""
    moves_elements: ClassVar[bool] = True
    """Whether its result depends on what the axes of a tensor mean."""
    kinds: ClassVar[dict[str, type[RuleStep]]] = {}
    """Every step, by its key."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "key" in vars(cls):
            cls.kinds[cls.key] = cls

    @classmethod
    def _options(cls) -> list[str]:
        return [field.name for field in fields(cls)[1:]]

    @classmethod
    def _from_recipe(cls, argument: Any, **options: Any) -> RuleStep:
        return cls(argument, **options)  # type: ignore[call-arg]

    @classmethod
    def _from_flag(cls, text: str) -> Any:
        """The argument as a recipe would hold it. A ValueError means a bad integer."""
        return [int(item) for item in text.split(",")] if text else []

    def _highest_part(self) -> int:
        """The number of stars that the step's names need in each glob."""
        return 0

    def _apply(self, tensors: list[Picked]) -> list[Picked]:
        results: list[Picked] = []
        for picked in tensors:
            with fitting(picked):
                results += self._each(picked)
        return results

    def _each(self, picked: Picked) -> Iterable[Picked]:
        raise NotImplementedError

    def _settle(self, **values: Any) -> None:
        """Lets `__post_init__` store fields in their normal form, though the step is frozen."""
        vars(self).update(values)

    def _integers(self, given: Sequence[int], least: int) -> tuple[int, ...]:
        if not isinstance(given, Sequence) or any(type(item) is not int for item in given):
            raise ArgumentError(f"{self.key}: expected a list of integers, not {given!r}")
        if not all(least <= item < _LARGEST for item in given):
            raise ArgumentError(f"{self.key}: each of {list(given)} must be from {least} to 2^62")
        return tuple(given)

    def _check_axis(self, axis: int) -> None:
        if type(axis) is not int:
            raise ArgumentError(f"{self.key}: axis must be one integer, not {axis!r}")


def dimension(axis: int, rank: int) -> int:
    """A negative axis counts from the last."""
    if not -rank <= axis < rank:
        raise ArgumentError(f"rank {rank} has no dimension {axis}")
    return axis % rank
