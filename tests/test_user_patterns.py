"""Patterns written with the public interface, and what happens when they go wrong."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import padfold
from padfold import ArgumentError, Declined, PatternError, StaleHandleError, pattern
from padfold.cli import main
from padfold.ir import Builder, Constant, Op, Type, tensor

ROOT = Path(__file__).parent.parent
TEXT = """func.func @main(%x: tensor<3xi32>) -> tensor<3xi32> {
  %c = arith.constant dense<[1, 2, 3]> : tensor<3xi32>
  %d = arith.subi %x, %c : tensor<3xi32>
  %e = arith.muli %d, %d : tensor<3xi32>
  return %e : tensor<3xi32>
}"""


@pattern("arith.subi")
def add_the_negative(op, build):
    left, right = op.operands
    if right.constant is None:
        return Declined("the right operand is not a constant")
    negative = Constant.from_numpy(-right.constant.numpy(), right.type)
    return build.value("arith.addi", left, build.constant(negative))


def test_a_pattern_reads_and_makes_constants_as_arrays():
    module = padfold.parse(TEXT)
    assert padfold.rewrite(module, [add_the_negative]).applied == {"add_the_negative": 1}
    assert "%d = arith.addi" in str(module)
    assert len(module.walk("arith.constant")) == 1
    assert padfold.run(module, np.int32([5, 5, 5]))[0].tolist() == [16, 9, 4]


def test_the_annotation_picks_the_roots():
    def views(op: tensor.Pad | tensor.Cast, build: Builder): ...
    def every(op: Op, build: Builder): ...

    assert pattern(views).roots == ("tensor.pad", "tensor.cast")
    assert pattern(every).roots is None
    with pytest.raises(ArgumentError, match="no root op"):
        pattern(lambda op, build: None)


def test_a_mistyped_root_gets_a_suggestion():
    with pytest.raises(ArgumentError, match=r"did you mean arith\.addf"):
        pattern("arith.addff")(lambda op, build: None)


FOREIGN = padfold.parse(TEXT).walk("arith.constant")[0].result
FAULTS = {
    "ZeroDivisionError": lambda op, build: 1 / 0,
    "not values or Declined": lambda op, build: None,
    "2 values for 1 results": lambda op, build: op.operands,
    "works on floats": lambda op, build: build.value("arith.addf", *op.operands),
    "cannot replace one of type": lambda op, build: build.constant(1, Type("i32")),
    "did you mean arith.addi": lambda op, build: build.value("arith.adddi", *op.operands),
    "the op that it replaces": lambda op, build: op.result,
    "not defined where": lambda op, build: op.result.users[0].result,
    "another module": lambda op, build: FOREIGN,
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_faulty_pattern_is_named_and_leaves_the_module_as_it_was(cause):
    @pattern("arith.subi")
    def faulty(op, build):
        build.value("arith.xori", *op.operands)
        return FAULTS[cause](op, build)

    module = padfold.parse(TEXT, "model.mlir")
    with pytest.raises(PatternError, match=f"pattern faulty .*{cause}") as caught:
        padfold.rewrite(module, [faulty])
    assert caught.value.location[:2] == ("model.mlir", 3)
    assert str(module) == str(padfold.parse(TEXT))
    assert padfold.rewrite(module, [add_the_negative]).applied


def test_what_a_declining_pattern_built_is_gone():
    kept = []

    @pattern("arith.subi")
    def hesitant(op, build):
        kept.append(build.value("arith.xori", *op.operands))
        return Declined("on second thoughts")

    module = padfold.parse(TEXT)
    (remark,) = padfold.rewrite(module, [hesitant]).remarks
    assert (remark.location.line, remark.reason) == (3, "on second thoughts")
    assert str(module) == str(padfold.parse(TEXT))
    with pytest.raises(StaleHandleError):
        _ = kept[0].type


def test_patterns_that_never_settle_hit_the_step_limit():
    @pattern("arith.muli")
    def commute(op, build):
        return build.value("arith.muli", *op.operands[::-1])

    module = padfold.parse(TEXT)
    assert padfold.rewrite(module, [commute]).passes[0].hit_step_limit
    module.verify()


def test_every_member_of_an_erased_op_raises():
    module = padfold.parse(TEXT)
    (op,) = module.walk("arith.subi")
    padfold.rewrite(module, [add_the_negative])
    assert not op.is_live
    for name in ("name", "operands", "results", "attributes", "regions", "parent", "location"):
        with pytest.raises(StaleHandleError):
            getattr(op, name)


def test_a_pattern_cannot_rewrite_the_module_under_itself():
    @pattern("arith.muli")
    def nested(op, build):
        padfold.rewrite(op.module, [add_the_negative])
        return Declined("done")

    module = padfold.parse(TEXT)
    with pytest.raises(PatternError, match="already being rewritten"):
        padfold.rewrite(module, [nested])
    assert str(module) == str(padfold.parse(TEXT))


def test_the_worked_example(capfd):
    model, patterns = (ROOT / "examples" / n for n in ("buckets.mlir", "divide_by_power_of_two.py"))
    assert main(["opt", str(model), "--patterns", str(patterns), "--verify=strict"]) == 0
    assert "arith.shrui" in capfd.readouterr().out


@pytest.mark.parametrize(
    ("code", "start"),
    [("x = 1\ny = (", ":2:"), ("x = 1\nimport absent", ":2:1: error: Module"), ("", ":1:1:")],
)
def test_a_bad_pattern_file_is_located(tmp_path, capfd, code, start):
    path = tmp_path / "mine.py"
    path.write_text(code)
    assert main(["opt", str(ROOT / "examples/buckets.mlir"), "--patterns", str(path)]) == 1
    assert capfd.readouterr().err.startswith(f"{path}{start}")


def fold_block(_=None):
    module = padfold.load(ROOT / "examples/tiny_block.mlir")
    padfold.rewrite(module, [padfold.passes.FoldConstants(), padfold.passes.FuseElementwiseOps()])
    return str(module), padfold.transpose(np.arange(2**22).reshape(-1, 2**11), (1, 0))[5, 7]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_and_forked_children_give_the_same_result():
    expected = fold_block()
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(fold_block, range(8))) == [expected] * 8
    with multiprocessing.get_context("fork").Pool(2) as children:
        assert children.map(fold_block, range(2)) == [expected] * 2


def test_a_second_thread_cannot_rewrite_a_module_that_is_in_use():
    @pattern("arith.muli")
    def meanwhile(op, build):
        with ThreadPoolExecutor(1) as thread:
            error = thread.submit(padfold.rewrite, op.module, [add_the_negative]).exception()
        return Declined(error.message)

    (remark,) = padfold.rewrite(padfold.parse(TEXT), [meanwhile]).remarks
    assert "already being rewritten" in remark.reason
