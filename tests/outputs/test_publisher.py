"""Outputs that the user names: they appear together, harm no input, and one run holds each."""

import errno
import fcntl
import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from support.checkpoints import PADFOLD

from padfold import OptionError, load
from padfold.errors import FileError
from padfold.outputs import Outputs, document_of, save

MODEL = "func.func @main(%x: f32) -> (f32, f32) { return %x, %x : f32, f32 }"


def write(outputs, **texts):
    for name, text in texts.items():
        outputs.write(name, document_of(text.encode()))


def contents():
    return {name: Path(name).read_text() for name in os.listdir()}


def mode(path):
    return os.stat(path).st_mode & 0o777


def test_files_appear_at_the_end_and_keep_their_mode():
    Path("a").write_text("old")
    Path("a").chmod(0o600)
    with Outputs("ab") as outputs:
        write(outputs, a="1", b="2")
        assert (Path("a").read_text(), Path("b").exists()) == ("old", False)
        assert sorted(map(mode, Path().glob("*.tmp"))) == [0o600, 0o644]
    assert contents() == {"a": "1", "b": "2"}
    assert (mode("a"), mode("b")) == (0o600, 0o644)


@pytest.mark.parametrize("names", ["a", "ab"])
def test_a_failure_leaves_everything_as_it_was(names):
    Path("a").write_text("old")

    def fail():
        with Outputs(names) as outputs:
            write(outputs, a="1")
            raise TimeoutError

    with pytest.raises(TimeoutError):
        fail()
    assert contents() == {"a": "old"}


def test_a_system_without_nameless_files(monkeypatch):
    monkeypatch.setattr(os, "O_TMPFILE", os.O_DIRECTORY, raising=False)
    for text in (b"1", b"2"):
        save(document_of(text), "a")
    assert contents() == {"a": "2"}


@pytest.mark.parametrize("spelling", ["b", "./b", "link"])
def test_a_held_output_is_refused_and_its_neighbours_are_not(spelling):
    os.symlink("b", "link")
    with Outputs("ab") as first:
        write(first, a="1", b="2")
        refusal = pytest.raises(FileError, match=f"{spelling}: another padfold run")
        with refusal, Outputs(["c", spelling]):
            pass
        with Outputs("c", is_exclusive=True) as second:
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


KILLED = """if True:
    import os, time
    from padfold.outputs import Outputs, document_of
    with Outputs("ab") as outputs:
        outputs.write("b", document_of(b"lost"))
        if os.fork() == 0:
            print(flush=True)
            os.read(0, 1)
            os._exit(0)
        os.kill(os.getpid(), 9)"""


def killed_run():
    """A child that it forked lives on, until the `with` block ends."""
    pipe = subprocess.PIPE
    process = subprocess.Popen([sys.executable, "-c", KILLED], stdin=pipe, stdout=pipe)
    assert (process.stdout.readline(), process.wait()) == (b"\n", -9)
    assert len(os.listdir()) == 3
    return process


def test_a_killed_run_blocks_nothing_and_the_next_clears_up_only_its_files():
    with killed_run():
        Path(".padfold-notes.txt").write_text("mine")
        with Outputs("a", is_exclusive=True) as outputs:
            write(outputs, a="1")
    assert contents() == {"a": "1", ".padfold-notes.txt": "mine"}


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.EOPNOTSUPP, errno.EACCES])
def test_a_refused_lock_is_reported_and_runs_still_exclude_each_other(monkeypatch, capsys, number):
    def refuse(*_):
        raise OSError(number, os.strerror(number))

    with killed_run():
        (lock,) = Path().glob("*.lock")
    monkeypatch.setattr(fcntl, "flock", refuse)
    with pytest.raises(FileError, match=f"if no run is left, delete .*{lock}"), Outputs("bc"):
        pass
    lock.unlink()
    with Outputs("bc") as outputs:
        with pytest.raises(FileError, match="another padfold run"), Outputs("cd"):
            pass
        write(outputs, b="1", c="2")
    assert contents() == {"b": "1", "c": "2"}
    warning = f"warning: cannot lock files in {os.getcwd()}: {os.strerror(number)}"
    assert capsys.readouterr().err.startswith(warning)


def test_devices_are_written_directly_and_folders_are_refused():
    with Outputs([os.devnull] * 2) as outputs:
        outputs.write(os.devnull, document_of(b"1"))
    assert Path(os.devnull).is_char_device()
    os.symlink("loop", "loop")
    for path, cause in ((".", "Is a dir"), ("missing/a", "No such"), ("loop", "Too many levels")):
        with pytest.raises(FileError, match=f"cannot write {path}: {cause}"):
            Outputs([path])


COMMANDS = {
    "opt": "opt {} -o {}",
    "weights": "weights {} -o {}",
    "run": "run {} --input 1 --output other --output {}",
    "check": "check {0} {0} --json {1}",
}


def put_input(command, name):
    if command == "weights":
        save_file({"w": np.ones(2, np.float32), "x": np.ones(2, np.float32)}, name)
    else:
        Path(name).write_text(MODEL)
    return Path(name).read_bytes()


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    "names", [("file", "link"), ("link", "file"), ("link", "twin")], ids="-".join
)
def test_no_output_changes_an_input_by_another_name(padfold, command, names):
    before = put_input(command, "file")
    os.symlink("file", "link")
    os.symlink("file", "twin")
    said = padfold(*COMMANDS[command].format(*names).split(), status=2)
    assert f"{names[1]} would overwrite the input {names[0]}" in said
    assert {name: Path(name).read_bytes() for name in os.listdir()} == dict.fromkeys(
        ["file", "link", "twin"], before
    )


def test_other_ways_to_reach_an_input(padfold):
    before = put_input("opt", "file")
    os.symlink("file", "link")
    with pytest.raises(OptionError, match="would overwrite the input"):
        load("file").save("link")
    with open("file", "ab") as held:
        assert subprocess.run([*PADFOLD, "opt", "file"], stdout=held).returncode == 2
    os.link("file", "hard")
    padfold("opt", "file", "-o", "hard")
    assert Path("file").read_bytes() == before != Path("hard").read_bytes()
    Path("mine.py").write_text(
        "import padfold\np = padfold.pattern('math.tan')(lambda op, b: None)"
    )
    assert "the input mine.py" in padfold(
        "opt", "file", "--patterns=mine.py", "-o", "mine.py", status=2
    )


def test_a_shared_file_behind_a_link_is_never_written_through(padfold):
    Path("repo/blobs").mkdir(parents=True)
    before = put_input("weights", "repo/blobs/1")
    for folder in ("repo/snapshots/a", "repo/snapshots/b", "my/own/links"):
        Path(folder).mkdir(parents=True)
        Path(folder, "w").symlink_to(Path("repo/blobs/1").absolute())
    put_input("weights", "other")
    for source, output in (("other", "repo/snapshots/b/w"), ("my/own/links/w",) * 2):
        padfold("weights", source, "-o", output, "--match=x", "--drop")
        assert load_file(output).keys() == {"w"}
    assert Path("repo/snapshots/a/w").read_bytes() == before


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(("given", "made"), [(0o600, 0o600), (0o440, 0o640), (0o777, 0o644)])
def test_an_output_is_no_more_open_than_its_input(padfold, command, given, made):
    put_input(command, "in")
    os.chmod("in", given)
    for _ in range(2):
        padfold(*COMMANDS[command].format("in", "out").split())
        assert mode("out") == made
        os.chmod("out", 0o644)


def test_the_library_keeps_a_private_model_private_from_any_folder():
    put_input("opt", "in")
    os.chmod("in", 0o600)
    module = load("in")
    os.mkdir("elsewhere")
    os.chdir("elsewhere")
    module.save("out")
    assert mode("out") == 0o600


@pytest.mark.skipif(os.geteuid() != 0, reason="it gives files to other groups")
def test_what_only_a_group_could_read_goes_to_no_other_group():
    for name, group in (("a", 1234), ("b", 4321)):
        Path(name).touch(0o640)
        os.chown(name, -1, group)
    for inputs, name in (("a", "one"), ("ab", "both")):
        with Outputs([name], inputs=inputs) as outputs:
            write(outputs, **{name: "1"})
    assert (mode("one"), os.stat("one").st_gid, mode("both")) == (0o640, 1234, 0o600)


def test_counterexamples_replace_only_their_own_earlier_files(padfold):
    def check(count, *flags, status=1):
        arguments = ", ".join(f"%x{n}: i8" for n in range(count))
        for name, op in (("a", "addi"), ("b", "subi")):
            body = f"%r = arith.{op} %x0, %x0 : i8\nreturn %r : i8"
            Path(name).write_text(f"func.func @f({arguments}) -> i8 {{ {body} }}")
        return padfold("check", "a", "b", "--counterexample=found", *flags, status=status)

    check(2)
    check(1)
    assert [path.name for path in Path("found").glob("*.npy")] == ["f.in0.npy"]
    Path("found/f.in1.npy").write_text("mine")
    assert "f.in1.npy: padfold has no record" in check(2, "--json=report", status=2)
    assert Path("found/f.in1.npy").read_text() == "mine"
    assert '"differs"' in Path("report").read_text()
    check(2, "--overwrite")
    assert np.load("found/f.in1.npy").dtype == np.int8
