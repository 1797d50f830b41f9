"""Packs a small transformer block and a small CNN, proves each rewrite, and runs the results."""

from collections import Counter
from pathlib import Path

import numpy as np

import padfold

SHOWN = ("matmul", "conv_", "mmt4d", "pack")


def show(path: Path) -> None:
    print(f'padfold opt examples/{path.name} --pack-matmuls="target=avx2" --verify=strict')
    models = padfold.load(path), padfold.load(path)
    passes = [padfold.passes.PackMatmuls(target="avx2")]
    report = padfold.rewrite(models[1], passes, verify="strict")
    before, after = (Counter(op.name for op in model.walk()) for model in models)
    for name in sorted(before | after):
        if any(word in name for word in SHOWN):
            print(f"  {name:36}{before[name]:2} -> {after[name]}")
    for remark in report.remarks:
        print(f"  line {remark.location.line} stays: {remark.reason}")
    print(f"  {report.applied['fold_pack']} weights are stored packed")
    print(f"  {report.verdicts['proved']} rewrites are proved")
    sample = np.load(path.with_suffix(".in0.npy"))
    old, new = (padfold.run(model, sample, exact=True)[0].tobytes() for model in models)
    if old != new:
        raise SystemExit("The two models give different answers.")
    print("  both models give the same bits on the sample input\n")


if __name__ == "__main__":
    for name in ("tiny_block.mlir", "tiny_cnn.mlir"):
        show(Path(__file__).with_name(name))
    print("`make bench` compiles such models with IREE, and races them against the exports.")
