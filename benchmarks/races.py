"""Packed models, compiled by IREE, beside IREE's own builds of the export.

Every build runs on one thread, and must give PyTorch's answer before it is timed.
"""

import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import iree.runtime
import numpy as np
from measure import PADFOLD, Command, Figure, best, best_call, heading, ratio, row
from models import assert_pytorchs_answer, inputs_of

TOOLS = Path(sys.executable).parent
FOR_THIS_CPU = [
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
]
DATA_TILING = "--iree-opt-data-tiling"
# How long the builds of one model take turns.
SECONDS = 15


def run(work: Path, models: Sequence[Path]) -> None:
    builds = "Export", "With data tiling", "`--fold-constants`", "`--pack-matmuls`"
    heading("Model", *builds, "Over IREE's better build")
    for model in models:
        export, tiled, folded, packed = race(model, build(work, model))
        row(model.stem, export, tiled, folded, packed, ratio(packed, min(export, tiled)))
    heading("First answer, external parameters", "With data tiling", "`--pack-matmuls`")
    for model in models:
        row(model.stem, *first_answers(work, model, build_with_parameters(work, model)))


def build(work: Path, model: Path) -> list[Path]:
    """The export's two builds, then those of the folded and the packed model."""
    binaries = [compiled(model, work / "export"), compiled(model, work / "tiled", DATA_TILING)]
    for flag in ("--fold-constants", "--pack-matmuls"):
        subprocess.run([PADFOLD, "opt", model, flag, "-o", work / "out.mlir"], check=True)
        binaries.append(compiled(work / "out.mlir", work / flag.strip("-")))
    return binaries


def compiled(source: Path, stem: Path, *flags: str) -> Path:
    binary = stem.with_suffix(".vmfb")
    subprocess.run(
        [TOOLS / "iree-compile", source, *FOR_THIS_CPU, *flags, "-o", binary], check=True
    )
    return binary


def race(model: Path, binaries: Sequence[Path]) -> list[Figure]:
    calls = [loaded(model, binary) for binary in binaries]
    one_round = sum(figure.seconds for figure in best_call(calls, rounds=1))
    return best_call(calls, rounds=min(max(5, int(SECONDS / one_round)), 1000))


def loaded(model: Path, binary: Path) -> Callable[[], object]:
    config = iree.runtime.Config("local-sync")
    context = iree.runtime.SystemContext(config=config)
    module = iree.runtime.VmModule.mmap(context.instance, str(binary))
    context.add_vm_module(module)
    arguments = [iree.runtime.asdevicearray(config.device, np.load(x)) for x in inputs_of(model)]

    def call() -> iree.runtime.DeviceArray:
        return context.modules[module.name]["main"](*arguments)

    assert_pytorchs_answer(model, np.array(call().to_host()))
    return call


def build_with_parameters(work: Path, model: Path) -> list[Path]:
    """The builds with data tiling and with packing, each beside an `.irpa` of its weights."""
    binaries = []
    for name, passes, flags in (("theirs", [], [DATA_TILING]), ("ours", ["--pack-matmuls"], [])):
        export = ["--export-resources", "--parameters-out", work / f"{name}.irpa"]
        subprocess.run(
            [PADFOLD, "opt", model, *passes, *export, "-o", work / "out.mlir"], check=True
        )
        binaries.append(compiled(work / "out.mlir", work / name, *flags))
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
