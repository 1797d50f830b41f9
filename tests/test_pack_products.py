"""Every kind of contraction and convolution becomes an `mmt4d`, and keeps every bit."""

import pytest
from support.mlir import mlir_opt
from support.products import F32, PRODUCTS, assert_same_results, in_main, program

import padfold
from padfold.passes import PackMatmuls

# Those in which both factors differ from one batch to the next.
BATCHED = {"batch_matmul", "batch_matmul_transpose_b", "batch_matvec", "batch_vecmat", "heads"}
BATCHED |= {"dynamic batch", "all dynamic", "groups", "groups, strided"}
PASSES = {"tiles": PackMatmuls(tiles=(4, 2, 2)), "neon": PackMatmuls(target="neon+i8mm")}


def packed(text, step):
    module = padfold.parse(text)
    report = padfold.rewrite(module, [step])
    return padfold.parse(str(module)), report


def assert_packed(kind, elements, step):
    text, sizes = program(*PRODUCTS[kind], elements)
    before, (after, report) = padfold.parse(text), packed(text, step)
    sums = [op.name for op in in_main(after) if "reduction" in getattr(op, "iterators", ())]
    assert sums == ["linalg.batch_mmt4d" if kind in BATCHED else "linalg.mmt4d"], report.remarks
    assert_same_results(before, after, sizes)


@pytest.mark.parametrize("step", PASSES)
@pytest.mark.parametrize("kind", PRODUCTS)
def test_each_kind_of_product(kind, step):
    assert_packed(kind, F32, PASSES[step])


@pytest.mark.parametrize("target", ["neon+dotprod", "neon+i8mm+bf16"])
@pytest.mark.parametrize("kind", ["matmul", "nchw"])
@pytest.mark.parametrize(
    "elements", ["f16 f16 f16", "f16 f16 f32", "bf16 bf16 bf16", "bf16 bf16 f32", "i8 i8 i32"]
)
def test_each_element_type(elements, kind, target):
    assert_packed(kind, elements, PackMatmuls(target=target))


def test_mlir_accepts_every_output():
    texts = [program(*product)[0] for product in PRODUCTS.values()]
    outputs = [str(packed(text, step)[0]) for text in texts for step in PASSES.values()]
    printed = mlir_opt("\n// -----\n".join(outputs), "--split-input-file")
    assert printed.count("func.func @main") == len(outputs)


@pytest.mark.parametrize(
    ("op", "shapes", "elements", "reason"),
    [
        ("batch_matmul", "99x4x4 99x4x4 99x4x4", F32, "too small to gain"),
        ("matmul", "5x7 7x9 5x9", "bf16 bf16 bf16", "no fast kernel for bf16 into bf16"),
        ("matmul {cast = #linalg.type_fn<cast_unsigned>}", "5x7 7x9 5x9", "i16 i16 i32", "extui"),
        ("depthwise_conv_2d_nchw_chw", "1x3x?6x6 3x3x3 1x3x?4x4", F32, "image is dynamic"),
        ("matmul", "5x0 0x9 5x9", F32, "no elements"),
        ("matmul", "5x7 7x9 5x9", "f64 f64 f64", "no kernel for f64 into f64"),
        ("matmul", "5x7 7x9 5x9", "i8 i8 i8", "no kernel for i8 into i8"),
        ("matmul", "5x7 7x9 5x9", "f32 f32 f16", "arith.truncf"),
        ("matmul", "5x7 7x9 5x9", "i4 i4 i32", "products of i4"),
        ("matmul", "5x7 7x9 5x9", "complex<f32> " * 3, "products of complex<f32>"),
        ("matmul {my.tiles = 4}", "5x7 7x9 5x9", F32, "attribute my.tiles"),
    ],
)
def test_what_is_left_has_a_remark(op, shapes, elements, reason):
    text, _ = program(op, shapes, elements)
    after, report = packed(text, PackMatmuls(target="avx2"))
    assert str(after) == str(padfold.parse(text))
    assert [reason in remark.reason for remark in report.remarks] == [True], report.remarks


@pytest.mark.parametrize(
    ("step", "shapes", "tiles"),
    [
        (PackMatmuls(target="neon"), "40x7 7x40 40x40", [(8, 1), (8, 1)]),
        (PackMatmuls(target="neon"), "3x7 7x40 3x40", [(4, 1), (8, 1)]),
        (PackMatmuls(target="neon"), "40x7 7x2 40x2", [(2, 1), (8, 1)]),
        (PackMatmuls(tiles=(16, 8, 4)), "1x2 2x3 1x3", [(16, 4), (8, 4)]),
    ],
)
def test_only_a_targets_tiles_shrink(step, shapes, tiles):
    ops = in_main(packed(program("matmul", shapes)[0], step)[0])
    (product,) = (op for op in ops if op.name == "linalg.mmt4d")
    assert [factor.type.shape[2:] for factor in product.inputs] == tiles
