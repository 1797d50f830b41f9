"""A model in a front end's dialect gets a warning, and the command in that warning lowers it."""

import os
import subprocess
from pathlib import Path

import pytest
from iree.compiler.tools.binaries import find_tool

import padfold
from padfold.cli import main
from padfold.passes import Canonicalize

EXAMPLES = Path(__file__).parent.parent / "examples"
TOSA = """func.func @main(%a: tensor<3xf32>) -> tensor<3xf32> {
  %r = tosa.add %a, %a : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  return %r : tensor<3xf32>
}"""
TORCH = """!t = !torch.vtensor<[3,3],f32>
func.func @main(%a: !t) -> !t {
  %r = torch.aten.mm %a, %a : !t, !t -> !t
  return %r : !t
}"""
MODELS = {
    "stablehlo": (EXAMPLES / "tiny_jax.mlir").read_text(),
    "onnx": (EXAMPLES / "tiny_onnx.mlir").read_text(),
    "tosa": TOSA,
    "torch": TORCH,
}


@pytest.mark.parametrize("dialect", MODELS)
def test_the_command_in_the_warning_lowers_the_model(dialect, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    name = "it's a $model.mlir"
    Path(name).write_text(MODELS[dialect])
    assert main(["opt", name, "--fold-constants", "--cse", "-o", "same.mlir"]) == 0
    warning, command = capfd.readouterr().err.splitlines()
    assert warning.startswith("warning: ")
    assert f"in the {dialect} dialect" in warning

    path = os.pathsep.join([str(Path(find_tool("iree-opt")).parent), os.environ["PATH"]])
    subprocess.run(command, shell=True, check=True, env=os.environ | {"PATH": path})
    lowered = padfold.load("linalg.mlir")
    assert any(op.name.startswith("linalg.") for op in lowered.walk())
    assert lowered.walk("func.func")[0].signature.inputs[0].is_tensor
    assert not padfold.rewrite(lowered, [Canonicalize()]).passes[0].notes


def notes(op):
    text = f'func.func @f(%a: tensor<3xf32>) {{\n"{op}"(%a) : (tensor<3xf32>) -> ()\nreturn\n}}'
    return padfold.rewrite(padfold.parse(text), [Canonicalize()]).passes[0].notes


def test_the_dialect_of_onnx_mlir_is_lowered_from_the_model_itself():
    (note,) = notes("onnx.Relu")
    assert "1 op is in the onnx dialect" in note
    assert "iree-import-onnx MODEL.onnx" in note


def test_other_unknown_ops_get_no_warning():
    assert notes("mine.log") == []
