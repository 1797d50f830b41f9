"""Cuts the ops that a rewrite touches out of their function, with some of their producers."""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Hashable, Iterable, Iterator

from padfold import smt
from padfold.ir import Block, Constant, Op, Value, linalg
from padfold.rewriting.driver import Rewrite
from padfold.smt import bodies
from padfold.verify.programs.fingerprints import Fingerprints
from padfold.verify.programs.operands import has_race
from padfold.verify.programs.program import Program, enclosing, entry_values, is_then
from padfold.verify.symbolic.machine import SEMANTICS, is_stored
from padfold.verify.symbolic.prover import Claim

# What it costs to look into a loop nest. Any other op costs 1, and a constant nothing.
_NEST = 4
# How many ops back a value is followed, in search of one that both sides of a rewrite start from.
_CHAIN = 16


def _entries(block: Block) -> list[Value]:
    return [value for around in enclosing(block) for value in entry_values(around)]


def _needs(op: Op) -> list[Value]:
    return [*_entries(op.block), *op.operands, *op.captures]


def _is_constant(op: Op) -> bool:
    return not op.operands and len(op.results) == 1 and op.result.constant is not None


def _is_modelled(op: Op) -> bool:
    if op.name == "linalg.index":
        return False
    return all(
        not inner.name.endswith(".call")
        # The new ops may read a producer, and so cannot take its iterations to be in order.
        and not has_race(inner)
        and all(value.type.kind not in ("memref", "vector", "other") for value in inner.operands)
        and (
            inner.name in SEMANTICS
            or inner.name.endswith((".yield", "linalg.index"))
            or smt.is_scalar_op(inner)
            or bodies.is_modelled(inner)
            or _is_constant(inner)
        )
        for inner in (op, *op.walk())
    )


def _cost(op: Op) -> int:
    if _is_constant(op):
        return 0
    is_nest = isinstance(op, linalg.Structured) and not isinstance(op, linalg.Fill)
    return _NEST if is_nest or op.name.startswith("scf.") else 1


def _chain(value: Value) -> list[Value]:
    """`value`, and what it is made from through ops that take one tensor, such as reshapes."""
    chain = [value]
    while len(chain) < _CHAIN and (op := chain[-1].op) is not None:
        operands = op.operands
        if isinstance(op, linalg.Structured):
            operands = op.inputs if op.is_parallel else ()
        elif isinstance(op, linalg.Pack | linalg.Unpack):
            operands = (op.source,)
        if len(sources := [x for x in operands if x.type.kind == "tensor"]) != 1:
            break
        chain.append(sources[0])
    return chain


class Slicer:
    def __init__(self, rewrite: Rewrite) -> None:
        self._rewrite = rewrite
        self._created = set(rewrite.created)
        # Anything may stand for a value that nothing uses.
        self._olds = [old for old, _ in rewrite.replaced if old.use_count]
        self._news = [new for old, new in rewrite.replaced if old.use_count]
        replaced = (value.op for value in self._olds if value.op is not None)
        self._roots = list(dict.fromkeys([*rewrite.erased, *replaced]))
        wanted = [
            *(value for op in (*rewrite.created, *self._roots) for value in _needs(op)),
            *(value for old in self._olds for value in _entries(old.block)),
            *self._news,
            *self._olds,
        ]
        self._wanted = [value for value in dict.fromkeys(wanted) if value.op not in self._created]
        self._free = self._find_dying() | self._find_bridges()

    def _find_dying(self) -> set[Op]:
        """The ops that only the replaced ones use. The rewrite has taken over their work."""
        dying = set(self._roots)
        kept = {value for op in self._created for value in _needs(op)}.union(self._news)
        pending = list(self._roots)

        def is_used_only_there(op: Op) -> bool:
            users = (user for result in op.results for user in result.users)
            return all(any(around in dying for around in _outward(user)) for user in users)

        while pending:
            user = pending.pop()
            for value in (*user.operands, *user.captures):
                op = value.op
                if op is None or op in dying or not kept.isdisjoint(op.results):
                    continue
                if is_used_only_there(op):
                    dying.add(op)
                    pending.append(op)
        return dying

    def _find_bridges(self) -> set[Op]:
        """The ops that relate a tensor that only the new ops read to one that the old ones read."""
        olds = dict.fromkeys(value for op in self._roots for value in op.operands)
        news = [x for x in self._wanted if x.type.kind == "tensor" and x not in olds]
        news = [value for value in news if value not in self._olds]
        chains = [_chain(value) for value in olds if value.type.kind == "tensor"] if news else []
        bridges: set[Op] = set()
        for new, old in itertools.product(map(_chain, news), chains):
            if (common := next((value for value in new if value in old), None)) is not None:
                between = (*new[: new.index(common)], *old[: old.index(common)])
                bridges.update(value.op for value in between if value.op is not None)
        return bridges

    def _select(self, budget: int) -> set[Op]:
        """The ops that can be reached from the rewrite at this cost, at most."""
        chosen, order = set(self._roots), itertools.count()
        heap = [(0, next(order), value) for value in self._wanted]
        while heap:
            spent, _, value = heapq.heappop(heap)
            if (op := value.op) is None or op in chosen:
                continue
            spent += 0 if op in self._free else _cost(op)
            if spent <= budget and _is_modelled(op):
                chosen.add(op)
                for needed in _needs(op):
                    heapq.heappush(heap, (spent, next(order), needed))
        return chosen

    def programs(self, budget: int) -> tuple[Program, Program]:
        """The old ops and the new. Values that come from outside the slice are their inputs."""
        chosen = self._select(budget)
        ops: dict[Op, None] = {}
        leaves: dict[Value, None] = {}
        entered: set[Op] = set()
        stack: list[Value | Op] = [*reversed(self._roots), *reversed(self._wanted)]
        while stack:
            item = stack[-1]
            op = item.op if isinstance(item, Value) else item
            if isinstance(item, Value) and op not in chosen:
                leaves[item] = None
            elif op is not None and op not in entered:
                entered.add(op)
                stack += reversed(_needs(op))
                continue
            elif op is not None:
                ops.setdefault(op)
            stack.pop()
        inputs, created = list(leaves), self._rewrite.created
        return Program(inputs, list(ops), self._olds), Program(inputs, created, self._news)


def _outward(op: Op | None) -> Iterator[Op]:
    while op is not None:
        yield op
        op = op.parent


def key(claim: Claim) -> Hashable:
    """Equal for claims that differ only in names, places and the data of weights."""
    derived = claim.derived or {}
    alive = []

    def data(constant: Constant) -> Hashable:
        alive.append(constant)
        made = derived.get(constant._data.id)
        step = made._step if made is not None and made.type == constant.type else None
        # Numbered in any case: what the proof takes for one weight must be one again.
        number = prints.number(("data", constant._data.id))
        if step is not None:
            return (
                constant.type,
                number,
                step.method,
                step.arguments,
                tuple(map(data, step.sources)),
            )
        splat = constant.splat
        return constant.type, (number if splat is None else splat.tobytes())

    def place(block: Block) -> Hashable:
        return tuple(
            (prints.number(around), is_then(around), prints.values(entry_values(around)))
            for around in enclosing(block)
        )

    def listed(ops: Iterable[Op]) -> Hashable:
        return tuple((place(op.block), prints.op(op)) for op in ops)

    prints, before, after = Fingerprints(None, data), claim.before, claim.after
    results = prints.values((*before.inputs, *before.results, *after.results))
    places = tuple(place(value.block) for value in before.results)
    # The proof bounds the extents of stored tensors, and their users may be outside the slice.
    stored = tuple(is_stored(x) for op in before.ops for x in op.results if not x.type.is_static)
    return claim.defined, results, places, stored, listed(before.ops), listed(after.ops)
