"""Where `padfold weights` puts its output: shards, folders, archives, and beside other runs."""

import json
import os
import re
from pathlib import Path

import iree.runtime as runtime
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from support.checkpoints import INDEX, command, contents, write_sharded

from padfold.errors import FileError, OptionError
from padfold.weights import Drop, Pad, PadToMultiple, Rename, Rule, Stack, Transpose, rewrite

A = np.arange(24, dtype=np.float32).reshape(4, 6)
TENSORS = {"a0": A, "a1": A + 1, "big": np.tile(A, (3, 1)), "z": np.int8([1, 2])}
TURN = [Rule("a*", [Transpose([1, 0])])]
TURNED = TENSORS | {"a0": A.T, "a1": A.T + 1}


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("in")
    save_file(TENSORS, "in/model.safetensors", {"format": "pt"})
    Path("in/config.json").write_text('{"vocab_size": 12}')
    Path("in/pytorch_model.bin").write_text("the same weights")


def indexed(path):
    places = json.loads(Path(path).read_text())["weight_map"]
    return {name: load_file(Path(path).with_name(file))[name] for name, file in places.items()}


def test_a_folder_gets_the_side_files():
    said = command("weights", "in", "-o", "out", "--match=a*", "--transpose=1,0").stderr
    assert contents(Path("out")).keys() == {"config.json", "model.safetensors"}
    assert contents(Path("out"))["config.json"] == contents(Path("in"))["config.json"]
    assert re.fullmatch("warning: left out other weights.*: pytorch_model.bin\n", said)


def test_a_size_that_the_config_states_points_to_align():
    notes = []
    rewrite("in", None, [Rule("big", [PadToMultiple([8, 1])])], warn=notes.append)
    (note,) = notes
    assert "vocab_size = 12" in note
    assert "padfold align" in note
    rewrite("in", None, [Rule("a0", [Pad([0, 0], [1, 0])])], warn=notes.append)
    assert notes == [note]
    steps = [PadToMultiple([8, 1]), Rename("model.{0}")]
    rewrite("in", None, [Rule("big", steps)], warn=notes.append)
    assert notes == [note, note]


def test_a_model_folder_stands_for_the_checkpoint_that_transformers_loads():
    rewrite("in", "expected", TURN)
    rewrite("in", f"in/{INDEX}", [Rule("*", [Rename("old.{0}")])])
    rewrite("in/model.safetensors", "in/consolidated.safetensors", [Rule("big", [Drop()])])
    said = command("weights", "in", "-o", "out", "--match=a*", "--transpose=1,0").stderr
    assert contents(Path("out")) == contents(Path("expected"))
    assert "consolidated.safetensors" in said


def test_one_file_becomes_an_index_and_a_shard():
    rewrite("in/model.safetensors", "x.index.json", TURN)
    assert sorted(os.listdir()) == [
        ".padfold",
        "in",
        "x-00001-of-00001.safetensors",
        "x.index.json",
    ]
    np.testing.assert_equal(indexed("x.index.json"), TURNED)


def test_shards_are_cut_and_merged_again():
    rewrite("in", "out", [], max_shard_size="0.2KB")
    shards = [list(load_file(path)) for path in sorted(Path("out").glob("*.safetensors"))]
    assert shards == [["a0", "a1"], ["big"], ["z"]]
    np.testing.assert_equal(indexed(f"out/{INDEX}"), TENSORS)
    rewrite("out", "one", [], max_shard_size="1GiB")
    assert contents(Path("one")).items() < contents(Path("in")).items()
    rewrite("in", "out", [])
    assert contents(Path("out")) == contents(Path("one"))


@pytest.mark.parametrize("size", ["5 bananas", "0", "-1GB", "0.1"])
def test_a_bad_shard_size(size):
    with pytest.raises(OptionError, match="such as 5GB"):
        rewrite("in", "out", [], max_shard_size=size)


def test_a_link_to_the_input_does_not_hide_the_new_index():
    os.mkdir("out")
    os.symlink("../in/model.safetensors", "out/model.safetensors")
    rewrite("in", "out", TURN, max_shard_size=200, overwrite=True)
    assert not os.path.lexists("out/model.safetensors")
    np.testing.assert_equal(load_file("in/model.safetensors"), TENSORS)


def archive(path):
    index = runtime.ParameterIndex()
    index.load(str(path))
    return {
        key: runtime.parameter_index_entry_as_numpy_ndarray(e).copy() for key, e in index.items()
    }


def test_archives_work_where_safetensors_does():
    rewrite("in", "model.irpa", TURN)
    np.testing.assert_equal(archive("model.irpa"), TURNED)
    rewrite("model.irpa", "cut", [Rule("a*", [Stack("a")])], max_shard_size=200)
    first = archive("cut/model-00001-of-00003.irpa")
    np.testing.assert_equal(first, {"a": np.stack([A.T, A.T + 1])})
    rewrite("cut", "x.safetensors.index.json", [])
    expected = first | {"big": TENSORS["big"], "z": TENSORS["z"]}
    np.testing.assert_equal(indexed("x.safetensors.index.json"), expected)
    rewrite("model.irpa", "back.safetensors", TURN)
    assert Path("back.safetensors").read_bytes() == Path("in/model.safetensors").read_bytes()


@pytest.mark.parametrize(("source", "output"), [("in", "out/model.safetensors"), ("shards", "out")])
def test_a_second_run_is_refused_only_for_the_same_files(source, output):
    write_sharded(Path("shards"), {"a0": A}, {"a1": A + 1})
    os.mkdir("out")
    outcomes = []

    def meanwhile(*_):
        if not outcomes:
            with pytest.raises(FileError, match="another padfold run") as refusal:
                rewrite(source, output, [])
            outcomes.append(refusal)
            rewrite("in", "out/other.safetensors", [])

    rewrite(source, output, TURN, progress=meanwhile)
    np.testing.assert_equal(load_file("out/other.safetensors"), TENSORS)
    written = indexed(f"out/{INDEX}") if source == "shards" else load_file(output)
    np.testing.assert_equal(written["a1"], A.T + 1)
    assert not [name for name in os.listdir("out") if name.startswith(".padfold-")]
