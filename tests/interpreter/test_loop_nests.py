"""The vectorised paths give what a plain loop nest gives, one iteration at a time."""

import itertools
from unittest import mock

import numpy as np
import pytest
from support import assert_same
from support.programs import generate

import padfold
from padfold.interpreter import reductions, run
from padfold.interpreter.machine import SEMANTICS, Frame
from padfold.ir import Type
from padfold.ir.linalg import Structured


def one_at_a_time(op, frame, *operands):
    first = len(op.inputs)
    arrays = [*operands[:first], *(init.copy() for init in operands[first:])]
    for point in itertools.product(*(range(arrays[at].shape[dim]) for at, dim in op.loop_sources)):
        places = [map(*point) for map in op.maps]
        elements = [np.array(array[place]) for array, place in zip(arrays, places, strict=True)]
        inner = Frame(frame.machine, frame.values, [np.array(index) for index in point])
        for at, element in enumerate(inner.block(op.body, elements), first):
            arrays[at][places[at]] = element
    return arrays[first:]


@pytest.mark.parametrize("theme", ["any", "layers", "elementwise"])
def test_exact_mode_is_the_loop_nest(theme):
    for seed in range(50):
        program = generate(seed, theme)
        module = padfold.parse(program.text)
        with mock.patch.dict(SEMANTICS, dict.fromkeys(Structured.names, one_at_a_time)):
            expected = run(module, *program.inputs, undefined=0)
        assert_same(run(module, *program.inputs, exact=True, undefined=1), expected)
        with mock.patch.multiple(reductions, _TERMS=3, _FACTORS=5):
            assert_same(run(module, *program.inputs, exact=True), expected)


def generic(maps, body, *types):
    """A function of one generic, whose last operand is its init. All loops are reductions."""
    loops = f"({', '.join(f'd{loop}' for loop in range(4) if f'd{loop}' in maps)})"
    names = ["%x", "%y", "%z"] if len(types) == 3 else ["%x", "%z"]
    tensors = [f"tensor<{type}>" for type in types]
    elements = [f"{name}: {Type(t).element}" for name, t in zip(names, tensors, strict=True)]
    attributes = ", ".join(f"affine_map<{loops} -> ({results})>" for results in maps.split(";"))
    kinds = ", ".join(['"reduction"'] * loops.count("d"))
    parameters = ", ".join(f"{n}s: {t}" for n, t in zip(names, tensors, strict=True))
    return padfold.parse(f"""
    func.func @main({parameters}) -> {tensors[-1]} {{
      %r = linalg.generic {{indexing_maps = [{attributes}], iterator_types = [{kinds}]}}
          ins({", ".join(f"{name}s" for name in names[:-1])} : {", ".join(tensors[:-1])})
          outs(%zs : {tensors[-1]}) {{
      ^bb0({", ".join(elements)}):
        {body}
        linalg.yield %new : {Type(tensors[-1]).element}
      }} -> {tensors[-1]}
      return %r : {tensors[-1]}
    }}""")


@pytest.mark.parametrize("limit", [5, 1 << 24])
@pytest.mark.parametrize("element", ["f32", "i64", "complex<f32>"])
@pytest.mark.parametrize(
    "formula", ["ac,cb->ab", "dac,dbc->dba", "a,a->", "abc,b->a", "ab,c->ac", "aab,cb->ca", "a,b->"]
)
def test_contractions_match_einsum(formula, element, limit):
    sides = formula.replace("->", ",").split(",")
    maps = ";".join(", ".join(f"d{'abcd'.index(c)}" for c in side) for side in sides)
    dtype = {"f32": np.float32, "i64": np.int64}.get(element, np.complex64)
    rng, top = np.random.default_rng(0), 2**62 if element == "i64" else 9
    shapes = [["..abcd".index(c) for c in side] for side in sides]
    x, y, z = (np.asarray(rng.integers(-top, top, shape)).astype(dtype) for shape in shapes)
    times, plus = {"f32": ("arith.mulf", "arith.addf"), "i64": ("arith.muli", "arith.addi")}.get(
        element, ("complex.mul", "complex.add")
    )
    text = f"%p = {times} %x, %y : {element}\n%new = {plus} %z, %p : {element}"
    module = generic(maps, text, *("?x" * len(side) + element for side in sides))
    with mock.patch.object(reductions, "_FACTORS", limit), np.errstate(over="ignore"):
        np.testing.assert_array_equal(run(module, x, y, z)[0], z + np.einsum(formula, x, y))


@pytest.mark.parametrize("lanes", [1, 300])
def test_exact_mode_rounds_after_each_term(lanes):
    module = generic("d0, d1;d0", "%new = arith.addf %z, %x : f16", "?x?xf16", "?xf16")
    terms, start = np.ones((lanes, 3000), np.float16), np.zeros(lanes, np.float16)
    # 2048 + 1 rounds back to 2048.
    assert (run(module, terms, start, exact=True)[0] == 2048).all()
    assert (run(module, terms, start)[0] == 3000).all()


def test_iterations_that_meet_in_one_element_run_in_order():
    module = generic("d0, d1;d0 + d1", "%new = arith.subi %x, %z : i32", "2x2xi32", "3xi32")
    assert run(module, [[1, 20], [300, 4]], [0, 5, 0])[0].tolist() == [1, 300 - (20 - 5), 4]


def test_a_branch_traps_only_in_its_own_lanes():
    body = """
        %zero = arith.constant 0 : i32
        %safe = arith.cmpi ne, %y, %zero : i32
        %new = scf.if %safe -> i32 {
          %q = arith.divsi %x, %y : i32
          scf.yield %q : i32
        } else {
          %i = linalg.index 0 : index
          %n = arith.index_cast %i : index to i32
          scf.yield %n : i32
        }"""
    module = generic("d0;d0;d0", body, "3xi32", "3xi32", "3xi32")
    assert run(module, [7, 7, -7], [2, 0, 2], [0, 0, 0])[0].tolist() == [3, 1, -3]


def test_a_body_may_hold_a_loop():
    body = """
        %zero = arith.constant 0 : i32
        %one = arith.constant 1 : i32
        %new = scf.for %i = %zero to %x step %one iter_args(%sum = %z) -> i32 : i32 {
          %next = arith.addi %sum, %i : i32
          scf.yield %next : i32
        }"""
    module = generic("d0;d0", body, "3xi32", "3xi32")
    assert run(module, [0, 3, 5], [9, 0, 0])[0].tolist() == [9, 3, 10]
