"""The hunt finds what the manual says, and notices a verdict that LLVM contradicts."""

import re
from functools import partial
from pathlib import Path

import hunt
import pytest
from support.llvm import IS_INSTALLED
from support.shrinking import shrink

from padfold.verify import FunctionResult

pytestmark = pytest.mark.skipif(not IS_INSTALLED, reason="needs MLIR 22 and LLVM 22")

PAGE = (Path(__file__).parent.parent / "docs/upstream-bugs.md").read_text(encoding="utf-8")
FINDINGS = re.findall(r"^```mlir\n// (.*?)\n(.*?)^```", PAGE, re.M | re.S)
LONG = """
func.func @main(%a: tensor<9xf32>, %b: tensor<9xf32>) -> (tensor<9xf32>, tensor<9xf32>) {
  %less = arith.negf %a : tensor<9xf32>
  %sum = arith.addf %a, %b : tensor<9xf32>
  %most = arith.maximumf %less, %b : tensor<9xf32>
  %r = arith.negf %most : tensor<9xf32>
  return %sum, %r : tensor<9xf32>, tensor<9xf32>
}"""


@pytest.mark.parametrize(("flag", "text"), FINDINGS, ids=[flag for flag, _ in FINDINGS])
def test_each_finding_holds(flag, text):
    (before,) = hunt.transformed([], [text])
    (after,) = hunt.transformed([flag], [before])
    expected = hunt.MALFORMED if "dense<0> : tensor<?" in after else hunt.CONFIRMED
    assert hunt.judged(hunt.Trial(0, flag, before, after, []))[0] == expected


def test_a_finding_is_shrunk_to_its_op():
    (text,) = hunt.transformed([], [LONG])
    small = shrink(text, partial(hunt.first_finding, "--arith-expand"))
    assert re.findall(r"arith\.\w+", small) == ["arith.maximumf"]


def test_llvm_agrees_with_true_proofs_and_contradicts_false_ones(monkeypatch):
    numbers, flag = range(12), "--linalg-generalize-named-ops"
    counts, notable = hunt.hunt(numbers, flag)
    assert counts["proved, and LLVM agrees"] >= 3
    assert not notable
    found = [x._replace(after=x.after.replace("addf", "subf")) for x in hunt.trials(numbers, flag)]
    monkeypatch.setattr(hunt, "trials", lambda *_: found)
    monkeypatch.setattr(hunt, "checked", lambda *_: FunctionResult("main", "proved"))
    assert hunt.hunt(numbers)[0][hunt.CONTRADICTED]
