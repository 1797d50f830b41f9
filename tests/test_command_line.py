"""What every command does with odd names: after `--`, and on a terminal that cannot show them."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file
from support.checkpoints import command
from support.models import model

from padfold.cli import main

MODEL = 'func.func @"模"() -> i8 {\n %c = arith.constant 7 : i8\n return %c : i8\n}'


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", ["-m.mlir", "--cse", "--help", "-o"])
@pytest.mark.parametrize(
    ("words", "shown"),
    [
        ("opt", "constant 7"),
        ("run", "7"),
        ("check plain", "proved"),
        ("batch --out-dir=o", "files"),
    ],
)
def test_two_dashes_end_the_options(capfd, words, shown, name):
    for path in (name, "plain"):
        Path(path).write_text(MODEL, "utf-8")
    assert main([*words.split(), "--", name]) == 0
    out = capfd.readouterr().out
    assert (shown in out, "usage" in out) == (True, False)


def test_two_dashes_before_a_checkpoint(capfd):
    model("-a", 1)
    assert main(["weights", "--match", "wte.*", "--dry-run", "--", "-a"]) == 0
    assert main(["align", "--dry-run", "--", "-a"]) == 0
    assert main(["opt", "--", "a", "--cse"]) == 2
    assert main(["opt", "-o", "--", "a"]) == 2
    out, errors = capfd.readouterr()
    assert ("wte.weight" in out, "vocab_size" in out) == (True, True)
    assert "unrecognized arguments: --cse" in errors
    assert "expected one argument" in errors


def test_a_terminal_that_is_not_utf_8():
    env = os.environ | {"PYTHONIOENCODING": "cp1252"}
    save_file({"模": np.ones(1, np.float32)}, "m.safetensors")
    Path("m.mlir").write_text(MODEL, "utf-8")
    assert "\\u6a21" in command("weights", "m.safetensors", "--dry-run", env=env).stdout
    assert command("check", "m.mlir", "m.mlir", env=env).stdout.startswith("proved")


def test_a_name_that_the_locale_cannot_spell():
    env = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    Path("m.index.json").write_text(json.dumps({"weight_map": {"w": "模.safetensors"}}))
    said = command("weights", "m.index.json", "--dry-run", env=env, status=1).stderr
    assert "cannot be spelled in the encoding ascii" in said
