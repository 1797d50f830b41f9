"""`check` on what `iree-compile --compile-to` writes."""

from functools import cache
from pathlib import Path

import iree.compiler
import pytest
from support.iree import FLAGS
from support.mlir import mlir_opt

import padfold

MODELS = Path(__file__).parent.parent / "models"
SMALL = """
func.func @main(%x: tensor<?x4xf32>, %s: f32, %n: tensor<3xi32>) -> (tensor<?x4xf32>, f32, tensor<3xi32>) {
  %r = arith.mulf %x, %x : tensor<?x4xf32>
  return %r, %s, %n : tensor<?x4xf32>, f32, tensor<3xi32>
}"""  # noqa: E501


@cache
def stage(text, name, demotes=False):
    flags = [flag for flag in FLAGS if not (demotes and "demote" in flag)]
    flags += ["--iree-llvmcpu-target-cpu=generic", f"--compile-to={name}"]
    return iree.compiler.compile_str(text, extra_args=flags, output_format="mlir-text").decode()


def checked(before, after):
    return padfold.check(padfold.parse(before, "before.mlir"), padfold.parse(after, "after.mlir"))


@pytest.mark.parametrize("name", ["input", "abi", "preprocessing", "global-optimization"])
def test_each_stage_is_proved_and_a_bug_in_it_is_located(name):
    text = stage(SMALL, name)
    assert checked(SMALL, text).verdict == checked(text, SMALL).verdict == "proved"
    (result,) = checked(SMALL, text.replace("arith.mulf", "arith.addf")).functions
    assert (result.verdict, result.place.before.location.line) == ("differs", 3)


def test_an_export_of_another_size_is_not_proved():
    text = stage(SMALL, "abi").replace("constant 0 : index", "constant 1 : index")
    assert checked(SMALL, text).verdict == "differs"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("-> tensor<?x4xf32>{%0}", "-> tensor<?x4xi32> as tensor<?x4xf32>{%0}"),
        ("hal.tensor.import %arg0", "hal.tensor.import consume %arg0"),
    ],
)
def test_other_imports_are_not_seen_through(old, new):
    (result,) = checked(SMALL, stage(SMALL, "abi").replace(old, new)).functions
    assert result.verdict == "unknown"
    assert "!hal.buffer_view is not modelled" in result.reason


def test_bufferization_is_unknown_with_its_cause():
    flags = "--convert-elementwise-to-linalg", "--one-shot-bufferize=bufferize-function-boundaries"
    (result,) = checked(SMALL, mlir_opt(SMALL, *flags)).functions
    assert result.verdict == "unknown"
    assert "the signature has changed, and memref<" in result.reason


def test_the_stages_of_a_model():
    text = (MODELS / "tiny_block.mlir").read_text()
    first, last = (stage(text, name, demotes=True) for name in ("input", "preprocessing"))
    (demoted,) = checked(text, first).functions
    assert (demoted.place.cause.before.type, demoted.place.cause.after.type) == ("f64", "f32")
    assert checked(first, last).verdict == "proved"
