"""`padfold weights` stacks many expert tensors, and unstacks them back to the same bytes."""

import filecmp
from pathlib import Path

import numpy as np
from measure import PADFOLD, best, heading, row
from safetensors.numpy import save_file

COUNTS = (7_500, 15_000, 30_000, 60_000)
LAYERS, SHAPE = 10, (32, 64)
STACK = ["--match=*.experts.*.*.weight", "--stack={1}.experts.{3}"]
UNSTACK = ["--match=*.experts.*", "--unstack={1}.experts.{i}.{2}.weight"]


def generate(path: Path, count: int) -> None:
    names = [
        f"model.layers.{layer}.mlp.experts.{expert}.{part}_proj.weight"
        for layer in range(LAYERS)
        for expert in range(count // LAYERS // 3)
        for part in ("gate", "up", "down")
    ]
    bits = np.random.default_rng(0).integers(2**14, size=(count, *SHAPE), dtype=np.uint16)
    save_file(dict(zip(names, bits.view(np.float16), strict=True)), path, {"format": "pt"})


def run(work: Path) -> None:
    heading("Expert tensors", "Stack", "Unstack", "Both, per tensor")
    source, stacked, back = (work / f"{name}.safetensors" for name in ("in", "stacked", "back"))
    for count in COUNTS:
        generate(source, count)
        (there,) = best([[PADFOLD, "weights", source, "-o", stacked, *STACK]], stacked, 2)
        (again,) = best([[PADFOLD, "weights", stacked, "-o", back, *UNSTACK]], back, 2)
        assert filecmp.cmp(source, back, shallow=False)
        row(f"{count:,}", there, again, f"{(there.seconds + again.seconds) / count * 1e6:.0f} µs")
