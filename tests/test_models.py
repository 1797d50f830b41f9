"""Small torch-mlir exports give PyTorch's answers, before and after the passes."""

from pathlib import Path

import numpy as np
import pytest
from support import assert_same, parse_passes

import padfold
from padfold.cli import main

FOLDER = Path(__file__).with_name("models")
MODELS = sorted(path.stem for path in FOLDER.glob("*.mlir"))
PIPELINES = [
    "--fold-constants --linalg-fuse-elementwise-ops --fuse-pad --canonicalize",
    "--linalg-fuse-elementwise-ops --fuse-pad=fill=boundary --cse --fold-constants",
    "--pad-to-multiple=8 --linalg-fuse-elementwise-ops --canonicalize --cse",
]


def arguments(name):
    return [np.load(path) for path in sorted(FOLDER.glob(f"{name}.in*.npy"))]


def assert_matches_pytorch(name, result):
    expected = np.load(FOLDER / f"{name}.ref.npy")
    assert result.shape == expected.shape
    # Two steps of bf16, which has 8 bits of precision.
    tolerance = 2**-6 if "bf16" in name else 1e-5
    assert np.abs(result.astype(np.float32) - expected).max() <= tolerance * np.abs(expected).max()


@pytest.mark.parametrize("mode", [[], ["--exact"]], ids=["fast", "exact"])
@pytest.mark.parametrize("name", MODELS)
def test_run_matches_pytorch(name, mode, tmp_path):
    model, given, result = FOLDER / f"{name}.mlir", FOLDER / f"{name}.in0.npy", tmp_path / "r.npy"
    assert main(["run", str(model), "--input", str(given), "--output", str(result), *mode]) == 0
    assert_matches_pytorch(name, np.load(result))


@pytest.mark.parametrize("pipeline", PIPELINES)
@pytest.mark.parametrize("name", MODELS)
def test_passes_keep_every_bit(name, pipeline):
    module, inputs = padfold.load(FOLDER / f"{name}.mlir"), arguments(name)
    before = padfold.run(module, *inputs, exact=True)
    assert padfold.rewrite(module, parse_passes(pipeline.split())).applied
    after = padfold.parse(str(module))
    assert_same(padfold.run(after, *inputs, exact=True, undefined=1), before)
    assert_matches_pytorch(name, padfold.run(after, *inputs)[0])


def test_batch_norm_scales_become_constants():
    module = padfold.load(FOLDER / "tiny_cnn.mlir")
    assert module.walk("math.sqrt")
    padfold.rewrite(module, parse_passes(["--fold-constants"]))
    assert not module.walk("math.sqrt")
    assert not module.walk("cf.assert")
