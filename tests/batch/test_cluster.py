"""`padfold batch --scheduler`, against a real Dask scheduler and workers on loopback."""

import json
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from distributed import Client, LocalCluster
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
    assert contents("there", records=True) == contents("here", records=True)
    Path("orders").unlink()
    again = command(*flags, "--out-dir=there", "--scheduler", address, status=1)
    counts = [line.split()[:2] for line in again.stdout.splitlines()[1:]]
    assert counts == [["written", "1"], ["current", "6"], ["failed", "1"]]


def test_a_batch_ends_cleanly_on_ctrl_c_or_a_lost_scheduler(flags):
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
        remote = [*flags, "--scheduler", address]
        batches = [held(start(*remote, "--out-dir=out", "--report=r.json", "-j1"))]
        wait_until(Path("pid").exists)
        # The only worker is stalled now, so the seven jobs of each further batch stay queued.
        interrupted = held(start(*remote, "--out-dir=interrupted"))
        batches.append(held(start(*remote, "--out-dir=queued")))
        with Client(address) as client:
            ask = client.run_on_scheduler
            wait_until(lambda: ask(lambda dask_scheduler: len(dask_scheduler.tasks)) >= 15)
        interrupted.send_signal(signal.SIGINT)
        assert (interrupted.communicate(timeout=30)[1], interrupted.returncode) == ("", 130)
        scheduler.kill()
        for batch in batches:
            lines = batch.communicate(timeout=30)[1].splitlines()
            (error,) = (line for line in lines if not line.startswith("waiting for workers"))
            assert f"lost the Dask scheduler at {address}" in error
            assert batch.returncode == 1
    counts = json.loads(Path("r.json").read_text())["counts"]
    assert counts == {"written": 4, "current": 0, "failed": 3}
    Path("orders").unlink()
    assert command(*flags, "--out-dir=out").stdout.splitlines()[2].split()[:2] == ["current", "4"]
