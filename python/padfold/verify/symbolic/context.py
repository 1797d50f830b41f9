"""What one proof knows: its assumptions, the case under study, and the solver."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeAlias

import z3

from padfold import smt
from padfold.ir import Type
from padfold.smt import Budget, Scalar
from padfold.smt.indices import Indices, conjuncts
from padfold.smt.scalars import unknown
from padfold.smt.solver import UNITS_PER_SECOND, ask, quick_solver
from padfold.smt.terms import (
    Condition,
    Integer,
    Lemmas,
    Term,
    all_of,
    call,
    identity,
    implies,
    lift,
    lower,
    negate,
    same,
    unique,
)
from padfold.smt.terms import Index as Index
from padfold.smt.terms import inside as inside

LARGEST_EXTENT = 2**56
"""No machine holds more. Without a bound, rounding an extent up could overflow."""

# The most work that a quick question may take, in Z3's units.
_QUICK = 150_000
# What one op, one read or one answered question is charged, in nominal seconds.
_STEP = 1e-4
# Reads nest no deeper than this, however long the chain of ops is.
_DEPTH = 32


class UnprovedError(Exception):
    """The proof stops here. `goal`, if it has a model, may hold a counterexample."""

    def __init__(self, reason: str, goal: Sequence[Condition] = ()) -> None:
        super().__init__(reason)
        self.goal = goal


@dataclass(eq=False)
class Tensor:
    """Extents, and a function from index to element. Out of bounds it gives anything."""

    element: Type
    shape: Index
    at: Callable[[Index], Scalar]
    """Call it through `Context.read`."""
    name: str | None = None
    """For an input or a weight, the uninterpreted function that holds its elements."""
    is_defined: bool = False
    """Every element is known to be, without a read."""
    stand_in: Callable[[Index], Scalar] | None = None
    """Like `at`, but it forgets how the elements are computed. See `Context.hiding`."""

    def __post_init__(self) -> None:
        self.shape = tuple(map(lower, self.shape))


class Token(NamedTuple):
    """A value that is not modelled, such as a buffer. It equals only itself."""

    name: str


Symbolic: TypeAlias = Scalar | Tensor | Token


class _TooDeepError(Exception):
    def __init__(self, tensor: Tensor, index: Index) -> None:
        self.read = tensor, index


class Linear(NamedTuple):
    """`offset` is the row-major position of the index `digits` in `shape`."""

    offset: Integer
    digits: Index
    shape: Index


@dataclass
class _Case:
    """Terms are simplified under a case's conditions, so what it remembers holds only there."""

    conditions: tuple[Term, ...] = ()
    outer: _Case | None = None
    is_guess: bool = False
    hides: Callable[[Tensor], bool] | None = None
    facts: dict[object, Term] = field(default_factory=dict)
    truths: dict[object, Term] = field(default_factory=dict)
    elements: dict[object, tuple[Index, Scalar]] = field(default_factory=dict)
    decided: dict[object, tuple[Term, Condition]] = field(default_factory=dict)
    linears: dict[object, Linear] = field(default_factory=dict)

    @cached_property
    def indices(self) -> Indices:
        if self.outer is None:
            return Indices()
        return Indices(self.outer.indices, *self.conditions[len(self.outer.conditions) :])


def any_index(*shapes: Index) -> list[Integer]:
    """New variables for an index into all of `shapes`. The caller says that it is `inside`."""
    columns = zip(*shapes, strict=True)
    return [0 if any(same(n, 1) for n in column) else z3.Int(unique("i")) for column in columns]


def unknown_element(
    type: Type, name: str, index: Index, defined: bool, is_open: bool = False
) -> Scalar:
    """Unless `defined`, it may be poison. If it `is_open`, it may come from `tensor.empty`."""

    def flag(kind: str, is_possible: bool) -> Condition:
        return is_possible and call(f"{name}.{kind}", index, z3.BoolSort())

    term = unknown(type, name, index)
    return Scalar(type, term, poison=flag("poison", not defined), blank=flag("blank", is_open))


class Context:
    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.assumptions: list[Term] = []
        """What holds whenever the original program does not trap."""
        self._assumed: set[object] = set()
        self.stage = 0
        """How many calls and stores the original has behind it, while it is being run."""
        self._passed = 0
        self._barriers: dict[int, Term] = {}
        self.lemmas: dict[str, Lemmas] = {}
        self._cases = [_Case()]
        # Z3 gives the identity of a dead term to a new one, so terms in keys are kept alive.
        self._keyed: dict[object, Term] = {}
        self._depth = 0
        self._solver = quick_solver(_QUICK)

    def step(self) -> None:
        """Count one step of the proof. This raises once the budget is used up."""
        self.budget.spend(_STEP)

    @property
    def conditions(self) -> tuple[Term, ...]:
        return self._cases[-1].conditions

    @property
    def case(self) -> tuple[object, ...]:
        """A key for the present conditions."""
        self._keyed.update((identity(condition), condition) for condition in self.conditions)
        return tuple(map(identity, self.conditions))

    def within(self, *conditions: Condition) -> AbstractContextManager[None]:
        """Study the case in which these hold too."""
        return self._studying(self._narrowed(conditions))

    def guessing(self, *conditions: Condition) -> AbstractContextManager[None]:
        """`within`, but `decide` gives the usual answer in place of asking the solver.

        What is read there serves only for guesses.
        """
        case = self._narrowed(conditions)
        case.is_guess = True
        return self._studying(case)

    def hiding(self, hides: Callable[[Tensor], bool]) -> AbstractContextManager[None]:
        """Read these tensors through their stand-ins, so that no term looks behind them.

        That only forgets facts: what is proved there holds for the real elements too.
        """
        case = self._narrowed(())
        case.hides = hides
        return self._studying(case)

    @property
    def is_guessing(self) -> bool:
        return self._cases[-1].is_guess

    @property
    def is_hiding(self) -> bool:
        return self._cases[-1].hides is not None

    def _narrowed(self, conditions: Sequence[Condition]) -> _Case:
        added, outer = lower(all_of(*conditions)), self._cases[-1]
        extra = () if added is True else (lift(added),)
        return _Case((*self.conditions, *extra), outer, outer.is_guess, outer.hides)

    @contextmanager
    def _studying(self, case: _Case) -> Iterator[None]:
        self._cases.append(case)
        try:
            yield
        finally:
            self._cases.pop()

    @property
    def reached(self) -> Condition:
        """What holds if the original comes to its present op.

        A call may never return, and a store is seen even if a trap follows. So what the original
        does after one says nothing until the other program has done the same: see `pass_to`.
        """
        if self.has_passed(self.stage):
            return all_of(*self.conditions)
        if self.stage not in self._barriers:
            self._barriers[self.stage] = z3.Bool(unique("passed"))
        return all_of(*self.conditions, self._barriers[self.stage])

    def has_passed(self, stage: int) -> bool:
        return stage <= self._passed

    def pass_to(self, stage: int) -> None:
        """The other program has repeated the calls and stores that come before this stage."""
        while self._passed < stage:
            self._passed += 1
            if (barrier := self._barriers.pop(self._passed, None)) is not None:
                self._add(barrier)
                for case in self._cases:
                    case.decided.clear()

    def _add(self, assumption: Term) -> None:
        # Each layer of a network assumes the same of its extents.
        if identity(assumption) not in self._assumed:
            self._assumed.add(identity(assumption))
            self.assumptions.append(assumption)
            self._solver.add(assumption)

    def assume(self, condition: Condition) -> None:
        """From now on, take it to hold whenever the present op is reached."""
        guarded = condition is True or lower(implies(self.reached, condition))
        if guarded is not True:
            self._add(lift(guarded))

    def learn(self, fact: Condition) -> None:
        """Take it to hold, for as long as the present case is studied."""
        if not isinstance(fact, bool):
            self._cases[-1].facts[identity(fact)] = fact

    def know(self, truth: Condition) -> None:
        """A law of arithmetic that the solver is slow to find. Even `decide` is told of it."""
        if not isinstance(truth, bool):
            self._cases[-1].truths[identity(truth)] = truth

    def _truths(self) -> list[Term]:
        return [truth for case in self._cases for truth in case.truths.values()]

    def _is_impossible(self, *conditions: Condition) -> bool:
        self.step()
        status = ask(self._solver, *self.conditions, *self._truths(), *conditions)
        if status == z3.unknown:
            self.budget.charge(_QUICK / UNITS_PER_SECOND)
        return bool(status == z3.unsat)

    def decide(self, condition: Condition) -> Condition:
        """True or False, if the present case quickly settles it. Otherwise an equal condition."""
        if isinstance(condition, bool):
            return condition
        decided, key = self._cases[-1].decided, identity(condition)
        if key not in decided:
            decided[key] = condition, self._decided(condition)
        return decided[key][1]

    def _decided(self, condition: Term) -> Condition:
        if isinstance(rest := lower(self.indices.condition(condition)), bool):
            return rest
        if self._cases[-1].is_guess:
            # Usually an index is in bounds, and two numbers differ.
            if is_usual := not any(map(z3.is_eq, conjuncts(rest))):
                self.indices.presume(rest)
            return is_usual
        return self._is_impossible(negate(rest)) or (not self._is_impossible(rest) and rest)

    def _facts(self) -> list[Term]:
        return [fact for case in self._cases for fact in case.facts.values()]

    def goal(self, claim: Condition) -> list[Condition]:
        """What a counterexample to `claim` satisfies."""
        return [*self.assumptions, *self.conditions, *self._truths(), *self._facts(), negate(claim)]

    def is_evident(self, claim: Condition) -> bool:
        """Whether `claim` is quickly proved, with every function uninterpreted."""
        return (claim := lower(claim)) is True or self._is_impossible(*self._facts(), negate(claim))

    def holds(self, claim: Condition, exact: bool = True) -> bool:
        """Whether `claim` is proved. Without `exact`, floats stay uninterpreted."""
        if self.is_evident(claim):
            return True
        goal = self.goal(claim)
        # One hard question must leave time for other ways to a proof, and for testing.
        seconds = self.budget.seconds / (3 if exact else 8)
        answer = smt.solve(
            *goal, seconds=seconds, budget=self.budget, exact=exact, extra=self.lemmas
        )
        return answer.status == "unsat"

    def prove(self, claim: Condition, failure: str) -> None:
        if not self.holds(claim):
            raise UnprovedError(failure, self.goal(claim))

    @property
    def indices(self) -> Indices:
        return self._cases[-1].indices

    def lower(self, index: Integer) -> Integer:
        """`index`, simplified for the present case."""
        return index if isinstance(index, int) else self.indices.term(self.indices.sum(index))

    def remember(self, key: object, linear: Linear) -> None:
        """Keep it for the present case, under whose conditions its terms were simplified."""
        self._cases[-1].linears[key] = linear

    def recall(self, key: object) -> Linear | None:
        """What the present case remembers, or one that it narrows."""
        case: _Case | None = self._cases[-1]
        while case is not None and key not in case.linears:
            case = case.outer
        return None if case is None else case.linears[key]

    def read(self, tensor: Tensor, index: Index) -> Scalar:
        pairs = zip(index, tensor.shape, strict=True)
        index = tuple(0 if same(extent, 1) else self.lower(at) for at, extent in pairs)
        if self._depth:
            return self._read(tensor, index)
        # A read that goes too deep is done first and remembered, then the outer one starts over.
        pending: list[tuple[Tensor, Index]] = [(tensor, index)]
        while True:
            try:
                element = self._read(*pending[-1])
            except _TooDeepError as deep:
                pending.append(deep.read)
                continue
            pending.pop()
            if not pending:
                return element

    def _read(self, tensor: Tensor, index: Index) -> Scalar:
        case, key = self._cases[-1], (tensor, *map(identity, index))
        elements = case.elements
        if key not in elements:
            if self._depth >= _DEPTH:
                raise _TooDeepError(tensor, index)
            self.step()
            self._depth += 1
            try:
                stand_in = case.hides and case.hides(tensor) and tensor.stand_in
                elements[key] = index, (stand_in or tensor.at)(index)
            finally:
                self._depth -= 1
        return elements[key][1]

    @contextmanager
    def apart(self, *conditions: Condition) -> Iterator[None]:
        """`within`, for use in the middle of a read: reads inside it start over on their own.

        Whole ops may be run there, which must be able to prove things, and so it makes no guesses.
        """
        depth, self._depth, case = self._depth, 0, self._narrowed(conditions)
        case.is_guess = False
        try:
            with self._studying(case):
                yield
        finally:
            self._depth = depth
