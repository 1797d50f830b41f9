"""A rule: which tensors, and the steps to take on each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from padfold.errors import ArgumentError, Location
from padfold.weights.steps import Step


@dataclass(frozen=True)
class Rule:
    """Apply `steps` to the tensors that any glob of `match` names, and none of `exclude`."""

    match: str | Sequence[str]
    steps: Sequence[Step]
    exclude: str | Sequence[str] = ()
    _location: Location | None = field(default=None, repr=False, compare=False, kw_only=True)

    def __post_init__(self) -> None:
        for name in ("match", "exclude"):
            globs = getattr(self, name)
            globs = (globs,) if isinstance(globs, str) else globs
            if not isinstance(globs, Sequence) or not all(isinstance(g, str) for g in globs):
                raise ArgumentError(f"{name} must be a glob or a list of globs, not {globs!r}")
            object.__setattr__(self, name, tuple(globs))
        if not self.match:
            raise ArgumentError("match is empty")
        if not isinstance(self.steps, Sequence) or not all(isinstance(s, Step) for s in self.steps):
            raise ArgumentError(
                f"steps must be a list such as [Transpose(...)], not {self.steps!r}"
            )
        object.__setattr__(self, "steps", tuple(self.steps))

    def _matching(self, name: str) -> list[str]:
        """The globs that pick this tensor. A name picks itself, whatever characters it holds."""
        found = [glob for glob in self.match if name == glob or fnmatchcase(name, glob)]
        if found and any(name == glob or fnmatchcase(name, glob) for glob in self.exclude):
            return []
        return found
