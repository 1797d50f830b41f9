"""A new process that loads a model with external parameters, and answers once."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from measure import PADFOLD, Command, Figure, best, heading, row
from models import assert_pytorchs_answer, inputs_of

from padfold.bench.compiling import DATA_TILING, compile_model

TOOLS = Path(sys.executable).parent


def run(work: Path, models: Sequence[Path]) -> None:
    heading("First answer, external parameters", "With data tiling", "`--pack-matmuls`")
    for model in models:
        row(model.stem, *first_answers(work, model, build_with_parameters(work, model)))


def build_with_parameters(work: Path, model: Path) -> list[Path]:
    """The builds with data tiling and with packing, each beside an `.irpa` of its weights."""
    binaries = []
    for name, passes, flags in (("theirs", [], [DATA_TILING]), ("ours", ["--pack-matmuls"], [])):
        export = ["--export-resources", "--parameters-out", work / f"{name}.irpa"]
        subprocess.run(
            [PADFOLD, "opt", model, *passes, *export, "-o", work / "out.mlir"], check=True
        )
        binaries.append(binary := work / f"{name}.vmfb")
        if failure := compile_model(str(work / "out.mlir"), flags, str(binary)):
            raise subprocess.SubprocessError(failure)
    return binaries


def first_answers(work: Path, model: Path, binaries: Sequence[Path]) -> list[Figure]:
    """The time and the peak memory of a new process that loads the model and answers once."""
    out = work / "answer.npy"

    def command(binary: Path) -> Command:
        files = [f"--module={binary}", f"--parameters={binary.with_suffix('.irpa')}"]
        arrays = [*(f"--input=@{path}" for path in inputs_of(model)), f"--output=@{out}"]
        return [
            TOOLS / "iree-run-module",
            "--device=local-sync",
            "--function=main",
            *files,
            *arrays,
        ]

    for binary in binaries:
        subprocess.run(command(binary), check=True, stdout=subprocess.DEVNULL)
        assert_pytorchs_answer(model, np.load(out))
    return best([command(binary) for binary in binaries], out)
