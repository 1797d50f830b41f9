"""The pairs in unequal/ differ, in ways that trial runs are unlikely to meet."""

from pathlib import Path

import pytest
from support.proofs import main_claim

import padfold
from padfold.smt import Budget
from padfold.verify.symbolic.prover import prove

BEFORES = sorted(Path(__file__).with_name("unequal").glob("*.before.mlir"))


@pytest.mark.parametrize("path", BEFORES, ids=lambda path: path.name.partition(".")[0])
def test_an_unequal_pair_is_not_proved(path):
    before, after = (
        padfold.load(str(path).replace(".before.", x)) for x in (".before.", ".after.")
    )
    failure, _ = prove(main_claim(before, after), Budget(5))
    assert failure is not None
    assert "limit on work" not in failure.reason
