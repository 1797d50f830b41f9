"""Programs of one contraction or convolution, and a check that a rewrite keeps their result."""

import numpy as np

import padfold
from padfold.ir.dtypes import dtype_of
from padfold.signatures import entry_function
from support import assert_same
from support.values import random_array

# Sizes are written as `?5` for a dynamic extent that is 5 in the test.
F32 = "f32 f32 f32"


def maps(loops, *operands):
    """`indexing_maps` for loops named by letters, as in `maps("mnk", "m k", "k n", "m n")`."""
    results = (", ".join(operand.split()) for operand in operands)
    listed = ", ".join(f"affine_map<({', '.join(loops)}) -> ({result})>" for result in results)
    return f"indexing_maps = [{listed}]"


def contract(loops, *operands):
    return f"contract {maps(loops, *operands)}"


def window(name, strides, dilations):
    type = f"vector<{len(strides)}xi64>"
    return (
        f"{name} {{strides = dense<{strides}> : {type}, dilations = dense<{dilations}> : {type}}}"
    )


NCHW, NHWC = "conv_2d_nchw_fchw", "conv_2d_nhwc_hwcf"
PRODUCTS = {
    "matmul": ("matmul", "5x7 7x9 5x9"),
    "whole tiles": ("matmul", "8x4 4x16 8x16"),
    "one row": ("matmul", "1x7 7x9 1x9"),
    "one column": ("matmul", "9x7 7x1 9x1"),
    "transposed left": (f"matmul {maps('mnk', 'k m', 'k n', 'm n')}", "7x5 7x9 5x9"),
    "transposed right": (f"matmul {maps('mnk', 'm k', 'n k', 'm n')}", "5x7 9x7 5x9"),
    "matmul_transpose_a": ("matmul_transpose_a", "7x5 7x9 5x9"),
    "batch_matmul_transpose_b": ("batch_matmul_transpose_b", "2x5x7 2x9x7 2x5x9"),
    "batch_matmul": ("batch_matmul", "3x5x7 3x7x9 3x5x9"),
    "batch of one": ("batch_matmul", "1x5x7 1x7x9 1x5x9"),
    "shared right": (f"batch_matmul {maps('bmnk', 'b m k', 'k n', 'b m n')}", "3x5x7 7x9 3x5x9"),
    "shared left": (f"batch_matmul {maps('bmnk', 'm k', 'b k n', 'b m n')}", "5x7 3x7x9 3x5x9"),
    "batch_reduce_matmul": ("batch_reduce_matmul", "3x5x7 3x7x9 5x9"),
    "matvec": ("matvec", "9x7 7 9"),
    "vecmat": ("vecmat", "7 7x9 9"),
    "batch_matvec": ("batch_matvec", "3x9x7 3x7 3x9"),
    "batch_vecmat": ("batch_vecmat", "3x7 3x7x9 3x9"),
    "transposed result": (contract("mnk", "m k", "k n", "n m"), "5x7 7x9 9x5"),
    "heads": (contract("bhqtd", "b q h d", "b t h d", "b h q t"), "2x5x3x7 2x6x3x7 2x3x5x6"),
    "two sums": (contract("mnjk", "k m j", "j k n", "m n"), "3x5x2 2x3x9 5x9"),
    "rows apart": (contract("amnk", "a k m", "n k", "m n a"), "2x7x5 9x7 5x9x2"),
    "dynamic rows": ("matmul", "?5x7 7x9 ?5x9"),
    "no rows": ("matmul", "?0x7 7x9 ?0x9"),
    "extents that one operand gives": ("matmul", "5x?7 7x?9 ?5x9"),
    "ones that one operand gives": ("batch_matmul", "?1x1x?7 1x7x9 ?1x?1x9"),
    "dynamic batch": ("batch_matmul", "?3x?5x7 ?3x7x9 ?3x?5x9"),
    "dynamic batch and rows": (contract("bmnk", "b m k", "n k", "b m n"), "?3x?5x7 9x7 ?3x?5x9"),
    "dynamic matvec": ("matvec", "?9x7 7 ?9"),
    "conv_1d": ("conv_1d", "9 3 7"),
    "conv_2d": ("conv_2d", "6x7 2x3 5x5"),
    "ncw": (window("conv_1d_ncw_fcw", [2], [3]), "2x3x21 5x3x3 2x5x8"),
    "nwc": (window("conv_1d_nwc_wcf", [3], [2]), "2x14x3 3x3x5 2x4x5"),
    "nchw": (window(NCHW, [1, 1], [1, 1]), "1x3x6x10 9x3x3x3 1x9x4x8"),
    "nchw in blocks": (window(NCHW, [1, 1], [1, 1]), "2x3x6x6 9x3x3x3 2x9x4x4"),
    "nchw, ragged": (window(NCHW, [2, 1], [1, 2]), "2x3x8x9 9x3x3x3 2x9x3x5"),
    "nchw, pointwise": (window(NCHW, [1, 1], [1, 1]), "2x3x4x5 9x3x1x1 2x9x4x5"),
    "nchw, strided pointwise": (window(NCHW, [2, 2], [1, 1]), "1x3x8x8 9x3x1x1 1x9x4x4"),
    "nchw, image to spare": (window(NCHW, [1, 1], [1, 1]), "1x3x6x7 9x3x1x2 1x9x4x4"),
    "nchw, patches": (window(NCHW, [2, 2], [1, 1]), "1x3x6x6 9x3x2x2 1x9x3x3"),
    "nchw, one position": (window(NCHW, [1, 1], [1, 1]), "1x3x3x3 9x3x3x3 1x9x1x1"),
    "nchw, dynamic batch": (window(NCHW, [2, 2], [1, 1]), "?2x3x9x9 9x3x3x3 ?2x9x4x4"),
    "nchw, dynamic image": (window(NCHW, [1, 1], [1, 1]), "1x3x?6x?7 9x3x3x3 1x9x?4x?5"),
    "nhwc": (window(NHWC, [2, 1], [1, 2]), "2x8x9x3 3x3x3x9 2x3x5x9"),
    "nhwc, dynamic batch": (window(NHWC, [1, 1], [1, 1]), "?2x5x5x3 2x2x3x9 ?2x4x4x9"),
    "nhwc_fhwc": (window("conv_2d_nhwc_fhwc", [1, 2], [2, 1]), "1x7x9x3 9x2x3x3 1x5x4x9"),
    "dynamic columns": ("matmul", "5x7 7x?9 5x?9"),
    "dynamic sum": ("matmul", "5x?7 ?7x9 5x9"),
    "all dynamic": ("batch_matmul", "?2x?5x?7 ?2x?7x?9 ?2x?5x?9"),
    "groups": ("conv_2d_ngchw_gfchw", "1x2x3x6x6 2x5x3x3x3 1x2x5x4x4"),
    "groups, strided": (
        window("conv_2d_ngchw_gfchw", [2, 2], [1, 1]),
        "2x2x2x5x9 2x4x2x3x3 2x2x4x2x4",
    ),
    "three dimensions": ("conv_3d_ncdhw_fcdhw", "1x2x3x4x5 5x2x2x2x2 1x5x2x3x4"),
}


def program(op, shapes, elements=F32):
    """The text of a function that applies `op` to its arguments, and their shapes in the test."""
    sizes = [shape.split("x") for shape in shapes.split()]
    a, b, c = (
        f"tensor<{'x'.join(n[0] if n[0] == '?' else n for n in shape)}x{element}>"
        for shape, element in zip(sizes, elements.split(), strict=True)
    )
    text = f"""func.func @main(%a: {a}, %b: {b}, %c: {c}) -> {c} {{
      %r = linalg.{op} ins(%a, %b : {a}, {b}) outs(%c : {c}) -> {c}
      return %r : {c}
    }}"""
    return text, [[int(n.lstrip("?")) for n in shape] for shape in sizes]


def in_main(module):
    """The ops outside the self-checks."""
    return entry_function(module, "main").walk()


def assert_same_results(before, after, sizes=None, in_any_order=False):
    """`sizes` are those of the arguments, if some are dynamic."""
    types = entry_function(before, "main").signature.inputs
    rng = np.random.default_rng(0)
    operands = list(zip(sizes or [x.shape for x in types], (x.element for x in types), strict=True))

    def spread(shape, element):
        """Sums of these round differently in any other order, unless they are to be exact."""
        if in_any_order or element.kind == "int":
            most = 5 if in_any_order else 128
            return rng.integers(-most, most, shape).astype(dtype_of(element))
        values = rng.normal(0, 40, shape) / 2.0 ** rng.integers(0, 6, shape)
        return np.asarray(values).astype(dtype_of(element))

    inputs = [[spread(*operand) for operand in operands]]
    for _ in range(0 if in_any_order else 2):
        inputs.append([random_array(rng, shape, str(element)) for shape, element in operands])
    for arrays in inputs:
        expected = padfold.run(before, *arrays, exact=True)
        assert_same(padfold.run(after, *arrays, exact=True, undefined=1), expected)
