"""Each version of a function in pairs/ gets the verdict that its name ends in."""

import re
from pathlib import Path

import pytest
from support.proofs import main_claim

import padfold
from padfold.interpreter import TrapError, run
from padfold.smt import Budget
from padfold.verify import check
from padfold.verify.symbolic.prover import prove


def pairs():
    for path in sorted(Path(__file__).with_name("pairs").glob("*.mlir")):
        text = path.read_text()
        aliases = "".join(re.findall(r"^#.*\n", text, re.M))
        declarations = "".join(re.findall(r"^func.func private .*\n", text, re.M))
        found = dict(re.findall(r"^func.func @([\w.]+)(.*?^}$)", text, re.M | re.S))
        for name in found:
            if "." in name:
                bodies = found[name.partition(".")[0]], found[name]
                texts = [f"{aliases}func.func @main{body}\n{declarations}" for body in bodies]
                yield pytest.param(*texts, name.rpartition(".")[2], id=name)


@pytest.mark.parametrize(("before", "after", "verdict"), list(pairs()))
def test_verdict(before, after, verdict, monkeypatch):
    monkeypatch.setattr("padfold.verify.functions._LATER_ROUNDS", 20)
    before, after = padfold.parse(before), padfold.parse(after)
    result = check(before, after).functions[0]
    assert result.verdict == verdict, str(result)
    assert verdict == "proved" or result.reason
    if verdict != "differs":
        return

    assert prove(main_claim(before, after), Budget(3))[0] is not None

    found = result.counterexample
    old = run(before, *found.inputs, exact=True, undefined=2)
    if found.result is None:
        with pytest.raises(TrapError):
            run(after, *found.inputs, exact=True, undefined=3)
        return
    old, new = old[found.result], run(after, *found.inputs, exact=True, undefined=3)[found.result]
    if found.index is None:
        assert old.shape != new.shape
    else:
        assert old[found.index].tobytes() != new[found.index].tobytes()
