"""Compiles a model for this machine's CPU."""

from __future__ import annotations

import re
import subprocess
from collections.abc import Sequence
from importlib.util import find_spec

from padfold.errors import Error

DATA_TILING = "--iree-opt-data-tiling"
_FLAGS = (
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
    # Without these, an error message holds every weight.
    "--mlir-elide-elementsattrs-if-larger=8",
    "--mlir-elide-resource-strings-if-larger=8",
)


def require_iree() -> None:
    if not all(map(find_spec, ("iree", "iree.compiler", "iree.runtime"))):
        raise Error(
            "padfold bench needs the extra padfold[iree]: "
            "pip install iree-base-compiler iree-base-runtime"
        )


def compile_model(source: str, flags: Sequence[str], binary: str) -> str | None:
    """Returns the compiler's complaint if it fails."""
    from iree.compiler.tools import binaries

    command = [binaries.find_tool("iree-compile"), source, *_FLAGS, *flags, "-o", binary]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode == 0:
        return None
    messages = done.stderr.decode(errors="replace").strip()
    cause = re.search(r"error: (.+)", messages) or re.search("(.+)", messages)
    return f"iree-compile fails: {cause[1][:300] if cause else f'exit status {done.returncode}'}"
