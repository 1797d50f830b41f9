"""`padfold opt` as a user runs it: flags, streams, and files of every kind."""

import os
import resource
import signal
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import pytest

import padfold
from padfold.cli import main

MODEL = Path(__file__).with_name("rewrites") / "fold/plain.mlir"
SOURCE = MODEL.read_text(encoding="utf-8")
COMMAND = [sys.executable, "-m", "padfold"]
# A few lines that fold into 512 MiB of hex.
GROWS = """func.func @f() -> tensor<268435458xi8> {
  %w = arith.constant dense<[1, 2]> : tensor<2xi8>
  %z = arith.constant 0 : i8
  %p = tensor.pad %w low[0] high[268435456] { ^bb0(%i: index): tensor.yield %z : i8 }
      : tensor<2xi8> to tensor<268435458xi8>
  return %p : tensor<268435458xi8>
}"""
GROW = "--fold-constants=max-growth=unlimited"


@pytest.fixture
def opt(capfd):
    def run(*words, code=0):
        assert main(["opt", *map(str, words)]) == code
        return capfd.readouterr()

    return run


@pytest.fixture
def folded(opt):
    text = opt(MODEL, "--fold-constants").out
    assert "arith.constant" in text
    assert "tensor.pad" not in text
    return text


@pytest.fixture
def grows(tmp_path):
    (tmp_path / "in.mlir").write_text(GROWS)
    return tmp_path / "in.mlir"


@pytest.mark.parametrize(
    "words",
    [
        ["-fold-constants"],
        ["--fold-constants=max-growth=1MiB", "-o", "-"],
        ["-allow-unregistered-dialect", "--fold-constants", "--cse"],
        ["--pass-pipeline=builtin.module(func.func(fold-constants{max-growth=9MB}), cse)"],
        ["-pass-pipeline", "any(fold-constants)"],
    ],
)
def test_spellings_of_mlir_opt(opt, folded, words):
    assert opt(MODEL, *words).out == opt(*words, MODEL).out == folded


@pytest.mark.parametrize(
    ("word", "hint"),
    [
        ("--fold-constant", "did you mean --fold-constants"),
        ("--remark", "did you mean --remarks"),
        ("--fold-constants=maxgrowth=1", "did you mean max-growth"),
        ("--pass-pipeline=builtin.module(cannonicalize)", "did you mean canonicalize"),
        ("--pass-pipeline=builtin.module(cse", "do not match"),
        ("--pad-to-multiple=0", "pad-to-multiple"),
        ("--verify=strikt", "strict"),
    ],
)
def test_bad_usage_exits_with_2_and_a_hint(opt, word, hint):
    assert hint in opt(MODEL, word, code=2).err


@pytest.mark.parametrize("command", ["", "opt", "run", "check", "weights", "batch"])
def test_help_has_examples(command):
    done = subprocess.run([*COMMAND, *command.split(), "--help"], capture_output=True, check=True)
    assert f"examples:\n  padfold {command}" in done.stdout.decode()


@pytest.mark.parametrize("command", ["", "opt"])
def test_help_leads_with_packing(command):
    shown = subprocess.check_output([*COMMAND, *command.split(), "--help"], text=True)
    assert "examples:\n  padfold opt model.mlir --pack-matmuls" in shown


def test_version(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out == f"padfold {padfold.__version__}\n"


def test_passes_run_in_the_order_given(opt):
    stats = opt(MODEL, "--cse", "--fold-constants", "--canonicalize", "--stats").err
    heads = [line.split(":")[0] for line in stats.splitlines() if not line.startswith(" ")]
    assert heads == ["cse", "fold-constants", "canonicalize"]
    assert "fold_pad: 1" in stats


def test_a_remark_says_where_and_why(opt):
    path = MODEL.with_name("nofold.mlir")
    line = 1 + path.read_text(encoding="utf-8").split("= tensor.pad")[0].count("\n")
    remark = opt(path, "--fold-constants", "--remarks").err
    assert remark.startswith(f"{path}:{line}:")
    assert "nofold" in remark.split("remark:")[1]
    assert opt(path, "--fold-constants").err == ""


def test_each_part_of_a_split_file_stands_alone(opt, folded, tmp_path):
    path = tmp_path / "parts.mlir"
    path.write_text(f"{SOURCE}\n// -----\n{SOURCE}", encoding="utf-8", newline="\r\n")
    assert (
        opt(path, "--split-input-file", "--fold-constants").out == f"{folded}\n// -----\n{folded}"
    )
    assert "defined twice" in opt(path, code=1).err


def test_standard_streams(folded):
    command = [*COMMAND, "opt", "-", "--fold-constants"]
    assert subprocess.check_output(command, input=SOURCE, encoding="utf-8") == folded


def test_a_job_without_arithmetic_loads_neither_numpy_nor_z3():
    code = "import sys, padfold.cli as c; c.main(sys.argv[1:]); print(*sys.modules)"
    words = ["opt", MODEL, "--fold-constants", "--canonicalize", "-o", os.devnull]
    loaded = subprocess.check_output([sys.executable, "-c", code, *words], text=True).split()
    assert "padfold._core" in loaded
    assert not {"numpy", "z3", "rich"} & set(loaded)


def test_the_output_may_be_the_input(opt, folded, tmp_path):
    path = tmp_path / "modèle 模型.mlir"
    path.write_text(SOURCE, encoding="utf-8")
    path.chmod(0o640)
    opt(path, "--fold-constants", "-o", path)
    assert path.read_text(encoding="utf-8") == folded
    assert path.stat().st_mode & 0o777 == 0o640
    assert list(tmp_path.iterdir()) == [path]


def test_a_symbolic_link_is_written_through(opt, folded, tmp_path):
    (tmp_path / "link").symlink_to("target")
    opt(MODEL, "--fold-constants", "-o", tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "target").read_text(encoding="utf-8") == folded


def test_named_pipes_in_and_out(opt, folded, tmp_path):
    source, target, received = tmp_path / "in", tmp_path / "out", []
    os.mkfifo(source)
    os.mkfifo(target)

    def other_end():
        source.write_text(SOURCE, encoding="utf-8")
        received.append(target.read_text(encoding="utf-8"))

    thread = threading.Thread(target=other_end, daemon=True)
    thread.start()
    opt(source, "--fold-constants", "-o", target)
    thread.join()
    assert received == [folded]
    assert target.is_fifo()


def test_the_null_device_stays_a_device(opt):
    opt(MODEL, "-o", os.devnull)
    assert Path(os.devnull).is_char_device()


def test_bad_input_is_located_and_leaves_the_old_output(opt, tmp_path):
    source, target = tmp_path / "in.mlir", tmp_path / "out.mlir"
    source.write_text("func.func @f() {\n  retrun\n}")
    target.write_text("old")
    assert opt(source, "-o", target, code=1).err.startswith(f"{source}:2:3: error: ")
    assert target.read_text() == "old"


@pytest.mark.parametrize("name", ["absent/model.mlir", "."])
def test_a_bad_path_is_named(opt, tmp_path, name):
    assert f"cannot read {tmp_path / name}" in opt(tmp_path / name, code=1).err
    assert f"cannot write {tmp_path / name}" in opt(MODEL, "-o", tmp_path / name, code=1).err
    assert not list(tmp_path.iterdir())


def test_running_out_of_room_leaves_the_old_output(grows):
    target = grows.with_name("out.mlir")
    target.write_text("old")
    done = subprocess.run(
        [*COMMAND, "opt", grows, GROW, "-o", target],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr.split(":")[:2]) == (
        1,
        ["error", f" cannot write {target}"],
    )
    assert target.read_text() == "old"
    assert sorted(grows.parent.iterdir()) == [grows, target]


def started(path):
    """A run that is writing to a pipe, and soon waits for its reader."""
    pipe = subprocess.PIPE
    # A background job of a shell ignores Ctrl-C, so the child gets the signal back.
    restore = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    arguments = [*COMMAND, "opt", path, GROW]
    process = subprocess.Popen(arguments, stdout=pipe, stderr=pipe, preexec_fn=restore)
    assert process.stdout.read(1)
    return process


def test_a_closed_pipe_ends_quietly(grows):
    with started(grows) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_ctrl_c_ends_a_write_that_is_blocked(grows):
    with started(grows) as process:
        process.send_signal(signal.SIGINT)
        assert (process.wait(timeout=60), process.stderr.read()) == (130, b"")


def test_a_hangup_is_ignored_under_nohup(grows):
    ignore = partial(signal.signal, signal.SIGHUP, signal.SIG_IGN)
    arguments = [*COMMAND, "opt", grows, GROW]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, preexec_fn=ignore) as process:
        assert process.stdout.read(1)
        process.send_signal(signal.SIGHUP)
        assert len(process.stdout.read(2**22)) == 2**22
        process.terminate()
        assert process.wait(timeout=60) == 143
