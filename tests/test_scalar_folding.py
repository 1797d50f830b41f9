"""`--canonicalize` folds scalars to what the interpreter computes, which shares no code with it."""

import subprocess
import sys
from itertools import product

import pytest
from support import assert_same

import padfold
from padfold.interpreter import run

DIVISIONS = ["divsi", "divui", "floordivsi", "ceildivsi", "ceildivui", "remsi", "remui"]
SHIFTS = ["shli", "shrui", "shrsi"]
TOTAL = ["addi", "subi", "muli", "andi", "ori", "xori", "minsi", "maxsi", "minui", "maxui"]
INTEGER_PREDICATES = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]
RELATIONS = ["eq", "gt", "ge", "lt", "le", "ne"]
FLOAT_PREDICATES = ["false", "ord", "uno", "true", *(a + b for a in "ou" for b in RELATIONS)]
BITS = {"i1": 1, "i8": 8, "i64": 64, "index": 64}
FLOATS = ["0.0", "-0.0", "1.0", "-3.0", "0.1", "6.0e-8", "65000.0", "1.0009765625"]


def edges(type):
    least = -(1 << (BITS[type] - 1))
    return [n for n in dict.fromkeys([least, -7, -1, 0, 1, 3, -least - 1]) if least <= n < -least]


def fold(cases, arguments=""):
    """A module with a result per (op, constants, type, suffix, result type), and its fold."""
    lines, types = [], ", ".join(case[-1] for case in cases)
    for at, (op, numbers, type, suffix, _) in enumerate(cases):
        names = [n if n == "%x" else f"%c{at}_{k}" for k, n in enumerate(numbers)]
        pairs = zip(names, numbers, strict=True)
        lines += [f"{name} = arith.constant {n} : {type}" for name, n in pairs if n != "%x"]
        lines.append(f"%r{at} = {op} {', '.join(names)} : {type}{suffix}")
    lines.append(f"return {', '.join(f'%r{at}' for at in range(len(cases)))} : {types}")
    module = padfold.parse(
        f"func.func @main({arguments}) -> ({types}) {{\n" + "\n".join(lines) + "}"
    )
    folded = module.clone()
    padfold.rewrite(folded, [padfold.passes.Canonicalize()])
    return module, padfold.parse(str(folded))


def assert_folds(cases):
    module, folded = fold(cases)
    assert {op.name for op in folded.walk() if op.is_elementwise} <= {"arith.constant"}
    assert_same(run(folded, exact=True), run(module, exact=True))


def is_defined(name, a, b, type):
    if name in DIVISIONS:
        return b != 0 and (name.endswith("ui") or (a, b) != (edges(type)[0], -1))
    return name not in SHIFTS or 0 <= b < BITS[type]


@pytest.mark.parametrize("type", BITS)
def test_integer_ops(type):
    pairs = list(product(edges(type), repeat=2))
    names = TOTAL + DIVISIONS + SHIFTS
    defined = [(name, ab) for name in names for ab in pairs if is_defined(name, *ab, type)]
    assert_folds([(f"arith.{name}", ab, type, "", type) for name, ab in defined])
    assert_folds(
        [(f"arith.cmpi {p},", ab, type, "", "i1") for p in INTEGER_PREDICATES for ab in pairs]
    )


def test_undefined_integer_ops_stay():
    pairs = product(DIVISIONS + SHIFTS, product(edges("i8"), repeat=2))
    cases = [(f"arith.{n}", ab, "i8", "", "i8") for n, ab in pairs if not is_defined(n, *ab, "i8")]
    _, folded = fold(cases)
    assert sum(len(folded.walk(f"arith.{name}")) for name in DIVISIONS + SHIFTS) == len(cases)


@pytest.mark.parametrize("type", ["i1", "i8"])
def test_identities(type):
    numbers = [n for n in (0, 1, -1) if n in edges(type)]
    sides = [("%x", "%x"), *(("%x", n) for n in numbers), *((n, "%x") for n in numbers)]
    cases = [(f"arith.{name}", pair, type, "", type) for name in TOTAL for pair in sides]
    cases += [(f"arith.{name}", ("%x", 0), type, "", type) for name in SHIFTS]
    cases += [(f"arith.{name}", ("%x", 1), type, "", type) for name in DIVISIONS if type == "i8"]
    cases += [(f"arith.cmpi {p},", sides[0], type, "", "i1") for p in INTEGER_PREDICATES]
    module, folded = fold(cases, f"%x: {type}")
    assert not folded.walk("arith.cmpi") + folded.walk("arith.shli")
    for x in edges(type) if type == "i8" else (False, True):
        assert_same(run(folded, x), run(module, x))


def test_casts():
    casts = [
        *((name, old, "i64") for name in ("extsi", "extui") for old in ("i1", "i8")),
        *(("trunci", "i64", new) for new in ("i1", "i8")),
        *((name, "i8", "index") for name in ("index_cast", "index_castui")),
        *((name, "index", "i8") for name in ("index_cast", "index_castui")),
        *((name, old, "bf16") for name in ("sitofp", "uitofp") for old in ("i1", "i8")),
    ]
    cases = [(f"arith.{c}", [n], a, f" to {b}", b) for c, a, b in casts for n in edges(a)]
    casts = [("truncf", "f64", "f16"), ("truncf", "f32", "bf16"), ("extf", "f16", "f64")]
    casts += [("fptosi", "f32", "i32")]
    cases += [(f"arith.{c}", [x], a, f" to {b}", b) for c, a, b in casts for x in FLOATS]
    assert_folds([*cases, ("arith.fptoui", ["200.5"], "f32", " to i8", "i8")])


@pytest.mark.parametrize("type", ["f16", "bf16", "f32", "f64"])
def test_float_ops(type):
    pairs = list(product(FLOATS, repeat=2))
    cases = [(f"arith.{name}", pair) for name in ("addf", "subf", "mulf") for pair in pairs]
    cases += [("arith.divf", pair) for pair in pairs if float(pair[1])]
    cases += [(name, [x]) for name in ("arith.negf", "math.absf") for x in FLOATS]
    cases += [("math.sqrt", [x]) for x in FLOATS if float(x) >= 0]
    assert_folds([(name, numbers, type, "", type) for name, numbers in cases])
    assert_folds(
        [(f"arith.cmpf {p},", ab, type, "", "i1") for p in FLOAT_PREDICATES for ab in pairs[:26]]
    )


def test_folding_scalars_imports_neither_numpy_nor_z3():
    text = (
        "func.func @f() -> index { %a = arith.constant 2 : index "
        "%b = arith.muli %a, %a : index return %b : index }"
    )
    script = (
        f"import sys, padfold; module = padfold.parse({text!r});"
        "padfold.rewrite(module, [padfold.passes.Canonicalize()]);"
        "print(module, sorted({'numpy', 'z3'} & set(sys.modules)))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "arith.constant 4" in printed
    assert printed.rstrip().endswith("[]")
