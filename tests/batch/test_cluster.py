"""`padfold batch --scheduler`, against a real Dask scheduler and workers on loopback."""

from pathlib import Path

import pytest
from distributed import LocalCluster
from support.checkpoints import command, contents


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
