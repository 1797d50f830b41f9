"""Start-up, reading, writing and fusion, beside `mlir-opt`. NumPy checks each result."""

from pathlib import Path

import numpy as np
from measure import MLIR_OPT, PADFOLD, best, heading, once, ratio, row

import padfold

TYPE = "tensor<32x48xi32>"
OPS = [("arith.muli", np.multiply), ("arith.addi", np.add), ("arith.xori", np.bitwise_xor)]
FUSE = ["--convert-elementwise-to-linalg", "--linalg-fuse-elementwise-ops"]
# Functions, ops in each, passes, and whether the peer ends in reasonable time.
JOBS = {
    "Start, and fuse 2 ops": (1, 2, FUSE, True),
    "Read and write 100,000 ops": (10_000, 10, [], True),
    "Convert and fuse 20,000 ops": (2000, 10, FUSE, True),
    "The same, one chain of 2,000": (1, 2000, FUSE, True),
    "The same, one chain of 20,000": (1, 20_000, FUSE, False),
}


def chains(functions: int, length: int) -> str:
    body = "".join(f"%x{n + 1} = {OPS[n % 3][0]} %x{n}, %y : {TYPE}\n" for n in range(length))
    rest = f"(%x0: {TYPE}, %y: {TYPE}) -> {TYPE} {{\n{body}return %x{length} : {TYPE}\n}}\n"
    return "".join(f"func.func @f{n}{rest}" for n in range(functions))


def check(path: Path, functions: int, length: int, fused: bool) -> None:
    module = padfold.load(path)
    assert len(module.walk("func.func")) == functions
    assert len(module.walk("linalg.generic")) == functions * fused
    x, y = np.random.default_rng(0).integers(-(2**31), 2**31, (2, 32, 48), np.int32)
    (result,) = padfold.run(module, x, y, entry=f"f{functions - 1}")
    for n in range(length):
        x = OPS[n % 3][1](x, y)
    np.testing.assert_array_equal(result, x)


def run(work: Path) -> None:
    heading("Work", "padfold", "`mlir-opt`", "Over `mlir-opt`")
    source, out = work / "in.mlir", work / "out.mlir"
    for name, (functions, length, passes, has_peer) in JOBS.items():
        source.write_text(chains(functions, length))
        tools = [[MLIR_OPT]] * bool(MLIR_OPT and has_peer) + [[PADFOLD, "opt"]]
        commands = [[*tool, source, *passes, "-o", out] for tool in tools]
        for command in commands:
            once(command, out)
            check(out, functions, length, bool(passes))
        *peers, ours = best(commands, out, 15 if length == 2 else 3)
        peer = next(iter(peers), None)
        row(name, ours, peer, ratio(ours, peer))
