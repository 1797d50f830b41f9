"""A model's folder: padfold replaces its own earlier output whole, and no other file."""

import json
import os
import shutil
from pathlib import Path

import pytest
from support.checkpoints import INDEX, contents
from support.models import add, marks, model

from padfold import FileError
from padfold.weights import rewrite


def everything():
    return contents(".", records=True), sorted(Path().rglob("*"))


@pytest.mark.parametrize("shards", [0, 1, 2])
def test_another_model_is_refused_and_replaced_only_on_request(write, shards):
    model("a", 1)
    model("mine", 2, "tokenizer.json", ".env", "pytorch_model.bin", shards=shards)
    before = everything()
    assert "holds another model" in write("a", "mine", status=1)
    assert everything() == before
    said = write("a", "mine", "--overwrite")
    assert marks("mine") == {1}
    assert contents("mine").keys() == {*os.listdir("a"), ".env", "pytorch_model.bin"}
    assert "tokenizer.json" in said
    assert "beside the new model: .env, pytorch_model.bin\n" in said
    write("a", "mine")


@pytest.mark.parametrize("name", ["README.md", "pytorch_model.bin", "config.json", "x.gguf"])
def test_one_file_of_the_user_is_enough_to_refuse(write, name):
    model("a", 1, "README.md")
    add("out", name)
    before = everything()
    assert name in write("a", "out", status=1)
    assert everything() == before


@pytest.mark.parametrize(("old", "new"), [(0, 2), (2, 0), (2, 1)])
def test_an_earlier_output_is_replaced_whole(write, padfold, old, new):
    model("a", 1, "tokenizer.json", "templates/tools.jinja", shards=old)
    model("b", 2, shards=new)
    add("out", "notes.txt")
    padfold("weights", "a", "-o", "out")
    add("out", "mine.gguf")
    write("b", "out")
    assert marks("out") == {2}
    assert {*os.listdir("out")} == {*os.listdir("b"), "notes.txt", "mine.gguf", ".padfold"}
    assert len(os.listdir("out/.padfold")) == len(os.listdir("b"))


@pytest.mark.parametrize("change", ["tuned", "edited", "hidden"])
def test_what_the_user_made_of_an_output_is_not_lost(write, change):
    model("a", 1, "tokenizer.json")
    model("b", 2)
    write("a", "out")
    if change == "edited":
        add("out", "tokenizer.json", text="3")
    else:
        model("tuned", 3, shards=2 * (change == "tuned"))
        for file in Path("tuned").glob("*.safetensors"):
            shutil.copy(file, "out")
    # The sizes are the same, and the clock may not have moved yet.
    for file in Path("out").glob("tokenizer.json" if change == "edited" else "*.safetensors"):
        os.utime(file, (1, 1))
    before = everything()
    assert "--overwrite" in write("b", "out", status=1)
    assert everything() == before
    write("b", "out", "--overwrite")
    assert marks("out") == {2}


def test_a_file_that_appears_during_the_run_is_not_lost():
    model("a", 1, "README.md")
    with pytest.raises(FileError, match=r"README\.md: padfold has no record"):
        rewrite("a", "out", [], progress=lambda *_: add("out", "README.md", text="mine"))
    assert contents("out", records=True) == {"README.md": b"mine"}


def test_records_hold_no_path_and_go_with_a_copy_that_keeps_times(write, tmp_path):
    model("a", 1)
    model("b", 2, shards=0)
    write(tmp_path / "a", tmp_path / "out")
    for record in Path("out/.padfold").iterdir():
        assert json.loads(record.read_text())["version"] == 2
        assert os.sep not in record.read_text()
    shutil.copytree("out", "moved")
    write("b", "moved")
    assert marks("moved") == {2}


@pytest.mark.parametrize("name", ["../victim", "{}/victim", "up/victim", "", "a\0", "\ud800", 7])
def test_a_record_cannot_delete_outside_its_folder(write, tmp_path, name):
    model("a", 1)
    write("a", "out")
    add(".", "victim")
    os.symlink("..", "out/up")
    genuine = json.loads(next(Path("out/.padfold").iterdir()).read_text())
    name = name.format(tmp_path) if isinstance(name, str) else name
    forged = Path("out/.padfold/forged.json")
    forged.write_text(json.dumps(genuine | {"output": name, "bytes": 4}))
    os.utime(forged, ns=(0, os.stat("victim").st_mtime_ns))
    add("out/.padfold", "damaged.json", text="[{")
    write("a", "out", "--overwrite")
    assert (Path("victim").read_text(), marks("out")) == ("text", {1})


@pytest.mark.parametrize("link", [".padfold", "templates"])
def test_nothing_is_written_through_a_linked_subfolder(write, link):
    model("a", 1, "templates/tools.jinja")
    os.mkdir("out"), os.mkdir("elsewhere")
    os.symlink("../elsewhere", f"out/{link}")
    assert "is a link" in write("a", "out", "--overwrite", status=1)
    assert (os.listdir("out"), os.listdir("elsewhere")) == ([link], [])


@pytest.mark.parametrize("is_own", [False, True])
def test_an_index_does_not_take_the_shards_of_the_one_beside_it(padfold, is_own):
    model("tuned", 1)
    model("base", 2)
    if is_own:
        os.rename("base", "source")
        padfold("weights", "source", "-o", "base")
    before = everything()
    said = padfold("weights", "tuned", "-o", "base/tuned.safetensors.index.json", status=1)
    assert ("part of another output" if is_own else "no record") in said
    assert everything() == before
    padfold("weights", "tuned", "-o", "base/tuned.safetensors.index.json", "--max-shard-size=1KB")
    assert marks("base") == {2}


def test_a_named_index_replaces_its_own_checkpoint_and_keeps_the_config(padfold):
    model("a", 1, shards=0)
    padfold("weights", "a", "-o", "out")
    add("out", "config.json", text='{"mark": 1, "edited": true}')
    padfold("weights", "a", "-o", f"out/{INDEX}")
    assert contents("out").keys() == {"config.json", INDEX, "model-00001-of-00001.safetensors"}
    assert "edited" in Path("out/config.json").read_text()


def test_checkpoints_of_other_names_share_a_folder(padfold):
    model("a", 1, shards=0)
    for name in ("x", "y", "x"):
        shutil.copy("a/model.safetensors", f"{name}.safetensors")
        padfold("weights", f"{name}.safetensors", "-o", "out/")
    assert contents("out").keys() == {"x.safetensors", "y.safetensors"}


def test_a_rewrite_in_place_does_not_make_the_folder_padfolds(padfold):
    model("mine", 1, shards=0)
    model("a", 2)
    padfold("weights", "mine", "-o", "mine", "--match=wte.*", "--drop")
    assert sorted(os.listdir("mine")) == ["config.json", "model.safetensors"]
    assert b"wte" not in Path("mine/model.safetensors").read_bytes()
    assert "another model" in padfold("weights", "a", "-o", "mine", status=1)


def test_not_even_overwrite_changes_an_input(write):
    model("a", 1, shards=0)
    write("a", "out")
    os.mkdir("links")
    for name in os.listdir("a"):
        os.symlink(f"../out/{name}", f"links/{name}")
    before = everything()
    assert "input" in write("links", "out", "--overwrite", status=2)
    assert everything() == before
