"""Ctrl-C and its like end a command that is deep in native code, and leave no file behind."""

import os
import signal
import subprocess
import sys
import textwrap

import pytest

PATTERN = """
import itertools, time, padfold

@padfold.pattern("func.return")
def slow(op, build):
{work}
    return padfold.Declined("done")
"""
# `sum` never looks for signals, nor lets go of the GIL.
BUSY = "print(flush=True); sum(itertools.repeat(0))"
SWALLOWING = """
try:
    print(flush=True); time.sleep(60)
except KeyboardInterrupt:
    time.sleep(0.1)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a POSIX signal")
@pytest.mark.parametrize(
    ("work", "name"),
    [(BUSY, "SIGINT"), (SWALLOWING, "SIGINT"), (BUSY, "SIGTERM"), (SWALLOWING, "SIGHUP")],
    ids=["busy", "swallowed", "SIGTERM", "SIGHUP"],
)
def test_a_signal_leaves_no_output(tmp_path, work, name):
    number = signal.Signals[name]
    (tmp_path / "in.mlir").write_text("func.func @f() { return }")
    (tmp_path / "slow.py").write_text(PATTERN.format(work=textwrap.indent(work, "    ")))
    flags = [
        "opt",
        "in.mlir",
        "--patterns=slow.py",
        "--export-resources",
        "--parameters-out=p.irpa",
        "-o",
        "out",
    ]
    with subprocess.Popen(
        [sys.executable, "-B", "-m", "padfold", *flags],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        # A background job of a shell starts with SIGINT ignored.
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        try:
            process.stdout.readline()
            process.send_signal(number)
            assert process.wait(60) == 128 + number
        finally:
            process.kill()
    assert sorted(os.listdir(tmp_path)) == ["in.mlir", "slow.py"]
