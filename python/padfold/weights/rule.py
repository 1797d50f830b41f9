"""A rule: which tensors, and the steps to take on them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from padfold.errors import ArgumentError, Error, Location, suggest
from padfold.weights.moves import Move
from padfold.weights.names import Glob
from padfold.weights.plan import Plan
from padfold.weights.steps import Misfit, Picked, RuleStep


@dataclass(frozen=True)
class Rule:
    """Apply `steps` to the tensors that any glob of `match` names, and none of `exclude`.

    A glob that names no tensor is an error, unless the rule is `optional`.
    """

    match: str | Sequence[str]
    steps: Sequence[RuleStep]
    exclude: str | Sequence[str] = ()
    optional: bool = False
    _location: Location | None = field(default=None, init=False, repr=False, compare=False)
    """Where a recipe holds it."""

    def __post_init__(self) -> None:
        steps = self.steps
        if not isinstance(steps, Sequence) or not all(isinstance(s, RuleStep) for s in steps):
            raise ArgumentError(f"steps must be a list such as [Transpose(...)], not {steps!r}")
        if not isinstance(self.optional, bool):
            raise ArgumentError(f"optional must be true or false, not {self.optional!r}")
        match, exclude = _globs("match", self.match), _globs("exclude", self.exclude)
        vars(self).update(match=match, steps=tuple(steps), exclude=exclude)
        if not match:
            raise ArgumentError("match is empty")
        needed = max((step._highest_part() for step in steps), default=0)
        for glob in match if needed else ():
            if (stars := Glob(glob).stars) < needed:
                raise ArgumentError(f"a name uses {{{needed}}}, but {glob!r} has {stars} of *")


def apply_rules(plan: Plan, rules: Sequence[Rule], quantised: Collection[str] = ()) -> None:
    """Edits the plan. Every error shows here, from the headers alone.

    The `quantised` tensors may be renamed or dropped, but no step may move their elements.
    """
    packed = {id(plan.tensors[name]) for name in quantised}
    for number, rule in enumerate(rules, 1):
        picked = _pick(plan, rule, number)
        results = picked
        for step in rule.steps:
            for each in results if step.moves_elements and packed else ():
                if id(each.tensor) in packed:
                    raise _error(
                        rule,
                        f"rule {number} ({rule.match[each.glob]!r}): {each.name} belongs to a "
                        f"quantised layer, whose tensors each have axes and packing of their own, "
                        f"so {step.key} would most likely spoil it. `padfold align` grows such "
                        "a model; if the rule is written for this layout, give --move-quantised",
                    )
            try:
                before, results = results, step._apply(results)
            except Misfit as misfit:
                name, tensor, glob, _ = misfit.picked
                raise type(misfit.error)(
                    f"rule {number} ({rule.match[glob]!r}): {step.key} does not fit {name}, "
                    f"{tensor.dtype} {list(tensor.shape)}: {misfit.error.message}",
                    rule._location,
                ) from None
            if isinstance(step, Move):
                _note_resizes(plan, before, results)
        taken, given = {each.name for each in picked}, set[str]()
        for name, tensor, _, _ in results:
            if name in given or (name in plan.tensors and name not in taken):
                raise _error(rule, f"rule {number} would give two tensors the name {name}")
            plan.tensors[name] = tensor
            given.add(name)
        for name in taken - given:
            del plan.tensors[name]
        plan.matched |= taken | given


def _pick(plan: Plan, rule: Rule, number: int) -> list[Picked]:
    """A tensor belongs to the first glob that names it."""
    excluded = [Glob(text) for text in rule.exclude]
    found: dict[str, Picked] = {}
    for position, glob in enumerate(map(Glob, rule.match)):
        is_used = False
        for name, tensor in plan.tensors.items():
            parts = glob.parts(name)
            if parts is not None and all(other.parts(name) is None for other in excluded):
                found.setdefault(name, Picked(name, tensor, position, parts))
                is_used = True
        if not is_used and not rule.optional:
            hint = " but those it excludes" if excluded else suggest(glob.text, plan.tensors)
            source = plan.checkpoint.path
            raise _error(rule, f"rule {number} ({glob.text!r}) matches no tensor of {source}{hint}")
    return list(found.values())


def _note_resizes(plan: Plan, before: list[Picked], after: list[Picked]) -> None:
    for old, new in zip(before, after, strict=True):
        if old.tensor.nbytes != new.tensor.nbytes:
            for extent in Counter(old.tensor.shape) - Counter(new.tensor.shape):
                plan.resized.setdefault(extent, old.name)


def _error(rule: Rule, message: str) -> Error:
    return ArgumentError(message, rule._location)


def _globs(key: str, given: str | Sequence[str]) -> tuple[str, ...]:
    globs = (given,) if isinstance(given, str) else given
    if not isinstance(globs, Sequence) or not all(isinstance(glob, str) for glob in globs):
        raise ArgumentError(f"{key} must be a glob or a list of globs, not {given!r}")
    return tuple(globs)
