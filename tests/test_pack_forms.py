"""The forms that a measured target chooses among. Each is proved, and keeps every bit."""

import math
import re

import iree.compiler
import numpy as np
import pytest
from support.iree import compile_with_iree
from support.mlir import Judge
from support.pipelines import favouring
from support.products import (
    F32,
    NCHW,
    NHWC,
    PRODUCTS,
    assert_same_results,
    contract,
    in_main,
    program,
    window,
)

import padfold
from padfold.passes import PackMatmuls
from padfold.patterns.pack import choice, convolution_plans
from padfold.patterns.pack.convolution_plans import Form

AVX2, AVX512 = PackMatmuls(target="avx2"), PackMatmuls(target="avx512")
WIDE = {
    "K with a tail": ("matmul", "8x32 32x64 8x64"),
    "a prime M": ("matmul", "67x5 5x32 67x32"),
    "a ragged N": ("matmul", "8x5 5x50 8x50"),
    "one row of many columns": ("matmul", "1x32 32x64 1x64"),
    "dynamic rows with a tail": ("matmul", "?11x32 32x32 ?11x32"),
    "scores": (contract("hqtd", "q h d", "t h d", "h q t"), "18x2x32 20x2x32 2x18x20"),
    "values read in place": (
        contract("hqdt", "h q t", "t h d", "h q d"),
        "2x18x20 20x2x32 2x18x32",
    ),
    "several tiles read in place": ("batch_matmul", "2x16x7 2x7x64 2x16x64"),
    "a dynamic batch of large products": ("batch_matmul", "?2x?17x7 ?2x7x20 ?2x?17x20"),
}
HALVES = {
    "whole tiles": ("matmul", "16x70 70x32 16x32"),
    "an odd number of tiles": ("matmul", "13x70 70x35 13x35"),
    "two tiles": ("matmul", "9x2 2x16 9x16"),
    "dynamic rows": ("matmul", "?11x70 70x32 ?11x32"),
    "a transposed result": (contract("mnk", "m k", "k n", "n m"), "24x7 7x20 20x24"),
    "rows of whole tiles": (window(NCHW, [2, 1], [1, 2]), "2x9x7x12 32x9x3x3 2x32x3x8"),
    "ragged rows": (window(NHWC, [1, 1], [1, 1]), "1x5x7x3 3x3x3x20 1x3x5x20"),
}
CONVOLUTIONS = {
    "nchw": (window(NCHW, [1, 1], [1, 1]), "1x4x5x13 32x4x3x3 1x32x3x11"),
    "strided": (window(NCHW, [2, 2], [1, 2]), "2x3x7x12 10x3x3x2 2x10x3x5"),
    "dynamic batch": (window(NCHW, [1, 1], [1, 1]), "?2x2x4x9 8x2x2x2 ?2x8x3x8"),
    "nhwc": (window(NHWC, [1, 2], [2, 1]), "1x7x9x32 2x3x32x32 1x5x4x32"),
    **{name: PRODUCTS[name] for name in ("ncw", "groups", "three dimensions")},
}
CHANNELWISE = {
    "short rows": ("depthwise_conv_2d_nchw_chw", "1x9x6x6 9x3x3 1x9x4x4"),
    "long rows": ("depthwise_conv_2d_nchw_chw", "?2x3x4x14 3x3x3 ?2x3x2x12"),
    "many taps": ("depthwise_conv_2d_nchw_chw", "1x2x6x16 2x5x5 1x2x2x12"),
    "strided": (window("depthwise_conv_2d_nchw_chw", [2, 2], [1, 2]), "1x8x7x9 8x3x3 1x8x3x3"),
    "one row of taps": ("depthwise_conv_2d_nchw_chw", "1x8x4x6 8x1x3 1x8x4x4"),
    "one dimension": ("depthwise_conv_1d_ncw_cw", "1x8x9 8x3 1x8x7"),
    "a multiplier": ("depthwise_conv_2d_nhwc_hwcm", "1x5x5x8 2x2x8x3 1x4x4x8x3"),
}


@pytest.fixture(scope="module")
def judge():
    judge = Judge()
    yield judge
    judge.finish()


def packed(judge, text, sizes, step=AVX512, reorder_sums=False):
    before, module = padfold.parse(text), padfold.parse(text)
    report = padfold.rewrite(module, [step], verify="strict", reorder_sums=reorder_sums)
    judge.check(text, str(module), "a form")
    assert_same_results(before, padfold.parse(str(module)), sizes, in_any_order=reorder_sums)
    return module, report


def assert_iree_agrees(module, text, sizes):
    arrays = [np.random.default_rng(0).integers(-4, 5, size).astype("f4") for size in sizes]
    ours, plain = (compile_with_iree(x, "host")("main", *arrays) for x in (str(module), text))
    np.testing.assert_array_equal(ours, plain)


def only(form, monkeypatch):
    monkeypatch.setattr(convolution_plans, "plans", favouring(form))


@pytest.mark.parametrize("kind", [kind for kind in PRODUCTS | WIDE if "_transpose_" not in kind])
def test_each_kind_of_product(kind, judge):
    _, report = packed(judge, *program(*(PRODUCTS | WIDE)[kind]))
    assert bool(report.applied) != bool(report.remarks)


@pytest.mark.parametrize("kind", WIDE)
def test_large_products_get_wide_tiles(kind):
    module = padfold.parse(program(*WIDE[kind])[0])
    assert padfold.rewrite(module, [AVX512]).applied["widen_product"] == 1


def test_rows_that_would_collide_in_the_cache_are_spaced_out(judge, monkeypatch):
    text, sizes = program("matmul", "13x1024 1024x64 13x64")
    monkeypatch.setattr(choice, "halves_time", lambda *_: math.inf)
    module, _ = packed(judge, text, sizes, AVX2)
    assert (13, 1040) in [op.type.shape for op in module.walk("tensor.pad")]


@pytest.mark.parametrize(("rows", "padded"), [(13, 14), (33, 35), (50, 50), (197, 200)])
def test_few_rows_are_padded_to_the_tile_that_wastes_least(rows, padded):
    module = padfold.parse(program("matmul", f"{rows}x768 768x768 {rows}x768")[0])
    padfold.rewrite(module, [AVX512])
    (product,) = (op for op in in_main(module) if "reduction" in getattr(op, "iterators", ()))
    assert product.type.shape[0] == padded


def test_iree_keeps_the_padding_of_a_single_tile(judge):
    module, _ = packed(judge, *program("matmul", "200x97 97x24 200x24"))
    flow = iree.compiler.compile_str(
        str(module), output_format="mlir-text", extra_args=["--compile-to=flow"]
    )
    assert re.findall(rb"matmul_like_(\d+x\d+)", flow)[0] == b"200x32"


@pytest.mark.parametrize(
    ("shapes", "is_wide"),
    [
        ("1x512 512x512 1x512", True),
        ("1x4096 4096x4096 1x4096", False),
        ("16x64 64x64 16x64", False),
    ],
)
def test_few_rows_of_bf16_get_wide_tiles_if_the_weights_stay_in_the_cache(shapes, is_wide):
    module = padfold.parse(program("matmul", shapes, "bf16 bf16 f32")[0])
    padfold.rewrite(module, [PackMatmuls(target="avx512bf16")])
    assert bool(module.walk("linalg.mmt4d")) != is_wide


@pytest.mark.parametrize(("side", "is_left"), [(24, False), (320, True)])
def test_a_convolution_is_left_only_if_iree_tiles_its_filters(side, is_left):
    shapes = f"1x32x{side + 2}x{side + 2} 8x32x3x3 1x8x{side}x{side}"
    module = padfold.parse(program(window(NCHW, [1, 1], [1, 1]), shapes)[0])
    padfold.rewrite(module, [AVX512])
    assert bool(module.walk("linalg.conv_2d_nchw_fchw")) == is_left


def results_of_products(module):
    return [len(x.results) for x in in_main(module) if "reduction" in getattr(x, "iterators", ())]


@pytest.mark.parametrize("kind", HALVES)
def test_both_halves_of_the_columns_in_one_op(kind, judge, monkeypatch):
    only(Form.GATHERED, monkeypatch)
    monkeypatch.setattr(choice, "halves_time", lambda *_: 0)
    text, sizes = program(*HALVES[kind])
    module, _ = packed(judge, text, sizes, AVX2)
    assert results_of_products(module) == [2]
    assert_iree_agrees(module, text, sizes)


def test_halves_in_the_wrong_order_are_refuted(monkeypatch):
    monkeypatch.setattr(choice, "halves_time", lambda *_: 0)
    before, after = (padfold.parse(program(*HALVES["whole tiles"])[0]) for _ in range(2))
    padfold.rewrite(after, [AVX2])
    assert padfold.check(before, after).verdict == "proved"
    swapped = padfold.parse(str(after).replace("arith.cmpi eq", "arith.cmpi ne"))
    assert padfold.check(before, swapped).verdict == "differs"


@pytest.mark.parametrize(
    ("shapes", "step", "results"),
    [
        ("200x768 768x768 200x768", AVX2, 2),
        ("200x768 768x768 200x768", AVX512, 1),
        ("1x768 768x768 1x768", AVX2, 1),
        ("200x8 8x768 200x768", AVX2, 1),
        ("99999x768 768x768 99999x768", AVX2, 1),
    ],
)
def test_halves_are_taken_where_they_repay_their_copies(shapes, step, results):
    module = padfold.parse(program("matmul", shapes)[0])
    padfold.rewrite(module, [step])
    assert results_of_products(module) == [results]


@pytest.mark.parametrize("elements", ["f16 f16 f32", "bf16 bf16 f32", "f32 bf16 f32"])
@pytest.mark.parametrize("kind", ["K with a tail", "nchw"])
def test_narrow_weights_stay_narrow(elements, kind, judge):
    module, _ = packed(judge, *program(*(WIDE | CONVOLUTIONS)[kind], elements))
    (product,) = (op for op in in_main(module) if "reduction" in getattr(op, "iterators", ()))
    assert [str(value.type.element) for value in product.inputs] == ["f32", elements.split()[1]]


@pytest.mark.parametrize("form", [Form.SLICED, Form.SHIFTED, Form.JOINED, Form.CHANNELS_LAST])
@pytest.mark.parametrize("kind", CONVOLUTIONS)
def test_each_form_of_a_convolution_with_sums_reordered(kind, form, judge, monkeypatch):
    only(form, monkeypatch)
    _, report = packed(judge, *program(*CONVOLUTIONS[kind]), reorder_sums=True)
    assert report.applied["convolve"] or form is Form.CHANNELS_LAST


@pytest.mark.parametrize(
    ("kind", "form", "is_allowed"),
    [
        *((kind, Form.SLICED, kind != "nhwc") for kind in CONVOLUTIONS),
        ("nchw", Form.CHANNELS_FIRST, True),
        ("nchw", Form.SHIFTED, False),
        ("nchw", Form.CHANNELS_LAST, False),
        ("nchw", Form.JOINED, False),
        ("nhwc", Form.SHIFTED, True),
        ("nhwc", Form.JOINED, True),
    ],
)
def test_by_default_only_forms_that_keep_the_order(kind, form, is_allowed, judge, monkeypatch):
    only(form, monkeypatch)
    _, report = packed(judge, *program(*CONVOLUTIONS[kind]))
    assert report.applied["convolve"] or not is_allowed


@pytest.mark.parametrize("step", [AVX512, PackMatmuls(tiles=(4, 4, 1))], ids=["avx512", "tiles"])
def test_im2col_is_cut_into_strips(step, judge, monkeypatch):
    only(Form.SLICED, monkeypatch)
    monkeypatch.setattr(convolution_plans, "CACHE", 1024)
    text, sizes = program(window(NCHW, [2, 1], [1, 1]), "1x3x15x10 8x3x3x3 1x8x7x8")
    module, report = packed(judge, text, sizes, step)
    assert report.applied["cut_into_strips"] == 1
    whole = 3 * 3 * 3 * 7 * 8
    assert max(np.prod(x.type.shape) for op in in_main(module) for x in op.results) < whole / 2


@pytest.mark.parametrize("kind", CHANNELWISE)
def test_depthwise_convolutions(kind, judge):
    _, report = packed(judge, *program(*CHANNELWISE[kind]))
    assert report.applied["slide_by_channel"] == 1


@pytest.mark.parametrize(
    ("name", "shapes", "channels"),
    [
        ("nchw_chw", "?2x47x5x5 47x3x3 ?2x47x3x3", 48),
        ("nhwc_hwc", "1x5x5x58 3x3x58 1x3x3x58", 64),
        ("nchw_chw", "1x24x5x5 24x3x3 1x24x3x3", 24),
    ],
)
def test_channels_without_a_wide_divisor_are_padded(name, shapes, channels, judge):
    text, sizes = program(f"depthwise_conv_2d_{name}", shapes)
    module, _ = packed(judge, text, sizes)
    (op,) = module.walk("linalg.depthwise_conv_2d_nhwc_hwc")
    assert op.type.shape[-1] == channels
    assert_iree_agrees(module, text, sizes)


QUANTIZED = """
func.func @main(%a: {0}, %b: {1}, %c: {2}, %p: i32, %q: i32) -> {2} {{
  %zero = arith.constant 0 : i32
  %low = arith.constant -128 : i32
  %r = linalg.{op} ins(%a, %b, {points} : {0}, {1}, i32, i32) outs(%c : {2}) -> {2}
  return %r : {2}
}}"""


@pytest.mark.parametrize("points", ["%p, %q", "%low, %zero", "%zero, %q"])
@pytest.mark.parametrize(
    ("op", "shapes"),
    [
        ("quantized_matmul", "5x7 7x9 5x9"),
        ("quantized_batch_matmul", "2x17x7 2x7x9 2x17x9"),
        (window("conv_2d_nhwc_hwcf_q", [2, 1], [1, 1]), "1x7x6x3 3x2x3x5 1x3x5x5"),
    ],
)
def test_zero_points(op, shapes, points, judge):
    a, b, c = shapes.split()
    types = f"tensor<{a}xi8>", f"tensor<{b}xi8>", f"tensor<{c}xi32>"
    module, _ = packed(judge, QUANTIZED.format(*types, op=op, points=points), None)
    (product,) = (op for op in in_main(module) if op.name.endswith("mmt4d"))
    assert [str(value.type.element) for value in product.inputs] == ["i8", "i8"]


@pytest.mark.parametrize("form", [Form.SLICED, Form.SHIFTED, Form.JOINED, Form.CHANNELS_LAST])
def test_iree_agrees_with_numpy_on_a_convolution(form, monkeypatch):
    only(form, monkeypatch)
    text, sizes = program(*CONVOLUTIONS["nchw"], F32)
    module, rng = padfold.parse(text), np.random.default_rng(0)
    padfold.rewrite(module, [AVX512], reorder_sums=True)
    x, w, init = (rng.integers(-4, 5, shape).astype(np.float32) for shape in sizes)
    windows = np.lib.stride_tricks.sliding_window_view(x, (3, 3), (2, 3))
    (answer,) = compile_with_iree(str(module), "host")("main", x, w, init)
    np.testing.assert_array_equal(answer, init + np.einsum("nchwij,fcij->nfhw", windows, w))


ATTENTION = """
#all = affine_map<(h, q, t) -> (h, q, t)>
#row = affine_map<(h, q, t) -> (h, q)>
!heads = tensor<2x{0}x32xf32>
!scores = tensor<2x{0}x{0}xf32>
!rows = tensor<2x{0}xf32>
func.func @main(%q: !heads, %k: !heads, %v: !heads) -> !heads {{
  %zero = arith.constant 0.0 : f32
  %e0 = tensor.empty() : tensor<2x32x{0}xf32>
  %kt = linalg.transpose ins(%k : !heads) outs(%e0 : tensor<2x32x{0}xf32>) permutation = [0, 2, 1]
  %e1 = tensor.empty() : !scores
  %z1 = linalg.fill ins(%zero : f32) outs(%e1 : !scores) -> !scores
  %s = linalg.batch_matmul ins(%q, %kt : !heads, tensor<2x32x{0}xf32>) outs(%z1 : !scores)
      -> !scores
  %e2 = tensor.empty() : !rows
  %z2 = linalg.fill ins(%zero : f32) outs(%e2 : !rows) -> !rows
  %most = linalg.reduce {{ arith.maximumf }} ins(%s : !scores) outs(%z2 : !rows) dimensions = [2]
  %p = linalg.generic {{indexing_maps = [#all, #row, #all],
      iterator_types = ["parallel", "parallel", "parallel"]}}
      ins(%s, %most : !scores, !rows) outs(%e1 : !scores) {{
  ^bb0(%x: f32, %top: f32, %out: f32):
    %less = arith.subf %x, %top : f32
    linalg.yield %less : f32
  }} -> !scores
  %e3 = tensor.empty() : !heads
  %z3 = linalg.fill ins(%zero : f32) outs(%e3 : !heads) -> !heads
  %r = linalg.batch_matmul ins(%p, %v : !scores, !heads) outs(%z3 : !heads) -> !heads
  return %r : !heads
}}"""


@pytest.mark.parametrize(("tokens", "target"), [(50, "avx512"), (61, "avx512"), (19, "avx2")])
def test_scores_stay_in_whole_tiles_between_two_products(tokens, target, judge):
    step = PackMatmuls(target=target)
    module, _ = packed(judge, ATTENTION.format(tokens), None, step)
    (most,) = (op for op in module.walk("arith.maximumf"))
    assert most.parent.type.shape[-1] % 8 == 0
    q, k, v = np.random.default_rng(0).integers(-4, 5, (3, 2, tokens, 32)).astype("f4")
    scores = q @ k.transpose(0, 2, 1)
    (answer,) = compile_with_iree(str(module), "host")("main", q, k, v)
    np.testing.assert_array_equal(answer, (scores - scores.max(2, keepdims=True, initial=0)) @ v)


def test_no_fence_makes_a_copy_of_the_steps_that_a_product_takes():
    module = padfold.parse(ATTENTION.format(50))
    assert padfold.rewrite(module, [AVX512]).applied["fence_result"]
    fenced = [op.operands[0].op.name for op in module.walk("tensor.reshape")]
    assert "tensor.extract_slice" not in fenced
