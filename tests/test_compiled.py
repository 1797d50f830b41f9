"""Once IREE has compiled it, padfold's output gives the right answer, or stops and says why."""

import platform
from pathlib import Path

import numpy as np
import pytest
from support.iree import compile_only, compile_with_iree

import padfold
from padfold.passes import FusePad, PackMatmuls

MODELS = Path(__file__).with_name("models")
PRODUCT = """
{0}.func private @layer(%a: !a, %b: !b, %c: !c) -> !c {{
  %r = linalg.matmul ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  {0}.return %r : !c
}}
{0}.func @main(%a: !a, %b: !b, %c: !c) -> !c {{
  %r = {0}.call @layer(%a, %b, %c) : (!a, !b, !c) -> !c
  {0}.return %r : !c
}}"""
PADDED_LAYER = """
#map = affine_map<(n, c, y, x) -> (n, c, y, x)>
!out = tensor<1x9x8x8xf32>
func.func @main(%x: tensor<1x3x10x10xf32>, %w: tensor<9x3x3x3xf32>) -> tensor<1x9x10x10xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !out
  %init = linalg.fill ins(%zero : f32) outs(%empty : !out) -> !out
  %sum = linalg.conv_2d_nchw_fchw ins(%x, %w : tensor<1x3x10x10xf32>, tensor<9x3x3x3xf32>)
      outs(%init : !out) -> !out
  %abs = linalg.generic {indexing_maps = [#map, #map],
      iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%sum : !out) outs(%empty : !out) {
  ^bb0(%in: f32, %out: f32):
    %size = math.absf %in : f32
    linalg.yield %size : f32
  } -> !out
  %padded = tensor.pad %abs low[0, 0, 1, 1] high[0, 0, 1, 1] {
  ^bb0(%n: index, %c: index, %i: index, %j: index):
    tensor.yield %zero : f32
  } : !out to tensor<1x9x10x10xf32>
  return %padded : tensor<1x9x10x10xf32>
}"""


def product(narrow="f32", wide="f32", dialect="func"):
    types = f"!a = tensor<20x6x{narrow}> !b = tensor<6x40x{narrow}> !c = tensor<20x40x{wide}>"
    return padfold.parse(types + PRODUCT.format(dialect))


def operands(narrow, wide):
    rng = np.random.default_rng(0)
    shapes = {(20, 6): narrow, (6, 40): narrow, (20, 40): wide}
    return [rng.integers(-5, 6, shape).astype(dtype) for shape, dtype in shapes.items()]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="Arm has the registers for these tiles")
@pytest.mark.parametrize(
    ("types", "dtypes", "tiles", "dialect"),
    [
        (("f32", "f32"), (np.float32, np.float32), (16, 16, 1), "func"),
        (("i8", "i32"), (np.int8, np.int32), (16, 16, 2), "util"),
    ],
)
def test_tiles_too_wide_for_the_cpu_stop_the_model(types, dtypes, tiles, dialect):
    module = product(*types, dialect)
    padfold.rewrite(module, [PackMatmuls(tiles=tiles)], verify="strict")
    with pytest.raises(RuntimeError, match="--iree-llvmcpu-target-cpu"):
        compile_with_iree(str(module))("main", *operands(*dtypes))


def test_the_readmes_model_gives_pytorchs_answer():
    module = padfold.load(MODELS / "tiny_block.mlir")
    padfold.rewrite(module, [PackMatmuls()])
    (answer,) = compile_with_iree(str(module), "host")(
        "main", np.load(MODELS / "tiny_block.in0.npy")
    )
    np.testing.assert_allclose(answer, np.load(MODELS / "tiny_block.ref.npy"), atol=1e-5)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the target is an x86 CPU")
def test_the_check_of_a_narrow_type_compiles():
    module = product("bf16")
    padfold.rewrite(module, [PackMatmuls(target="avx512bf16")])
    compile_only(str(module), "cooperlake")


def test_each_kernel_is_checked_once_by_the_public_function():
    module = product()
    for _ in range(2):
        padfold.rewrite(module, [PackMatmuls(tiles=(4, 4, 1))])
    calls = [(op.parent.symbol, op.attr("callee")) for op in module.walk("func.call")]
    assert calls == [("main", "padfold_check_4x4x1_f32_f32_f32"), ("main", "layer")]
    assert padfold.check(product(), module).verdict == "proved"


def test_the_check_can_be_left_out():
    module = product()
    padfold.rewrite(module, [PackMatmuls.parse("tiles=4,4,1 self-check=0")])
    assert module.walk("linalg.mmt4d")
    assert not module.walk("cf.assert")


def test_a_fused_pad_at_a_batch_of_one():
    module, rng = padfold.parse(PADDED_LAYER), np.random.default_rng(0)
    report = padfold.rewrite(module, [FusePad()])
    assert report.applied["fuse_pad"] == 1
    x, w = (rng.integers(-3, 4, s).astype(np.float32) for s in [(1, 3, 10, 10), (9, 3, 3, 3)])
    sums = np.einsum(
        "nchwij,fcij->nfhw", np.lib.stride_tricks.sliding_window_view(x, (3, 3), (2, 3)), w
    )
    (answer,) = compile_with_iree(str(module), "host")("main", x, w)
    np.testing.assert_array_equal(answer, np.pad(abs(sums), [(0, 0), (0, 0), (1, 1), (1, 1)]))


ASSUMING = """
func.func @main(%a: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %c0 = arith.constant 0 : index
  %d = tensor.dim %a, %c0 : tensor<?x4xf32>
  %m:2 = util.assume.int %d[<umax = 8>, <umin = 9>], %d[<udiv = 4>, <udiv = 8>] : index, index
  %t = flow.tensor.tie_shape %a : tensor<?x4xf32>{%m#1}
  return %t : tensor<?x4xf32>
}"""


@pytest.mark.parametrize("generic", [False, True])
def test_iree_reads_the_assumptions_that_padfold_writes(generic, tmp_path):
    padfold.parse(ASSUMING).save(path := tmp_path / "model.mlir", generic=generic)
    module, rows = padfold.load(path), np.ones((16, 4), np.float32)
    np.testing.assert_array_equal(compile_with_iree(path.read_text())("main", rows), [rows])
    np.testing.assert_array_equal(padfold.run(module, rows[:4]), [rows[:4]])
    with pytest.raises(padfold.errors.RunError, match="does not hold for 12, 12"):
        padfold.run(module, rows[:12])


ONE_ROW = """
func.func @main(%x: tensor<1x32x1x1xf32>) -> tensor<1x8x1x1xf32> {{
  %w = arith.constant dense_resource<w> : tensor<8x32x1x1xf32>
  %b = arith.constant dense_resource<b> : tensor<8xf32>
  %empty = tensor.empty() : tensor<1x8x1x1xf32>
  %init = linalg.broadcast ins(%b : tensor<8xf32>) outs(%empty : tensor<1x8x1x1xf32>)
      dimensions = [0, 2, 3]
  %y = linalg.conv_2d_nchw_fchw ins(%x, %w : tensor<1x32x1x1xf32>, tensor<8x32x1x1xf32>)
      outs(%init : tensor<1x8x1x1xf32>) -> tensor<1x8x1x1xf32>
  return %y : tensor<1x8x1x1xf32>
}}
{{-# dialect_resources: {{ builtin: {{ w: "0x04000000{}", b: "0x04000000{}" }} }} #-}}"""


def test_one_row_that_starts_from_a_short_bias():
    rng = np.random.default_rng(0)
    x, w, bias = (rng.integers(-3, 4, shape).astype("f4") for shape in (32, (8, 32), 8))
    module = padfold.parse(ONE_ROW.format(w.tobytes().hex(), bias.tobytes().hex()))
    padfold.rewrite(module, [PackMatmuls(target="avx2")], verify="strict")
    (answer,) = compile_with_iree(str(module), "host")("main", x.reshape(1, 32, 1, 1))
    np.testing.assert_array_equal(answer.ravel(), bias + w @ x)


MASKED = """
#all = affine_map<(b, h, t) -> (b, h, t)>
#rows = affine_map<(b, t) -> (b, t)>
func.func @main(%scores: tensor<?x3x?xf32>, %ids: tensor<?x?xi64>, %table: tensor<5xf32>,
    %dest: tensor<?x?xf32>) -> tensor<?x3x?xf32> {
  %mask = linalg.generic {indexing_maps = [#rows, #rows], iterator_types = ["parallel", "parallel"]}
      ins(%ids : tensor<?x?xi64>) outs(%dest : tensor<?x?xf32>) {
  ^bb0(%id: i64, %out: f32):
    %at = arith.index_cast %id : i64 to index
    %entry = tensor.extract %table[%at] : tensor<5xf32>
    linalg.yield %entry : f32
  } -> tensor<?x?xf32>
  %r = linalg.generic {indexing_maps = [#all, affine_map<(b, h, t) -> (b, t)>, #all],
      iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%scores, %mask : tensor<?x3x?xf32>, tensor<?x?xf32>) outs(%scores : tensor<?x3x?xf32>) {
  ^bb0(%score: f32, %entry: f32, %out: f32):
    %sum = arith.addf %score, %entry : f32
    linalg.yield %sum : f32
  } -> tensor<?x3x?xf32>
  return %r : tensor<?x3x?xf32>
}"""


def test_a_gathered_mask_is_fenced_off_from_the_op_that_broadcasts_it():
    module, rng = padfold.parse(MASKED), np.random.default_rng(0)
    assert padfold.rewrite(module, [PackMatmuls(target="avx2")], verify="strict").applied["fence"]
    scores, ids, table = (
        rng.random((2, 3, 4), "f4"),
        rng.integers(0, 5, (2, 4)),
        rng.random(5, "f4"),
    )
    call = compile_with_iree(str(module), "host")
    (answer,) = call("main", scores, ids, table, np.zeros((2, 4), "f4"))
    np.testing.assert_array_equal(answer, scores + table[ids][:, None])
