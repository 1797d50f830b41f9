"""Every pass, and random orders of passes, keep the results of random programs bit for bit."""

import random

import pytest
from hypothesis import given, note
from hypothesis import strategies as st
from support.mlir import Judge
from support.pipelines import check_passes, random_order
from support.programs import generate, programs

import padfold

CONVERT = "--convert-elementwise-to-linalg"

# The passes, the kind of program, and the least share of programs that the last pass must change.
ROWS = [
    (["--fold-constants"], "layout", 0.3),
    (["--fold-constants"], "elementwise", 0.2),
    ([CONVERT], "elementwise", 0.5),
    ([CONVERT, "--linalg-fuse-elementwise-ops"], "elementwise", 0.6),
    (["--fuse-pad"], "pads", 0.2),
    (["--fuse-pad=fill=boundary"], "pads", 0.2),
    (["--erase-trivial-generics"], "copies", 0.5),
    (["--canonicalize"], None, 0.5),
    (["--cse"], None, 0.4),
    (["--pad-ops"], "layers", 0.5),
    (["--pad-ops"], "tiles", 0.5),
    (["--pad-to-multiple"], "layers", 0.5),
    (["--linalg-generalize-named-ops"], "layers", 0.8),
    (["--pack-matmuls"], "layers", 0.2),
]
each_pass = pytest.mark.parametrize(
    ("names", "theme", "share"), ROWS, ids=[f"{names[-1][2:]}-{theme}" for names, theme, _ in ROWS]
)


@pytest.fixture(scope="module")
def judge():
    judge = Judge()
    yield judge
    judge.finish()


def check_random_programs(theme, choose_passes, judge):
    seen = set()

    @given(programs(theme, junk=True), st.integers(0, 2**32))
    def check(program, seed):
        seen.add(program.text)
        rng = random.Random(seed)
        check_passes(program, choose_passes(rng), rng, judge, note)

    check()
    print(f"{len(seen)} distinct programs")


@each_pass
def test_pass_keeps_every_bit(names, theme, share, judge):
    check_random_programs(theme, lambda rng: names, judge)


@each_pass
def test_pass_changes_a_good_share(names, theme, share, judge):
    fired = [check_passes(generate(n, theme), names, random.Random(n), judge) for n in range(25)]
    assert sum(fired) >= share * len(fired)


@pytest.mark.parametrize("theme", ["any", "layers", "pads", "tiles", "packs"])
def test_passes_in_any_order_keep_every_bit(theme, judge):
    check_random_programs(theme, random_order, judge)


@pytest.mark.parametrize("name", ["linalg.matmul", "linalg.reduce", "linalg.generic"])
def test_the_programs_expose_padding_with_zeros(name):
    """LLVM's default is wrong for these ops, and the programs and their inputs must show it."""

    def pad_with_zeros(seed):
        program = generate(seed, "any")
        ops = [op for op in padfold.parse(program.text).walk(name) if not op.is_parallel]
        if len(ops) == 1 == program.text.count(name):
            loop, zeros = ops[0].iterators.index("reduction"), ",".join("0" * len(ops[0].operands))
            flag = f"--pad-ops=ops={name} dims={loop} multiples=4 values={zeros} unchecked=1"
            check_passes(program, [flag], None, Judge())

    with pytest.raises(AssertionError, match="differs"):
        list(map(pad_with_zeros, range(3000)))
