"""Outputs appear together or not at all, and one run at a time holds each."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from padfold.errors import FileError
from padfold.outputs import Outputs


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(outputs, **texts):
    for name, text in texts.items():
        Path(outputs.stand_in(name)).write_text(text)


def contents():
    return {name: Path(name).read_text() for name in os.listdir()}


def test_files_appear_at_the_end_and_keep_their_mode():
    Path("a").write_text("old")
    Path("a").chmod(0o600)
    Path("stale").write_text("old")
    with Outputs(["a", "b", "stale"]) as outputs:
        write(outputs, a="1", b="2")
        outputs.remove("stale")
        assert (Path("a").read_text(), Path("b").exists()) == ("old", False)
    assert contents() == {"a": "1", "b": "2"}
    assert Path("a").stat().st_mode & 0o777 == 0o600


def test_a_failure_leaves_everything_as_it_was_and_names_the_output():
    Path("a").write_text("old")

    def fail():
        with Outputs(["a", "new/deep/b"], make_folders=True) as outputs:
            write(outputs, a="1")
            outputs.remove("a")
            raise FileError(f"cannot write {outputs.stand_in('new/deep/b')}: full")

    with pytest.raises(FileError, match="cannot write new/deep/b: full"):
        fail()
    assert contents() == {"a": "old"}


def test_ctrl_c_between_two_renames_still_leaves_a_whole_set(monkeypatch):
    def replace_then_interrupt(source, target):
        monkeypatch.setattr(os, "replace", os.rename)
        os.rename(source, target)
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "replace", replace_then_interrupt)
    with pytest.raises(KeyboardInterrupt), Outputs("ab") as outputs:
        write(outputs, a="1", b="2")
    assert contents() == {"a": "1", "b": "2"}


@pytest.mark.parametrize("spelling", ["b", "./b", "link"])
def test_a_held_output_is_refused_and_its_neighbours_are_not(spelling):
    os.symlink("b", "link")
    with Outputs("ab") as first:
        write(first, a="1", b="2")
        refusal = pytest.raises(FileError, match=f"{spelling}: another padfold run")
        with refusal, Outputs(["c", spelling]):
            pass
        with Outputs("c") as second:
            write(second, c="3")
    assert contents() == {"a": "1", "b": "2", "link": "2", "c": "3"}


def test_one_of_several_runs_that_start_together_wins():
    start, tried, winners = threading.Barrier(3), threading.Barrier(3), []

    def run(name):
        start.wait()
        try:
            with Outputs("ab") as outputs:
                winners.append(name)
                write(outputs, a=name, b=name)
                tried.wait()
        except FileError:
            tried.wait()

    threads = [threading.Thread(target=run, args=name) for name in "xyz"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(winners) == 1
    assert contents() == {"a": winners[0], "b": winners[0]}


def test_a_killed_run_blocks_nothing_and_the_next_clears_up():
    script = """if True:
        import os
        from padfold.outputs import Outputs
        with Outputs("ab") as outputs:
            open(outputs.stand_in("b"), "w").close()
            os.kill(os.getpid(), 9)"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    assert len(os.listdir()) == 2
    with Outputs("a") as outputs:
        write(outputs, a="1")
    assert contents() == {"a": "1"}


@pytest.mark.parametrize(("follow", "behind"), [(True, "new"), (False, "old")])
def test_a_link_is_written_through_or_replaced(follow, behind):
    Path("file").write_text("old")
    os.symlink("file", "link")
    with Outputs(["link"], follow_links=follow) as outputs:
        write(outputs, link="new")
    assert contents() == {"link": "new", "file": behind}


def test_devices_are_written_directly_and_folders_are_refused():
    with Outputs(["/dev/null"]) as outputs, Outputs(["/dev/null"]):
        assert outputs.stand_in("/dev/null") == "/dev/null"
    for path, cause in ((".", "Is a directory"), ("missing/a", "No such file")):
        with pytest.raises(FileError, match=f"cannot write {path}: {cause}"), Outputs([path]):
            pass
