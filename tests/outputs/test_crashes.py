"""A run is stopped at each step that changes a folder, and what it leaves is looked at."""

import errno
import itertools
import json
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file
from support.checkpoints import contents
from support.models import add, marks, model

from padfold.outputs import Outputs

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
RENAMES = ("replace", "rename")
ALL = (*RENAMES, "link", "unlink")
# `align` saves through the same function as `weights`.
both_ways = pytest.mark.parametrize("write", ["weights", "batch"], indirect=True)


def at_step(step, calls, action):
    """Makes `action` happen just before the given one of these calls of `os`."""
    count = itertools.count()

    def wrap(call):
        def wrapped(*args, **named):
            if next(count) == step:
                action()
            return call(*args, **named)

        return wrapped

    return {name: wrap(getattr(os, name)) for name in calls}


def is_stopped(run, step, number, calls=ALL):
    """Runs it in a child, which handles no signal, as a program that uses the library may not."""
    if (child := os.fork()) == 0:
        try:
            if number != signal.SIGKILL:
                signal.signal(number, signal.SIG_DFL)
            vars(os).update(at_step(step, calls, lambda: os.kill(os.getpid(), number)))
            run()
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -number)
    return status != 0


def renew(folder, original):
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(original, folder)


@pytest.fixture
def models(write):
    """The output holds one file and a tokenizer, and will get shards and none."""
    model("a", 1, "tokenizer.json", shards=0)
    model("b", 2)
    write("a", "old")
    write("b", "new")
    return contents("old"), contents("new")


def visible(folder):
    return {name: data for name, data in contents(folder).items() if not name.startswith(".")}


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP], ids=lambda n: n.name)
def test_a_signal_waits_for_the_last_rename(write, models, number):
    for step in (0, 5):
        renew("out", "old")
        assert is_stopped(lambda: write("b", "out"), step, number, RENAMES)
        assert visible("out") == models[1]


@both_ways
def test_a_kill_leaves_no_mix_and_the_next_run_mends_it(write, models):
    seen = set()
    for step in itertools.count():
        renew("out", "old")
        if not is_stopped(lambda: write("b", "out"), step, signal.SIGKILL):
            break
        assert marks("out") is None or visible("out") in models
        seen.add(frozenset(marks("out") or ()))
        if step % 2:
            # Any run that claims the folder restores it.
            with Outputs(["out/other"], is_exclusive=True):
                assert visible("out") in models
        write("b", "out")
        assert contents("out", records=True) == contents("new", records=True)
    assert seen >= {frozenset(), frozenset([1]), frozenset([2])}


@both_ways
def test_a_first_run_that_is_killed_leaves_nothing_that_the_next_refuses(write, models):
    for step in itertools.count():
        shutil.rmtree("out", ignore_errors=True)
        if not is_stopped(lambda: write("a", "out"), step, signal.SIGKILL, RENAMES):
            break
        assert marks("out") is None
        write("b", "out")
        assert contents("out") == models[1]
    assert step > 3


@both_ways
def test_a_kill_while_mending_is_mended_too(write, models):
    renew("broken", "old")
    assert is_stopped(lambda: write("b", "broken"), 11, signal.SIGKILL, RENAMES)
    for step in itertools.count():
        renew("out", "broken")
        held = Outputs(["out/other"], is_exclusive=True)
        if not is_stopped(held.__enter__, step, signal.SIGKILL):
            break
        assert marks("out") is None or visible("out") == models[0]
        with Outputs(["out/other"], is_exclusive=True):
            assert visible("out") == models[0]
    assert step > 11


@both_ways
def test_a_rename_that_fails_is_undone(write, models, monkeypatch):
    def refuse():
        raise OSError(errno.EPERM, "refused")

    # Three records and three files leave, and four of each come.
    for step in range(14):
        renew("out", "old")
        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", at_step(step, ["replace"], refuse)["replace"])
            assert "refused" in write("b", "out", status=1)
        assert contents("out", records=True) == contents("old", records=True)


@both_ways
def test_a_new_config_is_never_loaded_with_old_weights_of_another_format(write):
    model("a", 1)
    add("old", "config.json", "pytorch_model.bin")
    for step in itertools.count():
        renew("out", "old")
        if not is_stopped(lambda: write("a", "out", "--overwrite"), step, 9, RENAMES):
            break
        assert visible("out").get("config.json") in (None, b"text")
    assert (step > 4, marks("out")) == (True, {1})


def test_a_batch_that_fails_keeps_an_earlier_checkpoint_of_another_name(padfold):
    model("a", 1, shards=0)
    os.rename("a/model.safetensors", "a/consolidated.safetensors")
    padfold("batch", "a", "--out-dir=out")
    os.remove("out/config.json")
    before = contents("out")
    add("b", "config.json", "model.safetensors")
    padfold("batch", "b", "--out-dir=out", status=1)
    assert visible("out") == before


def test_new_side_files_are_never_loaded_beside_old_ones(padfold):
    model("a", 1, "tokenizer.json", "vocab.txt")
    padfold("batch", "a", "--out-dir=old")
    add("a", "tokenizer.json", "vocab.txt", text="22")
    for step in itertools.count():
        renew("out", "old")
        if not is_stopped(lambda: padfold("batch", "a", "--out-dir=out"), step, 9, RENAMES):
            break
        assert marks("out") is None or visible("out") == contents("old")
    assert (step > 4, contents("out")["vocab.txt"]) == (True, b"22")


@pytest.mark.parametrize("folder", [".", "weights"])
def test_a_killed_rewrite_in_place_loses_neither_model_nor_parameters(padfold, folder):
    os.makedirs("old/weights")
    save_file({"w": np.float32([[1, 2, 3], [4, 5, 6]])}, f"old/{folder}/p.safetensors")
    Path("old/m.mlir").write_text("""\
util.global private @w = #flow.parameter.named<"w"> : tensor<2x3xf32>
func.func @main() -> tensor<3x2xf32> {
  %w = util.global.load @w : tensor<2x3xf32>
  %e = tensor.empty() : tensor<3x2xf32>
  %t = linalg.transpose ins(%w : tensor<2x3xf32>) outs(%e : tensor<3x2xf32>) permutation = [1, 0]
  return %t : tensor<3x2xf32>
}""")

    def rewrite():
        files = [f"--parameters{end}=out/{folder}/p.safetensors" for end in ("", "-out")]
        padfold("opt", "out/m.mlir", "-o", "out/m.mlir", "--fold-constants", *files)

    renew("out", "old")
    rewrite()
    old, new = contents("old"), contents("out")
    for step in range(4):
        renew("out", "old")
        assert is_stopped(rewrite, step, signal.SIGKILL, RENAMES)
        assert not Path("out/m.mlir").exists() or old.items() < contents("out").items()
        rewrite()
        assert contents("out") == new != old


def test_a_single_file_is_never_missing_and_leaves_nothing_for_good(padfold):
    add(".", "in", text="module {}")
    add(".", "out")
    assert is_stopped(lambda: padfold("opt", "in", "-o", "out"), 0, signal.SIGKILL, RENAMES)
    assert Path("out").read_text() == "text"
    padfold("opt", "in", "-o", "out")
    assert sorted(os.listdir()) == ["in", "out"]


@pytest.mark.parametrize("target", ["../victim", "up/victim"])
def test_a_journal_cannot_move_files_outside_its_folder(target):
    add(".", "victim", "out/file")
    os.symlink("..", "out/up")
    stem, mark = f".padfold-{'0' * 16}", [4, os.stat("victim").st_mtime_ns]
    stored = {"version": 1, "last": ["none", []], "renames": [[f"{stem}.1.tmp", target, mark]]}
    add("out", f"{stem}.0.undo", text=json.dumps(stored))
    with Outputs(["out/other"], is_exclusive=True):
        assert Path("victim").read_text() == "text"
