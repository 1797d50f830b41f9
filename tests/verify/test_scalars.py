"""The solver's meaning of each scalar op, against the interpreter's, on awkward values."""

import itertools
import math

import numpy as np
import pytest
import z3

import padfold
from padfold import smt
from padfold.interpreter import TrapError, differences, run
from padfold.ir import Constant, Type
from padfold.smt import floats
from padfold.smt.formats import bits_of, number
from padfold.smt.terms import equal, lift

FLOATS = [0.0, -0.0, 1.0, -2.5, 0.5, 3e38, 1e-45, math.inf, -math.inf, math.nan]


def awkward(type):
    if type.kind == "complex":
        return [0j, complex(-0.0, 1), complex(1.5, -math.inf), complex(math.nan, 2)]
    if type.kind == "float":
        return FLOATS
    top = 2 ** (type.bits - 1)
    return [0, -1] if type.bits == 1 else [0, 1, -1, 2, -7, top - 1, -top]


def program(op, operands, results, attributes=""):
    arguments = ", ".join(f"%a{n}: {type}" for n, type in enumerate(operands))
    names, types = ", ".join(f"%a{n}" for n in range(len(operands))), ", ".join(results)
    returned = ", ".join(f"%r#{n}" for n in range(len(results)))
    return padfold.parse(f"""func.func @main({arguments}) -> ({types}) {{
      %r:{len(results)} = "{op}"({names}) <{{{attributes}}}> : ({", ".join(operands)}) -> ({types})
      return {returned} : {types}
    }}""")


def cases():
    binary = "addi subi muli divsi divui remsi remui floordivsi ceildivsi ceildivui minsi maxsi"
    for type in ("i8", "index"):
        for name in (binary + " minui maxui andi ori xori shli shrsi shrui").split():
            yield f"arith.{name}", [type, type], [type], ""
        for name, flag in itertools.product(("addi", "subi", "muli", "shli"), ("nsw", "nuw")):
            yield f"arith.{name}", [type, type], [type], f"overflowFlags = #arith.overflow<{flag}>"
        for predicate in range(10):
            yield "arith.cmpi", [type, type], ["i1"], f"predicate = {predicate}"
    for type in ("i8", "i64"):
        yield "arith.addui_extended", [type, type], [type, "i1"], ""
        for name in ("mulsi_extended", "mului_extended"):
            yield f"arith.{name}", [type, type], [type, type], ""
        for name in ("absi", "ctlz", "cttz", "ctpop"):
            yield f"math.{name}", [type], [type], ""
    for name in ("addf", "subf", "mulf", "divf", "maximumf", "minimumf"):
        for type in ("f32", "bf16"):
            yield f"arith.{name}", [type, type], [type], ""
    yield "arith.addf", ["f32", "f32"], ["f32"], "fastmath = #arith.fastmath<nnan,ninf>"
    for predicate in range(16):
        yield "arith.cmpf", ["f16", "f16"], ["i1"], f"predicate = {predicate}"
    for name in ("sqrt", "floor", "ceil", "trunc", "round", "roundeven", "absf"):
        yield f"math.{name}", ["f32"], ["f32"], ""
    for name in ("isnan", "isinf", "isfinite", "isnormal"):
        yield f"math.{name}", ["f32"], ["i1"], ""
    for name in ("add", "sub"):
        yield f"complex.{name}", ["complex<f32>"] * 2, ["complex<f32>"], ""
    for name, result in (("neg", "complex<f32>"), ("conj", "complex<f32>"), ("im", "f32")):
        yield f"complex.{name}", ["complex<f32>"], [result], ""
    yield "complex.neq", ["complex<f32>"] * 2, ["i1"], ""
    yield "complex.create", ["f32", "f32"], ["complex<f32>"], ""
    yield "math.copysign", ["f32", "f32"], ["f32"], ""
    yield "arith.select", ["i1", "i8", "i8"], ["i8"], ""
    casts = """negf f32 f32, extf f16 f32, extf f8E4M3FN f32, truncf f64 f32, truncf f32 bf16,
        sitofp i1 f32, sitofp i64 f32, uitofp i1 f32, uitofp i64 f16, fptosi f32 i8, fptosi f32 i64,
        fptoui f16 i32, extsi i1 i64, extui i1 i64, extsi i8 i32, extui i8 i64, trunci i64 i8,
        trunci i32 i1, index_cast i32 index, index_castui i32 index, index_cast index i8,
        bitcast f64 i64, bitcast i32 f32"""
    for name, source, result in map(str.split, casts.split(",")):
        yield f"arith.{name}", [source], [result], ""


def observed(module, constants):
    """Per result its array, or None for poison. None for a trap."""
    arrays = [constant.numpy() for constant in constants]
    try:
        runs = [run(module, *arrays, undefined=filling) for filling in (0, 1)]
    except TrapError:
        return None
    return [None if differences(a, b).any() else a for a, b in zip(*runs, strict=True)]


def matches(outcome, expected):
    if expected is None:
        return outcome.trap
    claims = [smt.negate(outcome.trap)]
    for value, array in zip(outcome.values, expected, strict=True):
        if array is None:
            claims.append(value.undefined)
        else:
            wanted = smt.constant(value.type, Constant.from_numpy(array, value.type).tobytes())
            claims.append(smt.agrees(wanted, value))
    return smt.all_of(*claims)


@pytest.mark.parametrize("case", list(cases()), ids=lambda c: " ".join([c[0], *c[1], c[3]]))
def test_op_agrees_with_the_interpreter(case):
    module, types = program(*case), list(map(Type, case[1]))
    (op,) = module.walk(case[0])
    rows = [list(map(Constant.of, row, types)) for row in itertools.product(*map(awkward, types))]
    claims = []
    for row in rows:
        known = [smt.constant(constant.type, constant.tobytes()) for constant in row]
        claims.append(matches(smt.apply(op, known), observed(module, row)))
    assert smt.solve(smt.negate(smt.all_of(*claims))).status == "unsat"

    # On unknown operands nothing folds, so this tries the lemmas.
    unknown = list(map(smt.variable, types))
    outcome, row = smt.apply(op, unknown), rows[len(rows) * 3 // 7]
    pairs = zip(unknown, row, strict=True)
    pinned = [equal(x.term, smt.constant(x.type, c.tobytes()).term) for x, c in pairs]
    claim = matches(outcome, observed(module, row))
    assert smt.solve(*pinned, smt.negate(claim)).status == "unsat"
    assert smt.solve(*pinned, claim).status == "sat"


@pytest.mark.parametrize("name", floats.POINTS)
def test_axioms_hold_in_the_interpreter(name):
    module = program(f"math.{name}", ["f32"], ["f32"])
    for argument, result in [*floats.POINTS[name], (math.nan, math.nan)]:
        (got,) = run(module, np.float32(argument))
        assert not differences(got, np.array(result, np.float32)).any()


@pytest.mark.parametrize("name", ["exp", "exp2"])
def test_an_exponential_is_never_minus_zero(name):
    type = "tensor<65536xf16>"
    every = np.arange(2**16, dtype=np.uint16).view(np.float16)
    (got,) = run(program(f"math.{name}", [type], [type]), every)
    assert not (got.view(np.uint16) == 0x8000).any()


def test_the_lemma_on_zeros_follows_from_ieee():
    type = Type("f16")
    result, left, right = z3.BitVecs("result left right", 16)
    solver = z3.Solver()
    solver.add(number(result, type) == floats.definition("addf", [type, type], type, left, right))
    assert solver.check(result == bits_of(-0.0, type)) == z3.sat
    assert solver.check(z3.Not(floats._sum_with_zeros(type, result, left, right))) == z3.unsat


@pytest.mark.parametrize("name", [name for name in floats.IDENTITIES if name in floats.EXACT])
def test_identities_follow_from_ieee(name):
    type, x = Type("f16"), z3.BitVec("x", 16)

    def changes(operand):
        solver = z3.Solver()
        value = floats.definition(name, [type, type], type, x, bits_of(operand, type))
        return solver.check(value != number(x, type)) == z3.sat

    assert not changes(floats.IDENTITIES[name])
    assert changes(1.0 if math.isnan(floats.IDENTITIES[name]) else -floats.IDENTITIES[name])


def test_maxnumf_may_give_either_zero():
    (op,) = program("arith.maxnumf", ["f32", "f32"], ["f32"]).walk("arith.maxnumf")
    zeros = [smt.constant(op.type, op.type.encode(zero)) for zero in (0.0, -0.0)]
    (result,) = smt.apply(op, zeros).values
    options = [lift(equal(result.term, zero.term)) for zero in zeros]
    assert [smt.solve(option).status for option in options] == ["sat", "sat"]
    assert smt.solve(smt.negate(smt.any_of(*options))).status == "unsat"
