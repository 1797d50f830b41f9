"""The prover alone. In `check`, the trial runs before it would hide most of its faults."""

from padfold.verify.functions import claim_of
from padfold.verify.programs.idle import without_idle_code


def main_claim(before, after, reorder_sums=False):
    """That @main of one module may stand for @main of another."""
    mains = (without_idle_code(x).op.body.ops[0].lookup("main") for x in (before, after))
    return claim_of(*mains, reorder_sums=reorder_sums)
