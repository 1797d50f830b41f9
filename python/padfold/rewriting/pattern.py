"""A pattern: a function from an op to its replacement, or to the reason that it has none."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias, overload

from padfold._core import op_refusal
from padfold.errors import ArgumentError
from padfold.ir import Builder, Op, Value
from padfold.ir.view import View


class Declined:
    """Why a pattern leaves an op alone. `--remarks` shows it.

    A `quiet` one says that the op was never a candidate, and gives no remark.
    """

    __slots__ = ("quiet", "reason")

    def __init__(self, reason: str, *, quiet: bool = False) -> None:
        self.reason = reason
        self.quiet = quiet


Outcome: TypeAlias = Value | Sequence[Value] | Declined
"""One value per result of the root, which is then erased, or a refusal."""


@dataclass(frozen=True)
class Pattern:
    """A rewrite as a named value. The decorator `pattern` makes one."""

    name: str
    roots: tuple[str, ...] | None
    """The names of the ops it is tried on. None is every op."""
    function: Callable[..., Outcome]

    def bind(self, **options: Any) -> Pattern:
        """This pattern, with values for its parameters after the op and the builder."""
        return replace(self, function=partial(self.function, **options))

    def __call__(self, op: Op, build: Builder, **options: Any) -> Outcome:
        return self.function(op, build, **options)


@overload
def pattern(function: Callable[..., Outcome], /) -> Pattern: ...
@overload
def pattern(*roots: str) -> Callable[[Callable[..., Outcome]], Pattern]: ...
def pattern(*roots: Any) -> Any:
    """Make a pattern of `function(op, build)`.

    Its root ops are named, as in `@pattern("arith.addf")`, or else follow from the annotation
    of `op`: a typed view such as `tensor.Pad`, a union of them, or `Op` for every op.
    """
    if len(roots) == 1 and callable(roots[0]):
        return Pattern(roots[0].__name__, _annotated_roots(roots[0]), roots[0])
    for cause in filter(None, map(op_refusal, roots)):
        raise ArgumentError(cause)
    return lambda function: Pattern(function.__name__, roots, function)


def _annotated_roots(function: Callable[..., Outcome]) -> tuple[str, ...] | None:
    while hasattr(function, "__wrapped__"):
        function = function.__wrapped__
    annotation = function.__annotations__.get(next(iter(function.__code__.co_varnames), ""))
    if isinstance(annotation, str):
        annotation = eval(annotation, function.__globals__)
    if annotation is Op:
        return None
    views: tuple[Any, ...] = getattr(annotation, "__args__", (annotation,))
    if not all(isinstance(view, type) and issubclass(view, View) for view in views):
        raise ArgumentError(
            f"pattern {function.__name__} has no root op: annotate its first parameter, "
            'as in `pad: tensor.Pad`, or write `@pattern("arith.addf")`'
        )
    return tuple(name for view in views for name in view.names)
