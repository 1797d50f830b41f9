"""What a check found."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from padfold.errors import Error, Location
from padfold.interpreter.arguments import has_npy_form
from padfold.outputs.npy import save_arguments

Verdict: TypeAlias = Literal["proved", "tested", "unknown", "differs"]

_BEST_FIRST: tuple[Verdict, ...] = ("proved", "tested", "unknown", "differs")
# A larger input is printed as its type alone.
_PRINTED = 48


@dataclass(frozen=True, eq=False)
class Counterexample:
    """Inputs on which the interpreter has run both programs, and what it saw."""

    inputs: tuple[NDArray[Any], ...]
    labels: tuple[str, ...]
    """Per input, its name and its type, with the extents that it has here."""
    result: int | None
    """The position of the result that differs. None if the second program traps."""
    index: tuple[int, ...] | None
    """The element that differs. None if it is a trap or a shape."""
    before: str
    after: str

    def save(
        self, directory: str | os.PathLike[str], stem: str = "main", *, overwrite: bool = False
    ) -> list[Path]:
        """Write the inputs as `<stem>.in0.npy` and so on, which `padfold run` reads."""
        arrays = [x if has_npy_form(x.dtype) else x.astype(np.float32) for x in self.inputs]
        name = re.sub(r"[^\w.-]", "_", stem)
        return list(map(Path, save_arguments(directory, {name: arrays}, overwrite=overwrite)))

    @property
    def summary(self) -> str:
        if self.result is None:
            return f"it {self.before} before, and {self.after} after"
        place = f" at {list(self.index)}" if self.index else ""
        return f"result {self.result}{place} is {self.before} before, and {self.after} after"

    def __str__(self) -> str:
        lines = [self.summary]
        for label, array in zip(self.labels, self.inputs, strict=True):
            lines.append(
                f"  {label} = {_listed(array)}" if array.size <= _PRINTED else f"  {label}"
            )
        return "\n".join(lines)


def _listed(array: NDArray[Any]) -> str:
    if array.ndim == 0:
        return str(array[()]).lower()
    return f"[{', '.join(_listed(array[row, ...]) for row in range(len(array)))}]"


def texts(old: np.generic, new: np.generic) -> tuple[str, str]:
    """Two elements, with their bits if they print alike."""
    left, right = str(old).lower(), str(new).lower()
    if left != right:
        return left, right
    return f"{left} (0x{old.tobytes()[::-1].hex()})", f"{right} (0x{new.tobytes()[::-1].hex()})"


@dataclass(frozen=True)
class Site:
    """An op of one program, and what it gave in a run."""

    location: Location
    op: str
    """Its name, or `argument N`."""
    type: str
    index: tuple[int, ...] | None = None
    """In this program's own layout. None if no element is singled out."""
    value: str | None = None
    source: str | None = None
    """The `loc(...)` that the op carries."""
    is_constant: bool = False
    resource: str | None = None
    """The name of the resource or the global that holds a constant."""

    def __str__(self) -> str:
        name = self.op if self.resource is None else f"weight {self.resource!r}"
        element = f" at {list(self.index)}" if self.index else ""
        value = "" if self.value is None else f"{element} is {self.value}"
        source = "" if self.source is None else f", from {self.source}"
        return f"{self.location.file}:{self.location.line}: {name} : {self.type}{value}{source}"


@dataclass(frozen=True)
class Place:
    """Two values that should be equal, one of each program."""

    before: Site
    after: Site
    cause: Place | None = None
    """A weight that the two ops read, or else the first ops in their bodies that differ."""
    since: Site | None = None
    """An earlier op without a partner, which `before` depends on. It may have been fused away."""

    def __str__(self) -> str:
        lines = [str(self.before), str(self.after)]
        if self.cause:
            title = "a constant differs" if self.cause.before.is_constant else "the bodies differ"
            lines += [f"{title}:", f"  {self.cause.before}", f"  {self.cause.after}"]
        if self.since:
            lines += ["the first tensor without a partner:", f"  {self.since}"]
        return "\n".join(lines)


@dataclass(frozen=True)
class FunctionResult:
    name: str
    verdict: Verdict
    reason: str = ""
    """What differs, or what stopped the proof."""
    counterexample: Counterexample | None = None
    runs: int = 0
    """On how many inputs the two were run and agreed."""
    seconds: float = 0.0
    place: Place | None = None
    """Where the programs part. Short of `differs`, it is where they did in a run that agreed."""
    timed_out: bool = False
    """The time limit cut the check short, so a faster machine may say more."""

    def __str__(self) -> str:
        detail = str(self.counterexample or self.reason)
        name = self.name if self.name.isprintable() else repr(self.name)
        if self.place and self.verdict == "differs":
            detail = f"they part at\n{indent(str(self.place), '    ')}\n{indent(detail, '  ')}"
        elif self.place:
            detail += f"\n  they seem to part at\n{indent(str(self.place), '    ')}"
        return f"@{name}: {self.verdict}" + (f": {detail}" if detail else "")


@dataclass(frozen=True)
class CheckResult:
    """True only if every function is proved."""

    functions: tuple[FunctionResult, ...]
    reorder_sums: bool = False
    """A float sum was allowed to add the same terms in any order and grouping."""

    @property
    def verdict(self) -> Verdict:
        """The worst of the functions' verdicts."""
        return max((function.verdict for function in self.functions), key=_BEST_FIRST.index)

    def __bool__(self) -> bool:
        return self.verdict == "proved"

    def __str__(self) -> str:
        notes = ["Sums may be reordered: the last bits of results may differ."] * self.reorder_sums
        return "\n".join([self.verdict, *map(str, self.functions), *notes])


class RewriteError(Error):
    """Verification refused a rewrite, which was undone."""

    def __init__(
        self,
        message: str,
        location: Location | None = None,
        pattern: str = "",
        counterexample: Counterexample | None = None,
    ) -> None:
        super().__init__(message, location)
        self.pattern = pattern
        self.counterexample = counterexample
        """None if the rewrite was refused only for want of a proof."""

    def __str__(self) -> str:
        found = f"\ncounterexample: {self.counterexample}" if self.counterexample else ""
        return super().__str__() + found
