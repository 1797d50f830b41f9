"""Proves that one program may stand for another, for all inputs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import z3

# Each of these registers the ops that it models.
import padfold.verify.symbolic.control
import padfold.verify.symbolic.structured
import padfold.verify.symbolic.tensor_ops
import padfold.verify.symbolic.tiles.forall  # noqa: F401
from padfold._core.compare import Digests
from padfold.ir import Block, Constant, Module, Op, Type, Value
from padfold.smt import UnsupportedError
from padfold.smt.budget import USED_UP, Budget, OutOfTimeError
from padfold.smt.integers import is_set
from padfold.smt.terms import Condition, all_of, between, equal, modulo, negate, unique
from padfold.verify.programs.operands import has_race
from padfold.verify.programs.program import Program, enclosing, entry_values, is_then
from padfold.verify.symbolic.constants import Constants
from padfold.verify.symbolic.context import Context, Symbolic, UnprovedError
from padfold.verify.symbolic.hoisting import Counter
from padfold.verify.symbolic.machine import Machine, describe
from padfold.verify.symbolic.proof import Proof
from padfold.verify.symbolic.reductions.pairing import Reductions
from padfold.verify.symbolic.ties import Ties
from padfold.verify.symbolic.vacuity import require_a_run


@dataclass(frozen=True)
class Claim:
    """`after` agrees with `before` wherever that is defined, and traps only where that does."""

    before: Program
    after: Program
    derived: dict[int, Constant] | None = None
    """Given if the two share their weights. It holds the constants that know how they were made."""
    defined: bool = True
    """No op around them makes poison."""
    is_local: bool = False
    """The two are parts of one function, so `after` may use what `before` computes."""
    stages: Mapping[Op, int] = field(default_factory=dict)
    """For such parts, a number per op, which grows at each call or store between them."""
    digests: Mapping[Module, Digests] = field(default_factory=dict)
    narrowed: Sequence[Type] | None = None
    """The types of the inputs that the claim is about, if those are not all that it could take."""
    reorders_sums: bool = False
    """A float sum may add the same terms in any order and grouping."""

    @property
    def input_types(self) -> Sequence[Type]:
        return self.narrowed or [value.type for value in self.before.inputs]

    @cached_property
    def is_hoisted(self) -> bool:
        """Whether a new op stands outside a loop or a branch that an old one is in."""
        blocks = {op.block for op in self.after.ops}
        return any(not self.before.blocks.issubset(enclosing(block)) for block in blocks)


class Failure(NamedTuple):
    reason: str
    attempt: Attempt | None = None
    goal: Sequence[Condition] = ()
    """A model of this may be a counterexample."""


@dataclass
class Attempt:
    claim: Claim
    budget: Budget
    thorough: bool = False
    untile: bool = False
    _entries: dict[Block, Condition] = field(default_factory=dict)

    def __post_init__(self) -> None:
        claim, self.context = self.claim, Context(self.budget)
        reductions = Reductions(self.context, claim.reorders_sums)
        constants = Constants(self.context, claim.derived)
        # The few ops of one rewrite are compared quickest at their results.
        ties = None if claim.is_local else Ties(self.context, reductions, constants)
        self.proof = Proof(self.context, constants, claim.digests, reductions, ties=ties)
        self.proof.thorough, self.proof.untile = self.thorough, self.untile
        self.proof.defined = claim.defined
        self.proof.in_order = not any(map(has_race, claim.after.every_op))
        self.inputs: list[Symbolic] = [
            self.proof.unknown(type, defined=not claim.is_local) for type in claim.input_types
        ]
        values = dict(zip(claim.before.inputs, self.inputs, strict=True))
        self._before = Machine(self.proof, "before", values)

    def reached(self, block: Block) -> Condition:
        """What holds whenever `block` runs. An op says nothing about runs that skip it."""
        return all_of(*map(self._entered, enclosing(block)))

    def _entered(self, block: Block) -> Condition:
        if block not in self._entries:
            scalars: list[Any] = [self._before.values[value] for value in entry_values(block)]
            match [scalar.term for scalar in scalars]:
                case [low, high, step, counter]:
                    aligned = equal(modulo(counter - low, step), 0)
                    entered = all_of(step > 0, between(low, counter, high), aligned)
                case [flag]:
                    entered = is_set(flag) if is_then(block) else negate(is_set(flag))
                case _:
                    entered = z3.Bool(unique("entered"))
            self._entries[block] = entered
        return self._entries[block]

    @contextmanager
    def _at(self, block: Block) -> Iterator[None]:
        if (reached := self.reached(block)) is True:
            yield
        else:
            with self.context.within(reached):
                yield

    def _run(self, machine: Machine, op: Op) -> None:
        if machine.side == "after" and self.claim.is_local:
            self.proof.nests = [self._left_by(op)]
        with self._at(op.block):
            machine.run(op)

    def _left_by(self, op: Op) -> list[Counter]:
        """The loops around the old ops that this new one stands outside, outermost first."""
        blocks = self.claim.before.blocks.difference(enclosing(op.block))
        values: dict[Value, Any] = self._before.values
        loops = map(entry_values, sorted(blocks, key=lambda block: len(list(enclosing(block)))))
        return [Counter(values[x[3]].term, 0, 1, values[x[0]].term) for x in loops if len(x) == 4]

    def run_before(self) -> None:
        for op in self.claim.before.ops:
            self.context.stage = self.claim.stages.get(op, self.context.stage)
            self._run(self._before, op)
        self.context.stage = 0

    def _stage(self, op: Op) -> int:
        return self.claim.stages.get(op, 0)

    def prove(self) -> None:
        claim, proof = self.claim, self.proof
        if claim.is_local:
            _require_apart(claim)
        self.run_before()
        values = dict(zip(claim.after.inputs, self.inputs, strict=True))
        if claim.is_local:
            if proof.effects:
                raise UnsupportedError(
                    f"the effects of {describe(proof.effects[0].op)} are not modelled"
                )
            values = dict(self._before.values)
            # The ops that a rewrite replaces come last.
            for found in (proof.sites, proof.loops):
                found.reverse()
        after = Machine(proof, "after", values)
        # A result is first used after both its old and its new value are defined.
        pairs = list(zip(claim.before.results, claim.after.results, strict=True))
        due = [max(self._stage(x.op or x.block.ops[0]) for x in pair) for pair in pairs]
        for stage in sorted({0, *claim.stages.values()}):
            self.context.pass_to(stage)
            for op in (op for op in claim.after.ops if self._stage(op) == stage):
                self._run(after, op)
            if proof.effects:
                raise UnprovedError(f"the {describe(proof.effects[0].op)} has effects, and is gone")
            for position, (old, new) in enumerate(pairs):
                if due[position] == stage:
                    with self._at(old.block):
                        both = self._before.values[old], after.values[new]
                        proof.conclude(*both, f"result {position}")
        require_a_run(self.context, proof.risky)


def _require_apart(claim: Claim) -> None:
    """An op that runs by itself and as part of another would give its values two meanings."""
    every = {*claim.before.ops, *claim.after.ops}
    for block in claim.before.blocks | claim.after.blocks:
        if block.parent in every:
            raise UnsupportedError(f"a change inside the {describe(block.parent)} is not modelled")


def _attempts(claim: Claim, budget: Budget) -> Iterator[Attempt]:
    """The quickest first. How that one fails says which others are worth trying."""
    yield (first := Attempt(claim, budget))
    if first.proof.could_untile:
        yield Attempt(claim, budget, untile=True)
    if first.proof.could_be_thorough:
        yield Attempt(claim, budget, thorough=True)


def prove(claim: Claim, budget: Budget) -> tuple[Failure | None, bool]:
    """What stopped the proof, if anything, and whether the answer depends on a weight's data."""
    failure, read_data = None, False
    for attempt in _attempts(claim, budget):
        try:
            attempt.prove()
        except UnprovedError as error:
            # The first reason names the op. The second goal has the better models.
            failure = Failure(failure.reason if failure else str(error), attempt, error.goal)
        except UnsupportedError as error:
            failure = failure or Failure(str(error))
        except z3.Z3Exception as error:
            if "memory" not in str(error):
                raise
            failure = failure or Failure("the solver ran out of memory")
        except RecursionError:
            failure = failure or Failure("the program is nested too deeply")
        except OutOfTimeError:
            causes = [*list(attempt.proof.reductions.unpaired.values())[:1], USED_UP]
            return failure or Failure(", and ".join(causes)), True
        else:
            return None, attempt.proof.constants.read_data
        read_data |= attempt.proof.constants.read_data
    return failure, read_data
