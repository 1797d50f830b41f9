"""`padfold batch` on one machine: layout, failures, and resuming."""

import json
import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import psutil
import pytest
from safetensors.numpy import load_file, save_file
from support.checkpoints import INDEX, PADFOLD, command, contents, start, wait_until

import padfold
from padfold.batch.job import Job, Options, execute
from padfold.batch.staging import fingerprint
from padfold.cli.batch import main as batch_main

MODELS = {"a.mlir", "trap.mlir", "deep/é b.mlir"}
SHARDED = {f"big/{INDEX}", "big/model-1.safetensors", "big/model-2.safetensors"}
CHECKPOINTS = {"one.safetensors", *SHARDED}


def run(flags, *more, status=0, **options):
    """The outputs by their status, and the finished process."""
    done = command(*flags, "--out-dir=out", "--report=r.json", *more, status=status, **options)
    report = json.loads(Path("r.json").read_text())
    assert report["version"] == 1
    names = {status: set() for status in report["counts"]}
    for file in report["files"]:
        names[file["status"]].add(os.path.relpath(file["output"], "out"))
    assert report["counts"] == {status: len(found) for status, found in names.items()}
    return names, done


def outputs(folder="out"):
    return {name: data for name, data in contents(Path(folder)).items() if "/." not in f"/{name}"}


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_outputs_mirror_the_inputs_and_equal_single_runs(flags):
    names, done = run(flags, "--jobs=2")
    assert names["written"] == outputs().keys() == MODELS | CHECKPOINTS
    assert done.stdout.splitlines()[1].split()[:2] == ["written", "7"]
    single = command("opt", "in/a.mlir", "--fold-constants").stdout
    assert "linalg.transpose" not in single
    assert outputs()["a.mlir"].decode() == single
    for name in ("one.safetensors", "big/model-1.safetensors"):
        assert np.array_equal(load_file(f"out/{name}")["w"], load_file(f"in/{name}")["w"].T)


def test_only_what_changed_is_redone(flags):
    def written(*more):
        return run(flags, *more)[0]["written"]

    written()
    assert written() == set()
    # The same size and date, as after `cp -p`.
    model, before = Path("in/a.mlir"), os.stat("in/a.mlir")
    model.write_text(model.read_text().replace("600", "700"))
    os.utime(model, ns=(before.st_atime_ns, before.st_mtime_ns))
    Path("out/trap.mlir").unlink()
    Path("out/one.safetensors").write_bytes(bytes(os.path.getsize("out/one.safetensors")))
    os.utime("in/big/model-2.safetensors")
    expected = {"a.mlir", "trap.mlir", "one.safetensors", "big/model-2.safetensors", f"big/{INDEX}"}
    refusal = command(*flags, "--out-dir=out", status=1).stderr
    assert "one.safetensors: it has changed since padfold wrote it" in refusal
    assert "trap.mlir" not in outputs()
    assert written("--overwrite") == expected
    assert b"700" in outputs()["a.mlir"]
    Path("r.toml").write_text("# A comment is no change.\n" + Path("r.toml").read_text())
    assert written("--cse") == MODELS
    Path("r.toml").write_text(Path("r.toml").read_text().replace("transpose", "pad"))
    assert written("--cse") == CHECKPOINTS
    Path("trap.py").write_text(Path("trap.py").read_text() + "\n")
    assert written("--cse") == MODELS


@pytest.mark.parametrize(("target", "is_redone"), [("host", True), ("avx2", False)])
def test_a_model_packed_for_another_host_is_redone(flags, monkeypatch, target, is_redone):
    words = ["in/a.mlir", "--out-dir=out", f"--pack-matmuls=target={target}", "--report=r.json"]
    command("batch", *words)
    monkeypatch.setattr("padfold.batch.staging.cpu_features", lambda: ["another"])
    batch_main(words)
    assert json.loads(Path("r.json").read_text())["counts"]["written"] == is_redone


def test_reorder_sums_redoes_the_models_and_reaches_the_rewrite(flags, monkeypatch):
    job, options = Job("model", "in/a.mlir", ".", "a.mlir"), Options(reorder_sums=True)
    assert fingerprint(job, options) != fingerprint(job, Options())
    report = padfold.rewrite(padfold.load(job.source), [])
    monkeypatch.setattr(padfold, "rewrite", rewrite := Mock(return_value=report))
    execute(job, options, os.path.abspath, lambda done, total: None)
    assert rewrite.call_args.kwargs["reorder_sums"]


def test_bad_files_and_a_dead_worker_stop_nothing_else(flags):
    Path("in/cut.mlir").write_text(Path("in/a.mlir").read_text()[:150])
    Path("in/cut.safetensors").write_bytes(Path("in/one.safetensors").read_bytes()[:-1])
    Path("orders").write_text("crash")
    names, done = run(flags, "missing.mlir", "--jobs=1", status=1)
    assert names["failed"] == {"cut.mlir", "cut.safetensors", "missing.mlir", "trap.mlir"}
    assert outputs().keys() == (MODELS | CHECKPOINTS) - {"trap.mlir"}
    for cause in ("cut.mlir:3:", "it is cut off", "No such file", "the worker died"):
        assert cause in done.stderr


def test_a_rule_must_match_in_each_checkpoint(flags):
    Path("r.toml").write_text(Path("r.toml").read_text().replace('"w"', '"typo"'))
    names, done = run(flags, status=1)
    assert names["failed"] == {"one.safetensors", f"big/{INDEX}"}
    assert outputs().keys() == MODELS
    assert "matches no tensor" in done.stderr


@pytest.mark.parametrize(
    "stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda s: s.name
)
def test_a_stopped_batch_resumes(flags, stop):
    command(*flags, "--out-dir=unbroken")
    Path("orders").write_text("stall")
    with start(*flags, "--out-dir=out", "--jobs=1", "--report=stopped.json") as batch:
        wait_until(Path("pid").exists)
        worker = psutil.Process(int(Path("pid").read_text()))
        refused = command(*flags, "--out-dir=out", status=1).stderr
        assert "another padfold run is writing it" in refused
        shutil.copy("in/a.mlir", "other.mlir")
        command("batch", "other.mlir", "--out-dir=out")
        batch.send_signal(stop)
        assert "Traceback" not in batch.communicate(timeout=60)[1]
    assert batch.returncode == (-stop if stop == signal.SIGKILL else 128 + stop)
    wait_until(lambda: is_gone(worker))
    left = {"trap.mlir", "deep/é b.mlir", f"big/{INDEX}"}
    command("batch", "other.mlir", "--out-dir=unbroken")
    assert outputs() == {n: data for n, data in outputs("unbroken").items() if n not in left}
    if stop != signal.SIGKILL:
        counts = json.loads(Path("stopped.json").read_text())["counts"]
        assert (batch.returncode, counts) == (128 + stop, {"written": 4, "current": 0, "failed": 3})
    Path("orders").unlink()
    assert run(flags)[0]["written"] == left
    assert contents("out", records=True) == contents("unbroken", records=True)
    assert not list(Path("out").rglob("*.stage"))


def test_a_full_disk_leaves_no_partial_or_mixed_checkpoint(flags):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    command(*flags, "--out-dir=unbroken")
    command("batch", "in/big", "--out-dir=out/big")
    old = outputs()
    names, done = run(flags, status=1, preexec_fn=limit)
    assert names["failed"] == CHECKPOINTS
    assert "out/one.safetensors" in done.stderr
    assert outputs().keys() == MODELS | SHARDED
    assert old.items() < outputs().items()
    assert run(flags)[0]["written"] == CHECKPOINTS
    assert contents(Path("out")) == contents(Path("unbroken"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("in other --out-dir out", "would both be written"),
        ("in/a.mlir other/a.mlir --out-dir out", "would both be written"),
        ("in --out-dir in", "is also an input"),
        ("in --out-dir out --report in/a.mlir", "is also an input"),
        ("in --out-dir out --jobs 0", "at least 1"),
    ],
)
def test_refusals_come_before_any_work(flags, arguments, cause):
    os.mkdir("other")
    shutil.copy("in/trap.mlir", "other/a.mlir")
    before = contents(Path())
    assert cause in command("batch", *arguments.split(), status=2).stderr
    assert contents(Path()) == before


def test_notes_and_warnings_are_those_of_opt_and_outlast_a_resume(flags):
    Path("in/other.mlir").write_text(
        "func.func @f(%x: tensor<2xf32>) -> tensor<2xf32> {\n"
        '  %y = "stablehlo.abs"(%x) : (tensor<2xf32>) -> tensor<2xf32>\n'
        "  return %y : tensor<2xf32>\n}"
    )
    models = ["in/other.mlir", str(Path(__file__).parents[1] / "models/tiny_cnn.mlir")]
    said = {m: command("opt", m, "--pack-matmuls").stderr for m in map(os.path.abspath, models)}
    assert all(said.values())
    for status in ("written", "current"):
        names, done = run(["batch", *models, "--pack-matmuls"])
        assert len(names[status]) == 2
        for file in json.loads(Path("r.json").read_text())["files"]:
            path = file["input"]
            notes = "".join(f"{note}\n" for note in file["notes"])
            assert notes == said[path]
            assert all(f"{path}: {note}\n" in done.stderr for note in file["notes"])
    assert os.getcwd().encode() not in b"".join(contents("out", records=True).values())


def test_an_earlier_model_stays_until_its_last_shard_is_done_and_no_work_is_lost(flags):
    command("batch", "in/big", "--out-dir=out")
    old = outputs()
    save_file({"other": np.zeros(10, np.float32)}, "in/big/model-2.safetensors")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    words = ["batch", "in/big", "--recipe=r.toml"]
    names, done = run(words, status=1, preexec_fn=limit)
    assert (len(names["failed"]), outputs()) == (3, old)
    assert "model-2.safetensors is left out, because model-1.safetensors failed" in done.stderr
    inodes = {path.stat().st_ino for path in Path("out").glob(".padfold/*.stage/*.safetensors")}
    assert len(run(words)[0]["written"]) == 3
    assert {os.stat("out/model-2.safetensors").st_ino} == inodes
    assert load_file("out/model-1.safetensors")["w"].shape == (100, 60)
    assert contents("out").keys() == old.keys()


def test_a_file_of_the_user_stops_the_batch_before_it_writes(flags):
    Path("out/deep").mkdir(parents=True)
    Path("out/deep/é b.mlir").write_text("mine")
    assert "b.mlir: padfold has no record" in command(*flags, "--out-dir=out", status=1).stderr
    assert contents("out", records=True) == {"deep/é b.mlir": b"mine"}
    assert os.listdir("out") == ["deep"]
    assert run(flags, "--overwrite")[0]["written"] == MODELS | CHECKPOINTS


def test_repeats_links_and_outputs_among_the_inputs(flags):
    os.symlink("..", "in/deep/up")
    for _ in range(2):
        command("batch", "in", "in/a.mlir", "--out-dir=in/out")
    assert outputs("in/out").keys() == MODELS | CHECKPOINTS


@pytest.mark.parametrize(("jobs", "threads"), [(1, 6), (2, 3), (4, 1)])
def test_workers_share_the_cores(flags, jobs, threads):
    trap = Path("trap.py").read_text().replace('"output that is no reply"', '"threads", threads()')
    Path("trap.py").write_text(f"from padfold._core.data import threads\n{trap}")
    _, done = run(flags, f"--jobs={jobs}", env={**os.environ, "PADFOLD_THREADS": "6"})
    assert f"threads {threads}\n" in done.stderr


def test_a_terminal_gets_a_bar_in_bytes(flags):
    ours, theirs = os.openpty()
    Path("orders").write_text("stall")
    env, shown = {**os.environ, "TERM": "xterm"}, b""
    with subprocess.Popen([*PADFOLD, *flags, "--out-dir=out"], stderr=theirs, env=env) as batch:
        os.close(theirs)
        while b" kB" not in shown and b" KiB" not in shown:
            shown += os.read(ours, 4096)
        batch.kill()
    os.close(ours)
    assert b"out" in shown
