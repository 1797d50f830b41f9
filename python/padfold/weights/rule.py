"""A rule: which tensors, and the steps to take on each."""

from __future__ import annotations

from collections.abc import Sequence
from fnmatch import fnmatchcase

from padfold.errors import ArgumentError, Location
from padfold.weights.steps import ByText, Step


class Rule(ByText):
    """Apply `steps` to the tensors that any glob of `match` names, and none of `exclude`."""

    _location: Location | None = None
    """Where a recipe holds it."""

    def __init__(
        self, match: str | Sequence[str], steps: Sequence[Step], exclude: str | Sequence[str] = ()
    ) -> None:
        if not isinstance(steps, Sequence) or not all(isinstance(step, Step) for step in steps):
            raise ArgumentError(f"steps must be a list such as [Transpose(...)], not {steps!r}")
        self.match = _globs("match", match)
        self.steps = tuple(steps)
        self.exclude = _globs("exclude", exclude)
        if not self.match:
            raise ArgumentError("match is empty")

    def _matching(self, name: str) -> list[str]:
        """The globs that pick this tensor. A name picks itself, whatever characters it holds."""
        found = [glob for glob in self.match if name == glob or fnmatchcase(name, glob)]
        if found and any(name == glob or fnmatchcase(name, glob) for glob in self.exclude):
            return []
        return found


def _globs(field: str, given: str | Sequence[str]) -> tuple[str, ...]:
    globs = (given,) if isinstance(given, str) else given
    if not isinstance(globs, Sequence) or not all(isinstance(glob, str) for glob in globs):
        raise ArgumentError(f"{field} must be a glob or a list of globs, not {given!r}")
    return tuple(globs)
