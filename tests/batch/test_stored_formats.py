"""A recipe, a report and the records of a batch, as release 0.1.0 wrote them, still hold.

`release_0_1/batch.json` is what that release made of the inputs below, while `fixed_inputs` hid
where and when they were written.
"""

import hashlib
import json
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from safetensors.numpy import save_file
from support.checkpoints import command, contents, write_sharded

from padfold.batch import state
from padfold.batch.inputs import find_jobs
from padfold.batch.job import Options
from padfold.batch.run import Batch
from padfold.weights import load_recipe

STORED = Path(__file__).with_name("release_0_1")


def write_inputs():
    weights = np.arange(18, dtype=np.float32).reshape(3, 6)
    write_sharded(Path("in/big"), {"w": weights}, {"other": weights, "other.bias": weights[0]})
    save_file({"w": weights + 1, "other": weights}, "in/one.safetensors")
    Path("in/é.mlir").write_text("func.func @f() { return }\n")


def fixed_inputs():
    """Stands in for the `os` module, and gives each input a fixed path and fixed times."""

    def stat(path):
        if not os.path.relpath(path).startswith("in"):
            return os.stat(path)
        return SimpleNamespace(st_size=os.path.getsize(path), st_mtime_ns=1, st_ctime_ns=2)

    return SimpleNamespace(stat=stat, path=SimpleNamespace(realpath=os.path.relpath))


def digests():
    outputs = contents(Path("out")).items()
    return {name: hashlib.sha256(data).hexdigest() for name, data in outputs if name[0] != "."}


def without_times(report):
    files = [file | {"seconds": 0} for file in report["files"]]
    text = json.dumps(report | {"padfold": "", "seconds": 0, "files": files})
    return json.loads(text.replace(os.getcwd(), ""))


def test_the_same_outputs_and_report_and_the_old_records_are_current(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stored, recipe = json.loads((STORED / "batch.json").read_text()), STORED / "recipe.toml"
    write_inputs()
    command("batch", "in", "--out-dir=out", "--recipe", recipe, "--report=report.json")
    assert digests() == stored["outputs"]
    assert without_times(json.loads(Path("report.json").read_text())) == stored["report"]

    for name, text in stored["records"].items():
        record = Path("out/.padfold", name)
        record.write_text(text)
        os.utime(record, ns=(0, Path("out", json.loads(text)["output"]).stat().st_mtime_ns))
    monkeypatch.setattr(state, "os", fixed_inputs())
    options = Options(rules=tuple(load_recipe(recipe)), version="0.1.0")
    batch = Batch(find_jobs(["in"], "out", whole=False, report=None), options)
    assert [result.status for result in batch.results.values()] == ["current"] * 5
