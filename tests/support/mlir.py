"""MLIR itself, as IREE ships it: the outside reader that padfold's text is checked against."""

import subprocess

from iree.compiler.tools.binaries import find_tool


def mlir_opt(text, *flags):
    command = [
        find_tool("iree-opt"),
        "--allow-unregistered-dialect",
        "--mlir-disable-threading",
        *flags,
    ]
    done = subprocess.run(command, input=text, capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def generic_form(text):
    return mlir_opt(text, "--mlir-print-op-generic", "--mlir-print-local-scope")
