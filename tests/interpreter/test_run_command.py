"""`padfold run`: its files, its printing and its refusals."""

import ml_dtypes
import numpy as np
import pytest

from padfold.cli import main

MODEL = """
func.func @scale(%x: tensor<?xbf16>, %by: i32) -> (tensor<?xbf16>, i32) {
  %twice = arith.addf %x, %x : tensor<?xbf16>
  %one = arith.divsi %by, %by : i32
  return %twice, %one : tensor<?xbf16>, i32
}"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.mlir").write_text(MODEL)
    np.save("x.npy", np.array([1.5, -2], np.float32))
    np.save("raw.npy", np.array([1.5, -2], ml_dtypes.bfloat16))
    np.save("ints.npy", np.array([1, 2], np.int16))
    np.save("objects.npy", np.array([None]))
    (tmp_path / "cut.npy").write_bytes((tmp_path / "x.npy").read_bytes()[:-2])
    return tmp_path


@pytest.mark.parametrize("given", ["x.npy", "raw.npy", "[1.5, -2]"])
def test_small_floats_travel_as_f32(given):
    outputs = ["--output", "résultat", "--output", "b.npy"]
    assert main(["run", "m.mlir", "--input", given, "--input", "-3", *outputs]) == 0
    assert np.load("résultat").tobytes() == np.array([3, -4], np.float32).tobytes()
    assert np.load("b.npy") == 1


def test_results_are_printed_without_output(capsys):
    assert main(["run", "m.mlir", "--entry", "scale", "--input", "x.npy", "--input", "3"]) == 0
    assert capsys.readouterr().out == "result 0: tensor<2xbf16>\n[ 3., -4.]\nresult 1: i32\n1\n"


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("--input x.npy --input 0 --output b.npy", 1, "m.mlir:4:"),
        ("--input x.npy --output b.npy", 1, "argument 1 (%by) is missing"),
        ("--input ints.npy --input 1 --output b.npy", 1, "its dtype is int16"),
        ("--input absent.npy --input 1 --output b.npy", 1, "cannot read absent.npy"),
        ("--input cut.npy --input 1 --output b.npy", 1, "cut.npy is not a .npy file"),
        ("--input objects.npy --input 1 --output b.npy", 1, "objects.npy is not a .npy file"),
        ("--input m.mlir --input 1 --output b.npy", 1, "m.mlir is not a .npy file"),
        ("--input x.npy --input 1", 1, "one --output per result"),
        ("--input x.npy --input 1 --output absent/b.npy", 1, "cannot write absent/b.npy"),
        ("--input x.npy --input 1 --output m.mlir", 2, "would overwrite"),
        ("--entry other --output b.npy", 1, "no function @other"),
    ],
)
def test_a_refusal_writes_nothing(words, status, message, folder, capsys):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert main(["run", "m.mlir", "--output", "a.npy", *words.split()]) == status
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
