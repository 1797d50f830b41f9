"""The maps, loops and body of every named op are those that MLIR generalizes it to."""

import re

import pytest
from support.mlir import mlir_opt
from support.named_ops import fitting

import padfold
from padfold._core import op_names
from padfold.ir import linalg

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
