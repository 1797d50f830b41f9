"""Times `padfold weights` beside `cp`, and checks its output against NumPy.

usage: checkpoints.py MODEL.safetensors    (the file of distilbert/distilgpt2)

Each time is the best of alternating runs with a warm page cache. It needs GNU time and cp, and
13 GB of disk.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

RECIPE = Path(__file__).parents[1] / "examples/recipe.toml"
PEAK_MIB, PAD_RATIO, TRANSPOSE_RATIO = 160, 1.5, 2.5


def pad(*multiples):
    return lambda a: np.pad(a, [(0, -n % m) for n, m in zip(a.shape, multiples, strict=True)])


def shards(folder):
    return sorted(folder.glob("*.safetensors"))


def measure(label, source, flags, expected, target, rounds):
    """Whether the targets hold. `expected` maps globs to what NumPy makes of their tensors."""
    out, peak = source.with_name("out"), source.with_name("peak")
    commands = (
        ["cp", "-rL", "--reflink=never", source, out],
        ["padfold", "weights", source, "-o", out, *flags],
    )
    best, mib = [float("inf")] * 2, 0
    for _ in range(rounds):
        for side, command in enumerate(commands):
            shutil.rmtree(out, ignore_errors=True)
            start = time.perf_counter()
            subprocess.run(["/usr/bin/time", "-f%M", "-o", peak, *command], check=True)
            best[side] = min(best[side], time.perf_counter() - start)
        mib = max(mib, int(peak.read_text()) / 1024)
    for old, new in zip(shards(source), shards(out), strict=True):
        with safe_open(old, "numpy") as before, safe_open(new, "numpy") as after:
            names = before.keys()
            assert (names, before.metadata()) == (after.keys(), after.metadata())
            for name in names:
                array, result = before.get_tensor(name), after.get_tensor(name)
                for glob, function in expected.items():
                    array = function(array) if fnmatchcase(name, glob) else array
                assert np.array_equal(array, result), name
    shutil.rmtree(out)
    ratio = best[1] / best[0]
    holds = ratio <= target and mib <= PEAK_MIB
    print(
        f"{'ok  ' if holds else 'MISS'} {label}: {best[1]:.2f} s = {ratio:.2f} x cp "
        f"(target {target}), {mib:.0f} MiB",
        flush=True,
    )
    return holds


def generate(folder):
    """Four shards of about 1 GiB: one of a single tensor, and three of many."""
    folder.mkdir()
    rng, places = np.random.default_rng(0), {}
    layouts = [[(65521, 8191)], *[[(4096, 11001), (11001, 4096)] * 6] * 3]
    for number, shapes in enumerate(layouts):
        tensors = {
            f"{number}.{n}.weight": rng.integers(0x7C00, size=shape, dtype="u2").view("f2")
            for n, shape in enumerate(shapes)
        }
        save_file(tensors, folder / f"{number}.safetensors")
        places |= dict.fromkeys(tensors, f"{number}.safetensors")
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))


def main(model):
    with tempfile.TemporaryDirectory() as work:
        small, large = Path(work, "small"), Path(work, "large")
        small.mkdir()
        (small / "model.safetensors").symlink_to(Path(model).resolve())
        recipe = {"*wte.weight": pad(64, 1), "*.mlp.*.weight": np.transpose}
        results = [
            measure("GPT-2, recipe", small, ["--recipe", RECIPE], recipe, TRANSPOSE_RATIO, 7)
        ]
        for name, source, globs, rounds in [
            ("GPT-2", small, ["*wte.weight", "*.c_*.weight"], 7),
            ("4 GB in shards", large, ["*"], 2),
        ]:
            if source == large:
                generate(large)
            for step, function, target in [
                ("--pad-to-multiple=64,100", pad(64, 100), PAD_RATIO),
                ("--transpose=1,0", np.transpose, TRANSPOSE_RATIO),
            ]:
                flags = [*(f"--match={glob}" for glob in globs), step]
                expected = dict.fromkeys(globs, function)
                results.append(measure(f"{name}, {step}", source, flags, expected, target, rounds))
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
