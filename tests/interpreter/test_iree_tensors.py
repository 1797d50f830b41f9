"""Tensor and linalg ops beside IREE's. The inputs are whole numbers, so sums are exact."""

import re

import numpy as np
import pytest
from support.iree import compile_with_iree

import padfold
from padfold.ir.dtypes import dtype_of


def named(name, *shapes, attributes="", after="", element="f32", result="f32"):
    types = [f"tensor<{shape}x{element}>" for shape in shapes[:-1]] + [
        f"tensor<{shapes[-1]}x{result}>"
    ]
    ins = f"ins({', '.join('%' + c for c in 'ab'[: len(shapes) - 1])} : {', '.join(types[:-1])})"
    init = "%" + "abc"[len(shapes) - 1]
    return (
        types,
        f"linalg.{name} {attributes} {ins} outs({init} : {types[-1]}) {after or f'-> {types[-1]}'}",
        types[-1],
    )


def on_grid(text, result, other="1"):
    """An op on %a, a 5x6 matrix, and %b, of shape `other`."""
    types = {"A": "tensor<5x6xf32>", "B": f"tensor<{other}xf32>", "R": f"tensor<{result}xf32>"}
    return [types["A"], types["B"]], re.sub(r"\b[ABR]\b", lambda m: types[m[0]], text), types["R"]


WINDOW = "{strides = dense<[2, 1]> : tensor<2xi64>, dilations = dense<[1, 2]> : tensor<2xi64>}"
TILES = "outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [4, 2]"
CASES = {
    "matmul": named("matmul", "3x4", "4x5", "3x5"),
    "matmul_i8": named("matmul", "3x4", "4x5", "3x5", element="i8", result="i32"),
    "batch_matmul": named("batch_matmul", "2x3x4", "2x4x5", "2x3x5"),
    "vecmat": named("vecmat", "4", "4x5", "5"),
    "mmt4d": named("mmt4d", "2x2x3x1", "1x2x2x1", "2x1x3x2"),
    "conv_nchw": named("conv_2d_nchw_fchw", "1x2x5x6", "3x2x3x2", "1x3x2x4", attributes=WINDOW),
    "conv_nhwc": named("conv_2d_nhwc_hwcf", "1x5x6x2", "3x2x2x3", "1x2x4x3", attributes=WINDOW),
    "depthwise": named(
        "depthwise_conv_2d_nhwc_hwc", "1x5x6x2", "3x2x2", "1x2x4x2", attributes=WINDOW
    ),
    "pool_max": named("pooling_nchw_max", "1x2x5x6", "3x2", "1x2x2x4", attributes=WINDOW),
    "pool_sum": named("pooling_nhwc_sum", "1x5x6x2", "3x2", "1x2x4x2", attributes=WINDOW),
    "transpose": named("transpose", "2x3x4", "4x2x3", after="permutation = [2, 0, 1]"),
    "broadcast": named("broadcast", "3", "2x3x4", after="dimensions = [0, 2]"),
    "reduce": named("reduce", "2x3x4", "3", attributes="{arith.addf}", after="dimensions = [0, 2]"),
    "map": named("map", "3x4", "3x4", "3x4", attributes="{arith.mulf}", after=" "),
    "softmax": on_grid("linalg.softmax dimension(1) ins(%a : A) outs(%empty : R) -> R", "5x6"),
    "pad": on_grid(
        "tensor.pad %a low[1, 0] high[2, 3] {\n^bb0(%i: index, %j: index):\n"
        "tensor.yield %half : f32\n} : A to R",
        "8x9",
    ),
    "extract_slice": on_grid("tensor.extract_slice %a[3, 1] [1, 3] [1, 2] : A to R", "3"),
    "insert_slice": on_grid(
        "tensor.insert_slice %b into %a[1, 2] [2, 3] [1, 1] : B into A", "5x6", "2x3"
    ),
    "concat": on_grid("tensor.concat dim(1) %a, %b : (A, B) -> R", "5x8", "5x2"),
    "collapse": on_grid("tensor.collapse_shape %a [[0, 1]] : A into R", "30"),
    "expand": on_grid(
        "tensor.expand_shape %a [[0], [1, 2]] output_shape [5, 2, 3] : A into R", "5x2x3"
    ),
    "pack": on_grid(
        f"linalg.pack %a padding_value(%half : f32) {TILES} into %empty : A -> R", "2x3x4x2"
    ),
    "unpack": on_grid(f"linalg.unpack %b {TILES} into %empty : B -> R", "5x6", "2x3x4x2"),
}


def function(name):
    types, text, result = CASES[name]
    parameters = ", ".join(f"%{letter}: {type}" for letter, type in zip("abc", types, strict=False))
    return f"""
    func.func @{name}({parameters}) -> {result} {{
      %half = arith.constant 0.5 : f32
      %empty = tensor.empty() : {result}
      %r = {text}
      return %r : {result}
    }}"""


@pytest.fixture(scope="module")
def iree():
    return compile_with_iree("".join(map(function, CASES)))


@pytest.mark.parametrize("exact", [False, True], ids=["fast", "exact"])
@pytest.mark.parametrize("name", CASES)
def test_op_matches_iree(iree, name, exact):
    rng, types = np.random.default_rng(0), map(padfold.ir.Type, CASES[name][0])
    arrays = [rng.integers(-9, 10, type.shape).astype(dtype_of(type)) for type in types]
    (ours,) = padfold.run(padfold.parse(function(name)), *arrays, exact=exact)
    (theirs,) = iree(name, *arrays)
    np.testing.assert_allclose(ours, theirs, rtol=1e-6 if name == "softmax" else 0, strict=True)
