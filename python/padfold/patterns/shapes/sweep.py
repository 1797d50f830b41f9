"""Carries the shapes of a function's inputs through its body, and through all that it calls.

Shapes only flow forward, so one visit of each op in program order is enough. That order also tells
whether an op is sure to run, which makes a contradiction an error and not just a remark.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial

from padfold.analysis.bounds import carried_init
from padfold.errors import ArgumentError
from padfold.ir import Block, Builder, Module, Op, Type, control, linalg
from padfold.ir.control import Function
from padfold.ir.view import static
from padfold.patterns.shapes import control as regions
from padfold.patterns.shapes import functions, sizes, static_ops
from padfold.patterns.shapes.casts import (
    ContradictionError,
    is_dynamic,
    join,
    known_type,
    narrow_arguments,
)
from padfold.rewriting.driver import Driver
from padfold.rewriting.pattern import Declined, Outcome, Pattern
from padfold.rewriting.report import PassReport, Remark
from padfold.signatures import Shapes, entry_function, input_types

# These bound the growth of the module, and the time that nested trials of loops take.
_MOST_COPIES, _DEEPEST_CALL, _DEEPEST_TRIAL = 64, 32, 3
_AFTER_THE_BODY = {"scf.if": regions.static_branches, "scf.forall": regions.static_forall}
_SIZE_TYPES = (Type("index"), Type("i64"))


def set_input_shapes(driver: Driver, shapes: Shapes, name: str | None) -> None:
    module = driver.module
    entry = entry_function(module, name)
    types = input_types(entry, shapes)
    named = module._symbol_uses()
    driver.remove_dead_code()
    if entry.symbol in named:
        _spare_callers(driver, entry)
    if list(entry.signature.inputs) != types:
        with driver.edit("narrow_inputs", narrows=True):
            functions.narrow_inputs(driver, entry, types)
    sweep = _Sweep(driver)
    sweep.function(entry, certain=True)
    functions.narrow_results(driver, entry)
    _drop_replaced(driver, sweep.copied)
    driver.remove_dead_code()
    ops = [op for function in (entry, *sweep.copies.values()) for op in _live_ops(function)]
    dynamic = [op for op in ops if any(is_dynamic(result.type) for result in op.results)]
    driver.report.figures["ops with dynamic results left"] = len(dynamic)
    for op in dynamic:
        if op.name != "tensor.cast" and not any(is_dynamic(known_type(v)) for v in op.operands):
            reason = f"the shape of {op.name}'s result does not follow from the input shapes"
            driver.report.remarks.append(Remark(op.location, "set_input_shapes", reason))


def _live_ops(function: Function) -> list[Op]:
    return function.walk() if function.is_live else []


def _callers(function: Function) -> list[Op]:
    calls = (call for name in control.CALLS for call in function.module.walk(name))
    return [call for call in calls if _callee(call) == function]


def _callee(call: Op) -> Function | None:
    name = call.attr("callee")
    found = call.lookup(name) if isinstance(name, str) else None
    return found if isinstance(found, Function) and not found.is_declaration else None


def _spare_callers(driver: Driver, entry: Function) -> None:
    """Whatever calls the entry may pass other shapes, so it gets a copy that stays dynamic."""
    if driver.module._symbol_uses()[entry.symbol] > len(_callers(entry)):
        message = f"@{entry.symbol} is named by more than calls, so its signature cannot change"
        raise ArgumentError(message, entry.location)
    with driver.edit("copy_function"):
        copy = functions.private_copy(driver, entry, "dynamic")
    for call in _callers(entry):
        driver.attempt(functions.call_copy.bind(callee=copy), call)


def _drop_replaced(driver: Driver, originals: Sequence[Function]) -> None:
    """A private function goes once all of its calls have gone to copies."""
    while True:
        named = driver.module._symbol_uses()
        private = (f for f in set(originals) if f.is_live and f.attr("sym_visibility") == "private")
        if not (unused := [function for function in private if function.symbol not in named]):
            return
        with driver.edit("drop_functions") as editor:
            editor.commit((), (), unused)


class _Sweep:
    def __init__(self, driver: Driver, trials: int = 0) -> None:
        self._driver, self._trials = driver, trials
        branching = [regions.take_branch, regions.static_forall]
        self._first = _by_root([*branching, *sizes.SCALARS, *static_ops.PATTERNS])
        self._lists = _by_root(sizes.list_patterns())
        self._created: list[Op] = []
        self._stack: list[Function] = []
        self.copies: dict[Hashable, Function] = {}
        self.copied: list[Function] = []
        """The original of each copy."""
        self._counts = Counter[Function]()

    def function(self, function: Function, certain: bool) -> None:
        for position, block in enumerate(function.regions[0]):
            self._block(block, certain and position == 0)

    def _block(self, block: Block, certain: bool) -> None:
        """A block is `certain` if every run of the entry function runs it."""
        pending = block.ops[::-1]
        while pending:
            op = pending.pop()
            if not op.is_live:
                continue
            try:
                pending += reversed(self._op(op, certain))
            except ContradictionError as error:
                if certain:
                    message = f"the input shapes contradict the program: {error.message}"
                    raise ArgumentError(message, op.location) from None
                reason = f"it fails whenever it runs: {error.message}"
                self._driver.report.remarks.append(Remark(op.location, "set_input_shapes", reason))

    def _op(self, op: Op, certain: bool) -> Sequence[Op]:
        """Returns the ops that took its place, which are visited next."""
        name = op.name
        if name in control.CALLS:
            self._call(op, certain)
            return ()
        if self._apply(self._first[name], op) or (name in regions.LOOPS and self._loop(op)):
            return self._created
        # The body of a named op is not written, so a rewrite inside it would be lost.
        if isinstance(op, linalg.Generic) or not isinstance(op, linalg.Structured):
            for position, blocks in enumerate(op.regions):
                for block in blocks:
                    self._block(block, certain and position == 0 and _is_entered(op))
        if name in _AFTER_THE_BODY:
            self._apply([_AFTER_THE_BODY[name]], op)
        elif op.is_live and len(op.results) == 1 and sizes.lists_sizes(op.type):
            self._apply(self._lists[name], op)
        return ()

    def _apply(self, patterns: Sequence[Pattern], op: Op) -> bool:
        """Whether one of them replaced `op`. The driver would wrap a contradiction as a bug."""
        failures: list[ContradictionError] = []

        def watched(pattern: Pattern, op: Op, build: Builder) -> Outcome:
            try:
                outcome = pattern.function(op, build)
            except ContradictionError as error:
                failures.append(error)
                outcome = Declined(error.message)
            if isinstance(outcome, Declined):
                return Declined(outcome.reason, quiet=True)
            self._created = self._driver.editor.created()
            return outcome

        for pattern in patterns:
            if self._driver.attempt(replace(pattern, function=partial(watched, pattern)), op):
                return True
            if failures:
                raise failures[0]
        return False

    def _call(self, call: Op, certain: bool) -> None:
        callee = _callee(call)
        if callee is None or callee in self._stack or len(self._stack) >= _DEEPEST_CALL:
            return
        types = tuple(known_type(value) for value in call.operands)
        numbers = tuple(v.as_int if v.type in _SIZE_TYPES else None for v in call.operands)
        if (copy := self.copies.get((callee, types, numbers))) is not None:
            self._apply([functions.call_copy.bind(callee=copy)], call)
            return
        values = [*callee.body.arguments, *(v for op in callee.walk() for v in op.results)]
        if self._counts[callee] >= _MOST_COPIES or not any(is_dynamic(v.type) for v in values):
            return
        shapes = ("x".join(str("d" if n is None else n) for n in type.shape) for type in types)
        suffix = "_".join(filter(None, shapes)) or "0"
        with self._driver.edit("copy_function"):
            copy = functions.private_copy(self._driver, callee, suffix)
            functions.narrow_inputs(self._driver, copy, types)
            functions.pin_sizes(self._driver, copy, numbers)
        self.copies[callee, types, numbers] = copy
        self.copied.append(callee)
        self._counts[callee] += 1
        # The call moves while the copy still has the same ops, which makes its proof short.
        self._apply([functions.call_copy.bind(callee=copy)], call)
        calls = [op for op in self._created if op.is_live and op.name in control.CALLS]
        self._stack.append(callee)
        self.function(copy, certain)
        self._stack.pop()
        functions.narrow_results(self._driver, copy, calls)

    def _loop(self, loop: Op) -> bool:
        """Guesses that the loop keeps the shapes of its inits, and drops what a trial refutes."""
        inits = regions.inits_of(loop)
        declared = [value.type for value in inits]
        results = [value.type for value in loop.results]
        carried = [known_type(value) for value in inits]
        if not any(map(is_dynamic, (*declared, *results))):
            return False
        changed = [value for value in loop.results if is_dynamic(value.type)]
        found = carried
        if not isinstance(loop, control.For) or not all(map(carried_init, changed)):
            if self._trials >= _DEEPEST_TRIAL:
                return False
            kept: list[Type] | None = None
            while kept != carried:
                carried = kept or carried
                found, yielded = self._trial(loop, carried)
                kept = [
                    join(pair, type) for *pair, type in zip(carried, yielded, declared, strict=True)
                ]
            found = carried if isinstance(loop, control.For) else found
        if (carried, found) == (declared, results):
            return False
        return self._apply([regions.static_loop.bind(carried=carried, results=found)], loop)

    def _trial(self, loop: Op, types: list[Type]) -> tuple[list[Type], list[Type]]:
        """What the first and the last region hand on, found on a clone of the module."""
        module = loop.module.clone()
        driver = Driver(module, PassReport())
        sweep, handed = _Sweep(driver, self._trials + 1), []
        sweep._stack = [
            f for f in (_twin(module, f) for f in self._stack) if isinstance(f, Function)
        ]
        twin = _twin(module, loop)
        for (block,) in twin.regions:
            with functions.editing(driver, twin) as build:
                narrow_arguments(build, block, types)
            sweep._block(block, certain=False)
            # The first operand of an `scf.condition` is the condition.
            values = block.yielded[block.ops[-1].name == "scf.condition" :]
            types = [known_type(value) for value in values]
            handed.append(types)
        return handed[0], handed[-1]


def _twin(clone: Module, op: Op) -> Op:
    """The op that stands in `clone` where `op` stands in its own module."""
    parent, block = op.parent, op.block if op.parent else None
    if parent is None or block is None:
        return clone.op
    region = next(n for n, blocks in enumerate(parent.regions) if block in blocks)
    twin = _twin(clone, parent).regions[region][parent.regions[region].index(block)]
    return twin.ops[block.ops.index(op)]


def _is_entered(op: Op) -> bool:
    """Whether its first region runs at least once whenever the op does."""
    if isinstance(op, linalg.Generic):
        return all(op.loop_shape)
    if isinstance(op, control.For):
        bounds = static((op.lower, op.upper))
        return bounds is not None and 0 <= bounds[0] < bounds[1]
    return op.name == "scf.while"


def _by_root(patterns: Sequence[Pattern]) -> dict[str, list[Pattern]]:
    table = defaultdict(list)
    for pattern in patterns:
        for name in pattern.roots or ():
            table[name].append(pattern)
    return table
