"""MLIR itself, from IREE's wheel and from LLVM 22: the readers that judge padfold's text."""

import os
import re
import shutil
import subprocess
import warnings
from bisect import bisect_left
from functools import cache
from itertools import accumulate

from iree.compiler import ir
from iree.compiler.passmanager import PassManager
from iree.compiler.tools.binaries import find_tool

MLIR_22 = "mlir-opt-22"
_DIVIDER = "// next program"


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


@cache
def _context():
    context = ir.Context()
    context.enable_multithreading(False)
    context.allow_unregistered_dialects = True
    return context


def iree_error(text):
    """What IREE's MLIR finds wrong with a module, or None."""
    try:
        ir.Module.parse(text, _context())
    except ir.MLIRError as error:
        return str(error)
    return None


def reprinted(text):
    """As IREE's MLIR prints it, so that names, aliases and spacing make no difference."""
    return str(ir.Module.parse(text, _context()))


def generalized(text):
    """The module as IREE's MLIR reads it, with generics for named ops. None if it is refused."""
    try:
        module = ir.Module.parse(text, _context())
        passes = PassManager.parse("builtin.module(linalg-generalize-named-ops)", _context())
        passes.run(module.operation)
    except ir.MLIRError:
        return None
    return str(module)


class Judge:
    """Checks that each MLIR which accepts a program also accepts what padfold made of it.

    IREE's MLIR runs in this process, so `check` raises at once. MLIR 22 reads all the programs in
    one call, so its verdicts come from `finish`.
    """

    def __init__(self):
        self._pending = []

    def check(self, before, after, label):
        error = iree_error(after)
        if error and iree_error(before) is None:
            raise AssertionError(f"IREE rejects the output of {label}: {error}")
        self._pending.append((before, after, label, error is None))

    def faults(self):
        """What MLIR 22 says against the outputs since the last call, by their labels."""
        pending, self._pending = self._pending, []
        errors = errors_in_mlir_22([after for _, after, *_ in pending])
        refused = [(*entry, error) for entry, error in zip(pending, errors, strict=True) if error]
        excuses = errors_in_mlir_22([before for before, *_ in refused])
        for (_, _, label, suits_iree, error), excuse in zip(refused, excuses, strict=True):
            if not excuse:
                yield label, f"MLIR 22 rejects the output: {error}"
            elif not suits_iree:
                yield label, f"no MLIR accepts the input: {excuse}"

    def finish(self):
        if shutil.which(MLIR_22):
            assert not list(self.faults())
        else:
            warnings.warn(f"{MLIR_22} is missing, so only IREE has judged", stacklevel=2)


def errors_in_mlir_22(texts):
    """Per text, the first error that MLIR 22 finds in it, or None."""
    if not texts:
        return []
    command = [MLIR_22, "--allow-unregistered-dialect", "--mlir-disable-threading"]
    command += [f"--split-input-file={_DIVIDER}", "-o", os.devnull]
    # How many lines come before each text.
    starts = list(accumulate((text.count("\n") + 2 for text in texts), initial=0))
    joined = f"\n{_DIVIDER}\n".join(texts)
    done = subprocess.run(command, input=joined, capture_output=True, encoding="utf-8", check=False)
    errors = [None] * len(texts)
    for line, message in re.findall(r"^<stdin>:(\d+):\d+: error: (.*)", done.stderr, re.M):
        at = bisect_left(starts, int(line)) - 1
        errors[at] = errors[at] or message
    assert done.returncode == any(errors), done.stderr[-2000:]
    return errors


def on_each(command, texts):
    """What one of MLIR 22's tools prints for each text. None where it fails, crashes or hangs."""
    if not texts:
        return []
    markers = [f"--split-input-file={_DIVIDER}", f"--output-split-marker={_DIVIDER}"]
    done = subprocess.run(
        ["timeout", "--signal=KILL", "30", *command, *markers, "--mlir-disable-threading"],
        input=f"\n{_DIVIDER}\n".join(texts),
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env=os.environ | {"LLVM_DISABLE_SYMBOLIZATION": "1"},
        check=False,
    )
    outputs = [
        f"{text.strip()}\n" if text.strip() else None for text in done.stdout.split(_DIVIDER)
    ]
    if done.returncode in (0, 1):
        assert len(outputs) == len(texts), done.stderr[:2000]
        return outputs
    if len(texts) == 1:
        return [None]
    # What it had printed in full is good. The text that it crashed on is one of the next few.
    rest = texts[len(outputs) - 1 :]
    return outputs[:-1] + on_each(command, rest[:1]) + on_each(command, rest[1:])
