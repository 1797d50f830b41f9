"""Running passes as the command line would, and comparing results bit for bit."""

from functools import cache

import numpy as np

from padfold.cli.common import Parser
from padfold.interpreter import differences


@cache
def _parser():
    parser = Parser("opt", "", "")
    parser.add_passes()
    return parser


def parse_passes(flags):
    return _parser().parse_args(list(flags)).passes


def assert_same(actual, expected, *, nan_payloads=False):
    """Two lists of arrays hold the same bits. Any NaN will do for a NaN, unless `nan_payloads`."""
    assert len(actual) == len(expected)
    for position, (got, want) in enumerate(zip(actual, expected, strict=True)):
        assert (got.shape, got.dtype) == (want.shape, want.dtype), f"result {position}"
        wrong = differences(got, want)
        assert not wrong.any(), (
            f"result {position} differs at {np.argwhere(wrong)[:4].tolist()}: "
            f"{got[wrong][:4]} for {want[wrong][:4]}"
        )
        assert not nan_payloads or got.tobytes() == want.tobytes(), f"a NaN of result {position}"
