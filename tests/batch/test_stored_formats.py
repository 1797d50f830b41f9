"""A recipe, a report and the records of a batch, as release 0.1.0 wrote them, still hold.

`release_0_1/batch.json` is what that release made of the inputs below.
"""

import hashlib
import json
import os
import shutil
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from support.checkpoints import command, contents, write_sharded

from padfold.batch.job import Job, Options
from padfold.batch.staging import fingerprint

STORED = Path(__file__).with_name("release_0_1")


def write_inputs():
    weights = np.arange(18, dtype=np.float32).reshape(3, 6)
    write_sharded(Path("in/big"), {"w": weights}, {"other": weights, "other.bias": weights[0]})
    save_file({"w": weights + 1, "other": weights}, "in/one.safetensors")
    Path("in/é.mlir").write_text("func.func @f() { return }\n")


def digests():
    return {name: hashlib.sha256(data).hexdigest() for name, data in contents("out").items()}


def without_times(report):
    files = [file | {"seconds": 0} for file in report["files"]]
    text = json.dumps(report | {"padfold": "", "seconds": 0, "files": files})
    return json.loads(text.replace(os.getcwd(), ""))


def put_record(name, text):
    record = Path("out/.padfold", name)
    record.parent.mkdir(exist_ok=True)
    record.write_text(text)
    os.utime(record, ns=(0, Path("out", json.loads(text)["output"]).stat().st_mtime_ns))


def forget_records():
    for folder in list(Path("out").rglob(".padfold")):
        shutil.rmtree(folder)


def test_the_same_outputs_and_report_also_over_those_of_the_old_release(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stored, recipe = json.loads((STORED / "batch.json").read_text()), STORED / "recipe.toml"
    write_inputs()

    def batch():
        command("batch", "in", "--out-dir=out", "--recipe", recipe, "--report=report.json")
        assert digests() == stored["outputs"]
        assert without_times(json.loads(Path("report.json").read_text())) == stored["report"]
        return contents("out", records=True)

    fresh = batch()
    forget_records()
    for name, text in stored["records"].items():
        put_record(name, text)
    # The stored report says that every file is written, so none counts as current.
    assert batch() == fresh


def test_what_the_old_release_copied_or_renumbered_is_removed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_inputs()
    Path("in/big/config.json").write_text("{}")
    command("batch", "in", "--out-dir=expected")
    shard, index = "big/model-00001-of-00001.safetensors", "big/model.safetensors.index.json"
    old = {shard: "", index: json.dumps({"weight_map": {"w": Path(shard).name}})}
    old |= dict.fromkeys(["big/config.json", "big/.env", "big/logs/run.txt", "other.mlir"], "")
    for name, text in old.items():
        Path("out", name).parent.mkdir(parents=True, exist_ok=True)
        Path("out", name).write_text(text)
        record = {"version": 1, "output": name, "bytes": len(text), "inputs": "0" * 32}
        if name == index:
            record["shards"] = {shard: [0, Path("out", shard).stat().st_mtime_ns]}
        if name != shard:
            digest = hashlib.sha256(ascii(name).encode()).hexdigest()[:32]
            put_record(f"{digest}.json", json.dumps(record))
    command("batch", "in", "--out-dir=out")
    assert contents("out") == contents("expected") | {"other.mlir": b""}


def test_what_another_version_wrote_is_not_current(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_inputs()
    job = Job("model", "in/é.mlir", "out", "é.mlir")
    assert fingerprint(job, Options()) != fingerprint(job, Options(version="0.1.0"))
