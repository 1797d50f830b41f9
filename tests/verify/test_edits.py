"""Verification of the changes that are no patterns: dead code, CSE, and edits in place."""

from pathlib import Path

import pytest

import padfold
from padfold._core import Editor
from padfold._core.compare import cleanup_fault
from padfold.ir import Builder
from padfold.passes import CSE, Pass, SetInputShapes
from padfold.verify import RewriteError, check

MODELS = Path(__file__).parent.parent / "models"

TEXT = """func.func private @show(i32)
func.func @main(%x: i32, %y: i32, %n: index) -> (i32, i32, i32) {
  %c1 = arith.constant 1 : index
  %a = arith.addi %x, %y : i32
  %b = arith.addi %x, %y : i32
  %other = arith.subi %x, %y : i32
  %dead = arith.muli %a, %b : i32
  %first = scf.for %i = %c1 to %n step %c1 iter_args(%s = %a) -> i32 {
    %t = arith.muli %s, %s : i32
    %u = arith.muli %s, %s : i32
    %v = arith.addi %t, %u : i32
    scf.yield %v : i32
  }
  %second = scf.for %i = %c1 to %n step %c1 iter_args(%s = %b) -> i32 {
    %t = arith.muli %s, %s : i32
    %v = arith.addi %t, %t : i32
    scf.yield %v : i32
  }
  §
  return %first, %second, %other : i32, i32, i32
}"""
CALL = "call @show(%b) : (i32) -> ()"


def named(module, name):
    return next(value for op in module.walk() for value in op.results if value.name == name)


def replace(editor, old, new):
    editor.begin(old.op)
    editor.commit([old], [new], [old.op])


def test_cleanups_are_proved_without_the_solver(monkeypatch):
    monkeypatch.delattr("padfold.verify.functions.prove")
    module = padfold.parse(TEXT.replace("§", CALL))
    report = padfold.rewrite(module, [CSE()], verify="strict")
    assert report.applied == {"remove_dead_code": 1, "merge_equal_ops": 3}
    assert report.verdicts == {"proved": 4}
    assert len(module.walk("scf.for")) == 1


@pytest.mark.parametrize(("old", "new"), [("other", "a"), ("second", "a"), ("v", "t")])
def test_a_wrong_merge_is_refuted_and_undone(old, new):
    class WrongMerge(Pass):
        flag = "wrong"

        def run(self, driver):
            def merge():
                replace(driver.editor, named(module, old), named(module, new))
                return 1

            driver._clean_up("merge_equal_ops", merge)

    module = padfold.parse(TEXT.replace("§", ""))
    text = str(module)
    with pytest.raises(RewriteError, match="merge_equal_ops is wrong on @main") as caught:
        padfold.rewrite(module, [WrongMerge()], verify=True)
    assert caught.value.counterexample is not None
    assert str(module) == text


def test_an_op_with_effects_is_not_dead():
    module = padfold.parse(TEXT.replace("§", CALL))
    before, editor, (call,) = module.clone(), Editor(module), module.walk("func.call")
    editor.begin(call)
    editor.commit((), (), [call])
    op, cause = cleanup_fault(before, module)
    assert (op.name, cause) == ("func.call", "has effects, and is gone")


def test_the_indices_of_nested_generics_are_not_equal():
    head = """linalg.generic {indexing_maps = [affine_map<(i) -> (i)>],
        iterator_types = ["parallel"]} outs(%x : tensor<4xindex>) {"""
    module = padfold.parse(f"""func.func @main(%x: tensor<4xindex>) -> tensor<4xindex> {{
      %r = {head}
      ^bb0(%a: index):
        %outer = linalg.index 0 : index
        %t = {head}
        ^bb0(%b: index):
          %inner = linalg.index 0 : index
          linalg.yield %inner : index
        }} -> tensor<4xindex>
        %v = tensor.extract %t[%outer] : tensor<4xindex>
        linalg.yield %v : index
      }} -> tensor<4xindex>
      return %r : tensor<4xindex>
    }}""")
    before = module.clone()
    replace(Editor(module), named(module, "inner"), named(module, "outer"))
    assert "may not equal" in cleanup_fault(before, module)[1]


def editing(change):
    class Editing(Pass):
        flag = "editing"

        def run(self, driver):
            with driver.edit("change") as editor:
                change(editor, driver.module)

    return [Editing()]


def test_an_edit_is_proved_as_a_whole_function():
    def commute(editor, module):
        old = named(module, "a")
        editor.begin(old.op)
        new = Builder(editor).value("arith.addi", *old.op.operands[::-1])
        editor.commit([old], [new], [old.op])

    module = padfold.parse(TEXT.replace("§", CALL))
    assert padfold.rewrite(module, editing(commute), verify="strict").verdicts == {"proved": 1}


@pytest.mark.parametrize(("visibility", "verdict"), [("private", "proved"), ("public", "unknown")])
def test_only_a_private_global_may_go(visibility, verdict):
    def erase(editor, module):
        editor.commit((), (), module.walk("util.global"))

    text = f"util.global {visibility} @w = dense<1> : tensor<2xi8>\nfunc.func @main() {{ return }}"
    report = padfold.rewrite(padfold.parse(text), editing(erase), verify=True)
    assert report.verdicts == {verdict: 1}


DYNAMIC = """func.func @main(%x: tensor<?xi32>) -> index {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?xi32>
  return %n : index
}"""
STATIC = """func.func @main(%x: tensor<3xi32>) -> index {
  %n = arith.constant § : index
  return %n : index
}"""


def test_check_can_be_told_the_input_shapes():
    dynamic = padfold.parse(DYNAMIC)
    right, wrong = (padfold.parse(STATIC.replace("§", digit)) for digit in "34")
    assert check(dynamic, right, input_shapes=[(3,)]).verdict == "proved"
    (found,) = check(dynamic, wrong, input_shapes=[(3,)]).functions
    assert found.counterexample.inputs[0].shape == (3,)
    for shapes in None, [None], [(4,)]:
        (result,) = check(dynamic, right, input_shapes=shapes).functions
        assert (result.verdict, result.counterexample) == ("differs", None)
    with pytest.raises(padfold.Error, match="contradicts argument 0"):
        check(dynamic, right, input_shapes=[(3, 3)])


def test_setting_the_input_shapes_of_a_model_is_proved_both_ways():
    before = padfold.load(MODELS / "tiny_cnn_dyn.mlir")
    (type,) = before.walk("func.func")[0].signature.inputs
    shapes, after = [[n or 8 for n in type.shape]], before.clone()
    report = padfold.rewrite(after, [SetInputShapes(shapes)], verify="strict")
    assert report.verdicts["proved"] == report.applied.total()
    assert check(before, padfold.parse(str(after)), input_shapes=shapes).verdict == "proved"
