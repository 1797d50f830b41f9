"""Folds the weights of a small transformer block, and shows what changed."""

import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

import padfold

MODEL = Path(__file__).with_name("tiny_block.mlir")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        output, passes = Path(folder, "folded.mlir"), [padfold.passes.FoldConstants()]
        start = time.perf_counter()
        module = padfold.load(MODEL)
        report = padfold.rewrite(module, passes)
        module.save(output)
        seconds = time.perf_counter() - start
        models = padfold.load(MODEL), padfold.load(output)

    print(f"padfold opt examples/{MODEL.name} --fold-constants")
    print(f"{report.applied.total()} folds; read, rewritten and written in {seconds * 1e3:.0f} ms")
    before, after = (Counter(op.name for op in model.walk()) for model in models)
    for name in sorted(before):
        if before[name] != after[name]:
            print(f"  {name:24}{before[name]:4} -> {after[name]}")
    inputs = np.load(MODEL.with_suffix(".in0.npy"))
    old, new = (padfold.run(model, inputs, exact=True)[0].tobytes() for model in models)
    if old != new:
        raise SystemExit("The two models give different answers.")
    print("Both models give the same bits on the sample input.")


if __name__ == "__main__":
    main()
