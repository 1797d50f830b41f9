"""The steps that change which tensors there are: they rename, drop, cut up or join them.

New names are templates, in which `{1}` stands for what the first `*` of the glob matched, and so
on, and `{0}` for the whole present name.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, ClassVar

from padfold.checkpoints.tensor import Tensor
from padfold.errors import ArgumentError, LimitError
from padfold.weights.names import check_template
from padfold.weights.steps import Picked, RuleStep, dimension, fitting

# An empty tensor can have any extent, so the input's size does not bound the tensors it gives.
_MOST_UNSTACKED = 1_000_000
_NUMBER = re.compile(r"([0-9]{1,18})")


@dataclass(frozen=True)
class Named(RuleStep):
    """A step whose argument is one new name."""

    name: str

    def __post_init__(self) -> None:
        self._highest_part()
        self._check_axis(getattr(self, "axis", 0))

    @classmethod
    def _from_flag(cls, text: str) -> Any:
        return text

    def _highest_part(self) -> int:
        return check_template(self.name)


class Rename(Named):
    """Give each tensor another name."""

    key = "rename"
    moves_elements = False
    usage = "'model.{1}'", "give a new name; {1} is what the first * matched"

    def _each(self, picked: Picked) -> Iterable[Picked]:
        return [picked._replace(name=picked.fill(self.name))]


class Drop(RuleStep):
    """Leave the tensors out."""

    key = "drop"
    moves_elements = False
    usage = "", "leave the tensors out"
    # A shard may be left empty, and the others are then numbered anew.
    spans_shards = True

    @classmethod
    def _from_recipe(cls, argument: Any, **options: Any) -> RuleStep:
        if argument is not True:
            raise ArgumentError(f"drop takes `true`, not {argument!r}")
        return cls()

    @classmethod
    def _from_flag(cls, text: str) -> Any:
        return True

    def _each(self, picked: Picked) -> Iterable[Picked]:
        return ()


@dataclass(frozen=True)
class Split(RuleStep):
    """Cut `axis` into a tensor for each of `names`. They have `sizes`, or else equal sizes."""

    key = "split"
    usage = "'{1}.a,{1}.b'", 'cut into equal parts; also "... sizes=8,2 axis=1"'

    names: Sequence[str]
    sizes: Sequence[int] | None = None
    axis: int = 0

    def __post_init__(self) -> None:
        if not isinstance(self.names, list | tuple) or not self.names:
            raise ArgumentError(f"split takes a list of names, not {self.names!r}")
        sizes = None if self.sizes is None else self._integers(self.sizes, 0)
        if sizes is not None and len(sizes) != len(self.names):
            raise ArgumentError("split: sizes needs one entry for each name")
        self._settle(names=tuple(self.names), sizes=sizes)
        self._highest_part()
        self._check_axis(self.axis)

    @classmethod
    def _from_flag(cls, text: str) -> Any:
        return [name.strip() for name in text.split(",")]

    def _highest_part(self) -> int:
        return max(map(check_template, self.names))

    def _each(self, picked: Picked) -> Iterable[Picked]:
        axis = dimension(self.axis, len(picked.tensor.shape))
        extent, count = picked.tensor.shape[axis], len(self.names)
        sizes = self.sizes or [extent // count] * count
        if sum(sizes) != extent:
            parts = f"parts of {list(sizes)}" if self.sizes else f"{count} equal parts"
            raise ArgumentError(f"dimension {axis}, of extent {extent}, does not make {parts}")
        for name, size, end in zip(self.names, sizes, accumulate(sizes), strict=True):
            part = picked.tensor.window(axis, end - size, size)
            yield picked._replace(name=picked.fill(name), tensor=part)


@dataclass(frozen=True)
class Unstack(Named):
    """Make a tensor of each entry of `axis`. In `name`, `{i}` stands for its position."""

    key = "unstack"
    usage = "'{1}.{i}.w'", 'make a tensor of each entry {i} of the first axis; also "... axis=1"'

    axis: int = 0

    def _highest_part(self) -> int:
        return check_template(self.name, numbered=True)

    def _each(self, picked: Picked) -> Iterable[Picked]:
        whole = picked.tensor.shape
        axis = dimension(self.axis, len(whole))
        if whole[axis] > _MOST_UNSTACKED:
            raise LimitError(f"one tensor unstacks into at most {_MOST_UNSTACKED:,}")
        shape = (*whole[:axis], *whole[axis + 1 :])
        for position in range(whole[axis]):
            part = picked.tensor.window(axis, position, 1).reshaped(shape)
            yield picked._replace(name=picked.fill(self.name, position), tensor=part)


@dataclass(frozen=True)
class Join(Named):
    """Tensors that get the same name become one: in the order of the globs, then by number."""

    spans_shards = True
    _first_number: ClassVar[int | None] = None
    """What the numbers in the names must start from, if anything."""

    axis: int = 0

    def _apply(self, tensors: list[Picked]) -> list[Picked]:
        groups: dict[str, list[Picked]] = {}
        for picked in tensors:
            groups.setdefault(picked.fill(self.name), []).append(picked)
        globs = sorted({picked.glob for picked in tensors})
        return [self._join(name, self._ordered(group, globs)) for name, group in groups.items()]

    def _ordered(self, group: list[Picked], globs: list[int]) -> list[Picked]:
        by_glob: dict[int, list[Picked]] = {glob: [] for glob in globs}
        for picked in group:
            by_glob[picked.glob].append(picked)
        with fitting(group[0]):
            counts = [len(members) for members in by_glob.values()]
            if min(counts) != max(counts):
                raise ArgumentError(
                    f"{group[0].fill(self.name)} needs equally many tensors from each glob, and "
                    f"gets {', '.join(map(str, counts))}"
                )
            return [picked for members in by_glob.values() for picked in self._by_number(members)]

    def _by_number(self, members: list[Picked]) -> list[Picked]:
        """The alphabet would put k before q, so only a number in the names counts as an order."""
        if len(members) == 1:
            return members
        words = [_NUMBER.split(picked.name) for picked in members]
        columns = [column for column in zip(*words, strict=False) if len(set(column)) > 1]
        if len(columns) != 1 or any(each[::2] != words[0][::2] for each in words):
            raise ArgumentError(
                f"{members[0].name}, {members[1].name} and any others of their glob do not differ "
                "in just one number, so their order is open; give a glob for each, in order"
            )
        numbered = sorted(zip(map(int, columns[0]), members, strict=True), key=lambda pair: pair[0])
        first = numbered[0][0] if self._first_number is None else self._first_number
        for (before, _), (number, picked) in pairwise([(first - 1, members[0]), *numbered]):
            if number != before + 1:
                raise ArgumentError(f"number {before + 1} is missing before {picked.name}")
        return [picked for _, picked in numbered]

    def _join(self, name: str, group: list[Picked]) -> Picked:
        head = group[0]
        with fitting(head):
            expected = head.tensor.dtype, self._shared(head.tensor.shape)
        for picked in group:
            with fitting(picked):
                if (picked.tensor.dtype, self._shared(picked.tensor.shape)) != expected:
                    form = f"{head.tensor.dtype} {list(head.tensor.shape)}"
                    raise ArgumentError(f"it does not go with {head.name}, {form}")
        with fitting(head):
            others = (picked.tensor for picked in group[1:])
            return head._replace(name=name, tensor=head.tensor.derive(self._make, *others))

    def _shared(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """The extents in which the parts must agree."""
        raise NotImplementedError

    def _make(self, *parts: Tensor) -> Tensor:
        raise NotImplementedError


class Concat(Join):
    """Join the tensors that get the same `name`, one after the other along `axis`."""

    key = "concat"
    usage = "'{1}.qkv'", 'join the tensors that get this name, end to end; also "... axis=1"'

    def _shared(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        axis = dimension(self.axis, len(shape))
        return (*shape[:axis], *shape[axis + 1 :])

    def _make(self, *parts: Tensor) -> Tensor:
        return Tensor.joined(parts, dimension(self.axis, len(parts[0].shape)))


class Stack(Join):
    """Join the tensors that get the same `name` along a new dimension, which becomes `axis`."""

    key = "stack"
    usage = "'{1}.w'", 'join them along a new first axis; also "... axis=1"'
    # The number becomes a position, as that of an expert, which a missing first one would shift.
    _first_number = 0

    def _shared(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return shape

    def _make(self, *parts: Tensor) -> Tensor:
        shape = parts[0].shape
        axis = dimension(self.axis, len(shape) + 1)
        return Tensor.joined([p.reshaped([*shape[:axis], 1, *shape[axis:]]) for p in parts], axis)
