"""The maps, loops and body of every named op are those that MLIR generalizes it to."""

import re

import pytest
from support.mlir import mlir_opt

import padfold
from padfold._core import op_names
from padfold.ir import linalg

# The others have a syntax of their own, or are gone from the MLIR that checks them.
COVERED = "(?!.*transpose|matmul_unsigned).*(fill|copy|dot|mat|mmt4d|conv|pooling).*"
NAMES = [name for name in op_names("structured") if re.fullmatch(f"linalg.({COVERED})", name)]


def written(name, ranks, inputs, init):
    """The op on operands of these ranks, or the message that says how they do not fit."""
    elements = [inputs] * (len(ranks) - 1) + [init]
    types = [f"tensor<{'?x' * n}{e}>" if n else e for n, e in zip(ranks, elements, strict=True)]
    types[-1] = f"tensor<{'?x' * ranks[-1]}{init}>"
    names = [f"%a{n}" for n in range(len(ranks))]
    attributes = ""
    if found := re.search(r"conv_(\d)d_|pooling_n[c]?(d?h?w)", name):
        count = int(found[1]) if found[1] else len(found[2])
        lists = (f"dense<{list(range(n, n + count))}> : tensor<{count}xi64>" for n in (2, 5))
        attributes = "{{strides = {}, dilations = {}}}".format(*lists)
    arguments = ", ".join(map("{}: {}".format, names, types))
    ins = f"{', '.join(names[:-1])} : {', '.join(types[:-1])}"
    return f"""func.func @{name[7:]}({arguments}) -> {types[-1]} {{
      %r = {name} {attributes} ins({ins}) outs({names[-1]} : {types[-1]}) -> {types[-1]}
      return %r : {types[-1]}
    }}"""


def fitting(name, inputs, init):
    """Finds the ranks from padfold's messages. MLIR then has to accept them."""
    for count in (3, 2, 4, 5):
        ranks = [0 if name == "linalg.fill" else 2] + [2] * (count - 1)
        for _ in range(count + 1):
            text = written(name, ranks, inputs, init)
            try:
                padfold.parse(text)
            except padfold.VerifyError as error:
                if found := re.search(r"operand (\d) of rank (\d)", error.message):
                    ranks[int(found[1])] = int(found[2])
            else:
                return text
    raise AssertionError(f"nothing fits {name}")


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
