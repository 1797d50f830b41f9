"""Split, padded and tiled reductions are proved, and their near misses are not.

Every reduction here is too long to be written out, so each proof is an induction.
"""

import numpy as np
import pytest
from support.proofs import main_claim

import padfold
from padfold.passes import PackMatmuls
from padfold.smt import Budget
from padfold.verify.symbolic.prover import prove

STATIC, DYNAMIC = (70, 50, 99), ("?", "?", "?")


def failure(before, after):
    return prove(main_claim(padfold.parse(before), padfold.parse(after)), Budget(2))[0]


def matmul(shape, body=None):
    m, n, k = shape
    a, b, c = (f"tensor<{rows}x{columns}xf32>" for rows, columns in ((m, k), (k, n), (m, n)))
    body = body or "%r = linalg.matmul ins(%a, %b : A_, B_) outs(%c : C_) -> C_"
    text = f"""
    func.func @main(%a: A_, %b: B_, %c: C_) -> C_ {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %m = tensor.dim %c, %c0 : C_
      %n = tensor.dim %c, %c1 : C_
      %k = tensor.dim %a, %c1 : A_
      {body}
      return %r : C_
    }}"""
    return text.replace("A_", a).replace("B_", b).replace("C_", c)


def tiled(shape, order, tiles=(8, 16, 4), change=("", "")):
    """The matmul under a loop for each letter of `order`, outermost first."""
    steps, tile = dict(zip("mnk", tiles, strict=True)), "tensor<?x?xf32>"
    at = {x: f"%at_{x}" if x in order else "0" for x in "mnk"}
    size = {x: f"%size_{x}" if x in order else f"%{x}" for x in "mnk"}

    def window(x, y):
        return f"[{at[x]}, {at[y]}] [{size[x]}, {size[y]}] [1, 1]"

    carried = ["%c", *(f"%c_{x}" for x in order)]
    results = [*(f"%r{'_' * depth}" for depth in range(len(order))), "%put"]
    body = f"""
      %ta = tensor.extract_slice %a{window("m", "k")} : A_ to {tile}
      %tb = tensor.extract_slice %b{window("k", "n")} : B_ to {tile}
      %tc = tensor.extract_slice {carried[-1]}{window("m", "n")} : C_ to {tile}
      %t = linalg.matmul ins(%ta, %tb : {tile}, {tile}) outs(%tc : {tile}) -> {tile}
      %put = tensor.insert_slice %t into {carried[-1]}{window("m", "n")} : {tile} into C_"""
    for depth, x in reversed(list(enumerate(order))):
        body = f"""
      %step_{x} = arith.constant {steps[x]} : index
      {results[depth]} = scf.for %at_{x} = %c0 to %{x} step %step_{x}
          iter_args({carried[depth + 1]} = {carried[depth]}) -> (C_) {{
        %size_{x} = affine.min affine_map<(i)[n] -> ({steps[x]}, n - i)>(%at_{x})[%{x}]
        {body}
        scf.yield {results[depth + 1]} : C_
      }}"""
    assert change[0] in body
    return matmul(shape, body.replace(*change))


@pytest.mark.parametrize("order", ["m", "k", "mk", "km", "mnk", "knm"])
@pytest.mark.parametrize("shape", [STATIC, DYNAMIC], ids=["static", "dynamic"])
def test_a_tiled_matmul_is_proved(shape, order):
    assert failure(matmul(shape), tiled(shape, order)) is None


def test_tiling_can_be_undone_or_changed():
    assert failure(tiled(STATIC, "mnk"), matmul(STATIC)) is None
    assert failure(in_parallel(STATIC), tiled(STATIC, "k")) is None
    assert failure(tiled(STATIC, "mk"), tiled(STATIC, "km", (5, 1, 7))) is None


MISTILED = {
    "rows overlap": ("m", "(8, n - i)", "(9, n - i)"),
    "rows are left out": ("m", "(8, n - i)", "(7, n - i)"),
    "terms overlap": ("k", "(4, n - i)", "(5, n - i)"),
    "the last term is left out": ("mk", "(4, n - i)", "(4, n - i - 1)"),
    "the first tile is left out": ("km", "%at_k = %c0", "%at_k = %step_k"),
    "each trip starts over": ("k", "extract_slice %c_k", "extract_slice %c"),
    "each trip drops the others": ("m", "into %c_m", "into %c"),
    "a trip reads the first tile": ("m", "%c_m[%at_m, 0] [%size_m, %n] [1, 1] : C_ to",
                                    "%c_m[0, 0] [%size_m, %n] [1, 1] : C_ to"),
    "the sum feeds its own terms": ("k", "extract_slice %a[", "extract_slice %c_k["),
}  # fmt: skip


@pytest.mark.parametrize("case", MISTILED.values(), ids=MISTILED)
def test_a_wrong_tiling_differs_and_is_not_proved(case):
    before, after = matmul(DYNAMIC), tiled(DYNAMIC, case[0], change=case[1:])
    assert failure(before, after) is not None
    a, b, c = np.random.default_rng(0).normal(size=(3, 18, 18)).astype(np.float32)
    (wrong,) = padfold.run(padfold.parse(after), a, b, c)
    assert not np.allclose(wrong, c + a @ b, atol=1e-3)


def in_parallel(shape, change=("", "")):
    """The matmul as MLIR's `tile_using_forall` writes it."""
    tile, window = "tensor<?x?xf32>", "[%i, %j] [%rows, %columns] [1, 1]"
    body = f"""
      %tiles_m = affine.apply affine_map<()[n] -> (n ceildiv 8)>()[%m]
      %tiles_n = affine.apply affine_map<()[n] -> (n ceildiv 4)>()[%n]
      %r = scf.forall (%x, %y) in (%tiles_m, %tiles_n) shared_outs(%out = %c) -> (C_) {{
        %i = affine.apply affine_map<(x) -> (x * 8)>(%x)
        %j = affine.apply affine_map<(y) -> (y * 4)>(%y)
        %rows = affine.min affine_map<(i)[n] -> (8, n - i)>(%i)[%m]
        %columns = affine.min affine_map<(j)[n] -> (4, n - j)>(%j)[%n]
        %ta = tensor.extract_slice %a[%i, 0] [%rows, %k] [1, 1] : A_ to {tile}
        %tb = tensor.extract_slice %b[0, %j] [%k, %columns] [1, 1] : B_ to {tile}
        %tc = tensor.extract_slice %out{window} : C_ to {tile}
        %t = linalg.matmul ins(%ta, %tb : {tile}, {tile}) outs(%tc : {tile}) -> {tile}
        scf.forall.in_parallel {{
          tensor.parallel_insert_slice %t into %out{window} : {tile} into C_
        }}
      }}"""
    assert change[0] in body
    return matmul(shape, body.replace(*change))


@pytest.mark.parametrize("shape", [STATIC, DYNAMIC], ids=["static", "dynamic"])
def test_a_matmul_tiled_in_parallel_is_proved(shape):
    assert failure(matmul(shape), in_parallel(shape)) is None


@pytest.mark.parametrize(
    "change",
    [("(8, n - i)", "(9, n - i)"), ("(4, n - j)", "(3, n - j)"), ("ceildiv 4", "floordiv 4")],
    ids=["tiles overlap", "columns are left out", "the last tile is left out"],
)
def test_a_wrong_parallel_tiling_is_not_proved(change):
    assert failure(matmul(STATIC), in_parallel(STATIC, change)) is not None


def packed(shape):
    module = padfold.parse(matmul(shape))
    padfold.rewrite(module, [PackMatmuls(tiles=(16, 8, 4))], verify="strict")
    assert module.walk("linalg.mmt4d")
    return str(module)


@pytest.mark.parametrize("shape", [STATIC, ("?", 50, 99), (1, 50, 99), (70, 1, 99), (64, 64, 64)])
def test_a_packed_matmul_is_proved(shape):
    assert failure(matmul(shape), packed(shape)) is None


def test_packing_can_be_undone():
    assert failure(packed(STATIC), matmul(STATIC)) is None


def test_a_border_that_is_not_neutral_is_not_proved():
    text = packed(STATIC)
    assert "-0.0" in text
    assert failure(matmul(STATIC), text.replace("-0.0", "0.0")) is not None


def summed(extents, order):
    """Sums 120 floats as a box of loops, which index the data in this order."""
    loops = ", ".join(f"d{loop}" for loop in range(len(extents)))
    shape = [extents[loop] for loop in order]
    type = f"tensor<{'x'.join(map(str, shape))}xf32>"
    return f"""
    func.func @main(%a: tensor<120xf32>, %s: tensor<f32>) -> tensor<f32> {{
      %b = tensor.expand_shape %a [{list(range(len(shape)))}] output_shape {shape}
          : tensor<120xf32> into {type}
      %r = linalg.generic {{
        indexing_maps = [affine_map<({loops}) -> ({", ".join(f"d{loop}" for loop in order)})>,
                         affine_map<({loops}) -> ()>],
        iterator_types = [{", ".join(['"reduction"'] * len(extents))}]
      }} ins(%b : {type}) outs(%s : tensor<f32>) {{
      ^bb0(%x: f32, %sum: f32):
        %y = arith.addf %sum, %x : f32
        linalg.yield %y : f32
      }} -> tensor<f32>
      return %r : tensor<f32>
    }}"""


@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2, 1), (1, 0, 2)])
def test_split_loops_must_keep_their_order(order):
    found = failure(summed((10, 12), (0, 1)), summed((4, 5, 6), order))
    assert (found is None) == (order == (0, 1, 2))


def convolution(weight):
    return f"""
    func.func @main(%x: tensor<2x5x9x9xf32>, %c: tensor<2x6x4x4xf32>) -> tensor<2x6x4x4xf32> {{
      %w = arith.constant dense<"0x{weight.tobytes().hex()}"> : tensor<6x5x3x3xf32>
      %r = linalg.conv_2d_nchw_fchw {{strides = dense<2> : vector<2xi64>}}
          ins(%x, %w : tensor<2x5x9x9xf32>, tensor<6x5x3x3xf32>)
          outs(%c : tensor<2x6x4x4xf32>) -> tensor<2x6x4x4xf32>
      return %r : tensor<2x6x4x4xf32>
    }}"""


def test_a_packed_weight_is_found_by_its_data():
    weight = np.random.default_rng(0).normal(size=(6, 5, 3, 3)).astype(np.float32)
    module = padfold.parse(convolution(weight))
    padfold.rewrite(module, [PackMatmuls(tiles=(4, 4, 2))], verify="strict")
    assert failure(convolution(weight), str(module)) is None
    weight[-1, -1, -1, -1] += 1
    assert failure(convolution(weight), str(module)) is not None
