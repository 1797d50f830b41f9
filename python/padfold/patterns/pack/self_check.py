"""Makes a compiled model stop with a message, where its compiler gets `linalg.mmt4d` wrong.

IREE splits a tile that does not fit the target's registers, and then hands the parts to a kernel
that reads them as whole tiles. So for each tile and type in use, the model first multiplies two
tensors with two steps of K. Each is zero but for the very last position along K.
A kernel with a wrong stride never multiplies those two elements.
"""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from padfold.analysis.products import ELEMENTS, PACKED_PRODUCTS
from padfold.ir import AffineMap, Attribute, Block, Builder, Module, Op, Type, Value, control
from padfold.ir.view import static
from padfold.patterns.pack.targets import Tiles
from padfold.rewriting.driver import Driver

_I1, _I32 = Type("i1"), Type("i32")
# The predicates of `arith.cmpi` and `arith.cmpf` for "not equal".
_INTEGERS_DIFFER, _FLOATS_DIFFER = 1, 6


class _Kernel(NamedTuple):
    tiles: Tiles
    left: Type
    right: Type
    total: Type

    @property
    def symbol(self) -> str:
        return f"padfold_check_{self.size}_{self.left}_{self.right}_{self.total}"

    @property
    def size(self) -> str:
        return "x".join(map(str, self.tiles))


def add_self_checks(driver: Driver) -> None:
    """Each public function starts by checking the kernels of the `mmt4d` ops that it may run."""
    calls = [call for call in _needed(driver.module) if not _checks(*call)]
    if not calls:
        return
    with driver.edit("add_self_checks") as editor:
        build = Builder(editor)
        for entry, kernel in calls:
            dialect = entry.name.partition(".")[0]
            if entry.lookup(kernel.symbol) is None:
                editor.begin(entry)
                _define(build, dialect, kernel)
                editor.commit((), (), ())
            editor.begin(entry.body.ops[0])
            build.op(f"{dialect}.call", attributes={"callee": Attribute(f"@{kernel.symbol}")})
            editor.commit((), (), ())


def _needed(module: Module) -> dict[tuple[control.Function, _Kernel], None]:
    """Each function that must check a kernel, with that kernel."""
    public = cache(_public_functions)
    hidden: dict[tuple[Block, _Kernel], None] = {}
    needed: dict[tuple[control.Function, _Kernel], None] = {}
    for holder, kernel in _kernels(module):
        entries = public(holder.block)
        if isinstance(holder, control.Function) and (holder in entries or not entries):
            needed[holder, kernel] = None
        else:
            hidden[holder.block, kernel] = None
    # A private function may run in a long loop, so the public ones check for it, once.
    return needed | {(entry, kernel): None for block, kernel in hidden for entry in public(block)}


def _public_functions(block: Block) -> dict[control.Function, None]:
    defined = (op for op in block.ops if isinstance(op, control.Function) and not op.is_declaration)
    return {op: None for op in defined if op.attr("sym_visibility", "public") == "public"}


def _kernels(module: Module) -> dict[tuple[Op, _Kernel], None]:
    """Each kernel in use, with the function or initializer that uses it."""
    found: dict[tuple[Op, _Kernel], None] = {}
    for op in (op for name in PACKED_PRODUCTS for op in module.walk(name)):
        left, right, total = (value.type for value in op.operands)
        tiles = static([left.shape[-2], *right.shape[-2:]])
        elements = left.element, right.element, total.element
        # IREE has hand-written kernels only for static tiles of these types.
        if tiles and 0 not in tiles and all(str(x) in ELEMENTS for x in elements):
            while (parent := op.parent) and parent.name != "builtin.module":
                op = parent
            found[op, _Kernel(Tiles(*tiles), *elements)] = None
    return found


def _checks(function: control.Function, kernel: _Kernel) -> bool:
    calls = function.walk(function.name.replace(".func", ".call"))
    is_called = any(call.attr("callee") == kernel.symbol for call in calls)
    return is_called or function.symbol == kernel.symbol


def _define(build: Builder, dialect: str, kernel: _Kernel) -> None:
    (m, n, k), total = kernel.tiles, kernel.total
    is_float = total.kind == "float"
    message = (
        f"linalg.mmt4d with {kernel.size} tiles was compiled to wrong code: set "
        "--iree-llvmcpu-target-cpu to the CPU that the model was packed for, or pack it again "
        "with a target= that suits the CPU"
    )

    def factor(counter: Value, rows: int, element: Type) -> Value:
        def body(_: Value) -> Value:
            is_integer = element.kind == "int"
            number = build.value("arith.index_cast", counter, type=element if is_integer else _I32)
            if not is_integer:
                number = build.value("arith.sitofp", number, type=element)
            # Of the step and the position within it, only the last ones add up to `k`.
            place = build.value("arith.addi", build.loop_index(1), build.loop_index(3))
            last = build.index(k)
            is_other = build.value("arith.cmpi", place, last, type=_I1, predicate=_INTEGERS_DIFFER)
            return build.value("arith.select", is_other, build.constant(0, element), number)

        dest = build.empty([1, 2, rows, k], element)
        return build.generic([], [dest], [AffineMap.identity(4)], ["parallel"] * 4, body)[0]

    def check(counter: Value) -> list[Value]:
        zero = build.constant(0, total)
        init = build.fill(zero, build.empty([1, 1, m, n], total))
        factors = [factor(counter, m, kernel.left), factor(counter, n, kernel.right)]
        (sums,) = build.named("linalg.mmt4d", factors, [init])
        first = build.value("tensor.extract", sums, *[build.index(0)] * 4, type=total)
        compare = ("arith.cmpf", _FLOATS_DIFFER) if is_float else ("arith.cmpi", _INTEGERS_DIFFER)
        have_met = build.value(compare[0], first, zero, type=_I1, predicate=compare[1])
        build.op("cf.assert", [have_met], attributes={"msg": message})
        return []

    def trip(counter: Value) -> list[Value]:
        first = build.index(0)
        is_last = build.value("arith.cmpi", counter, first, type=_I1, predicate=_INTEGERS_DIFFER)
        build.op("scf.if", [is_last], blocks=[build.block([], "scf.yield", lambda: check(counter))])
        return []

    # The factors depend on a loop's counter. With constants, IREE would run the check while it
    # compiles, with code for another CPU. It unrolls a loop of one trip, so one trip is idle.
    body = build.block([], f"{dialect}.return", lambda: build.loop(0, 2, 1, [], trip))
    attributes: dict[str, str | Type] = {
        "sym_name": kernel.symbol,
        "sym_visibility": "private",
        "function_type": Type("() -> ()"),
    }
    build.op(f"{dialect}.func", attributes=attributes, blocks=[body])
