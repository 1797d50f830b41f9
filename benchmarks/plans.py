"""Checks the cost model of `--pack-matmuls`: on a grid of shapes, its choice beside all others.

Each form is forced in turn, compiled by IREE for this CPU, and checked against NumPy's answer.
"""

import hashlib
import math
import subprocess
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from unittest.mock import patch

import iree.runtime
import numpy as np
from measure import Figure, best_call, heading, ratio, row

import padfold
from padfold._core.data import cpu_features
from padfold.bench.compiling import compile_model
from padfold.passes import PackMatmuls
from padfold.patterns.pack import choice, convolution_plans, costs, targets

# M, K and N.
PRODUCTS = [
    *[(1, 576, 1536), (4, 768, 768), (49, 512, 2048), (50, 768, 3072), (100, 384, 384)],
    *[(196, 1024, 256), (197, 768, 768), (784, 144, 24), (3136, 64, 256), (3136, 96, 40)],
]
# Channels, and the side of the image, for three 3x3 layers in a row.
CONVOLUTIONS = [(16, 128), (32, 64), (64, 56), (128, 28), (256, 14), (512, 7), (48, 35)]
CHOSEN = "chosen"
Forcing = Callable[[], AbstractContextManager[object]]


def run(work: Path) -> None:
    own, losses = targets.COSTS[targets.target_with(cpu_features())], []
    rng = np.random.default_rng(0)
    heading("Shape", "Chosen", "Fastest", "Its form", "Chosen, over the fastest")

    def report(shape: str, times: dict[str, Figure]) -> None:
        fastest = min(times, key=times.__getitem__)
        losses.append(times[CHOSEN].seconds / times[fastest].seconds)
        row(shape, times[CHOSEN], times[fastest], fastest, ratio(times[CHOSEN], times[fastest]))

    for m, k, n in PRODUCTS:
        x, weight = (rng.integers(-2, 3, shape).astype("f4") for shape in ((m, k), (k, n)))
        forms = dict(product_forms(own, m, k))
        report(f"{m}x{k}x{n}", race(work, product(m, weight), forms, False, x, x @ weight))
    for channels, side in CONVOLUTIONS:
        x = rng.integers(-1, 2, (1, channels, side, side)).astype("f4")
        weight = rng.standard_normal((channels, channels, 3, 3), "f4")
        text, expected = convolutions(side, weight), convolved(x, weight)
        for reorders in (False, True):
            forms = {form.name.lower(): partial(only, form) for form in convolution_plans.Form}
            shape = f"{channels} channels, {side}x{side}{', sums reordered' * reorders}"
            report(shape, race(work, text, forms, reorders, x, expected))
    print(f"\nThe choice takes {geometric_mean(losses):.2f} of the fastest form's time", end="")
    print(f" in the geometric mean, and {max(losses):.2f} at worst.")


def product_forms(own: costs.Costs, m: int, k: int) -> Iterator[tuple[str, Forcing]]:
    for tile in costs.tiles(own, m, k):
        name = f"{tile.rows} rows, tiles of {tile.columns}, {tile.depth} steps"
        forced = {"tiles": lambda *_, tile=tile: [tile], "halves_time": lambda *_: math.inf}
        yield name, partial(patch.multiple, choice, **forced)
    if own.halves and m >= costs.ROWS:
        yield "two halves", partial(patch.object, choice, "halves_time", lambda *_: 0)
    yield "mmt4d", partial(patch.object, choice, "_suits_wide_tiles", lambda *_: False)


def only(form: convolution_plans.Form) -> AbstractContextManager[object]:
    """Where the form is not allowed, the choice stays as it was."""
    plans = convolution_plans.plans

    def favoured(*arguments: object) -> object:
        found = plans(*arguments)
        return {form: found[form]} if form in found else found

    return patch.object(convolution_plans, "plans", favoured)


def race(
    work: Path,
    text: str,
    forms: dict[str, Forcing],
    reorders: bool,
    x: np.ndarray,
    expected: np.ndarray,
) -> dict[str, Figure]:
    """A form that gives the same program as an earlier one is left out."""
    binaries: dict[Path, str] = {}
    for name, forcing in {CHOSEN: nullcontext, **forms}.items():
        with forcing():
            module = padfold.parse(text)
            padfold.rewrite(module, [PackMatmuls()], reorder_sums=reorders)
        binaries.setdefault(compiled(work, module), name)
    calls = [loaded(binary, x, expected) for binary in binaries]
    return dict(zip(binaries.values(), best_call(calls, rounds=30), strict=True))


def compiled(work: Path, module: padfold.Module) -> Path:
    module.save(source := work / "form.mlir")
    binary = work / f"{hashlib.sha256(source.read_bytes()).hexdigest()}.vmfb"
    if not binary.exists() and (failure := compile_model(str(source), [], str(binary))):
        raise subprocess.SubprocessError(failure)
    return binary


def loaded(binary: Path, x: np.ndarray, expected: np.ndarray) -> Callable[[], object]:
    config = iree.runtime.Config("local-sync")
    context = iree.runtime.SystemContext(config=config)
    context.add_vm_module(module := iree.runtime.VmModule.mmap(context.instance, str(binary)))
    call = partial(
        context.modules[module.name]["main"], iree.runtime.asdevicearray(config.device, x)
    )
    np.testing.assert_allclose(call().to_host(), expected, atol=1e-4 * abs(expected).max())
    return call


def tensor(*shape: int) -> str:
    return f"tensor<{'x'.join(map(str, shape))}xf32>"


def function(weight: np.ndarray, given: str, result: str, body: str) -> str:
    return f"""func.func @main(%x0: {given}) -> {result} {{
      %w = arith.constant dense<"0x{weight.tobytes().hex()}"> : {tensor(*weight.shape)}
      %zero = arith.constant 0.0 : f32
      %empty = tensor.empty() : {result}
      %init = linalg.fill ins(%zero : f32) outs(%empty : {result}) -> {result}
      {body}
    }}"""


def product(m: int, weight: np.ndarray) -> str:
    (k, n), right = weight.shape, tensor(*weight.shape)
    left, result = tensor(m, k), tensor(m, n)
    body = f"""%y = linalg.matmul ins(%x0, %w : {left}, {right}) outs(%init : {result}) -> {result}
      return %y : {result}"""
    return function(weight, left, result, body)


def convolutions(side: int, weight: np.ndarray) -> str:
    image, padded = (tensor(1, len(weight), n, n) for n in (side, side + 2))
    layers = "".join(
        f"""%p{n} = tensor.pad %x{n} low[0, 0, 1, 1] high[0, 0, 1, 1] {{
        ^bb0(%n: index, %c: index, %i: index, %j: index):
          tensor.yield %zero : f32
        }} : {image} to {padded}
        %x{n + 1} = linalg.conv_2d_nchw_fchw ins(%p{n}, %w : {padded}, {tensor(*weight.shape)})
          outs(%init : {image}) -> {image}
        """
        for n in range(3)
    )
    return function(weight, image, image, f"{layers}return %x3 : {image}")


def convolved(x: np.ndarray, weight: np.ndarray) -> np.ndarray:
    for _ in range(3):
        padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)])
        windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (2, 3))
        x = np.einsum("nchwij,fcij->nfhw", windows, weight, optimize=True)
    return x
