"""Packs a small transformer block and a small CNN, proves each rewrite, and runs the results."""

from pathlib import Path

import numpy as np

import padfold


def show(path: Path) -> None:
    print(f'padfold opt examples/{path.name} --pack-matmuls="target=avx2" --verify=strict')
    models = padfold.load(path), padfold.load(path)
    passes = [padfold.passes.PackMatmuls(target="avx2")]
    report = padfold.rewrite(models[1], passes, verify="strict")
    for note in report.passes[0].notes:
        print(f"  {note}")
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
    print("`padfold bench` compiles such a model with IREE, and races it against the export.")
