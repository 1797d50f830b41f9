"""`padfold batch --scheduler`, against a real Dask scheduler and workers on loopback."""

import json
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from distributed import LocalCluster
from support.checkpoints import command, contents, start, wait_until


@pytest.fixture(scope="module")
def address():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(host="127.0.0.1", scheduler_kwargs=scheduler, **options) as cluster:
        yield cluster.scheduler_address


def test_a_cluster_writes_the_same_bytes(flags, address):
    Path("in/cut.mlir").write_text(Path("in/a.mlir").read_text()[:150])
    Path("orders").write_text("crash")
    here = command(*flags, "--out-dir=here", "--jobs=2", status=1)
    there = command(*flags, "--out-dir=there", "--scheduler", address, status=1)
    assert there.stdout == here.stdout
    assert "cut.mlir:3:" in there.stderr
    assert "the worker died" in there.stderr
    assert contents(Path("there")) == contents(Path("here"))
    Path("orders").unlink()
    again = command(*flags, "--out-dir=there", "--scheduler", address, status=1)
    counts = [line.split()[:2] for line in again.stdout.splitlines()[1:]]
    assert counts == [["written", "1"], ["current", "6"], ["failed", "1"]]


def test_a_batch_that_loses_its_scheduler_ends_with_a_report(flags):
    Path("orders").write_text("stall")
    loopback = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    with ExitStack() as stack:

        def held(process):
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        def dask(*words):
            words = [Path(sys.executable).with_name("dask"), *words, "--scheduler-file=s.json"]
            return held(subprocess.Popen([*words, *loopback], stderr=subprocess.DEVNULL))

        scheduler = dask("scheduler", "--port=0")
        dask("worker", "--nthreads=1", "--no-nanny")
        wait_until(lambda: Path("s.json").exists() and Path("s.json").read_text().endswith("}"))
        address = json.loads(Path("s.json").read_text())["address"]
        batch = held(
            start(*flags, "--out-dir=out", "--report=r.json", "--scheduler", address, "-j1")
        )
        wait_until(Path("pid").exists)
        scheduler.kill()
        errors = batch.communicate(timeout=30)[1]
    assert batch.returncode == 1
    (error,) = (line for line in errors.splitlines() if not line.startswith("waiting for workers"))
    assert f"lost the Dask scheduler at {address}" in error
    counts = json.loads(Path("r.json").read_text())["counts"]
    assert counts == {"written": 4, "current": 0, "failed": 3}
    Path("orders").unlink()
    assert command(*flags, "--out-dir=out").stdout.splitlines()[2].split()[:2] == ["current", "4"]
