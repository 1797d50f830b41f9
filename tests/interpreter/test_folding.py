"""Elementwise folds of constants that are larger than one piece."""

import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np

import padfold
from padfold.passes import FoldConstants


def scaled(weight, scale):
    """`(weight * scale).T`, with a scale per row."""
    rows, columns = weight.shape
    source, result = f"tensor<{rows}x{columns}xf32>", f"tensor<{columns}x{rows}xf32>"
    return padfold.parse(f"""
    func.func @main() -> {result} {{
      %w = arith.constant dense<"0x{weight.tobytes().hex()}"> : {source}
      %s = arith.constant dense<"0x{scale.tobytes().hex()}"> : tensor<{rows}xf32>
      %e = tensor.empty() : {result}
      %r = linalg.generic {{iterator_types = ["parallel", "parallel"], indexing_maps = [
          affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j, i)>]}}
          ins(%w, %s : {source}, tensor<{rows}xf32>) outs(%e : {result}) {{
      ^bb0(%x: f32, %y: f32, %out: f32):
        %z = arith.mulf %x, %y : f32
        linalg.yield %z : f32
      }} -> {result}
      return %r : {result}
    }}""")


def test_a_large_fold_holds_only_a_piece_in_numpy():
    rng = np.random.default_rng(0)
    weight, scale = rng.random((2001, 2000), np.float32), rng.random(2001, np.float32)
    module = scaled(weight, scale)
    tracemalloc.start()
    padfold.rewrite(module, [FoldConstants()])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    (constant,) = module.walk("arith.constant")
    assert constant.result.constant.tobytes() == (weight * scale[:, None]).T.tobytes()
    assert peak < weight.nbytes / 2


def test_a_fold_that_is_declined_on_sight_imports_no_numpy():
    folder = Path(__file__).parents[1] / "rewrites" / "fold-elementwise"
    script = f"""if True:
        import sys, padfold
        for name in "inexact", "larger", "partial_write":
            module = padfold.load({str(folder)!r} + f"/{{name}}.mlir")
            assert padfold.rewrite(module, [padfold.passes.FoldConstants()]).remarks
        assert "numpy" not in sys.modules"""
    subprocess.run([sys.executable, "-c", script], check=True)
