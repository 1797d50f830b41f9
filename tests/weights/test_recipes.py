"""Recipes, and the flags of `padfold weights` that spell the same rules."""

import os
import re
from math import inf

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from support.checkpoints import command

from padfold.cli.weights import main
from padfold.errors import OptionError, ParseError
from padfold.weights import Pack, Pad, PadToMultiple, Reshape, Rule, Slice, Transpose, load_recipe

A = np.arange(15, dtype=np.float32).reshape(3, 5)
RECIPE = """\
version = 1
# Größe
[[rule]]
match = ["a", "b*"]
exclude = "*bias"
steps = [
  { transpose = [1, 0] },
  { pad = [[1, 2], 3], value = -inf },
  { pad_to_multiple = [4, 1] },
  { slice = ["1:-1:2", 0] },
  { reshape = [-1, 1] },
  { pack = [2], dims = [1], outer = [1, 0], value = 7 },
]
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_file({"a": A, "b": A + 1, "bias": A[0]}, "in.safetensors")


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_every_step_of_a_recipe(tmp_path, encoding, newline):
    (tmp_path / "r.toml").write_text(RECIPE, encoding, newline=newline)
    steps = [Transpose([1, 0]), Pad([1, 0], [2, 3], -inf), PadToMultiple([4, 1])]
    steps += [Slice([slice(1, -1, 2), 0]), Reshape([-1, 1]), Pack([2], [1], [1, 0], 7)]
    assert load_recipe("r.toml") == [Rule(["a", "b*"], steps, "*bias")]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version = 1", "", "1:1: error: a recipe starts with `version = 1`"),
        ("version = 1", "version = 2", "reads version 1, not 2"),
        ("[[rule]]", "[[rules]]", "did you mean rule?"),
        ("[[rule]]", "[rule]", "needs at least one [[rule]]"),
        ('"*bias"', "*bias", "5:11: error: not valid TOML"),
        ('"*bias"', "5", "3:1: error: rule 1: exclude must be a glob"),
        ('exclude = "*bias"', "transpose = [1, 0]", "transpose belongs in steps"),
        ("transpose", "transpos", "did you mean transpose?"),
        ("[1, 0] },\n  { pad", "[1, 0], pad", "each need a table of their own"),
        ("transpose = [1, 0]", "transpose = [1, 1]", "not a permutation"),
        ("[4, 1]", "[4, 0]", "must be from 1"),
        ("[4, 1]", "[4.0, 1]", "list of integers"),
        ("[4, 1]", "4", "takes a list"),
        ("value = 7", "vaule = 7", "did you mean value?"),
        ("value = 7", 'value = "seven"', "must be a number"),
        ("1:-1:2", "::-1", "a step must be positive"),
        ("1:-1:2", "1-2", "start:stop:step"),
    ],
)
def test_a_bad_recipe(tmp_path, old, new, message):
    (tmp_path / "r.toml").write_text(RECIPE.replace(old, new), "utf-8")
    with pytest.raises(ParseError, match=re.escape(message)):
        load_recipe("r.toml")


@pytest.mark.parametrize(
    ("flags", "changed"),
    [
        ("--match a --transpose 1,0", {"a": A.T}),
        ("--transpose 1,~0 --match a", {"a": A.T}),
        ("--match a --match b --transpose 1,0", {"a": A.T, "b": A.T + 1}),
        ("--exclude b* --reshape -1,3", {"a": A.reshape(5, 3)}),
        ("--match a --slice -2:,::2 --match bias --slice 3", {"a": A[-2:, ::2], "bias": A[0, 3]}),
        ("--match a --transpose 1,0 --pad 1:0,2", {"a": np.pad(A.T, [(1, 0), (0, 2)])}),
        ("--match bias --pad-value -inf --pad-to-multiple 6", {"bias": [*A[0], -inf]}),
        ("--match bias --pack 3~dims=0~value=9", {"bias": [[0, 1, 2], [3, 4, 9]]}),
    ],
)
def test_flags(flags, changed):
    words = [word.replace("~", " ") for word in flags.split()]
    assert main(["in.safetensors", "-o", "out.safetensors", *words]) == 0
    result = load_file("out.safetensors")
    for name, array in (load_file("in.safetensors") | changed).items():
        np.testing.assert_array_equal(result[name], np.float32(array), strict=True)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--match a", "has no step"),
        ("--transpose x", "takes integers"),
        ("--transpose 2,0", "not a permutation"),
        ("--transpose 1,0 --pad-value 1", "pads or packs"),
        ("--match bias --pad-to-multiple 6~4", "takes integers"),
        ("--pad -1,0", "must be from 0"),
        ("--pack 2~dims=0~dims=1", "twice"),
        ("--recipe out.safetensors", "overwrite the recipe"),
    ],
)
def test_bad_flags(flags, cause):
    words = [word.replace("~", " ") for word in flags.split()]
    with pytest.raises(OptionError, match=cause):
        main(["in.safetensors", "-o", "out.safetensors", *words])


def test_a_dry_run_prints_shapes_and_sizes(capsys):
    main(["in.safetensors", "-o", "out", "--match", "a", "--pad-to-multiple", "4,1", "--dry-run"])
    assert re.search(r"a +F32 +\[3, 5\] +\[4, 5\] +60 +80\n", capsys.readouterr().out)
    assert os.listdir() == ["in.safetensors"]


def test_a_misfit_points_at_its_rule(tmp_path):
    (tmp_path / "r.toml").write_text(RECIPE.replace('"*bias"', '"x"'), "utf-8")
    done = command("weights", "in.safetensors", "-o", "out", "--recipe", "r.toml", status=1)
    assert done.stderr.startswith("r.toml:3:1: error: rule 1 ('b*'): transpose does not fit bias")


def test_the_command_imports_nothing_heavy(tmp_path):
    (tmp_path / "r.toml").write_text(RECIPE, "utf-8")
    env = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}
    imports = command(
        "weights", "in.safetensors", "-o", "out", "--recipe", "r.toml", env=env
    ).stderr
    assert "tomllib" in imports
    assert not re.search(r"\| +(numpy|z3|rich)$", imports, re.MULTILINE)
