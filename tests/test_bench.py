"""`padfold bench` compiles with IREE, compares the answers, and keeps only a build that agrees."""

import json
import math
from pathlib import Path

import iree.runtime
import numpy as np
import pytest

import padfold
from padfold.bench.racing import difference
from padfold.cli import main

EXAMPLES = Path(__file__).parent.parent / "examples"
QUOTIENT = """
func.func @main(%x: tensor<?xbf16>) -> tensor<?xbf16> {
  %y = arith.divf %x, %x : tensor<?xbf16>
  return %y : tensor<?xbf16>
}"""


def bench(*arguments):
    return main(["bench", "--seconds=0", *map(str, arguments)])


@pytest.fixture
def dynamic(tmp_path):
    (path := tmp_path / "dynamic.mlir").write_text(QUOTIENT)
    return path


def test_the_kept_build_gives_pytorchs_answer_with_the_kept_weights(tmp_path, capsys):
    model, weights = tmp_path / "model.mlir", tmp_path / "weights.safetensors"
    export = ["--export-resources", "--parameters-out", f"w={weights}", "-o", str(model)]
    assert main(["opt", str(EXAMPLES / "tiny_cnn.mlir"), *export]) == 0
    assert bench(model) == 2
    assert "give --parameters w=FILE" in capsys.readouterr().err

    binary, packed, report = (tmp_path / name for name in ("out.vmfb", "out.irpa", "out.json"))
    flags = ["--parameters", weights, "--parameters-out", packed, "-o", binary, "--json", report]
    assert bench(model, *flags, "--threads=2", "--rival=broken=--no-such-flag") == 0
    builds = {build["name"]: build for build in json.loads(report.read_text())["builds"]}
    assert list(builds) == ["export", "data tiling", "broken", "padfold"]
    assert "no-such-flag" in builds.pop("broken")["failure"]
    assert all(x["seconds"] > 0 and x["difference"] < 1e-5 for x in builds.values())
    assert builds["padfold"]["file_bytes"] == binary.stat().st_size
    assert "padfold takes" in capsys.readouterr().out

    config, index = iree.runtime.Config("local-sync"), iree.runtime.ParameterIndex()
    index.load(str(packed))
    provider = iree.runtime.create_io_parameters_module(
        config.vm_instance, index.create_provider(scope="w")
    )
    compiled = iree.runtime.VmModule.mmap(config.vm_instance, str(binary))
    *_, loaded = iree.runtime.load_vm_modules(provider, compiled, config=config)
    answer = loaded.main(np.load(EXAMPLES / "tiny_cnn.in0.npy")).to_host()
    np.testing.assert_allclose(answer, np.load(EXAMPLES / "tiny_cnn.ref.npy"), atol=1e-5)


def test_a_build_with_another_answer_is_not_kept(dynamic, tmp_path, monkeypatch, capsys):
    rewrite = padfold.rewrite

    @padfold.pattern("arith.divf")
    def wrong(op, build):
        return op.operands[0]

    monkeypatch.setattr(padfold, "rewrite", lambda module, *_, **__: rewrite(module, [wrong]))
    assert bench(dynamic, "--input=[1, 3]", "-o", tmp_path / "out.vmfb") == 1
    assert "its answer differs by 2" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [dynamic]


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        ([], 1, "--set-input-shapes"),
        (["--input=[1]", "--input=[2]"], 1, "1, not 2"),
        (["--input=[[1]]"], 1, "its shape is"),
        (["--threads=0"], 2, "must be positive"),
        (["--rival=export=--flag"], 2, "a new name"),
        (["--parameters-out=x.irpa"], 2, "both -o and --parameters"),
    ],
)
def test_bad_requests_are_refused_before_compiling(dynamic, flags, code, message, capsys):
    assert bench(dynamic, *flags) == code
    error = capsys.readouterr().err
    assert message in error
    assert "compiling" not in error


@pytest.mark.parametrize(
    ("expected", "found", "error"),
    [
        ([1, -4], [2, -4], 0.25),
        ([math.nan, math.inf, 2], [math.nan, math.inf, 2], 0),
        ([1, 2], [math.nan, 2], math.inf),
        ([math.inf, 2], [1, 2], math.inf),
        ([0, 0], [0, 1], math.inf),
        ([1, 2], [1], math.inf),
    ],
)
def test_differences(expected, found, error):
    assert difference([np.float32(expected)], [np.float32(found)]) == error
