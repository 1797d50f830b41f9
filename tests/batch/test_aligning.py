"""`padfold batch` with the flags of `align`."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from align.quantisers import Quantiser, quantised_model
from align.tiny_models import stored, write_model
from safetensors.numpy import save_file
from support.checkpoints import INDEX, command, contents

from padfold.align import align
from padfold.weights import rewrite


@pytest.fixture(autouse=True)
def models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_model(Path("hub/small"), stored("qwen3"))
    Path("hub/small/tokenizer.json").write_text("{}")
    rewrite("hub/small", "hub/sharded", [], max_shard_size="8KB")
    save_file({"w": np.ones(2)}, "hub/small/consolidated.safetensors")
    quantised_model(Path("hub/awq"), Quantiser("awq", 4, (1, 32)))


def batch(*words, status=0):
    done = command("batch", *words, "--out-dir=out", "--report=-", "-j1", status=status)
    return {os.path.relpath(f["output"], "out"): f for f in json.loads(done.stdout)["files"]}


def written(files):
    return {name for name, file in files.items() if file["status"] == "written"}


def test_each_model_is_aligned_as_by_itself_and_only_once():
    for ranks in (4, 2):
        files = batch("hub", f"--tensor-parallel={ranks}")
        for name in os.listdir("hub"):
            align(f"hub/{name}", f"single/{name}", tensor_parallel=ranks)
            assert contents(f"out/{name}") == contents(f"single/{name}")
    assert "consolidated" in files["small/model.safetensors"]["notes"][0]
    assert not written(batch("hub", "--tensor-parallel=2"))
    Path("hub/sharded/config.json").touch()
    assert written(batch("hub", "--tensor-parallel=2")) == {
        f"sharded/{INDEX}",
        "sharded/config.json",
    }


def test_what_cannot_be_aligned_fails_alone():
    write_model(Path("hub/small"), stored("qwen3"), model_type="unheard_of")
    save_file({"w": np.ones(2)}, "hub/loose.safetensors")
    files = batch("hub", "--vocab=64", status=1)
    assert "unheard_of" in files["small/model.safetensors"]["error"]
    assert "cannot be aligned by itself" in files["loose.safetensors"]["error"]
    assert {"awq/config.json", f"sharded/{INDEX}"} < written(files)
    assert not Path("out/small/config.json").exists()


def test_many_adapters_of_one_model():
    for name in "ab":
        Path("loras", name).mkdir(parents=True)
        Path("loras", name, "adapter_config.json").write_text('{"peft_type": "LORA"}')
        lora = {"model.layers.0.mlp.up_proj.lora_B.weight": np.arange(40.0).reshape(20, 2)}
        save_file(lora, f"loras/{name}/adapter_model.safetensors")
    assert len(written(batch("loras", "--mlp=32", "--base=hub/small"))) == 4
    align("loras/b", "single", mlp=32, base="hub/small")
    assert contents("out/b") == contents("single")


def test_a_recipe_spares_quantised_tensors_and_does_not_go_with_aligning():
    Path("r.toml").write_text(
        'version = 1\n[[rule]]\nmatch = "*.qweight"\nsteps = [{ pad = [1, 0] }]'
    )
    words = "hub/awq", "--recipe=r.toml"
    assert "quantised layer" in batch(*words, status=1)["model.safetensors"]["error"]
    assert "model.safetensors" in written(batch(*words, "--move-quantised"))
    assert "not both" in command("batch", *words, "--out-dir=out", "--mlp=8", status=2).stderr
