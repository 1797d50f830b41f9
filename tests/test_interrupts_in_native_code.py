"""Ctrl-C ends a command that is deep in native code, and leaves no file behind."""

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
@pytest.mark.parametrize("work", [BUSY, SWALLOWING], ids=["busy", "swallowed"])
def test_ctrl_c_leaves_no_output(tmp_path, work):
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
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            process.stdout.readline()
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            process.kill()
    assert sorted(os.listdir(tmp_path)) == ["in.mlir", "slow.py"]
