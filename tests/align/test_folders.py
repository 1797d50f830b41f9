"""`padfold align` on folders as users have them: what it copies, leaves, removes and refuses."""

import json
import os
import re
from pathlib import Path

import numpy as np
import pytest
from align.tiny_models import read_model, seeded, stored, write_model
from support.checkpoints import INDEX, command, contents

from padfold.align import align
from padfold.errors import ArgumentError, FileError, OptionError, ParseError
from padfold.outputs import Outputs
from padfold.weights import rewrite

EXAMPLES = Path(__file__).parents[2] / "examples"
LLAMA = stored("llama")
NORM = "model.layers.0.mlp.sub_norm.weight"


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_model(Path("in"), LLAMA)


def add_files(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"the file {name}")


def test_a_dry_run_shows_each_axis_and_the_growth():
    shown = command("align", "in", "-o", "out", "--tensor-parallel=4", "--dry-run").stdout
    for row in ("vocab_size 37 40 +8.11%", "intermediate_size 20 20 -", "num_key_value_heads 3 4"):
        assert row in " ".join(shown.split())
    assert re.search(r"bytes of weights .*\+\d+\.\d\d%", shown)
    assert os.listdir() == ["in"]


def test_side_files_are_copied_and_stale_weights_are_not(model):
    copied = ["tokenizer.model", ".gitattributes", "templates/é.jinja"]
    copied += ["2_Dense/pytorch_model.bin"]
    stale = ["pytorch_model.bin", "pytorch_model.bin.index.json", "consolidated.safetensors"]
    add_files(model, *copied, *stale, "onnx/model.onnx", "onnx/config.json", ".git/HEAD")
    (model / "modules.json").write_text('[{"path": ""}, {"path": "2_Dense"}]')
    for _ in range(2):
        said = command("align", "in", "-o", "in/out", "--vocab=64").stderr
    before, after = contents(model), contents(model / "out")
    assert after.keys() == {*copied, "modules.json", "config.json", "model.safetensors"}
    assert all(after[name] == before[name] for name in copied)
    assert all(name in said for name in (*stale, "onnx/"))


def test_links_into_a_cache_are_read_and_never_written_through(model):
    for folder in ("snapshot", "out"):
        os.mkdir(folder)
        for name in os.listdir(model):
            os.symlink(f"../in/{name}", f"{folder}/{name}")
    before = contents(model)
    align("snapshot", "out", vocab=64, overwrite=True)
    assert contents(model) == before
    assert read_model(Path("out"))[1]["lm_head.weight"].shape == (64, 24)


def test_an_output_that_the_input_links_to_is_refused(model):
    os.mkdir("links")
    for name in os.listdir(model):
        os.symlink(f"../in/{name}", f"links/{name}")
    before = contents(model)
    with pytest.raises(OptionError, match="would overwrite the input"):
        align("links", "in", vocab=64)
    assert contents(model) == before


def test_no_stale_shard_is_left_and_no_other_file_is_harmed():
    rewrite("in", "three", [], max_shard_size="8KB")
    rewrite("in", "two", [], max_shard_size="14KB")
    others = ["notes.txt", "vae.safetensors", "other-00001-of-00002.safetensors"]
    add_files(Path("out"), *others, "model-00009-of-00009.safetensors")
    for source in ("three", "two", "in", "three"):
        align(source, "out", mlp=16, overwrite=not Path("out/config.json").exists())
        assert contents(Path("out")).keys() == {*contents(source), *others}
    listing = json.loads(Path("out", INDEX).read_text())
    assert listing["metadata"]["total_size"] == align("in", None, mlp=16).new_bytes


@pytest.mark.parametrize("vocab", [37, 64])
def test_a_config_as_windows_saves_it(model, vocab):
    text = json.dumps(LLAMA["config"] | {"note": "größe"}, indent=1, ensure_ascii=False)
    (model / "config.json").write_text(text, "utf-8-sig", newline="\r\n")
    align("in", "out", vocab=vocab)
    assert read_model(Path("out"))[0] == LLAMA["config"] | {"note": "größe", "vocab_size": vocab}


def test_a_tied_table_stored_twice_stays_tied(model):
    table = np.float16(seeded({"table": [37, 24]})["table"])
    write_model(model, LLAMA, dict.fromkeys(["lm_head.weight", "model.embed_tokens.weight"], table))
    align("in", "out", vocab=64)
    tensors = read_model(Path("out"))[1]
    expected = np.concatenate([table, np.float16([table.mean(0, np.float64)] * 27)])
    for name in ("lm_head.weight", "model.embed_tokens.weight"):
        np.testing.assert_array_equal(tensors[name], expected, strict=True)


@pytest.mark.parametrize(
    ("kind", "config", "tensors", "asked", "message"),
    [
        ("llama", {"model_type": "lama"}, {}, {}, "'lama' is unknown.*did you mean llama"),
        ("llama", {"quantization_config": {"bits": 4}}, {}, {}, "quantised"),
        ("llama", {}, {"lm_head.weight": np.ones((37, 24), "i1")}, {}, "I8, so it is quantised"),
        ("llama", {}, {"lm_head.qweight": np.ones(2, "i4")}, {}, "is quantised"),
        ("llama", {}, {NORM: np.ones(20, "f4")}, {}, "does not explain the tensor.*sub_norm"),
        ("llama", {"vocab_size": 36}, {}, {}, r"shape \[37, 24\], but .* make it \[36, 24\]"),
        ("llama", {}, {}, {"heads": 5}, "divides hidden_size, 24.* works is --heads 4$"),
        ("llama", {}, {}, {"mlp": 1024}, "group of 32 without a real channel.* --mlp 512$"),
        ("llama", {}, {}, {"mlp": 64, "group_size": 2}, "without a real channel.* --mlp 32$"),
        ("gpt2", {}, {}, {"tensor_parallel": 8}, "must stay 6.* works is --tensor-parallel 6$"),
        ("bert", {}, {}, {"heads": 4, "vocab": 8}, "works is --vocab 8 --heads 3$"),
        ("phi3", {"rope_scaling": {"long_factor": [1, 1]}}, {}, {"heads": 4}, "long-rope"),
    ],
)
def test_what_cannot_be_exact_is_refused(model, kind, config, tensors, asked, message):
    write_model(model, stored(kind), tensors, **config)
    with pytest.raises(ArgumentError, match=message):
        align("in", "out", **asked)
    assert os.listdir() == ["in"]


def test_other_refusals(model):
    with pytest.raises(OptionError, match="overwrite the input"):
        align("in", "in/.", vocab=64)
    with pytest.raises(OptionError, match="goes to a folder"):
        align("in", "-", vocab=64)
    with pytest.raises(OptionError, match="name is empty"):
        rewrite("in", "", [])
    with pytest.raises(OptionError, match="--mlp takes a number from 1"):
        align("in", "out", mlp=0)
    os.mkdir("out")
    held = Outputs(["out/model.safetensors"], is_exclusive=True)
    with held, pytest.raises(FileError, match="another padfold run"):
        align("in", "out", vocab=64)
    os.rmdir("out")
    add_files(model, "adapter_config.json")
    with pytest.raises(ArgumentError, match="holds an adapter"):
        align("in", "out", vocab=64)
    assert os.listdir() == ["in"]


def describe(text):
    Path("own.toml").write_text(f'version = 1\nextends = "llama"\n{text}')
    return "own.toml"


def test_a_model_that_the_user_describes(model):
    extra = seeded({"model.layers.0.mlp.side.weight": [3, 40]})
    write_model(model, LLAMA, extra, model_type="own")
    own = describe('[tensors]\n"layers.#.mlp.side.weight" = "?, mlp * 2"')
    (note,) = align("in", "out", mlp=24, architecture=own).notes
    assert "side.weight is its input, so the new entries along mlp are zeros" in note
    for name, array in extra.items():
        expected = np.pad(array.reshape(3, 4, 10), [(0, 0), (0, 0), (0, 2)]).reshape(3, 48)
        np.testing.assert_array_equal(read_model(Path("out"))[1][name], expected)


def test_the_example_architecture(model):
    norms = {"model.layers.0.self_attn.q_norm.weight": [24], "model.norm.weight": [24]}
    write_model(model, stored("mistral") | {"shapes": norms}, model_type="own")
    assert align("in", None, architecture=EXAMPLES / "olmo2.toml", mlp=16).axes[1].new == 32
    with pytest.raises(ArgumentError, match=r"q_norm\.weight scales all of it"):
        align("in", None, architecture=EXAMPLES / "olmo2.toml", heads=4)


def test_the_example_recipe_gives_back_the_model(model):
    expected = read_model(model)[1]
    extra = {"model.layers.0.self_attn.rotary_emb.inv_freq": np.ones(2, "f4")}
    trained = {f"_orig_mod.{name}": array for name, array in (expected | extra).items()}
    write_model(Path("trained"), LLAMA | {"shapes": {}}, trained)
    rewrite("trained", "out", EXAMPLES / "recipe.toml")
    assert contents(Path("out")) == contents(model)


@pytest.mark.parametrize(
    ("config", "asked", "cause"),
    [
        ({"model_type": "bloom"}, {"heads": 4}, "ALiBi"),
        ({"attn_config": {"alibi": True}}, {"heads": 4}, "ALiBi"),
        ({"model_type": "olmo2"}, {"heads": 4}, "across all heads"),
        ({"model_type": "gemma3n_text"}, {"mlp": 16}, "statistics"),
        ({}, {"mlp": 16}, "sub_norm.weight scales all of it"),
    ],
)
def test_describing_an_inexact_axis_does_not_make_it_grow(model, config, asked, cause):
    write_model(model, LLAMA, {NORM: np.ones(20, "f4")}, **config)
    own = describe('[tensors]\n"layers.#.mlp.sub_norm.weight" = "mlp"')
    with pytest.raises(ArgumentError, match=cause):
        align("in", None, architecture=own, **asked)
    assert align("in", None, architecture=own, vocab=64, heads=3, mlp=10).axes[0].new == 64


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[tensors]\n"a.b" = "mpl, hidden"', "4:1: error: 'mpl' is neither.*did you mean mlp"),
        ('[tensors]\na.b = "mlp"', "a tensor is written as"),
        ('[tensors]\na = "mlp * heads"', "two sizes that grow"),
        ('[tensors]\na = "2 * vocab"', "a dimension of its own"),
        ("[sizes]\nwide = { default = 3 }", "4:1: error: the size wide needs the `key`"),
        ('[sizes]\nhidden = { default = "heads" }', "defined above"),
        ('[[fixed]]\naxis = "hidden"', "3:1: error: .*needs a `reason`"),
        ('[tensors]\na = "mlp -> hidden -> 2"', "more than one arrow"),
        ("prefix = 3", "did you mean prefixes"),
        ("tensors = [", "not valid TOML"),
    ],
)
def test_a_bad_architecture(text, message):
    with pytest.raises(ParseError, match=message):
        align("in", None, architecture=describe(text))


def test_the_command_imports_nothing_heavy():
    env = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}
    imports = command("align", "in", "-o", "out", "--tensor-parallel=4", env=env).stderr
    assert "tomllib" in imports
    assert not re.search(r"\| +(numpy|z3|rich|torch)$", imports, re.MULTILINE)
