"""The slices that stand for the taps and the strips of a convolution hold what it reads."""

import pytest
import z3
from obligations import prove
from symbolic import inside, term, variables

from padfold.indexing.windows import reach, strips, tap_start

FIRST, POSITION, TAP, POSITIONS, TAPS, STRIDE, DILATION = variables("v", 7)
STEPS = [term(STRIDE) > 0, term(DILATION) > 0]


def read(position, tap):
    """What linalg's convolutions read, by their indexing maps."""
    return term(position) * term(STRIDE) + term(tap) * term(DILATION)


def test_a_strided_slice_holds_what_one_tap_reads():
    start = term(tap_start(0, TAP, STRIDE, DILATION))
    prove(
        start + term(POSITION) * term(STRIDE) == read(POSITION, TAP),
        assuming=STEPS,
        wrong=start + term(POSITION) == read(POSITION, TAP),
    )


def test_a_strip_reads_what_its_positions_read_of_the_whole_image():
    start = term(tap_start(FIRST, 0, STRIDE, DILATION))
    prove(
        start + read(POSITION, TAP) == read(FIRST + POSITION, TAP),
        assuming=STEPS,
        wrong=term(FIRST) + read(POSITION, TAP) == read(FIRST + POSITION, TAP),
    )


def test_the_reach_ends_with_the_last_element_that_is_read():
    length = term(reach(POSITIONS, TAPS, STRIDE, DILATION))
    prove(
        [
            z3.And(read(POSITION, TAP) >= 0, read(POSITION, TAP) < length),
            read(POSITIONS - 1, TAPS - 1) == length - 1,
        ],
        assuming=[*STEPS, inside([POSITION, TAP], [POSITIONS, TAPS])],
        wrong=read(POSITION, TAP) < length - 1,
    )


@pytest.mark.parametrize("length", range(1, 10))
def test_strips_take_each_index_once_and_in_order(length):
    """Their number depends on the extent, so this is tested, not proved."""
    for extent in range(40):
        taken = [start + at for start, size in strips(extent, length) for at in range(size)]
        assert taken == list(range(extent))
