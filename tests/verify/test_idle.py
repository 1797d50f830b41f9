"""A call of a function that only checks constants changes nothing, if its asserts hold."""

import pytest

import padfold
from padfold.ir import Attribute, Builder
from padfold.passes import CSE, Pass
from padfold.verify import RewriteError, check
from padfold.verify.programs.idle import is_idle

SELF_CHECK = """
util.global private @fixed = 0.0 : f32
util.global private mutable @changing = 0.0 : f32
func.func private @show(i32)
func.func private @probe() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %steps = arith.constant dense<[[[[0.0], [0.0]], [[1.0], [1.0]]]]> : tensor<1x2x2x1xf32>
  scf.for %trip = %c0 to %c2 step %c1 {
    %whole = arith.index_cast %trip : index to i32
    %start = arith.sitofp %whole : i32 to f32
    %empty = tensor.empty() : tensor<1x1x2x2xf32>
    %init = linalg.fill ins(%start : f32) outs(%empty : tensor<1x1x2x2xf32>) -> tensor<1x1x2x2xf32>
    %sums = linalg.mmt4d ins(%steps, %steps : tensor<1x2x2x1xf32>, tensor<1x2x2x1xf32>)
      outs(%init : tensor<1x1x2x2xf32>) -> tensor<1x1x2x2xf32>
    %first = tensor.extract %sums[%c0, %c0, %c0, %c0] : tensor<1x1x2x2xf32>
    // More.
    %grown = arith.cmpf one, %first, %start : f32
    cf.assert %grown, "wrong code"
  }
  return
}"""
MAIN = """
func.func @main(%x: i32, %y: i32) -> i32 {
  // Call.
  %q = arith.divsi %x, %y : i32
  func.call @show(%x) : (i32) -> ()
  return %q : i32
}"""
PLAIN = "func.func @main(%x: i32) -> i32 {\n// Call.\nreturn %x : i32\n}"
FAILING = SELF_CHECK.replace("[1.0], [1.0]", "[0.0], [1.0]")


def calling(text):
    return padfold.parse(text.replace("// Call.", "func.call @probe() : () -> ()"))


def test_a_self_check_that_holds_may_come_and_go(monkeypatch):
    monkeypatch.delattr("padfold.verify.functions.prove")
    plain, checked = (
        padfold.parse("func.func private @show(i32)" + MAIN),
        calling(SELF_CHECK + MAIN),
    )
    text = str(checked)
    assert check(plain, checked).verdict == check(checked, plain).verdict == "proved"
    assert str(checked) == text


def test_a_self_check_that_fails_differs():
    (main,) = check(padfold.parse(PLAIN), calling(FAILING + PLAIN)).functions
    assert main.verdict == "differs"
    assert "assertion failed: wrong code" in main.reason


COSTLY = """func.func @main(%a: tensor<256x256xf32>) -> tensor<256x256xf32> {
  // Call.
  %r = linalg.matmul ins(%a, %a : tensor<256x256xf32>, tensor<256x256xf32>)
    outs(%a : tensor<256x256xf32>) -> tensor<256x256xf32>
  return %r : tensor<256x256xf32>
}"""


def test_a_large_program_whose_self_check_fails_differs():
    (result,) = check(padfold.parse(COSTLY), calling(FAILING + COSTLY)).functions
    assert "wrong code" in result.counterexample.after


def test_a_self_check_that_fails_only_on_its_last_trip_differs():
    late = SELF_CHECK.replace("%first, %start", "%first, %two")
    late = late.replace("// More.", "%two = arith.constant 2.0 : f32")
    assert check(padfold.parse(PLAIN), calling(late + PLAIN)).verdict == "differs"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("// More.", "", True),
        ("// More.", "%g = util.global.load @fixed : f32", True),
        ("// More.", "%g = util.global.load @changing : f32", False),
        ("// More.", "util.global.store %first, @changing : f32", False),
        ("// More.", "func.call @show(%whole) : (i32) -> ()", False),
        ("// More.", '"other.op"() : () -> ()', False),
        ("// More.", "%e = math.exp %first : f32", False),
        ("// More.", "%e = arith.addf %first, %first fastmath<reassoc> : f32", False),
        ("// More.", "%e = arith.maxnumf %first, %first : f32", False),
        ("// More.", "%e = ub.poison : f32", False),
        ("// More.", "%n = arith.constant 32 : i32\n%e = arith.shli %whole, %n : i32", False),
        ("// More.", "%e = arith.divsi %whole, %whole : i32", False),
        (
            "// More.",
            "%n = arith.divf %start, %start : f32\n%e = arith.bitcast %n : f32 to i32",
            False,
        ),
        ("outs(%init", "outs(%empty", False),
        ("constant 2 :", "constant 2000000000000 :", False),
    ],
)
def test_only_a_function_with_one_right_outcome_is_idle(old, new, expected):
    module = padfold.parse(SELF_CHECK.replace(old, new))
    assert is_idle(module.walk("func.func")[1]) == expected


class AddCall(Pass):
    flag = "add-call"

    def run(self, driver):
        with driver.edit("add_call") as editor:
            editor.begin(driver.module.walk("func.func")[-1].body.ops[0])
            Builder(editor).op("func.call", attributes={"callee": Attribute("@probe")})
            editor.commit((), (), ())


def test_an_edit_that_adds_a_self_check_needs_no_solver(monkeypatch):
    monkeypatch.delattr("padfold.verify.functions.prove")
    module = padfold.parse(SELF_CHECK + MAIN)
    assert padfold.rewrite(module, [AddCall(), CSE()], verify="strict").verdicts == {"proved": 1}
    assert "call @probe" in str(module)


def test_an_edit_that_adds_a_failing_check_is_refused():
    with pytest.raises(RewriteError, match="add_call is wrong on @main"):
        padfold.rewrite(padfold.parse(FAILING + PLAIN), [AddCall()], verify=True)
