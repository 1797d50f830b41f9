"""An input that another program cuts short in mid-run gives a located error, and no output."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import save_file

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="relies on Linux's mappings")

SIDE = 2048
# Cuts the input once all is planned, so that the kernels meet its new end.
BEFORE_WRITING = """
import os, sys
from padfold.cli import main
from padfold.outputs import Outputs

def write(*arguments, write=Outputs.write, **options):
    os.truncate(sys.argv[2], 5000)
    return write(*arguments, **options)

Outputs.write = write
sys.exit(main(sys.argv[1:]))
"""
# Cuts the input once it is mapped, so that the parser meets its new end.
BEFORE_PARSING = """
import os, sys
from padfold._core.data import read_ahead, set_threads
from padfold.cli import main

set_threads(2)
read_ahead(sys.argv[2])
os.truncate(sys.argv[2], 5000)
sys.exit(main(sys.argv[1:]))
"""


def model(digits):
    return f"""func.func @main() -> tensor<{len(digits) // 2}xi8> {{
      %w = arith.constant dense<"0x{digits}"> : tensor<{len(digits) // 2}xi8> loc("layer")
      return %w : tensor<{len(digits) // 2}xi8>
    }}"""


def python(script, *arguments):
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def assert_refused(done, path):
    assert done.returncode == 1, done.stderr
    assert f"cannot read {path}: the file was cut short" in done.stderr
    assert "Traceback" not in done.stderr
    assert os.listdir(path.parent) == [path.name]


def test_a_checkpoint_that_is_being_transposed(tmp_path):
    source = tmp_path / "in.safetensors"
    save_file(dict.fromkeys("abc", np.ones((SIDE, SIDE), np.float32)), source)
    step = "--match=*", "--transpose=1,0"
    assert_refused(
        python(BEFORE_WRITING, "weights", source, *step, "-o", tmp_path / "out.safetensors"), source
    )


def test_a_model_that_is_being_read(tmp_path):
    (source := tmp_path / "in.mlir").write_text(model("1F" * SIDE**2))
    assert_refused(python(BEFORE_PARSING, "opt", source, "-o", tmp_path / "out.mlir"), source)


def test_locations_are_not_printed_from_a_lost_page(tmp_path):
    (source := tmp_path / "in.mlir").write_text(f"{' ' * 2**17}{model('1F')}")
    script = """import os, sys, padfold
module = padfold.load(sys.argv[1])
os.truncate(sys.argv[1], 0)
try:
    module.save(sys.argv[2], debuginfo=True)
except padfold.FileError as error:
    sys.exit(str(error))"""
    assert_refused(python(script, source, tmp_path / "out.mlir"), source)


def test_a_bus_error_elsewhere_still_ends_the_process(tmp_path):
    (source := tmp_path / "in.mlir").write_text(model("1F" * 2**17))
    script = """import faulthandler, mmap, sys, padfold
faulthandler.enable()
module = padfold.load(sys.argv[1])
file = open(sys.argv[1], "r+b")
own = mmap.mmap(file.fileno(), 0)
file.truncate(0)
own[-1]"""
    done = python(script, source)
    assert (done.returncode, "Fatal Python error: Bus error" in done.stderr) == (
        -signal.SIGBUS,
        True,
    )
