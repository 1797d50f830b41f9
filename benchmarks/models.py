"""Exported models, beside `cp` and `mlir-opt`. Each output must still give PyTorch's answer."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from measure import MLIR_OPT, PADFOLD, Figure, best, copy, heading, once, row

import padfold
from padfold.bench.racing import rounds_coarsely

FLAGS = ("--pack-matmuls", "--fold-constants", "--pad-to-multiple=32")


def run(work: Path, models: Sequence[Path]) -> None:
    out = work / "out.mlir"
    heading("Model", "File", *(f"`{flag}`" for flag in FLAGS), "`cp`", "`mlir-opt`, no pass")
    for model in models:
        inputs, figures = list(map(np.load, inputs_of(model))), []
        for flag in FLAGS:
            copied, ours = best([copy(model, out), [PADFOLD, "opt", model, flag, "-o", out]], out)
            assert_pytorchs_answer(model, *padfold.run(padfold.load(out), *inputs))
            figures.append(ours)
        peer = MLIR_OPT and once([MLIR_OPT, model, "-o", out], out)
        size = f"{model.stat().st_size / 1e6:.3g} MB"
        row(model.stem, size, *figures, Figure(copied.seconds), peer)


def inputs_of(model: Path) -> list[Path]:
    return sorted(model.parent.glob(f"{model.stem}.in*.npy"))


def assert_pytorchs_answer(model: Path, result: np.ndarray) -> None:
    expected = np.load(model.with_suffix(".ref.npy"))
    tolerance = 3e-2 if rounds_coarsely(padfold.load(model)) else 1e-4
    np.testing.assert_allclose(result, expected, rtol=0, atol=tolerance * abs(expected).max())
