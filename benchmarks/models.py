"""Exported models, beside `cp` and `mlir-opt`. Each output must still give PyTorch's answer."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from measure import MLIR_OPT, PADFOLD, Figure, best, copy, heading, once, row

import padfold


def run(work: Path, models: Sequence[Path]) -> None:
    flags, out = ("--fold-constants", "--pad-to-multiple=32"), work / "out.mlir"
    heading("Model", "File", *(f"`{flag}`" for flag in flags), "`cp`", "`mlir-opt`, no pass")
    for model in models:
        inputs = list(map(np.load, sorted(model.parent.glob(f"{model.stem}.in*.npy"))))
        expected, figures = np.load(model.with_suffix(".ref.npy")), []
        for flag in flags:
            copied, ours = best([copy(model, out), [PADFOLD, "opt", model, flag, "-o", out]], out)
            (result,) = padfold.run(padfold.load(out), *inputs)
            np.testing.assert_allclose(result, expected, rtol=0, atol=1e-4 * abs(expected).max())
            figures.append(ours)
        peer = MLIR_OPT and once([MLIR_OPT, model, "-o", out], out)
        size = f"{model.stat().st_size / 1e6:.3g} MB"
        row(model.stem, size, *figures, Figure(copied.seconds), peer)
