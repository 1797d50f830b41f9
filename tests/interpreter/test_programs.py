"""Control flow, tensor ops, traps and arguments, with answers worked out by NumPy or by hand."""

import tracemalloc

import ml_dtypes
import numpy as np
import pytest

import padfold
from padfold._core import op_names
from padfold.errors import ArgumentError, RunError
from padfold.interpreter import TrapError, evaluate, run
from padfold.interpreter.machine import SEMANTICS

GRID = np.arange(12, dtype=np.int32).reshape(3, 4)


def function(parameters, body, type):
    """The last line of `body` defines %r. Its first is line 2."""
    text = f"func.func @main({parameters}) -> {type} {{\n{body}\nreturn %r : {type}\n}}"
    return padfold.parse(text, "f.mlir")


def on_grid(body, type, number=0):
    module = function(f"%x: {X}, %n: index", body, type)
    return run(module, GRID, number)[0]


def test_every_scalar_and_tensor_op_of_the_parser_has_a_meaning():
    dialects = ("arith", "math", "complex", "tensor", "linalg", "scf")
    names = {name for name in op_names("all") if name.split(".")[0] in dialects}
    terminators = {"linalg.yield", "tensor.yield", "scf.yield", "scf.condition"}
    terminators |= {"scf.forall.in_parallel", "tensor.parallel_insert_slice"}
    assert names - terminators - set(SEMANTICS) == set()


X = "tensor<?x4xi32>"
PLACES = "%i = arith.constant dense<[[2], [0]]> : tensor<2x1xindex>\n"


@pytest.mark.parametrize(
    ("body", "type", "expected"),
    [
        (
            f"%r = tensor.extract_slice %x[1, 3] [1, 2] [1, -2] : {X} to tensor<2xi32>",
            "tensor<2xi32>",
            [7, 5],
        ),
        (
            f"%r = tensor.extract_slice %x[1, 1] [1, 3] [1, %n] : {X} to tensor<3xi32>",
            "tensor<3xi32>",
            [5, 5, 5],
        ),
        (
            f"%e = tensor.extract %x[%n, %n] : {X}\n%k = tensor.rank %x : {X}\n"
            "%r = tensor.splat %e[%k] : tensor<?xi32>",
            "tensor<?xi32>",
            [0, 0],
        ),
        (
            f"%e = arith.constant 9 : i32\n%r = tensor.insert %e into %x[%n, %n] : {X}",
            X,
            np.where(GRID == 0, 9, GRID),
        ),
        (f"%r = tensor.bitcast %x : {X} to tensor<?x4xf32>", "tensor<?x4xf32>", GRID.view("f4")),
        (
            f"%u = tensor.cast %x : {X} to tensor<*xi32>\n%r = tensor.dim %u, %n : tensor<*xi32>",
            "index",
            3,
        ),
        (
            f"{PLACES}%r = tensor.gather %x[%i] gather_dims([1])"
            f" : ({X}, tensor<2x1xindex>) -> tensor<2x?x1xi32>",
            "tensor<2x?x1xi32>",
            GRID.T[[2, 0], :, None],
        ),
        (
            f"{PLACES}%s = arith.constant dense<-1> : tensor<2x4xi32>\n"
            "%r = tensor.scatter %s into %x[%i] scatter_dims([0]) unique"
            f" : (tensor<2x4xi32>, {X}, tensor<2x1xindex>) -> {X}",
            X,
            [[-1] * 4, GRID[1], [-1] * 4],
        ),
        (f"%r = bufferization.alloc_tensor() copy(%x) : {X}", X, GRID),
        ("%r = affine.apply affine_map<(i) -> ((i - 7) mod 4)>(%n)", "index", 1),
        ("%r = affine.max affine_map<(i) -> ((i - 7) ceildiv 2, i - 9)>(%n)", "index", -3),
    ],
)
def test_op(body, type, expected):
    result = on_grid(body, type)
    assert result.shape == np.shape(expected)
    np.testing.assert_array_equal(result, expected)


ZERO = "%z = arith.constant 0 : i32\n"
EMPTY = f"%e = tensor.empty(%n) : {X}\n"


@pytest.mark.parametrize(
    ("body", "type", "number", "message"),
    [
        ("%r = arith.divui %n, %n : index", "index", 0, "division by zero"),
        (f"%r = tensor.extract %x[%n, %n] : {X}", "i32", 3, "index 3 is out of bounds"),
        (f"%r = tensor.extract %x[%n, %n] : {X}", "i32", -1, "index -1 is out of bounds"),
        (f"%r = tensor.dim %x, %n : {X}", "index", 2, "out of bounds"),
        (f"%r = tensor.extract_slice %x[1, 0] [%n, 4] [1, 1] : {X} to {X}", X, 3, "out of bounds"),
        (f"%r = tensor.cast %x : {X} to tensor<2x4xi32>", "tensor<2x4xi32>", 0, "3x4, not"),
        (f"%r = tensor.empty(%n) : {X}", X, -1, "negative"),
        (f"{EMPTY}%r = arith.addi %x, %e : {X}", X, 1, "3x4 and 1x4"),
        (f"{EMPTY}%r = linalg.copy ins(%x : {X}) outs(%e : {X}) -> {X}", X, 1, "loop 0 has extent"),
        (
            f"{EMPTY}%r = tensor.insert_slice %x into %e[0, 0] [%n, 4] [1, 1] : {X} into {X}",
            X,
            2,
            "3x4, and must be 2x4",
        ),
        (
            f"%r = tensor.expand_shape %x [[0, 1], [2]] output_shape [%n, 2, 4]"
            f" : {X} into tensor<?x2x4xi32>",
            "tensor<?x2x4xi32>",
            1,
            "3x4, and must be 2x4",
        ),
        (
            f"{ZERO}%r = tensor.pad %x low[%n, 0] high[0, 0] {{"
            f" ^bb0(%i: index, %j: index): tensor.yield %z : i32 }} : {X} to {X}",
            X,
            -1,
            "negative",
        ),
    ],
)
def test_a_trap_is_located(body, type, number, message):
    with pytest.raises(TrapError, match=message) as trap:
        on_grid(body, type, number)
    assert trap.value.location[:2] == ("f.mlir", 2 + body.count("\n"))


def test_a_window_past_the_end_traps():
    vector = "tensor<?xf32>"
    body = f"%r = linalg.conv_1d ins(%x, %w : {vector}, {vector}) outs(%y : {vector}) -> {vector}"
    module = function(f"%x: {vector}, %w: {vector}, %y: {vector}", body, vector)
    assert run(module, [1, 2, 3], [1, 10], [0, 0])[0].tolist() == [21, 32]
    with pytest.raises(TrapError, match="index 3 is out of bounds for dimension 0 of operand 0"):
        run(module, [1, 2, 3], [1, 10], [0, 0, 0])


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('%r = "vendor.magic"() : () -> tensor<2xf32>', "cannot execute vendor.magic"),
        ("%r = arith.constant dense_resource<__elided__> : tensor<2xf32>", "not in the file"),
        ("%r = func.call @main() : () -> tensor<2xf32>", "nested too deeply"),
    ],
)
def test_what_cannot_run_is_no_trap(body, message):
    with pytest.raises(RunError, match=message) as error:
        run(function("", body, "tensor<2xf32>"))
    assert not isinstance(error.value, TrapError)
    assert error.value.location.line == 2


CONTROL = """
util.global private @limit = 1 : i32
func.func private @next(%n: i32) -> i32 {
  %one = arith.constant 1 : i32
  %three = arith.constant 3 : i32
  %odd = arith.trunci %n : i32 to i1
  cf.cond_br %odd, ^up, ^down(%one : i32)
^up:
  %tripled = arith.muli %n, %three : i32
  %raised = arith.addi %tripled, %one : i32
  cf.br ^done(%raised : i32)
^down(%by: i32):
  %half = arith.shrui %n, %by : i32
  cf.br ^done(%half : i32)
^done(%result: i32):
  return %result : i32
}
func.func @collatz(%start: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = util.global.load @limit : i32
  %positive = arith.cmpi sgt, %start, %zero : i32
  cf.assert %positive, "start must be positive"
  %end:2 = scf.while (%n = %start, %steps = %zero) : (i32, i32) -> (i32, i32) {
    %more = arith.cmpi ne, %n, %one : i32
    scf.condition(%more) %n, %steps : i32, i32
  } do {
  ^bb0(%m: i32, %count: i32):
    %after = func.call @next(%m) : (i32) -> i32
    %counted = arith.addi %count, %one : i32
    scf.yield %after, %counted : i32, i32
  }
  return %end#1 : i32
}"""


def test_calls_branches_and_loops():
    module = padfold.parse(CONTROL)
    assert run(module, 27) == (111,)
    assert run(module, 7, entry="next") == (22,)
    with pytest.raises(TrapError, match="assertion failed: start must be positive"):
        run(module, 0)
    with pytest.raises(ArgumentError, match="no function @main: choose an entry from @collatz"):
        run(module, 1, entry="main")


def test_moving_data_keeps_nan_payloads():
    body = """%z = arith.constant 0x7F81 : bf16
    %p = tensor.pad %x low[1] high[0] {
      ^bb0(%i: index): tensor.yield %z : bf16
    } : tensor<2xbf16> to tensor<3xbf16>
    %r = linalg.generic {indexing_maps = [affine_map<(i) -> (2 - i)>, affine_map<(i) -> (i)>],
        iterator_types = ["parallel"]} ins(%p : tensor<3xbf16>) outs(%p : tensor<3xbf16>) {
      ^bb0(%a: bf16, %b: bf16): linalg.yield %a : bf16
    } -> tensor<3xbf16>"""
    given = np.array([0xFF82, 0x7FC3], np.uint16).view(ml_dtypes.bfloat16)
    (result,) = run(function("%x: tensor<2xbf16>", body, "tensor<3xbf16>"), given)
    assert result.view(np.uint16).tolist() == [0x7FC3, 0xFF82, 0x7F81]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([GRID], r"takes 2 arguments .* got 1: argument 1 \(%n\) is missing"),
        ([GRID, 1, 2], "takes 2 arguments"),
        ([GRID.T, 1], r"argument 0 \(%x\) must be tensor<\?x4xi32>, but its shape is 4x3"),
        ([GRID.astype(np.int64), 1], r"argument 0 \(%x\) .* its dtype is int64"),
        ([GRID, 1.5], r"argument 1 \(%n\) must be i4, but its dtype is float64"),
        ([GRID, 16], "outside -8 to 15"),
        ([[[1], [2, 3]], 1], r"argument 0 \(%x\)"),
    ],
)
def test_a_wrong_argument_is_named(arguments, message):
    module = function(f"%x: {X}, %n: i4", "%r = arith.addi %n, %n : i4", "i4")
    with pytest.raises(ArgumentError, match=message):
        run(module, *arguments)


def test_results_are_new_arrays_whatever_the_layout_of_the_arguments():
    module = function(f"%r: {X}", "", X)
    for given in GRID, np.asfortranarray(GRID), GRID.astype(">i4"), GRID.astype(np.uint32):
        (result,) = run(module, given)
        assert result.tobytes() == GRID.tobytes()
        assert result.flags.writeable
        assert not np.shares_memory(result, given)


def chain(length, type):
    lines = [f"%v{at + 1} = arith.addi %v{at}, %v0 : {type}" for at in range(length)]
    return function(f"%v0: {type}", "\n".join(lines).replace(f"%v{length} =", "%r ="), type)


def test_a_value_is_freed_after_its_last_use():
    module, ones = chain(40, "tensor<?xi32>"), np.ones(2**18, np.int32)
    tracemalloc.start()
    (result,) = run(module, ones)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (result == 41).all()
    assert peak < 4 * ones.nbytes


def test_evaluate_runs_only_what_the_values_need():
    ops = chain(3000, "i32").walk("arith.addi")
    argument = ops[0].operands[0]
    assert evaluate([ops[-1].result], {argument: 1}) == (3001,)
    assert evaluate([ops[-1].result], {argument: 1, ops[-3].result: 5}) == (7,)
    with pytest.raises(ArgumentError, match=r"argument 0 \(%v0\) has no value"):
        evaluate([ops[-1].result], {})
