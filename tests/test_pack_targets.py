"""The targets' tiles are IREE's, the options are checked, and IREE runs what the pass writes."""

import re
from pathlib import Path

import iree.compiler
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from support import assert_same
from support.iree import compile_with_iree

import padfold
from padfold.cli import main
from padfold.errors import OptionError
from padfold.passes import PackMatmuls
from padfold.patterns.pack.targets import LEAST_CPUS, target_with

TESTS = Path(__file__).parent
FLOATS = [("f32", "f32"), ("f16", "f16"), ("f16", "f32"), ("bf16", "bf16"), ("bf16", "f32")]
TYPES = [*FLOATS, ("i8", "i32")]
# Per target: a processor that has it, as LLVM names it, and the types that IREE tiles there.
PROCESSORS = {
    "avx2": ("x86_64", LEAST_CPUS["avx2"], TYPES),
    "avx512": ("x86_64", LEAST_CPUS["avx512"], TYPES),
    "avx512bf16": ("x86_64", LEAST_CPUS["avx512bf16"], TYPES),
    "neon": ("aarch64", "cortex-a53", FLOATS),
    "neon+dotprod": ("aarch64", "neoverse-n1", TYPES),
    "neon+dotprod+i8mm+bf16": ("aarch64", "neoverse-v1", TYPES),
}


def matmuls(types):
    """A function for each pair of element types, with many rows, three, and one."""
    functions = []
    for narrow, wide in types:
        for rows in (64, 3, 1):
            a, b = f"tensor<{rows}x32x{narrow}>", f"tensor<32x48x{narrow}>"
            c = f"tensor<{rows}x48x{wide}>"
            functions.append(f"""
                func.func @f{len(functions)}(%a: {a}, %b: {b}, %c: {c}) -> {c} {{
                  %r = linalg.matmul ins(%a, %b : {a}, {b}) outs(%c : {c}) -> {c}
                  return %r : {c}
                }}""")
    return "".join(functions)


def tiles_in(text):
    """Per `linalg.mmt4d`, the last two extents and the element type of each factor."""
    products = re.findall(r"linalg\.mmt4d.* ins\((.*?)\)", text)
    return [re.findall(r"x(\d+x\d+x\w+)>", factors) for factors in products]


@pytest.mark.parametrize("target", PROCESSORS)
def test_tiles_are_those_of_irees_data_tiling(target, monkeypatch):
    architecture, cpu, types = PROCESSORS[target]
    monkeypatch.setattr("padfold.patterns.pack.targets.COSTS", {})
    extensions = ",".join(f"+{name}" for name in target.split("+"))
    flags = [
        "--iree-hal-target-device=local",
        "--iree-hal-local-target-device-backends=llvm-cpu",
        f"--iree-llvmcpu-target-triple={architecture}-unknown-linux-gnu",
        f"--iree-llvmcpu-target-cpu={cpu}",
        *([f"--iree-llvmcpu-target-cpu-features={extensions}"] if "neon" in target else []),
        "--iree-global-opt-data-tiling",
        "--compile-to=global-optimization",
        "--mlir-disable-threading",
    ]
    theirs = iree.compiler.compile_str(matmuls(types), extra_args=flags, output_format="mlir-text")
    module = padfold.parse(matmuls(types))
    padfold.rewrite(module, [PackMatmuls(target=target, self_check=False)])
    assert len(tiles_in(str(module))) == 3 * len(types)
    assert tiles_in(str(module)) == tiles_in(theirs.decode())


@pytest.mark.parametrize(
    ("features", "target"),
    [
        ("avx2 fma", "avx2"),
        ("avx2 fma avx512f", "avx512"),
        ("avx2 fma avx512f avx512bf16", "avx512bf16"),
        ("neon", "neon"),
        ("bf16 neon dotprod", "neon+dotprod+bf16"),
    ],
)
def test_the_host_is_known_by_its_features(features, target):
    assert target_with(features.split()) == target


@pytest.mark.parametrize("features", [[], ["avx2"]])
def test_an_unknown_host_asks_for_a_target(features):
    with pytest.raises(OptionError, match="target=avx2"):
        target_with(features)


@pytest.mark.parametrize(
    ("flag", "words"),
    [
        ("--pack-matmuls", ["this machine's, avx2", "target-cpu=host"]),
        ("--pack-matmuls=target=avx512", ["target-cpu=x86-64-v4"]),
    ],
)
def test_the_run_says_what_to_compile_for(flag, words, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("padfold._core.data.cpu_features", lambda: ["avx2", "fma"])
    model = TESTS / "rewrites/pack/ragged.mlir"
    assert main(["opt", str(model), flag, "-o", str(tmp_path / "out.mlir")]) == 0
    said = capsys.readouterr().err
    assert all(word in said for word in words), said


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "avx51"}, "avx512"),
        ({"target": "avx2+i8mm"}, "the targets are"),
        ({"target": "avx2", "tiles": (8, 8, 1)}, "not both"),
        ({"tiles": (8, 8)}, "M,N,K"),
        ({"tiles": (8, 0, 1)}, "M,N,K"),
        ({"max_growth": -1}, "max-growth"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(OptionError, match=message):
        PackMatmuls(**options)


def test_iree_runs_dynamic_rows_at_several_sizes():
    module = padfold.load(TESTS / "rewrites/pack/dynamic_rows.mlir")
    weight = np.array([[3, -4, -3, -2, -3], [3, 3, 1, -4, -4], [-2, -1, 1, 0, -2]], np.float32)
    padfold.rewrite(module, [PackMatmuls(tiles=(4, 4, 2))])
    call = compile_with_iree(str(module))
    for rows in (1, 7, 8, 9, 50):
        a = np.random.default_rng(rows).integers(-9, 10, (rows, 3)).astype(np.float32)
        np.testing.assert_array_equal(call("main", a)[0], a @ weight)


@pytest.mark.parametrize("path", sorted(TESTS.glob("models/*.mlir")), ids=lambda path: path.stem)
def test_exports_keep_every_bit(path):
    module, sample = padfold.load(path), np.load(path.with_suffix(".in0.npy"))
    before = padfold.run(module, sample, exact=True)
    report = padfold.rewrite(module, [PackMatmuls(target="avx512bf16")], verify="strict")
    assert report.applied["tile_product"] + report.applied["widen_product"]
    assert_same(padfold.run(padfold.parse(str(module)), sample, exact=True, undefined=1), before)


def test_a_parameter_is_stored_packed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    weight = np.arange(18, dtype=np.float32).reshape(3, 6)
    save_file({"v": weight}, "in.safetensors")
    text = (TESTS / "rewrites/pack/weight_in_a_global.mlir").read_text()
    Path("in.mlir").write_text(re.sub("dense<.*?>", '#flow.parameter.named<"model"::"v">', text))
    files = ["--parameters", "in.safetensors", "--parameters-out", "out.safetensors"]
    assert main(["opt", "in.mlir", "--pack-matmuls=tiles=4,4,1", *files, "-o", "out.mlir"]) == 0
    (stored,) = load_file("out.safetensors").values()
    tiles = np.pad(weight, [(0, 0), (0, 2)]).reshape(3, 2, 4, 1).transpose(1, 0, 2, 3)
    assert_same([stored], [tiles])
    assert len(padfold.load("out.mlir").walk("linalg.pack")) == 1
