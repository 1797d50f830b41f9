"""The maps, loops and body of every named op are those that MLIR generalizes it to."""

import re

import pytest
from support.mlir import generic_form, mlir_opt
from support.named_ops import fitting

import padfold
from padfold._core import op_names
from padfold.ir import linalg
from padfold.passes import CSE

# The others have a syntax of their own, or are gone from the MLIR that checks them.
COVERED = "(?!.*transpose|matmul_unsigned).*(fill|copy|dot|mat|mmt4d|conv|pooling).*"
NAMES = [name for name in op_names("structured") if re.fullmatch(f"linalg.({COVERED})", name)]


def outline(op):
    numbers = {value: n for n, value in enumerate(op.body.arguments)}

    def tree(value):
        if value in numbers or value.constant:
            return numbers[value] if value in numbers else value.constant.tobytes()
        return value.op.name, value.type, [tree(operand) for operand in value.op.operands]

    return op.maps, op.iterators, [tree(value) for value in op.body.yielded]


@pytest.mark.parametrize(("inputs", "init"), [("f16", "f32"), ("i8", "i32")])
def test_named_ops_are_what_mlir_generalizes_them_to(inputs, init):
    names = [name for name in NAMES if init == "i32" or "unsigned" not in name]
    text = "\n".join(fitting(name, inputs if "fill" not in name else init, init) for name in names)
    generalized = padfold.parse(mlir_opt(text, "--linalg-generalize-named-ops"))
    named = [op for op in padfold.parse(text).walk() if isinstance(op, linalg.Structured)]
    assert len(named) == len(names) > 50
    for ours, theirs in zip(named, generalized.walk("linalg.generic"), strict=True):
        assert outline(ours) == outline(theirs), ours.name


@pytest.mark.parametrize("window", ["strides", "dilations", "neither"])
def test_the_maps_that_mlir_memoizes_leave_an_op_known(window):
    text = "\n".join(fitting(name, "i32", "i32") for name in NAMES)
    text = re.sub(rf"({window} = dense<)\[.*?\]", r"\g<1>1", text)
    for written in generic_form(text), mlir_opt(text, "--linalg-generalize-named-ops"):
        assert "linalg.memoized_indexing_maps" in written
        module = padfold.parse(written)
        assert not any(op.why_opaque for op in module.walk())
        assert "memoized" not in str(module)


def test_other_memoized_maps_are_kept_and_not_merged():
    maps = ", ".join(f"affine_map<(m, k) -> ({side})>" for side in ("k, m", "k", "m"))
    operands = "ins(%a, %x : tensor<2x2xf32>, tensor<2xf32>) outs(%x : tensor<2xf32>)"
    text = f"""func.func @main(%a: tensor<2x2xf32>, %x: tensor<2xf32>) -> tensor<2xf32> {{
      %p = linalg.matvec {operands} -> tensor<2xf32>
      %q = linalg.matvec {{linalg.memoized_indexing_maps = [{maps}]}} {operands} -> tensor<2xf32>
      %r = arith.subf %p, %q : tensor<2xf32>
      return %r : tensor<2xf32>
    }}"""
    module = padfold.parse(text)
    padfold.rewrite(module, [CSE()])
    assert generic_form(str(module)) == generic_form(text)
    assert len(module.walk("opaque(linalg.matvec)")) == 1
