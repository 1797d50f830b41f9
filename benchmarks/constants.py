"""Folds in generated models, beside `cp` and `mlir-opt`. NumPy checks every byte of the output."""

import hashlib
import mmap
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from measure import MLIR_OPT, PADFOLD, Command, Figure, best, copy, heading, once, ratio, row

# LLVM folds a pad of a constant only through this transform script.
SCRIPT = """module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    transform.apply_patterns to %root {
      transform.apply_patterns.tensor.rewrite_as_constant aggressive
    } : !transform.any_op
    transform.yield
  }
}"""


class Model(NamedTuple):
    """`count` weights, each padded at its high end. Resource blobs are transposed first."""

    count: int
    shape: tuple[int, ...]
    high: tuple[int, ...]
    width: int = 4
    resources: bool = False

    def weights(self) -> Iterator[np.ndarray]:
        rng = np.random.default_rng(0)
        for _ in range(self.count):
            yield rng.integers(1, 127, self.shape, f"i{self.width}")

    def write(self, path: Path) -> None:
        turned = self.shape[::-1] if self.resources else self.shape
        padded = np.add(turned, self.high)
        first, middle, last = (
            f"tensor<{'x'.join(map(str, shape))}xi{8 * self.width}>"
            for shape in (self.shape, turned, padded)
        )
        indices = ", ".join(f"%i{dim}: index" for dim in range(len(turned)))
        transpose = f"""%e = tensor.empty() : {middle}
  %t = linalg.transpose ins(%w : {first}) outs(%e : {middle}) permutation = [1, 0]"""
        blobs = (weight.tobytes().hex() for weight in self.weights())
        with path.open("w") as file:
            for n in range(self.count):
                value = f"dense_resource<w{n}>" if self.resources else f'dense<"0x{next(blobs)}">'
                file.write(f"""func.func @w{n}() -> {last} {{
  %w = arith.constant {value} : {first}
  %zero = arith.constant 0 : i{8 * self.width}
  {transpose * self.resources}
  %p = tensor.pad %{"wt"[self.resources]} low{[0] * len(turned)} high{list(self.high)} {{
  ^bb0({indices}):
    tensor.yield %zero : i{8 * self.width}
  }} : {middle} to {last}
  return %p : {last}
}}
""")
            if self.resources:
                file.write("{-# dialect_resources: { builtin: {\n")
                for n, blob in enumerate(blobs):
                    file.write(f'{"," * bool(n)} w{n}: "0x08000000{blob}"\n')
                file.write("} } #-}\n")

    def check(self, path: Path) -> None:
        border = [(0, amount) for amount in self.high]
        arrays = (np.pad(w.T if self.resources else w, border) for w in self.weights())
        expected = Counter(hashlib.sha1(array.tobytes()).digest() for array in arrays)
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as text:
            starts = (found.end() + 8 * self.resources for found in re.finditer(b'"0x', text))
            blobs = (bytes.fromhex(text[at : text.find(b'"', at)].decode()) for at in starts)
            assert Counter(hashlib.sha1(blob).digest() for blob in blobs) == expected


class Result(NamedTuple):
    megabytes: float
    ours: list[Figure]
    copy: Figure
    peer: Figure | None


def fold(
    model: Model, work: Path, prefixes: tuple[Command, ...] = ((),), rounds: int = 5
) -> Result:
    """padfold runs once under each prefix, such as an `env` command."""
    source, out, script = work / "in.mlir", work / "out.mlir", work / "script.mlir"
    model.write(source)
    script.write_text(SCRIPT)
    peer = None
    if MLIR_OPT and not model.resources:
        library = f"--transform-preload-library=transform-library-paths={script}"
        peer = once([MLIR_OPT, source, library, "--transform-interpreter", "-o", out], out)
        model.check(out)
    ours, copies = [], []
    for prefix in prefixes:
        command = [*prefix, PADFOLD, "opt", source, "--fold-constants", "-o", out]
        copied, folded = best([copy(source, out), command], out, rounds)
        model.check(out)
        ours.append(folded)
        copies.append(copied)
    return Result(source.stat().st_size / 1e6, ours, Figure(min(copies).seconds), peer)


MODELS = {
    "Pad 4 matrices": Model(4, (3001, 2999), (7, 9)),
    "Pad 3x3 filters to 3x4": Model(4, (1001, 999, 3, 3), (0, 0, 0, 1)),
    "Pad 3,000 small matrices": Model(3000, (101, 119), (3, 9)),
    "Transpose and pad 24 blobs": Model(24, (2999, 768), (0, 9), resources=True),
    "The same, 8-bit, 4096 x 4096": Model(12, (4096, 4096), (0, 64), 1, resources=True),
    "The same, 16-bit, one blob": Model(1, (50257, 2048), (0, 47), 2, resources=True),
}


def run(work: Path) -> None:
    heading("Work", "File", "padfold", "`cp`", "Over `cp`", "`mlir-opt`")
    for name, model in MODELS.items():
        size, (ours,), copied, peer = fold(model, work)
        row(name, f"{size:.0f} MB", ours, copied, ratio(ours, copied), peer)
