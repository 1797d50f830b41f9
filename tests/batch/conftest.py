"""A folder of models and checkpoints, and a pattern that can stall or crash its process."""

import numpy as np
import pytest
from safetensors.numpy import save_file
from support.checkpoints import write_sharded

MODEL = """\
func.func @main(%x: f32) -> (tensor<3x2xi32>, f32) {{
  %w = arith.constant dense<[[1, 2, 3], [4, 5, {last}]]> : tensor<2x3xi32>
  %e = tensor.empty() : tensor<3x2xi32>
  %t = linalg.transpose ins(%w : tensor<2x3xi32>) outs(%e : tensor<3x2xi32>) permutation = [1, 0]
  %y = math.{op} %x : f32
  return %t, %y : tensor<3x2xi32>, f32
}}
"""
TRAP = """\
import os, pathlib, signal, time
from padfold.rewriting.pattern import Declined, pattern

@pattern("math.tan")
def trap(op, build):
    print("output that is no reply")
    orders = pathlib.Path(__file__).with_name("orders")
    if orders.exists() and orders.read_text() == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    if orders.exists():
        orders.with_name("pid.new").write_text(str(os.getpid()))
        orders.with_name("pid.new").rename(orders.with_name("pid"))
        time.sleep(100)
    return Declined("it only watches")
"""


@pytest.fixture
def flags(tmp_path, monkeypatch):
    """Fills the working folder, and gives the arguments of a batch over it.

    By size, `trap.mlir` comes after the checkpoints and `a.mlir`, and before `deep/é b.mlir`.
    """
    monkeypatch.chdir(tmp_path)
    weights = np.arange(6000, dtype=np.float32).reshape(60, 100)
    write_sharded(tmp_path / "in/big", {"w": weights}, {"other": weights})
    save_file({"w": weights + 1}, tmp_path / "in/one.safetensors")
    (tmp_path / "in/deep").mkdir()
    (tmp_path / "in/a.mlir").write_text(MODEL.format(last=600, op="sin"))
    (tmp_path / "in/trap.mlir").write_text(MODEL.format(last=60, op="tan"))
    (tmp_path / "in/deep/é b.mlir").write_text(MODEL.format(last=6, op="cos"))
    (tmp_path / "in/pytorch_model.bin.index.json").write_text('{"weight_map": {"w": "a.bin"}}')
    (tmp_path / "in/notes.txt").write_text("not an input")
    (tmp_path / "trap.py").write_text(TRAP)
    (tmp_path / "r.toml").write_text(
        'version = 1\n[[rule]]\nmatch = "w"\nsteps = [{ transpose = [1, 0] }]\n'
    )
    return ["batch", "in", "--fold-constants", "--recipe=r.toml", "--patterns=trap.py"]
