"""Inputs to try: small and awkward ones, and those in a solver's model."""

from __future__ import annotations

import contextlib
import itertools
import math
import random
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
import z3
from numpy.typing import NDArray

from padfold import smt
from padfold._core.data import Data
from padfold.errors import ArgumentError
from padfold.ir import Constant, Type, linalg
from padfold.ir.dtypes import dtype_of
from padfold.smt import Budget, Scalar, UnsupportedError
from padfold.smt.lemmas import applications
from padfold.smt.scalars import WIDE, is_wide
from padfold.smt.solver import quick_solver
from padfold.smt.terms import Condition, Term, between, lift
from padfold.verify.symbolic.context import Tensor, UnprovedError
from padfold.verify.symbolic.prover import Attempt, Claim, Failure

Array: TypeAlias = NDArray[Any]

_EXTENTS = (0, 1, 1, 2, 2, 3, 3, 4, 5, 7, 8, 9, 17, 33)
# The extents of the first runs. In the last two of them, every float is -0.0.
_OPENING = (3, 2, 5, 1, 0, 4, 0, 1)
_FLOATS = (0.0, -0.0, 1.0, -1.0, math.inf, -math.inf, math.nan, 0.5, -2.5, 3e38, 1e-45, 2.0**24)
_KINDS = ("wide", "small", "negative", "awkward", "one value", "mostly small", "natural")
TAME = ("small", "natural")
"""The kinds of values whose sums and products are exact."""

# No extent or size that is drawn is this far from 0.
_FURTHEST = 4097
# The most work that a question about sizes may take, in Z3's units.
_EFFORT = 300_000
# The most elements that an input takes from a model.
_LARGEST_WITNESS = 2**24


def _integers(type: Type, kind: str, count: int, rng: np.random.Generator) -> list[int] | Array:
    top = 2 ** (type.bits - 1)
    awkward = [0, 1, -1, 2, top - 1, -top, type.bits]
    if kind == "wide":
        return rng.integers(-top, top, count)
    if kind in ("awkward", "one value"):
        return np.resize(rng.choice(awkward, count if kind == "awkward" else 1), count)
    low, high = {"negative": (-9, 0), "natural": (0, 2), "positive": (1, 10)}.get(kind, (-4, 10))
    return rng.integers(low, high, count)


def _floats(kind: str, count: int, rng: np.random.Generator) -> Array:
    if kind == "wide":
        return rng.standard_normal(count)
    if kind == "minus zero":
        return np.full(count, -0.0)
    if kind == "one value":
        return np.full(count, rng.choice([*_FLOATS[:7], -0.0, -0.0, 1.0]))
    low, high = {"negative": (-9, 0), "natural": (0, 2), "positive": (1, 10)}.get(kind, (-4, 10))
    small = rng.integers(low, high, count).astype(float)
    share = {"awkward": 1.0, "mostly small": 0.2}.get(kind, 0.0)
    return np.where(rng.random(count) < share, rng.choice(_FLOATS, count), small)


def _values(type: Type, shape: Sequence[int], kind: str, rng: np.random.Generator) -> Array:
    element, count, dtype = type.element, math.prod(shape), dtype_of(type)
    with np.errstate(all="ignore"):
        if element.kind == "complex":
            flat = _floats(kind, 2 * count, rng).astype(dtype_of(element.part)).view(dtype)
        elif element.kind == "float":
            flat = _floats(kind, count, rng).astype(dtype)
        else:
            return _wrapped(np.asarray(_integers(element, kind, count, rng)), element).reshape(
                shape
            )
    return flat.reshape(shape)


def _filled(element: Type, shape: Sequence[int], number: float) -> Array:
    array = np.full(shape, number)
    is_integer = element.kind in ("int", "index")
    return _wrapped(array, element) if is_integer else array.astype(dtype_of(element))


def _wrapped(numbers: Array, type: Type) -> Array:
    spare = 64 - type.bits
    wide = numbers.astype(np.int64).astype(np.uint64 if type.is_unsigned else np.int64)
    return np.asarray(wide << spare >> spare).astype(dtype_of(type))


def _sizes_from_data(claim: Claim) -> bool:
    """Whether a large integer among the inputs might become a large tensor or a long loop."""
    ops = (*claim.before.every_op, *claim.after.every_op)
    grows = any(op.name.startswith("scf.") or _makes_dynamic(op) for op in ops)
    reads = any(value.type.kind == "index" for value in claim.before.inputs) or any(
        op.name in ("arith.index_cast", "arith.index_castui", "tensor.extract")
        and not isinstance(op.parent, linalg.Structured)
        for op in ops
    )
    return grows and reads


def _makes_dynamic(op: Any) -> bool:
    return any(not result.type.is_static for result in op.results)


def _unknowns(attempt: Attempt) -> list[Term]:
    """The dynamic extents and the sizes among the inputs."""
    found = [n for x in attempt.inputs if isinstance(x, Tensor) for n in x.shape]
    found += [x.term for x in attempt.inputs if isinstance(x, Scalar) and is_wide(x.type)]
    return [term for term in found if not isinstance(term, int)]


class _Sizes:
    """Draws extents and sizes that fit each other, as far as the original's ops say how."""

    def __init__(self, claim: Claim, budget: Budget) -> None:
        self.attempt = attempt = Attempt(claim, budget)
        self._unknowns = _unknowns(attempt)
        self._solver = quick_solver(_EFFORT)
        if self._unknowns:
            with contextlib.suppress(UnsupportedError, UnprovedError, RecursionError):
                attempt.run_before()
                self._solver.add(*map(attempt.reached, claim.before.blocks))
            self._solver.add(*attempt.context.assumptions)
            self._solver.add(*(between(-_FURTHEST, term, _FURTHEST) for term in self._unknowns))

    def draw(self, rng: random.Random, common: int | None) -> dict[int, int]:
        """By the identity of each unknown. They take the `common` value where they can."""
        wishes = {
            term.get_id(): rng.choice(_EXTENTS) if common is None else common
            for term in self._unknowns
        }
        kept: list[Term] = []
        for term in rng.sample(self._unknowns, len(self._unknowns)):
            wish = wishes[term.get_id()]
            for low, high in ((wish, wish + 1), (1, 64), (0, _FURTHEST), (-_FURTHEST, 0)):
                if (least := _least(self._solver, term, low, high, kept)) is not None:
                    wishes[term.get_id()] = least
                    kept.append(term == least)
                    break
        return wishes


def _least(solver: Any, term: Term, low: int, high: int, kept: Sequence[Term]) -> int | None:
    """The least value in the range that `term` can take, whichever models Z3 picks."""
    least, middle = None, high
    while low < high:
        if solver.check(*kept, between(low, term, middle)) == z3.sat:
            least = high = solver.model().eval(term, True).as_long()
        else:
            low = middle
        middle = (low + high + 1) // 2
    return least


def prepare(claim: Claim) -> None:
    """Load what is loaded on first use, so that not every forked check has to."""
    z3.main_ctx()
    np.random.default_rng(0)
    values = (*claim.before.inputs, *(x for op in claim.before.every_op for x in op.results))
    for element in {value.type.element for value in values}:
        with contextlib.suppress(ArgumentError):
            dtype_of(element)


def samples(claim: Claim, budget: Budget, tame: bool) -> Iterator[list[Array]]:
    """An endless, repeatable series of inputs."""
    sizes, rng, numbers = _Sizes(claim, budget), random.Random(0), np.random.default_rng(0)
    kinds, cautious = TAME if tame else _KINDS, _sizes_from_data(claim)
    # Token ids and masks come first: on a large model there is time for few runs.
    opening = [("natural", "small" if tame else "wide"), ("positive", "positive")]
    for round in itertools.count():
        drawn = sizes.draw(rng, _OPENING[round] if round < len(_OPENING) else None)
        shared = rng.choice([None, *kinds, kinds[-3 % len(kinds)]])
        arrays = []
        for type, symbolic in zip(claim.input_types, sizes.attempt.inputs, strict=True):
            kind = shared or rng.choice(kinds)
            is_integer = type.element.kind in ("int", "index")
            if round < len(opening):
                kind = opening[round][not is_integer]
            if not (is_integer or tame) and 0 < len(_OPENING) - round <= 2:
                kind = "minus zero"
            if is_integer and cautious and kind in ("wide", "awkward", "one value"):
                kind = "small"
            if isinstance(symbolic, Scalar) and is_wide(type) and (cautious or round % 2 == 0):
                arrays.append(_wrapped(np.array(drawn[symbolic.term.get_id()]), type))
            else:
                extents = symbolic.shape if isinstance(symbolic, Tensor) else ()
                shape = [n if isinstance(n, int) else drawn[n.get_id()] for n in extents]
                arrays.append(_values(type, shape, kind, numbers))
        yield arrays


def witnesses(failure: Failure, budget: Budget) -> Iterator[list[Array]]:
    """The inputs in models of the goals that were not proved. They may yet be harmless."""
    if (attempt := failure.attempt) is None:
        return
    goals = [
        goal
        for goal in (*list(attempt.proof.reductions.suspects.values())[:2], failure.goal)
        if goal
    ]
    share = budget.seconds / max(1, len(goals))
    for goal in goals:
        terms = list(map(lift, goal))
        model = _small_model(attempt, terms, budget.part(share))
        # The goal may not name every element that matters, as a reduction hides those it reads.
        for filler in (1.0, -0.0, -1.0) if model is not None else ():
            if (arrays := _read(attempt, terms, model, filler)) is not None:
                yield arrays


def _small_model(attempt: Attempt, goal: Sequence[Term], budget: Budget) -> Any:
    extents = [n for x in attempt.inputs if isinstance(x, Tensor) for n in x.shape]
    bounded = _unknowns(attempt) if _sizes_from_data(attempt.claim) else extents
    sizes = [term for term in bounded if not isinstance(term, int)]
    ranges = [[between(-n, term, n + 1) for term in sizes] for n in (4, 128, 4096, 2**22)]
    for small in [_least_sizes(goal, sizes), *ranges] if sizes else [[]]:
        lemmas = attempt.context.lemmas
        answer = smt.solve(*goal, *small, seconds=budget.seconds, budget=budget, extra=lemmas)
        if answer.model is not None:
            return answer.model
    return None


def _least_sizes(goal: Sequence[Term], sizes: Sequence[Term]) -> list[Condition]:
    """Fixes each size in turn at its least, so that the inputs do not depend on Z3's choice."""
    solver, kept = quick_solver(_EFFORT), list[Condition]()
    solver.add(*goal)
    for term in sizes:
        if (least := _least(solver, term, 0, _FURTHEST, kept)) is None:
            return [False]
        kept.append(term == least)
    return kept


def _read(attempt: Attempt, goal: Sequence[Term], model: Any, filler: float) -> list[Array] | None:
    """The inputs in a model, with `filler` for each element that the goal does not read."""

    def number(term: Term) -> int:
        return int(model.eval(lift(term), model_completion=True).as_long())

    def element(scalar: Scalar) -> Array:
        return Constant(scalar.type, Data.splat((), smt.read(model, scalar))).numpy()

    reads: dict[str, list[Term]] = {}
    for term in applications(goal):
        reads.setdefault(term.decl().name().removesuffix(WIDE), []).append(term)
    arrays = []
    for symbolic in attempt.inputs:
        if isinstance(symbolic, Scalar):
            arrays.append(element(symbolic))
            continue
        if not isinstance(symbolic, Tensor):
            return None
        shape = [number(extent) for extent in symbolic.shape]
        if math.prod(shape) > _LARGEST_WITNESS:
            return None
        array = _filled(symbolic.element, shape, filler)
        for term in reads.get(symbolic.name or "", ()):
            index = tuple(map(number, term.children()))
            if all(0 <= at < extent for at, extent in zip(index, shape, strict=True)):
                array[index] = element(Scalar(symbolic.element, term))
        arrays.append(array)
    return arrays
