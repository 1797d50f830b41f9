"""`padfold weights` on generated checkpoints, beside `cp` and a NumPy script that it must equal.

As a program, this is that script: checkpoints.py IN OUT GLOB STEP
"""

import json
import sys
from fnmatch import fnmatch
from pathlib import Path

import numpy as np
from measure import PADFOLD, Figure, best, copy, heading, once, ratio, remove, row
from safetensors import safe_open
from safetensors.numpy import load_file, save_file


def packed(array: np.ndarray) -> np.ndarray:
    whole = np.pad(array, [(0, -len(array) % 2), (0, -array.shape[1] % 16)])
    return whole.reshape(-1, 2, whole.shape[1] // 16, 16).transpose(2, 0, 3, 1).copy()


STEPS = {
    "--pad-to-multiple=64,100": lambda a: np.pad(a, [(0, -len(a) % 64), (0, -a.shape[1] % 100)]),
    "--transpose=1,0": lambda a: a.T.copy(),
    "--pack=16,2 dims=1,0 outer=1,0": packed,
}
# Each step on every tensor, and then one step on one tensor.
RULES = [*(("*", step) for step in STEPS), ("0.1.weight", "--transpose=1,0")]
# The element type, and the shapes in each shard. The first are those of DistilGPT2's matrices.
CHECKPOINTS = [
    ("f4", [[(50257, 768), *[(768, 2304), (768, 768), (768, 3072), (3072, 768)] * 6]]),
    ("f2", [[(4096, 11001), (11001, 4096)] * 3, [(32003, 8191)]]),
]


def shards(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.safetensors"))


def generate(folder: Path, kind: str, layouts: list[list[tuple[int, int]]]) -> None:
    folder.mkdir()
    rng = np.random.default_rng(0)
    for number, shapes in enumerate(layouts):
        bits = (rng.integers(2**14, size=shape, dtype=f"u{kind[1]}") for shape in shapes)
        tensors = {f"{number}.{n}.weight": array.view(kind) for n, array in enumerate(bits)}
        save_file(tensors, folder / f"{number}.safetensors")
    write_index(folder)


def write_index(folder: Path) -> None:
    places = {}
    for shard in shards(folder):
        with safe_open(shard, "numpy") as file:
            places |= dict.fromkeys(file.keys(), shard.name)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))


def with_numpy(source: Path, out: Path, glob: str, step: str) -> None:
    out.mkdir()
    for shard in shards(source):
        tensors = load_file(shard)
        tensors |= {name: STEPS[step](a) for name, a in tensors.items() if fnmatch(name, glob)}
        save_file(tensors, out / shard.name)


def assert_equal(ours: Path, theirs: Path) -> None:
    for pair in zip(shards(ours), shards(theirs), strict=True):
        actual, expected = map(load_file, pair)
        assert actual.keys() == expected.keys()
        for name, array in actual.items():
            assert array.shape == expected[name].shape
            assert array.tobytes() == expected[name].tobytes()


def run(work: Path) -> None:
    heading("Work", "Checkpoint", "padfold", "`cp`", "Over `cp`", "The same, cold", "NumPy")
    source, out, expected = work / "in", work / "out", work / "expected"
    for kind, layouts in CHECKPOINTS:
        generate(source, kind, layouts)
        size = f"{sum(shard.stat().st_size for shard in shards(source)) / 1e6:.0f} MB"
        for glob, step in RULES:
            command = [PADFOLD, "weights", source, "-o", out, f"--match={glob}", step]
            cold = best([copy(source, out), command], out, 2, source)[::-1]
            copied, ours = best([copy(source, out), command], out, 3)
            peer = once([sys.executable, __file__, source, expected, glob, step], expected)
            assert_equal(out, expected)
            label = f"`{step}`" if glob == "*" else f"`{step}` on one tensor"
            row(label, size, ours, Figure(copied.seconds), ratio(ours, copied), ratio(*cold), peer)
            remove(out)
            remove(expected)
        remove(source)


if __name__ == "__main__":
    with_numpy(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
