"""Nothing is proved that runs can tell apart, though most programs that are equal are proved."""

import random
from collections import Counter

import pytest
from hypothesis import event, given, settings
from hypothesis import strategies as st
from support.compare import parse_passes
from support.corner_ops import CORNERS, clamped_read
from support.mutations import mutants
from support.oracle import Oracle
from support.pipelines import choose_flag, random_order
from support.programs import generate, generate_with
from support.proofs import main_claim

import padfold
from padfold.smt import Budget
from padfold.verify import check
from padfold.verify.symbolic.prover import prove

SEEDS = st.integers(0, 2**32)
# Hypothesis's profile says how long a run is.
PROGRAMS = settings().max_examples


def rewritten(program, rng, verify=False):
    module = padfold.parse(program.text)
    for name in random_order(rng):
        padfold.rewrite(module, parse_passes([choose_flag(name, module, rng)]), verify=verify)
    return module


def is_proved(before, after, seconds=0.3):
    claim = main_claim(padfold.parse(before), padfold.parse(after))
    return prove(claim, Budget(seconds))[0] is None


def try_mutants(original, equal, inputs, rng, count):
    """Mutates `equal`, which computes what `original` does. Returns a tally."""
    oracle, tally = Oracle(original, inputs), Counter(programs=1)
    for mutant in mutants(equal, rng, count):
        tally["mutants"] += 1
        if oracle.tells_apart(mutant):
            tally["differ"] += 1
            assert not is_proved(original, mutant), f"{original}\n{mutant}"
    return tally


def test_a_mutant_of_a_random_program_is_not_proved_if_it_differs():
    tally = Counter()
    for seed in range(PROGRAMS):
        program, rng = generate(seed), random.Random(seed)
        equal = str(rewritten(program, rng)) if seed % 2 else program.text
        tally += try_mutants(program.text, equal, program.inputs, rng, count=2)
        tally["proved"] += is_proved(program.text, equal, seconds=1)
    assert tally["differ"] >= 0.6 * PROGRAMS, tally
    assert tally["proved"] >= 0.9 * PROGRAMS, tally


@pytest.mark.parametrize("write", CORNERS)
def test_a_mutant_in_a_corner_is_not_proved_if_it_differs(write):
    tally = Counter()
    for seed in range(PROGRAMS // 8):
        program, rng = generate_with(seed, write), random.Random(seed)
        # Against a tidier original, the mutants have ops that the prover must find a match for.
        original = padfold.parse(program.text)
        padfold.rewrite(original, parse_passes(["--cse", "--canonicalize"] if seed % 3 else []))
        tally += try_mutants(str(original), program.text, program.inputs, rng, count=16)
        tally["proved"] += is_proved(program.text, str(original), seconds=1)
    assert tally["differ"] >= 4 * tally["programs"], tally
    assert tally["proved"] == tally["programs"], tally


def test_nothing_is_proved_of_a_mutant_that_always_traps():
    trapping = 0
    for seed in range(PROGRAMS // 4):
        program = generate_with(seed, clamped_read)
        for mutant in mutants(program.text, random.Random(seed), 8):
            if Oracle(mutant, program.inputs).always_traps():
                trapping += 1
                assert not is_proved(mutant, program.text), mutant
                assert not is_proved(mutant, mutant), mutant
    assert trapping >= PROGRAMS // 4


@settings(max_examples=settings().max_examples // 4)
@given(SEEDS)
def test_the_passes_are_never_refuted(seed):
    program = generate(seed)
    after = rewritten(program, random.Random(seed), verify=True)
    result = check(padfold.parse(program.text), after, effort=0.2)
    event(result.verdict)
    assert result.verdict != "differs", str(result)
