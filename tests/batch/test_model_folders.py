"""`padfold batch` on the folders of Hugging Face models, and with recipes that join tensors."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from support.checkpoints import INDEX, command, contents, write_sharded

from padfold.weights import rewrite

A = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture(autouse=True)
def models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_sharded(Path("hub/big"), {"e.0": A}, {"e.1": A + 1}, {"other": A})
    os.mkdir("hub/small")
    save_file({"e.0": A, "e.1": A + 2}, "hub/small/model.safetensors")
    for name in ("big/config.json", "small/config.json", "small/tokenizer.json", "small/old.bin"):
        Path("hub", name).write_text(json.dumps({"name": name}))


def batch(step, *inputs):
    """The kind and status of each job."""
    Path("r.toml").write_text(f'version = 1\n[[rule]]\nmatch = "e.*"\nsteps = [{{ {step} }}]')
    done = command("batch", *inputs, "--out-dir=out", "--recipe=r.toml", "--report=-", "-j1")
    files = json.loads(done.stdout)["files"]
    return {os.path.relpath(f["output"], "out"): (f["kind"], f["status"]) for f in files}


def assert_as_single_runs(*names):
    for name in names:
        rewrite(f"hub/{name}", f"single/{name}", "r.toml")
        assert contents(Path("out", name)) == contents(Path("single", name))


def test_each_model_goes_to_a_folder_of_its_name():
    jobs = batch('rename = "x.{1}"', "hub/big", "hub/small/")
    assert jobs["big/model-2.safetensors"] == ("shard", "written")
    assert jobs["small/tokenizer.json"] == ("file", "written")
    assert_as_single_runs("big", "small")


def test_a_checkpoint_is_one_job_when_its_recipe_joins_tensors():
    jobs = batch('stack = "e"', "hub")
    assert {name for name in jobs if "big" in name} == {f"big/{INDEX}", "big/config.json"}
    first = Path("out/big/model-00001-of-00002.safetensors")
    np.testing.assert_equal(load_file(first), {"e": np.stack([A, A + 1])})
    assert_as_single_runs("big", "small")
    assert {status for _, status in batch('stack = "e"', "hub").values()} == {"current"}
    first.unlink()
    assert batch('stack = "e"', "hub")[f"big/{INDEX}"] == ("checkpoint", "written")


def test_another_recipe_leaves_no_stale_shard():
    for step in ("transpose = [1, 0]", 'concat = "e"', "transpose = [1, 0]"):
        batch(step, "hub")
        assert_as_single_runs("big")


def test_an_archive_stays_an_archive():
    rewrite("hub/small", "w.irpa", [])
    assert batch('concat = "e"', "w.irpa") == {"w.irpa": ("checkpoint", "written")}
    assert Path("out/w.irpa").read_bytes().startswith(b"IRPA")
    rewrite("out/w.irpa", "w.safetensors", [])
    np.testing.assert_equal(load_file("w.safetensors"), {"e": np.concatenate([A, A + 2])})
