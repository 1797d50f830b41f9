"""The kernel in Rust gives the bits of NumPy, which here multiplies and adds one term at a time."""

import signal
import sys

import ml_dtypes
import numpy as np
import pytest
from support import assert_same

import padfold
from padfold._core.data import add_products
from padfold.interpreter.contractions import contract_in_order

DTYPES = [np.float32, np.float64, np.float16, ml_dtypes.bfloat16]


def spread(rng, shape, dtype):
    """Sums of these round differently in any other order, and with a fused multiply-add."""
    return (rng.normal(0, 4, shape) / 2.0 ** rng.integers(0, 6, shape)).astype(dtype)


def assert_as_numpy(start, left, right):
    """The last axis is summed."""
    expected, terms = start, left.shape[-1]
    with np.errstate(all="ignore"):
        for k in range(terms):
            expected = expected + left[..., k : k + 1] * right[..., k : k + 1]
        assert_same([contract_in_order(start, left, right, {start.ndim - 1: terms})], [expected])


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    "extents", [(1, 1, 1, 1), (3, 7, 17, 5), (2, 250, 270, 19), (1, 5, 3, 600), (1, 2, 2, 17000)]
)
def test_products_across_the_edges_of_tiles_and_jobs(extents, dtype):
    (b, m, n, k), rng = extents, np.random.default_rng(0)
    assert_as_numpy(*(spread(rng, x, dtype) for x in ([b, m, n, 1], [b, m, 1, k], [b, 1, n, k])))


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_every_narrow_float_is_rounded_right(dtype):
    every, rng = np.arange(2**16, dtype=np.uint16).view(dtype), np.random.default_rng(0)
    others = np.concatenate([rng.choice(every, 12), np.array([1, -0.0, 0.5, 1.5], dtype)])
    assert_as_numpy(rng.choice(every, (16, 2**16, 1)), others[:, None, None], every[None, :, None])


def test_windows_reversals_broadcasts_and_unaligned_arrays():
    rng = np.random.default_rng(0)
    image = np.lib.stride_tricks.sliding_window_view(spread(rng, 90, np.float32), 9)[::-2, ::-1]
    weights = np.frombuffer(b"?" + spread(rng, 45, np.float32).tobytes(), np.float32, offset=1)
    start = spread(rng, (2, 41, 5, 1), np.float32)
    assert_as_numpy(start, image[None, :, None], weights.reshape(9, 5).T[None, None])


@pytest.mark.parametrize("shapes", ["2x3 2x4 3x5", "2x2 2x4 3x4", "2x3 2x0 3x0"])
def test_extents_that_disagree_are_refused(shapes):
    arrays = (np.zeros([*map(int, x.split("x"))], np.float32) for x in shapes.split())
    with pytest.raises(padfold.ArgumentError):
        add_products(*arrays, 0, 1, "float32")


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a POSIX timer")
def test_ctrl_c_stops_a_product_that_would_take_hours():
    factor = np.broadcast_to(np.float32(1), (512, 2**32))
    handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        with pytest.raises(KeyboardInterrupt):
            add_products(np.zeros((512, 512), np.float32), factor, factor, 0, 1, "float32")
    finally:
        signal.signal(signal.SIGALRM, handler)
