"""Runs a program on symbolic values: first the original, then the one that must agree with it.

Where the original could trap, the proof assumes that it does not. Where the other could, the
proof must show that it does not. That is the only way in which the two sides differ, except that
the second looks for its reductions, loops and unmodelled ops among those of the first.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, TypeAlias, TypeVar

from padfold import smt
from padfold.ir import Block, Op, Value
from padfold.ir.control import CALLS, RETURNS
from padfold.smt import Scalar, UnsupportedError, bodies
from padfold.smt.scalars import is_scalar_type
from padfold.smt.terms import (
    Condition,
    Integer,
    Term,
    all_of,
    equal,
    identity,
    implies,
    negate,
)
from padfold.verify.programs.fingerprints import Fingerprints
from padfold.verify.programs.operands import has_race, overwritten
from padfold.verify.programs.program import makes_poison
from padfold.verify.symbolic import hoisting, tensors, unmodelled
from padfold.verify.symbolic.context import (
    Index,
    Symbolic,
    Tensor,
    UnprovedError,
    inside,
)
from padfold.verify.symbolic.proof import Known, Proof
from padfold.verify.symbolic.sites import Site, rule_out
from padfold.verify.symbolic.ties import Ties, read_by
from padfold.verify.symbolic.vacuity import Body

Side: TypeAlias = Literal["before", "after", "again"]
"""`again` evaluates ops a second time, without recording their traps again."""

# Ops whose results have extents that no operand has.
_ALLOCATING = tuple(
    f"tensor.{name}"
    for name in ("empty", "generate", "splat", "pad", "concat", "collapse_shape", "reshape")
)


_Semantics = TypeVar("_Semantics", bound=Callable[..., Any])
SEMANTICS: dict[str, Callable[..., Any]] = {}
"""Each takes the machine, the op and its operands, and returns a value or a list of them."""


def models(*names: str) -> Callable[[_Semantics], _Semantics]:
    def register(function: _Semantics) -> _Semantics:
        SEMANTICS.update(dict.fromkeys(names, function))
        return function

    return register


def describe(op: Op) -> str:
    return f"{op.name} at {op.location}"


def _key(value: Symbolic) -> Hashable:
    return (value.type, *map(identity, value[1:])) if isinstance(value, Scalar) else value


def _has_rank(operands: Sequence[Symbolic]) -> bool:
    """Whether the first operand is modelled, as an unranked tensor is if it was cast from one."""
    return isinstance(operands[0], Tensor)


def is_stored(value: Value) -> bool:
    """Whether a tensor needs memory, which bounds its extents. Asking for its shape needs none."""
    return any(user.name not in ("tensor.dim", "tensor.rank") for user in value.users)


class Machine:
    def __init__(self, proof: Proof, side: Side, values: dict[Value, Symbolic]) -> None:
        self.proof = proof
        self.context = proof.context
        self.side = side
        self.values = values
        self.calls: tuple[Op, ...] = ()
        self.counters: list[Integer] = []
        """Those of the loops that are being run, outermost first."""
        self.inside: list[hoisting.Counter] = []
        """The loops of the original whose iteration the present op shares."""

    def require(self, op: Op, *conditions: Condition) -> None:
        """`op` traps unless these hold."""
        if self.side == "before":
            self.context.assume(all_of(*conditions))
        elif self.side == "after":
            safe = all_of(*conditions)
            if self.context.decide(safe) is True:
                return
            nests = ([c for c in nest if c not in self.inside] for nest in self.proof.nests)
            for iteration in hoisting.iterations(list(nests), self.counters):
                with self.context.within(iteration):
                    if self.context.holds(safe, exact=False):
                        return
            self.context.prove(safe, f"the new {describe(op)} may trap")

    def size(self, op: Op, value: Scalar) -> Integer:
        """An operand that decides a shape, a place or a branch."""
        self.require(op, negate(value.poison))
        if not self.context.holds(negate(value.blank), exact=False):
            raise UnprovedError(f"an element of tensor.empty may steer the {describe(op)}")
        return value.term

    def captured(self, op: Op) -> dict[Value, Symbolic]:
        return {value: self.values[value] for value in op.captures}

    def guard(self, extents: Index) -> Callable[[Index, Condition], Condition]:
        """A function to pass the trap condition of each iteration through."""
        context, reached = self.context, self.context.reached

        def note(index: Index, trap: Condition) -> Condition:
            if self.side == "before" and trap is not False:
                context.learn(implies(all_of(reached, inside(index, extents)), negate(trap)))
            return trap

        return note

    def visits(self, op: Op, site: Site) -> None:
        """Deal with the traps of an op, at every index."""
        if self.side == "before":
            self.proof.sites.append(site)
            self._note_body(op, site)
        elif self.side == "after" and site.may_trap:
            rule_out(self.context, site, self.proof.sites, f"the new {describe(op)} may trap")

    def _note_body(self, op: Op, site: Site) -> None:
        if site.may_trap:
            trips = tuple(self.proof.trips)
            self.proof.risky.append(Body(describe(op), site, self.context.reached, trips))

    @contextmanager
    def on_any_trip(
        self, op: Op, runs: Condition, trips: Sequence[tuple[Term, Integer]]
    ) -> Iterator[None]:
        """Study one trip of a loop. `trips` has a variable and a count for each of its counters."""
        context, outer = self.context, self.proof.trips
        self.proof.trips, earlier = [*outer, *trips], len(context.assumptions)
        try:
            with context.within(runs):
                yield
                if self.side == "before":
                    trap = negate(all_of(*context.assumptions[earlier:]))
                    self._note_body(op, Site((), lambda _: trap, trap is not False))
        finally:
            self.proof.trips = outer

    def block(self, block: Block, arguments: Iterable[Symbolic]) -> list[Symbolic]:
        self.values.update(zip(block.arguments, arguments, strict=True))
        *ops, terminator = block.ops
        if terminator.name not in ("scf.yield", *RETURNS):
            raise UnsupportedError(f"{terminator.name} is not modelled")
        for op in ops:
            self.run(op)
        return [self.values[value] for value in terminator.operands]

    def run(self, op: Op) -> None:
        self.context.step()
        operands = [self.values[value] for value in op.operands]
        results = self._constant(op) or self._remembered(op, operands)
        if self.proof.ties and self.side != "again" and not self.proof.reductions.is_in_tile:
            results = self._tied(self.proof.ties, op, results)
        self.values.update(zip(op.results, results, strict=True))
        if self.side == "before":
            self.proof.constants.computed.note(op, results)

    def _tied(self, ties: Ties, op: Op, results: Sequence[Symbolic]) -> Sequence[Symbolic]:
        if not any(isinstance(result, Tensor) for result in results):
            return results
        read, is_new = [self.values[value] for value in read_by(op)], self.side == "after"
        pairs = zip(op.results, results, strict=True)
        return [ties.note(v, x, read, is_new) if isinstance(x, Tensor) else x for v, x in pairs]

    def _constant(self, op: Op) -> Sequence[Symbolic]:
        if op.operands or len(op.results) != 1 or (constant := op.result.constant) is None:
            return ()
        if is_scalar_type(op.type):
            return [smt.constant(op.type, constant.tobytes())]
        if not bodies.is_modelled_tensor(op.type):
            return ()
        return [self.proof.constants.tensor(constant, self.side == "after")]

    def _key(self, op: Op, operands: Sequence[Symbolic]) -> tuple[Hashable, list[Symbolic]]:
        """A key for the op in the present case, and the values that it reads."""
        key = Fingerprints(self.proof.digests, self.proof.data_key).op(op), self.context.case
        return key, [*operands, *(self.values[value] for value in op.captures)]

    def _remembered(self, op: Op, operands: Sequence[Symbolic]) -> Sequence[Symbolic]:
        proof = self.proof
        if bodies.is_modelled(op) or (op.name in bodies.QUERIES and _has_rank(operands)):
            try:
                outcome = bodies.scalar_op(self.context, op, operands)
            except UnsupportedError as error:
                return self._unmodelled(op, operands, error)
            self.require(op, negate(outcome.trap))
            return outcome.values
        if self.side == "again":
            return self._modelled(op, operands)
        shape, inputs = self._key(op, operands)
        key = shape, *map(_key, inputs)
        known, context = proof.known.get(key), self.context
        # Its traps are dealt with only if no call or store has yet to come before that run of it.
        if known and (known.stage <= context.stage or context.has_passed(known.stage)):
            return known.results
        effects, marks = len(proof.effects), self._marks()
        try:
            results = self._modelled(op, operands)
        except UnsupportedError as error:
            # What was assumed on the way may rest on a guess that has just failed.
            if self._marks() != marks:
                raise
            found = zip(self._unmodelled(op, operands, error), op.results, strict=True)
            results = [self._typed(op, *pair) for pair in found]
        if len(proof.effects) == effects:
            proof.known[key] = Known(inputs, results, context.stage)
        return results

    def _marks(self) -> tuple[int, ...]:
        proof = self.proof
        lists = self.context.assumptions, proof.sites, proof.loops, proof.effects
        return tuple(map(len, lists))

    def _modelled(self, op: Op, operands: Sequence[Symbolic]) -> Sequence[Symbolic]:
        semantics = SEMANTICS.get("elementwise" if smt.is_scalar_op(op) else op.name)
        if semantics is None:
            raise UnsupportedError(f"{op.name} is not modelled")
        # A call or a cast only hands its values on.
        hands_on = op.name in CALLS or (op.name == "tensor.cast" and _has_rank(operands))
        for type in () if hands_on else (value.type for value in (*op.operands, *op.results)):
            if not (is_scalar_type(type) or bodies.is_modelled_tensor(type)):
                raise UnsupportedError(f"{op.name} on {type} is not modelled")
        if not self.proof.in_order and has_race(op):
            raise UnsupportedError(f"parallel iterations of a {op.name} write one element")
        outcome = semantics(self, op, *operands)
        results = outcome if isinstance(outcome, list) else [outcome]
        results = [self._typed(op, *pair) for pair in zip(results, op.results, strict=True)]
        if self.keeps_defined(op, operands):
            for result in (result for result in results if isinstance(result, Tensor)):
                result.is_defined = True
        return results

    def keeps_defined(self, op: Op, operands: Sequence[Symbolic]) -> bool:
        """Whether it reads only defined values, and makes no undefined one."""
        if op.name.startswith(("tensor.empty", "scf.", "func.", "util.")):
            return False
        if not self.proof.defined and makes_poison((op, *op.walk())):
            return False
        unread = overwritten(op)
        read = [x for n, x in enumerate(operands) if n not in unread]
        return all(
            x.undefined is False if isinstance(x, Scalar) else getattr(x, "is_defined", False)
            for x in (*read, *self.captured(op).values())
        )

    def _typed(self, op: Op, result: Symbolic, value: Value) -> Symbolic:
        """`result`, with the extents that its type states."""
        if not (isinstance(result, Tensor) and value.type.is_tensor):
            return result
        if len(result.shape) != value.type.rank:
            raise UnprovedError(f"the {describe(op)} changes the rank of its tensor")
        pairs = list(zip(result.shape, value.type.shape, strict=True))
        self.require(op, *(equal(extent, n) for extent, n in pairs if n is not None))
        shape = [extent if n is None else n for extent, n in pairs]
        if self.side == "before" and op.name in _ALLOCATING and is_stored(value):
            self.proof.bound(shape)
        if all(n is None or isinstance(extent, int) for extent, n in pairs):
            return result
        return tensors.viewed(self.context, result, shape, lambda index: index)

    def _unmodelled(
        self, op: Op, operands: Sequence[Symbolic], why: UnsupportedError
    ) -> Sequence[Symbolic]:
        if self.side == "again":
            raise why
        key, inputs = self._key(op, operands)
        if self.side == "before":
            return unmodelled.record(self.proof, op, key, inputs)
        return unmodelled.match(self.proof, op, key, inputs, why)
