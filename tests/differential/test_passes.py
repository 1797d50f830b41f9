"""Every pass, and random orders of passes, keep the results of random programs bit for bit."""

import random

import pytest
from hypothesis import given, note
from hypothesis import strategies as st
from support.pipelines import check_passes, random_order
from support.programs import programs

CONVERT = "--convert-elementwise-to-linalg"

# The passes, the kind of program, and the least share of programs that the last pass must change.
ROWS = [
    (["--fold-constants"], "layout", 0.2),
    (["--fold-constants"], "elementwise", 0.1),
    ([CONVERT], "elementwise", 0.3),
    ([CONVERT, "--linalg-fuse-elementwise-ops"], "elementwise", 0.3),
    (["--fuse-pad"], "pads", 0.15),
    (["--fuse-pad=fill=boundary"], "pads", 0.15),
    (["--erase-trivial-generics"], "copies", 0.4),
    (["--canonicalize"], None, 0.3),
    (["--cse"], None, 0.2),
    (["--pad-ops"], "layers", 0.4),
    (["--pad-ops"], "tiles", 0.4),
    (["--pad-to-multiple"], "layers", 0.3),
]

generators = st.integers(0, 2**32).map(random.Random)


@pytest.mark.parametrize(
    ("names", "theme", "share"), ROWS, ids=[f"{names[-1][2:]}-{theme}" for names, theme, _ in ROWS]
)
def test_pass_keeps_every_bit(names, theme, share, record_property):
    fired = {}

    @given(programs(theme), generators)
    def check(program, rng):
        fired[program.text] = check_passes(program, names, rng, note)

    check()
    record_property("programs", len(fired))
    record_property("changed", sum(fired.values()))
    assert sum(fired.values()) >= share * len(fired)


@pytest.mark.parametrize("theme", ["any", "layers", "pads", "tiles"])
def test_passes_in_any_order_keep_every_bit(theme, record_property):
    seen = set()

    @given(programs(theme), generators)
    def check(program, rng):
        seen.add(program.text)
        check_passes(program, random_order(rng), rng, note)

    check()
    record_property("programs", len(seen))
