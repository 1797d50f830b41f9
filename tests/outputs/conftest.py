"""An empty working folder, the usual umask, and the three commands that write a model's folder."""

import os
from concurrent.futures import Future
from contextlib import nullcontext

import pytest

from padfold.batch import pools, worker
from padfold.cli import main

WRITERS = {
    "weights": lambda source, out: ["weights", source, "-o", out],
    "align": lambda source, out: ["align", source, "-o", out, "--vocab=4"],
    "batch": lambda source, out: ["batch", source, "--out-dir", out],
}


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    old = os.umask(0o022)
    yield
    os.umask(old)


@pytest.fixture
def padfold(capfd, monkeypatch):
    """Runs a command in this process, a batch's jobs too, and returns its standard error."""

    def pool(options, *_):
        def submit(job, _):
            future = Future()
            future.set_result(worker._attempt(job, options, lambda done, total: None))
            return future

        return nullcontext(pools.Pool(submit))

    def run(*words, status=0):
        code, said = main(list(map(str, words))), capfd.readouterr().err
        assert code == status, said
        return said

    monkeypatch.setattr(pools, "local", pool)
    return run


@pytest.fixture(params=WRITERS)
def write(request, padfold):
    def run(source, out, *flags, status=0):
        return padfold(*WRITERS[request.param](source, out), *flags, status=status)

    return run
