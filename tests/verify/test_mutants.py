"""Nothing is proved that the interpreter can tell apart.

The prover runs alone here. In `check`, the trial runs before it would hide most of its faults.
"""

import random

from hypothesis import event, given, note, settings
from hypothesis import strategies as st
from support.compare import parse_passes
from support.mutations import mutate, told_apart
from support.pipelines import choose_flag, random_order
from support.programs import generate

import padfold
from padfold.smt import Budget
from padfold.verify import check
from padfold.verify.functions import claim_of
from padfold.verify.symbolic.prover import prove

SEEDS = st.integers(0, 2**32)


def rewritten(program, rng, verify=False):
    module = padfold.parse(program.text)
    for name in random_order(rng):
        flag = choose_flag(name, module, rng)
        note(flag)
        padfold.rewrite(module, parse_passes([flag]), verify=verify)
    return module


def is_proved(before, after):
    claim = claim_of(before.walk("func.func")[0], after.walk("func.func")[0])
    return prove(claim, Budget(1))[0] is None


@given(SEEDS)
def test_a_mutant_that_differs_is_not_proved(seed):
    program, rng = generate(seed), random.Random(seed)
    before = padfold.parse(program.text)
    after = mutate(str(rewritten(program, rng) if seed % 2 else before), rng)
    note(f"{before}\n{after}")
    differs = after is not None and told_apart(before, after, program.inputs)
    event(f"differs: {differs}")
    assert not (differs and is_proved(before, after))


@settings(max_examples=settings().max_examples // 4)
@given(SEEDS)
def test_the_passes_are_never_refuted(seed):
    program = generate(seed)
    after = rewritten(program, random.Random(seed), verify=True)
    result = check(padfold.parse(program.text), after, timeout=5)
    event(result.verdict)
    assert result.verdict != "differs", str(result)
