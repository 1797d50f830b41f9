"""`--set-input-shapes` on whole models, and on shapes that are wrong. Its rules have cases too."""

from pathlib import Path

import numpy as np
import pytest
from support import assert_same

import padfold
from padfold.cli import main
from padfold.errors import ArgumentError, OptionError
from padfold.passes import PadToMultiple, SetInputShapes

MODELS = Path(__file__).with_name("models")
PROGRAM = """func.func @main(%a: tensor<?x?xf32>, %b: tensor<?x4xf32>) {{
  %c0 = arith.constant 0 : index
  %c5 = arith.constant 5 : index
  %m = tensor.dim %a, %c0 : tensor<?x?xf32>
  %fits = arith.cmpi ule, %m, %c5 : index
  {}
  return
}}"""


def test_a_dynamic_export_becomes_static_and_can_then_be_aligned():
    module, given = (
        padfold.load(MODELS / "tiny_cnn_dyn.mlir"),
        np.load(MODELS / "tiny_cnn_dyn.in0.npy"),
    )
    expected = padfold.run(module, given, exact=True)
    padfold.rewrite(module, [SetInputShapes([given.shape])])
    assert "?" not in str(module)
    assert not module.walk("tensor.dim")
    assert not padfold.rewrite(module, [SetInputShapes([given.shape])]).applied
    padfold.rewrite(module, [PadToMultiple(8)])
    assert module.walk("linalg.matmul")[0].loop_shape[0] % 8 == 0
    assert_same(padfold.run(padfold.parse(str(module)), given, exact=True), expected)


@pytest.mark.parametrize(
    ("op", "cause"),
    [
        ('cf.assert %fits, "too long"', "this assert fails: too long"),
        ("%r = tensor.cast %a : tensor<?x?xf32> to tensor<2x?xf32>", "cannot be cast"),
        ("%r = tensor.extract %b[%c5, %c0] : tensor<?x4xf32>", "the index 5 is outside"),
        (
            "%r = tensor.extract_slice %b[0, 0] [%m, 4] [1, 1]"
            " : tensor<?x4xf32> to tensor<?x4xf32>",
            "bounds|outside|past",
        ),
        (
            "%r = tensor.expand_shape %b [[0, 1], [2]] output_shape [%m, 2, 4]"
            " : tensor<?x4xf32> into tensor<?x2x4xf32>",
            "would need the shape 12x4",
        ),
        (
            "%r = linalg.matmul ins(%a, %b : tensor<?x?xf32>, tensor<?x4xf32>)"
            " outs(%b : tensor<?x4xf32>) -> tensor<?x4xf32>",
            "loop 2 of linalg.matmul has the extent 7",
        ),
        (
            "%r = tensor.concat dim(0) %a, %b"
            " : (tensor<?x?xf32>, tensor<?x4xf32>) -> tensor<?x4xf32>",
            "would need the shape",
        ),
    ],
)
def test_a_contradiction_is_an_error_at_the_op(op, cause):
    keep = '\n  "test.use"(%r) : (§) -> ()' if op.startswith("%r") else ""
    result = "f32" if "tensor.extract " in op else op.rpartition(" ")[2]
    module = padfold.parse(PROGRAM.format(op + keep.replace("§", result)))
    with pytest.raises(ArgumentError, match=f"contradict the program: .*({cause})") as caught:
        padfold.rewrite(module, [SetInputShapes([(6, 7), (3, 4)])])
    assert caught.value.location.line == 6


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        ("2x2", 1, "in.mlir:1:1: error: @main takes 2 arguments"),
        ("2,_", 1, "in.mlir:1:1: error: the shape 2 contradicts argument 0"),
        ("_,2x5", 1, "in.mlir:1:1: error: the shape 2x5 contradicts argument 1"),
        ("shapes=_,_ function=other", 1, "there is no function @other: choose an entry from @main"),
        ("6x1,_", 1, "in.mlir:6:3: error: the input shapes contradict the program"),
        ("2x-1,_", 2, "is not _ or a shape such as 1x128"),
        ("2x2,", 2, "is not _ or a shape such as 1x128"),
        ("2x2 2x4", 2, "shapes is given twice"),
        ("function=main", 2, "needs a value for shapes"),
    ],
)
def test_the_command_says_what_is_wrong_and_writes_nothing(options, code, message, tmp_path, capfd):
    source, output = tmp_path / "in.mlir", tmp_path / "out.mlir"
    source.write_text(PROGRAM.format('cf.assert %fits, "too long"'))
    assert main(["opt", str(source), f"--set-input-shapes={options}", "-o", str(output)]) == code
    assert message in capfd.readouterr().err
    assert not output.exists()


def test_a_space_may_follow_a_comma():
    assert SetInputShapes.parse("2x3, _ function=f") == SetInputShapes(((2, 3), None), "f")


def test_a_size_that_overflows_is_a_contradiction():
    module = padfold.parse("""func.func @main(%a: tensor<?x?xi8>) -> tensor<?xi8> {
      %r = tensor.collapse_shape %a [[0, 1]] : tensor<?x?xi8> into tensor<?xi8>
      return %r : tensor<?xi8>
    }""")
    with pytest.raises(ArgumentError, match="does not fit 64 bits"):
        padfold.rewrite(module, [SetInputShapes([(2**40, 2**40)])])


def test_only_a_tensor_takes_a_shape():
    module = padfold.parse("func.func @main(%a: !torch.vtensor<[?],f32>) { return }")
    with pytest.raises(ArgumentError, match="only a builtin tensor takes a shape"):
        padfold.rewrite(module, [SetInputShapes([(3,)])])


def test_the_function_can_be_named():
    function = "func.func @{}(%a: tensor<?xi8>) -> tensor<?xi8> {{ return %a : tensor<?xi8> }}\n"
    module = padfold.parse(function.format("prefill") + function.format("decode"))
    with pytest.raises(ArgumentError, match="choose an entry from @prefill, @decode"):
        padfold.rewrite(module, [SetInputShapes([(1,)])])
    padfold.rewrite(module, [SetInputShapes.parse("shapes=1 function=decode")], verify="strict")
    assert [str(op.signature) for op in module.walk("func.func")] == [
        "(tensor<?xi8>) -> tensor<?xi8>",
        "(tensor<1xi8>) -> tensor<1xi8>",
    ]


@pytest.mark.parametrize("shapes", ["1x2", [3], [(1, -2)], [(1.5,)]])
def test_python_shapes_are_checked(shapes):
    with pytest.raises(OptionError, match="shapes is a list such as"):
        SetInputShapes(shapes)
