"""An attribute that its row does not list makes any op opaque: kept, and equal only to itself."""

from functools import cache
from pathlib import Path

import pytest
from support import combinations, parse_passes
from support.named_ops import fitting
from support.pipelines import PLAIN

import padfold
from padfold._core import Editor, op_names
from padfold.interpreter.machine import Frame, Machine, plan
from padfold.ir import Op

TESTS = Path(__file__).parent.parent
PASSES = [*PLAIN, "--pad-to-multiple=4", "--pack-matmuls=tiles=2,2,2"]
# The rows that no other sample has.
OTHERS = """
func.func @main(%a: tensor<4xf32>, %p: tensor<4xi1>, %t: tensor<2x2xf32>, %n: index) {
  %0 = tensor.pack %a inner_dims_pos = [0] inner_tiles = [2] into %t : tensor<4xf32> -> tensor<2x2xf32>
  %1 = tensor.unpack %t inner_dims_pos = [0] inner_tiles = [2] into %a : tensor<2x2xf32> -> tensor<4xf32>
  %2 = linalg.select ins(%p, %a, %a : tensor<4xi1>, tensor<4xf32>, tensor<4xf32>)
      outs(%a : tensor<4xf32>) -> tensor<4xf32>
  %3 = linalg.elementwise <exp> ins(%a : tensor<4xf32>) outs(%a : tensor<4xf32>) -> tensor<4xf32>
  %4 = complex.constant [1.0 : f32, 2.0 : f32] : complex<f32>
  %5 = util.assume.int %n<umin = 1, udiv = 2> : index
  %6 = flow.tensor.tie_shape %a : tensor<4xf32>
  util.call @idle() : () -> ()
  return
}
util.func private @idle()
util.global @shared = 1 : i8"""  # noqa: E501
# It leaves `check` a function to compare when the sample's own is opaque.
SPARE = "\nfunc.func @spare() { return }\n"


@cache
def samples():
    """Per op, the first text that has it. Folds come first, as there a pass has most to do."""
    paths = [*sorted(TESTS.glob("rewrites/fold/*.mlir")), *sorted(TESTS.glob("syntax/*.mlir"))]
    texts = [*(path.read_text(encoding="utf-8") for path in paths), OTHERS]
    found = {}
    for text in texts:
        for op in padfold.parse(text).walk():
            found.setdefault(op.name, text)
    return found | {
        "builtin.module": "module { }" + SPARE,
        "util.global": OTHERS,
        "func.func": OTHERS,
        "func.return": OTHERS,
    }


def example(name):
    if name in combinations.NAMES:
        signature, attributes = combinations.signatures(name)[0], combinations.settings(name)[0]
        combination = combinations.Combination(name, *signature, attributes)
        ones = [combinations.ones(element) for element in combination.operands]
        return combinations.in_generic(combination, ones)
    element = "i32" if "unsigned" in name else "f32"
    return samples().get(name) or fitting(name, element, element)


def find(module, name):
    """The last op of this name whose text is written, as an implied body's is not."""
    explicit = ("linalg.generic", "linalg.map", "linalg.reduce")
    owners = ((op, op.parent.name) for op in module.walk(name))
    return [op for op, owner in owners if owner in explicit or not owner.startswith("linalg.")][-1]


def marked(text, name, key, value=1):
    module = padfold.parse(text)
    Editor(module).set_attribute(find(module, name), key, value)
    return padfold.parse(str(module))


@pytest.mark.parametrize("name", op_names("all"))
def test_junk_stops_every_consumer(name):
    text = example(name) + SPARE * name.startswith("func.")
    module = marked(text, name, "junk")
    (op,) = module.walk(f"opaque({name})")
    assert type(op) is Op
    assert "junk" in op.why_opaque
    assert (op.is_pure, op.is_exact, op.is_elementwise, op.may_trap) == (False, False, False, True)

    with pytest.raises(padfold.RunError, match="junk"):
        Frame(Machine(), dict.fromkeys(op.operands)).steps(plan([op], (), op.results))

    assert padfold.check(module, module.clone())
    assert not padfold.check(module, padfold.parse(text), timeout=1)

    padfold.rewrite(module, parse_passes(PASSES))
    assert module.walk(f"opaque({name})")
    assert str(module).count("junk") == 1
    if name in combinations.NAMES:
        assert module.walk("func.return")[0].operands[0].constant is None


@pytest.mark.parametrize("name", ["arith.addf", "tensor.pad", "linalg.generic", "linalg.pack"])
def test_an_attribute_of_a_dialect_stops_nothing(name):
    module = marked(example(name), name, "some.note")
    padfold.rewrite(module, parse_passes(["--fold-constants"]))
    assert not module.walk(name)
    assert padfold.check(padfold.parse(example(name)), module)


def test_a_form_that_the_row_lacks_is_opaque_too():
    text = """util.func private @f(%x: tensor<2xf32>) -> %x
    util.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
      %y = arith.§ %x, %x : tensor<2xf32>
      %r = util.call @f(%y) : (tensor<2xf32>) -> %y
      util.return %r : tensor<2xf32>
    }"""
    one, two = (padfold.parse(text.replace("§", name)) for name in ("addf", "mulf"))
    assert one.walk("opaque(util.call)")
    assert not one.walk("util.call")
    assert padfold.check(one, two).verdict == "unknown"


def test_two_values_of_junk_are_not_equal():
    one, two = (marked(example("arith.addf"), "arith.addf", "junk", n) for n in (1, 2))
    assert padfold.check(one, two).verdict == "unknown"
