# ruff: noqa: E501
"""padfold reads what MLIR 22 or IREE's newer MLIR reads, writes it so that the same one reads it,
and refuses what both refuse."""

import shutil

import pytest
from support.mlir import MLIR_22, Judge, errors_in_mlir_22, generic_form, iree_error

import padfold

ARGUMENTS = """%f: f32, %h: f16, %i: i32, %n: index, %v: tensor<4xf32>, %d: tensor<?xf32>,
    %m: tensor<4x4xf32>, %e: tensor<4x?xf32>, %c: tensor<4x4x4xf32>, %t: tensor<2x2xf32>"""
V, D, M, E = (
    "%v : tensor<4xf32>",
    "%d : tensor<?xf32>",
    "%m : tensor<4x4xf32>",
    "%e : tensor<4x?xf32>",
)
TWO = "%v, %v : tensor<4xf32>, tensor<4xf32>"

NEWER = [
    "arith.addf %f, %f downward fastmath<nnan> : f32",
    "math.fma %f, %f, %f toward_zero : f32",
    "arith.extui %i nneg : i32 to i64",
    "arith.uitofp %i nneg : i32 to f32",
    "arith.index_castui %i nneg : i32 to index",
    "arith.convertf %h : f16 to bf16",
    "arith.flush_denormals %f : f32",
    "arith.subui_extended %i, %i : i32, i1",
    "arith.constant 1.0 : f8E5M3FNU",
    "call @g() <no_inline> : () -> ()",
    f"linalg.elementwise <add> ins({TWO}) outs({V}) -> tensor<4xf32>",
    '"arith.addf"(%f, %f) <{roundingmode = 2 : i32}> : (f32, f32) -> f32',
]
OLDER = [
    "call @g() {no_inline} : () -> ()",
    f"linalg.add ins({TWO}) outs({V}) -> tensor<4xf32>",
    f"linalg.elementwise kind=#linalg.elementwise_kind<add> ins({TWO}) outs({V}) -> tensor<4xf32>",
    "bufferization.alloc_tensor() {memory_space = 1 : i64} : tensor<4xf32>",
    "tensor.collapse_shape %d [] : tensor<?xf32> into tensor<f32>",
    "arith.constant dense<((5.0, 6.0), (7.0, 8.0))> : tensor<2x2xf32>",
]
INVALID = [
    f"linalg.transpose ins({E}) outs({M}) permutation = [0, 1]",
    f"linalg.broadcast ins({D}) outs({M}) dimensions = [1]",
    f"linalg.map {{ arith.negf }} ins({D}) outs({V})",
    f"linalg.reduce {{ arith.addf }} ins({M}) outs({D}) dimensions = [0]",
    f"linalg.reduce {{ arith.addf }} ins(%c : tensor<4x4x4xf32>) outs({V}) dimensions = [1, 0]",
    "linalg.pack %v inner_dims_pos = [0] inner_tiles = [%n] into %t : tensor<4xf32> -> tensor<2x2xf32>",
    "arith.scaling_extf %h, %i : f16, i32 to f32",
    "arith.scaling_truncf %h, %f : f16, f32 to f32",
    "complex.bitcast %f : f32 to i32",
]  # fmt: skip


def around(op):
    return f"func.func private @g()\nfunc.func @f({ARGUMENTS}) {{\n{op}\nreturn\n}}"


@pytest.mark.parametrize("op", NEWER)
def test_a_newer_spelling_comes_back_as_the_same_op(op):
    module = padfold.parse(around(op))
    assert generic_form(str(module)) == generic_form(around(op))
    assert iree_error(module.text(generic=True)) is None


def test_an_older_spelling_stays_readable_by_its_mlir():
    judge = Judge()
    for op in OLDER:
        module = padfold.parse(around(op))
        for text in (str(module), module.text(generic=True)):
            judge.check(around(op), text, op)
    judge.finish()


@pytest.mark.parametrize("op", INVALID)
def test_what_mlir_refuses_is_refused(op):
    assert iree_error(around(op))
    with pytest.raises(padfold.VerifyError):
        padfold.parse(around(op))


@pytest.mark.skipif(not shutil.which(MLIR_22), reason="needs MLIR 22")
def test_mlir_22_agrees():
    assert not any(errors_in_mlir_22([around(op) for op in OLDER]))
    assert all(errors_in_mlir_22([around(op) for op in INVALID]))
