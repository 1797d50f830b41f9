"""MLIR bytecode in and out, wherever text works."""

import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from iree.compiler.tools.binaries import find_tool
from support import assert_same
from support.mlir import MLIR_22, generic_form

import padfold
from padfold.cli import main

MODELS = Path(__file__).with_name("models")
MODEL = MODELS / "tiny_cnn.mlir"
MAGIC = b"ML\xefR"


def iree_opt(*words):
    return subprocess.run([find_tool("iree-opt"), *words], capture_output=True, check=True).stdout


@pytest.fixture(scope="module")
def code():
    return iree_opt(MODEL, "--emit-bytecode")


def test_a_pass_gives_the_same_program_in_either_format(code, tmp_path):
    source, binary, text = (tmp_path / name for name in ("in.mlirbc", "out.mlirbc", "out.mlir"))
    source.write_bytes(code)
    assert main(["opt", str(source), "--pad-to-multiple=8", "-o", str(binary)]) == 0
    assert main(["opt", str(MODEL), "--pad-to-multiple=8", "-o", str(text)]) == 0
    assert binary.read_bytes().startswith(MAGIC)
    assert generic_form(iree_opt(binary).decode()) == generic_form(text.read_text())
    assert sorted(tmp_path.iterdir()) == [source, text, binary]


def test_the_content_tells_the_format_of_an_input(code, tmp_path):
    (tmp_path / "-model é.bin").write_bytes(code)
    given = np.load(MODELS / "tiny_cnn.in0.npy")
    module = padfold.load(tmp_path / "-model é.bin")
    assert_same(padfold.run(module, given), padfold.run(padfold.load(MODEL), given))


def test_bytecode_comes_through_a_pipe(code):
    done = subprocess.run([sys.executable, "-m", "padfold", "opt"], input=code, capture_output=True)
    assert done.returncode == 0
    assert padfold.parse(done.stdout).walk("linalg.conv_2d_nchw_fchw")


def test_the_library_saves_by_the_suffix_and_can_save_over_its_input(code, tmp_path):
    path = tmp_path / "model.mlirbc"
    path.write_bytes(code)
    padfold.load(path).save(path)
    assert path.read_bytes().startswith(MAGIC)
    assert padfold.check(MODEL, path).verdict == "proved"


def test_a_damaged_file_is_named(code, tmp_path, capfd):
    (tmp_path / "cut.mlirbc").write_bytes(code[: len(code) // 2])
    assert main(["opt", str(tmp_path / "cut.mlirbc"), "-o", str(tmp_path / "out.mlir")]) == 1
    assert "cut.mlirbc:1:1: error: iree-opt cannot read this bytecode" in capfd.readouterr().err
    assert not (tmp_path / "out.mlir").exists()


@pytest.mark.parametrize("has_iree", [True, False])
def test_the_error_gives_a_command_that_works(tmp_path, monkeypatch, has_iree):
    monkeypatch.chdir(tmp_path)
    Path("my model.mlir").write_text("the user's own")
    subprocess.run([MLIR_22, MODEL, "--emit-bytecode", "-o", "my model.mlirbc"], check=True)
    if has_iree:
        # Whether IREE reads another version's bytecode changes from release to release.
        monkeypatch.setattr("padfold.bytecode._convert", lambda *_: "unknown version")
    else:
        monkeypatch.setitem(sys.modules, "iree.compiler.tools", None)
    with pytest.raises(padfold.Error, match=r"tool of MLIR 22\.[\d.]+: mlir-opt ") as caught:
        padfold.load("my model.mlirbc")
    _, *words = shlex.split(caught.value.message.rpartition(": ")[2])
    subprocess.run([MLIR_22, *words], check=True)
    assert generic_form(padfold.load(words[-1]).text()) == generic_form(MODEL.read_text())
    assert Path("my model.mlir").read_text() == "the user's own"


def test_what_iree_refuses_leaves_the_old_output(tmp_path):
    path = tmp_path / "out.mlirbc"
    path.write_text("old")
    module = padfold.parse("func.func @f() {\n  mine.in_custom_form\n  return\n}")
    with pytest.raises(padfold.Error, match=r"iree-opt refuses it: .*mine"):
        module.save(path)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]


def test_without_iree_the_error_names_the_extra(code, tmp_path, monkeypatch):
    (tmp_path / "in.mlirbc").write_bytes(code)
    monkeypatch.setitem(sys.modules, "iree.compiler.tools", None)
    with pytest.raises(padfold.FileError, match=r"padfold\[iree\]"):
        padfold.load(tmp_path / "in.mlirbc")
    with pytest.raises(padfold.FileError, match=r"padfold\[iree\]"):
        padfold.load(MODEL).save(tmp_path / "out.mlirbc")
