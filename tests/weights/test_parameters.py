"""External parameters. IREE compiles and runs each model, before and after."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from iree.runtime import SplatValue, save_archive_file
from safetensors.numpy import load_file, save_file
from support.checkpoints import command, contents

import padfold
from padfold.errors import ArgumentError, OptionError
from padfold.outputs import Outputs
from padfold.parameters import Parameters

EXAMPLES = Path(__file__).parents[2] / "examples"
W = np.arange(6, dtype=np.float32).reshape(2, 3)
NAMED = '#flow.parameter.named<"m"::"w"> : tensor<2x3xf32>'
TRANSPOSE = """\
{head}
func.func @main() -> tensor<3x2xf32> {{
  %w = {source}
  %e = tensor.empty() : tensor<3x2xf32>
  %t = linalg.transpose ins(%w : tensor<2x3xf32>) outs(%e : tensor<3x2xf32>) permutation = [1, 0]
  return %t : tensor<3x2xf32>
}}
"""
LOAD = "util.global.load @w : tensor<2x3xf32>"
MODEL = TRANSPOSE.format(head=f"util.global private @w = {NAMED}", source=LOAD)
FLAGS = ["opt", "in.mlir", "-o", "out.mlir", "--fold-constants"]
FILES = ["--parameters=in.safetensors", "--parameters-out=out.safetensors"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_file({"w": W, "unrelated": W + 1}, "in.safetensors", {"format": "pt"})
    Path("in.mlir").write_text(MODEL)


def iree(model, *parameters, inputs=(), results=1):
    tools = Path(sys.executable).parent
    target = ["--iree-hal-target-device=local", "--iree-hal-local-target-device-backends=vmvx"]
    subprocess.run([tools / "iree-compile", model, *target, "-o", "model.vmfb"], check=True)
    run = [tools / "iree-run-module", "--module=model.vmfb", "--function=main"]
    run += [f"--parameters={file}" for file in parameters]
    run += [f"--input=@{file}" for file in inputs]
    subprocess.run([*run, *(f"--output=@{n}.npy" for n in range(results))], check=True)
    return [np.load(f"{n}.npy") for n in range(results)]


def fold(text, files="in.safetensors", **options):
    module = padfold.parse(text)
    parameters = Parameters(module, files)
    padfold.rewrite(module, [padfold.passes.FoldConstants()])
    parameters.save("out.safetensors", **options)
    module.verify()
    return str(module), load_file("out.safetensors")


def test_a_folded_parameter_takes_the_place_of_the_old_one():
    command(*FLAGS, *FILES)
    np.testing.assert_equal(load_file("out.safetensors"), {"w.3x2": W.T, "unrelated": W + 1})
    assert b'{"format":"pt"}' in Path("out.safetensors").read_bytes()
    assert Path("out.mlir").read_text().count("parameter.named") == 1
    np.testing.assert_equal(iree("out.mlir", "m=out.safetensors"), [W.T])


def test_scopes_offsets_and_types_as_iree_reads_them():
    Path("in.mlir").write_text("""\
util.global private @a = #stream.parameter.named<"m"::"w", {offset = 8 : i64}> : tensor<4xf32>
util.global private @b = #flow.parameter.named<"b"> : tensor<4xi1>
util.global private @q = #flow.parameter.named<"q"> : tensor<4xi4>
func.func @main() -> (tensor<2xf32>, tensor<2xi1>, tensor<2xf32>) {
  %a = util.global.load immutable @a : tensor<4xf32>
  %b = util.global.load @b : tensor<4xi1>
  %c = flow.tensor.constant #flow.parameter.named<"é c"> : tensor<6xf32>
  %0 = tensor.extract_slice %a[1] [2] [1] : tensor<4xf32> to tensor<2xf32>
  %1 = tensor.extract_slice %b[1] [2] [1] : tensor<4xi1> to tensor<2xi1>
  %2 = tensor.extract_slice %c[1] [2] [1] : tensor<6xf32> to tensor<2xf32>
  return %0, %1, %2 : tensor<2xf32>, tensor<2xi1>, tensor<2xf32>
}""", "utf-8")  # fmt: skip
    tensors = {"b": np.array([0, 0, 1, 0], bool), "q": np.uint8([1, 2]), "é c": W + 1}
    save_file(tensors, "b.safetensors")
    before, after = ["m=in.safetensors", "b.safetensors"], ["m=m2.safetensors", "b2.safetensors"]
    files = [f"--parameters={file}" for file in before] + [f"--parameters-out={f}" for f in after]
    command(*FLAGS, *files)
    assert "extract_slice" not in Path("out.mlir").read_text()
    assert load_file("b2.safetensors").keys() == {"é c.2", "q"}
    assert load_file("m2.safetensors").keys() == {"w.2", "unrelated"}
    np.testing.assert_equal(
        iree("out.mlir", *after, results=3), iree("in.mlir", *before, results=3)
    )


def test_exported_blobs_then_padding_give_the_same_answer():
    source, inputs = EXAMPLES / "tiny_block.mlir", [EXAMPLES / "tiny_block.in0.npy"]
    command("opt", source, "--export-resources", "--parameters-out=m=a.safetensors", "-o", "a.mlir")
    files = ["--parameters=a.safetensors", "--parameters-out=b.safetensors"]
    command("opt", "a.mlir", "--pad-to-multiple=32", *files, "-o", "b.mlir")
    assert load_file("a.safetensors").keys() != load_file("b.safetensors").keys()
    for name in "ab":
        assert "dense_resource" not in Path(f"{name}.mlir").read_text()
        [result] = iree(f"{name}.mlir", f"m={name}.safetensors", inputs=inputs)
        np.testing.assert_allclose(result, np.load(EXAMPLES / "tiny_block.ref.npy"), atol=1e-4)


def blob_model(type, raw, key="w"):
    """Adds the blob, as f32, to its argument."""
    widen = {"f64": "truncf", "f16": "extf", "bf16": "extf", "i1": "uitofp"}.get(type, "sitofp")
    return f"""\
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {{
  %w = arith.constant dense_resource<{key}> : tensor<2x{type}>
  %n = arith.{widen} %w : tensor<2x{type}> to tensor<2xf32>
  %y = arith.addf %x, %n : tensor<2xf32>
  return %y : tensor<2xf32>
}}
{{-# dialect_resources: {{builtin: {{{key}: "0x08000000{raw.tobytes().hex()}"}}}} #-}}"""


@pytest.mark.parametrize(
    ("type", "values", "key", "exported"),
    [
        ("f64", np.float64([1, 2]), "w", False),
        ("i64", np.int64([1, 2]), r'"a\22b\5Cc\0A"', True),
        ("i1", np.bool([0, 1]), "w", True),
    ],
)
def test_iree_reads_back_what_is_exported(type, values, key, exported):
    Path("in.mlir").write_text(blob_model(type, values, key))
    command("opt", "in.mlir", "--export-resources", FILES[1], "-o", "out.mlir")
    assert bool(load_file("out.safetensors")) == exported
    np.save("x.npy", np.float32([10, 20]))
    result = iree("out.mlir", *["out.safetensors"][:exported], inputs=["x.npy"])
    np.testing.assert_equal(result, [values + np.float32([10, 20])])


def test_archives_work_as_safetensors_files_do():
    save_archive_file({"w": W, "unrelated": W + 1}, "in.irpa")
    command(*FLAGS, "--parameters=in.irpa", "--parameters-out=out.irpa")
    assert "linalg.transpose" not in Path("out.mlir").read_text()
    np.testing.assert_equal(iree("out.mlir", "m=out.irpa"), [W.T])


@pytest.mark.parametrize("pattern", [np.uint8(7), np.float32(1.5), np.complex64(1 + 2j)])
def test_a_splat_of_an_archive_reads_as_its_bytes(pattern):
    save_archive_file({"w": SplatValue(np.array([pattern]), 24 // pattern.itemsize)}, "in.irpa")
    text, tensors = fold(MODEL, "in.irpa")
    expected = np.resize(pattern, 24 // pattern.itemsize).view(np.float32).reshape(2, 3).T
    [folded] = tensors.values() or padfold.run(padfold.parse(text))
    np.testing.assert_equal(folded, expected)


def test_a_key_that_iree_cannot_find_in_safetensors_is_refused():
    save_archive_file({'a"b': W}, "in.irpa")
    text = "util.global public @w = " + NAMED.replace('"w"', r'"a\22b"')
    with pytest.raises(ArgumentError, match=r"cannot find the key .* write an \.irpa"):
        fold(text, "in.irpa")


def test_tensors_lie_where_iree_can_use_them_in_place():
    tensors = {"a": np.zeros(3, "f8"), "b": np.zeros(64, "u1"), "c": np.zeros(16, "f4")}
    save_file({"w": W, **tensors}, "in.safetensors")
    fold(MODEL)
    raw = Path("out.safetensors").read_bytes()
    base = 8 + int.from_bytes(raw[:8], "little")
    header = json.loads(raw[8:base])
    assert [(base + header[key]["data_offsets"][0]) % 64 for key in "bc"] == [0, 0]


@pytest.mark.parametrize(
    ("given", "written"),
    [
        ("in.safetensors", "in.safetensors"),
        ("in.safetensors", "link.safetensors"),
        ("link.safetensors", "in.safetensors"),
        ("in.index.json", "in.safetensors"),
    ],
)
def test_the_input_model_keeps_its_parameters(given, written):
    Path("link.safetensors").symlink_to("in.safetensors")
    Path("in.index.json").write_text('{"weight_map": {"w": "in.safetensors"}}')
    before = contents(Path())
    flags = [f"--parameters={given}", f"--parameters-out={written}"]
    assert "would overwrite the input" in command(*FLAGS, *flags, status=2).stderr
    with pytest.raises(OptionError, match="would overwrite the input"):
        Parameters(padfold.load("in.mlir"), given).save(written)
    assert contents(Path()) == before


@pytest.mark.parametrize("by_command", [True, False])
def test_a_model_and_its_parameters_are_rewritten_in_place_together(by_command):
    command(*FLAGS, *FILES)
    if by_command:
        files = ["--parameters=in.safetensors", "--parameters-out=in.safetensors"]
        command("opt", "in.mlir", "-o", "in.mlir", "--fold-constants", *files)
    else:
        parameters = Parameters(module := padfold.load("in.mlir"), "in.safetensors")
        padfold.rewrite(module, [padfold.passes.FoldConstants()])
        parameters.save("in.safetensors", overwrite=True)
        module.save("in.mlir")
    np.testing.assert_equal(load_file("in.safetensors"), {"w.3x2": W.T, "unrelated": W + 1})
    assert Path("in.mlir").read_text() == Path("out.mlir").read_text()


@pytest.mark.parametrize("held", ["out.mlir", "out.safetensors"])
def test_a_run_is_refused_while_another_holds_one_of_its_outputs(held):
    before = contents(Path())
    with Outputs([held], is_exclusive=True):
        assert f"{held}: another padfold run" in command(*FLAGS, *FILES, status=1).stderr
    assert contents(Path()) == before


@pytest.mark.parametrize(
    "head",
    [
        f"util.global private mutable @w = {NAMED}",
        f"util.global private @w = {NAMED}\n"
        "func.func @f() {\n  %p = util.global.address @w : !util.ptr<tensor<2x3xf32>>\n  return\n}",
        f"util.global private @w = {NAMED.replace('>', ', {future = 1}>', 1)}",
    ],
    ids=["mutable", "address taken", "unknown configuration"],
)
def test_what_might_not_be_constant_is_left(head):
    text, tensors = fold(TRANSPOSE.format(head=head, source=LOAD))
    assert "linalg.transpose" in text
    np.testing.assert_equal(tensors, load_file("in.safetensors"))


@pytest.mark.parametrize(
    "head",
    [
        f"util.global public @w = {NAMED}",
        f"util.global private @w = {NAMED}\nutil.global private mutable @state = {NAMED}",
    ],
    ids=["public", "shared key"],
)
def test_a_key_that_is_still_named_stays(head):
    _, tensors = fold(TRANSPOSE.format(head=head, source=LOAD))
    np.testing.assert_equal(tensors, {"w": W, "w.3x2": W.T, "unrelated": W + 1})


def test_a_new_key_never_takes_an_old_one():
    save_file({"w": W, "w.3x2": W}, "in.safetensors")
    text, tensors = fold(MODEL)
    assert np.array_equal(tensors.pop("w.3x2"), W)
    [(key, folded)] = tensors.items()
    assert f'"{key}"' in text
    assert np.array_equal(folded, W.T)


@pytest.mark.parametrize("resources", [False, True])
def test_blobs_move_only_on_request(resources):
    own = "util.global private @own = dense_resource<blob> : tensor<2xi8>"
    blobs = '{-# dialect_resources: { builtin: { blob: "0x010000000708" } } #-}'
    text, tensors = fold(f"{own}\n{MODEL}{blobs}", resources=resources)
    assert ("dense_resource" in text) != resources
    np.testing.assert_equal(tensors.get("blob"), [7, 8] if resources else None)


@pytest.mark.parametrize(
    ("tensors", "cause"),
    [
        ({"w1": W}, "no given file holds it; did you mean w1"),
        ({"w": W.astype(np.float16)}, r"holds F16 \[2, 3\]"),
        ({"w": W.reshape(3, 2)}, r"holds F32 \[3, 2\]"),
    ],
)
def test_the_wrong_file_is_refused(tensors, cause):
    save_file(tensors, "in.safetensors")
    with pytest.raises(ArgumentError, match=f"<string>:1:1: error: parameter w: .*{cause}"):
        fold(MODEL)


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        ([*FILES, "-o", "missing/out.mlir"], 1),
        ([FILES[0], "--parameters-out=missing/out.safetensors"], 1),
        (["--parameters=typo=in.safetensors", FILES[1]], 1),
        ([FILES[0]], 2),
        ([FILES[0], "--parameters-out=out.bin"], 2),
        ([FILES[0], "--parameters-out=in.mlir"], 2),
        ([FILES[0], "--parameters-out=other=out.safetensors"], 2),
    ],
)
def test_a_failure_changes_neither_file(flags, status):
    Path("out.mlir").write_text("old")
    Path("out.safetensors").write_text("old")
    before = contents(Path())
    command(*FLAGS, *flags, status=status)
    assert contents(Path()) == before
