"""Packed models beside IREE's own builds of the export, by `padfold bench`, and ONNX Runtime.

Everything runs on one thread. The packed build must give PyTorch's answer too.
"""

import json
import multiprocessing
import subprocess
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import ml_dtypes
import numpy as np
import onnxruntime
from measure import PADFOLD, Figure, best_call, heading, ratio, row
from models import assert_pytorchs_answer, inputs_of

import padfold
from padfold.bench.runner import Job, start

EARLY = "--iree-opt-experimental-early-data-tiling"
TILED = "--iree-dispatch-creation-experimental-set-data-tiling-ops"
RIVALS = {"early": EARLY}
CONVOLUTION_RIVALS = {
    "direct": f"{EARLY} {TILED}=matmul {TILED}=convolution --iree-llvmcpu-enable-ukernels=all",
    "im2col": f"{EARLY} --iree-global-opt-use-im2col-for-convs",
}


def run(work: Path, models: Sequence[Path]) -> None:
    ours = "`--pack-matmuls`", "With `--reorder-sums`"
    heading("Model", "Export", "IREE's best", *ours, "Over IREE's best", "ONNX Runtime")
    for model in models:
        convolves = any("conv_" in op.name for op in padfold.load(model).op.walk())
        rivals = RIVALS | (CONVOLUTION_RIVALS if convolves else {})
        times = bench(work, model, *(f"--rival={name}={flags}" for name, flags in rivals.items()))
        exact = times.pop("padfold")
        reordered = bench(work, model, "--reorder-sums")["padfold"] if convolves else None
        best, fastest = min(times.values()), min(exact, reordered or exact)
        figures = times.get("export"), best, exact, reordered
        row(model.stem, *figures, ratio(fastest, best), in_onnx_runtime(model))


def bench(work: Path, model: Path, *flags: str) -> dict[str, Figure]:
    """The time of each build that gives the right answer."""
    binary, files = work / "packed.vmfb", [typed(work, path) for path in inputs_of(model)]
    inputs = [f"--input={path}" for path in files]
    command = [PADFOLD, "bench", model, *inputs, *flags, "--json=-", "-o", binary]
    report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    assert_pytorchs_answer(model, first_result(binary, files))
    return {x["name"]: Figure(x["seconds"]) for x in report["builds"] if not x["failure"]}


def typed(work: Path, path: Path) -> Path:
    """An export stores an input of `bf16` as its bits, in `uint16`."""
    if (array := np.load(path)).dtype != np.uint16:
        return path
    np.save(copy := work / path.name, array.view(ml_dtypes.bfloat16))
    return copy


def first_result(binary: Path, files: Sequence[Path]) -> np.ndarray:
    arrays = [x.view(ml_dtypes.bfloat16) if x.dtype == "V2" else x for x in map(np.load, files)]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        results, _ = process.submit(start, Job(str(binary), "main", arrays, {}, 1)).result()
    return results[0]


def in_onnx_runtime(model: Path) -> Figure | None:
    """That of NAME.onnx, if it lies beside the model."""
    if not (path := model.with_suffix(".onnx")).exists():
        return None
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    names = (argument.name for argument in session.get_inputs())
    call = partial(session.run, None, dict(zip(names, map(np.load, inputs_of(model)), strict=True)))
    assert_pytorchs_answer(model, call()[0])
    return best_call([call], rounds=30)[0]
