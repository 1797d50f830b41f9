"""What goes with a checkpoint to its new folder, and who may read it there."""

import json
import os
from pathlib import Path

import pytest
from support.checkpoints import contents
from support.models import SIZES, add, marks, model

CHECKPOINT = {"config.json", "model.safetensors"}


def test_only_what_belongs_to_the_model_is_copied_and_the_rest_is_named(write):
    parts = ["tokenizer.json", "merges.txt", "LICENSE", "README.md", "generation_config.json"]
    parts += [".gitattributes", "additional_chat_templates/tools.jinja", "qwen.tiktoken"]
    private = [".env", ".netrc", "id_rsa", "credentials.json", "token.txt", "upload.py"]
    private += ["training_args.bin", "sparse_linear.pt", ".old.jinja"]
    folders = [".git/config", "wandb/config.json", "notes/README.md"]
    model("a", 1, *parts, *private, *folders, shards=0)
    os.mkfifo("a/vocab.txt")
    said = write("a", "out")
    assert contents("out").keys() == {*CHECKPOINT, *parts}
    named = {name for line in said.splitlines() for name in line.rpartition(": ")[2].split(", ")}
    assert named == {*private, ".git/", "wandb/", "notes/", "vocab.txt"}


def test_a_link_is_followed_only_to_a_part_of_a_model(write):
    model("a", 1, shards=0)
    model("base", 2, "generation_config.json", "notes.txt")
    model("private/model", 3)
    add(".", "private/key", "private/README.md", "a/.env", ".docker/config.json")
    add(".", "shared/tokenizer.json", text="1")
    followed = {
        "generation_config.json": "../base/generation_config.json",
        "tokenizer.json": "../shared/tokenizer.json",
    }
    refused = {
        "data": "../private",
        "templates": "../private",
        "vocab.txt": "../private/key",
        "README.md": "../private/README.md",
        "merges.txt": ".env",
        "LICENSE": "../base/notes.txt",
        "tokenizer_config.json": "../.docker/config.json",
    }
    for name, target in (followed | refused).items():
        os.symlink(target, f"a/{name}")
    said = write("a", "out")
    assert contents("out").keys() == {*CHECKPOINT, *followed}
    assert all(name in said for name in refused)


@pytest.mark.parametrize("is_shared", [False, True])
def test_all_of_a_snapshot_in_the_cache_belongs_to_the_model(write, is_shared):
    snapshot = Path("hub/models--a--b/snapshots/0123")
    model(snapshot, 1, "tokenizer.json", "figure.png", "assets/odd.dat", shards=0)
    files = contents(snapshot)
    for folder in ("hub/models--a--b/blobs", "hub/blobs/ab"):
        os.makedirs(folder)
    for number, name in enumerate(files):
        hops = [snapshot / name, Path(f"hub/models--a--b/blobs/{number}")]
        hops += [Path(f"hub/blobs/ab/ab{number}")] * (is_shared and number % 2)
        hops[0].rename(hops[-1])
        for link, target in zip(hops, hops[1:], strict=False):  # noqa: RUF007
            link.symlink_to(os.path.relpath(target, link.parent))
    add(".", "key")
    Path("hub/models--a--b/blobs/bad").symlink_to("../../../key")
    (snapshot / "vocab.txt").symlink_to("../../blobs/bad")
    assert write(snapshot, "out").endswith(": vocab.txt\n")
    assert (contents("out").keys(), marks("out")) == (files.keys(), {1})
    assert not any(path.is_symlink() for path in Path("out").rglob("*"))


def test_the_code_that_a_config_names_is_copied_with_its_imports(write):
    model("a", 1, "train.py", "kernels/rope.py", "last.py", shards=0)
    add("a", "config.json", text=json.dumps(SIZES | {"auto_map": {"AutoModel": "net.Net"}}))
    add("a", "net.py", text="import train\nfrom .kernels.rope import turn\nfrom . import (\n util)")
    add("a", "util.py", text="from .net import Net\nfrom .last import *")
    write("a", "out")
    code = {"net.py", "util.py", "last.py", "kernels/rope.py"}
    assert contents("out").keys() == CHECKPOINT | code


def test_the_layers_of_a_sentence_model_are_part_of_it(write):
    layers = ["1_Pooling/config.json", "2_Dense/config.json", "2_Dense/model.safetensors"]
    model("a", 1, layers[0], "1_Pooling/.env", shards=0)
    model("a/2_Dense", 1, shards=0)
    add("a", "modules.json", text='[{"path": ""}, {"path": "1_Pooling"}, {"path": "2_Dense"}]')
    assert "1_Pooling/.env" in write("a", "out")
    assert contents("out").keys() == {*CHECKPOINT, "modules.json", *layers}
    model("b", 2, shards=0)
    write("b", "out")
    assert {*os.listdir("out")} == {*CHECKPOINT, ".padfold"}


def test_no_mode_is_widened(write):
    modes = {"model.safetensors": 0o600, "config.json": 0o640, "tokenizer.json": 0o400}
    modes |= {"README.md": 0o644, "templates": 0o700, ".": 0o750}
    model("a", 1, "tokenizer.json", "README.md", "templates/tools.jinja", shards=0)
    for name, mode in modes.items():
        Path("a", name).chmod(mode)

    def found():
        write("a", "out")
        return {name: Path("out", name).stat().st_mode & 0o777 for name in modes}

    assert found() == modes
    Path("out/README.md").chmod(0o600)
    Path("a/config.json").chmod(0o600)
    os.utime("a/README.md", (1, 1))
    assert found() == modes | {"README.md": 0o600, "config.json": 0o600}
