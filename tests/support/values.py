"""Test data that holds the values on which rewrites go wrong."""

import ml_dtypes
import numpy as np

from padfold.ir import Type
from padfold.ir.dtypes import dtype_of


def edge_values(element):
    """Zeros of both signs, infinities, NaN, and the ends of the range."""
    type = Type(element)
    dtype = dtype_of(type)
    if dtype == np.bool_:
        return np.array([False, True])
    if type.kind in ("int", "index"):
        top = 2 ** (type.bits - 1) - 1
        return np.array([0, 1, -1, top, top - 1, -top, -top - 1], dtype)
    limits = ml_dtypes.finfo(dtype)
    ends = [float(limits.max), -float(limits.max), float(limits.smallest_subnormal)]
    return np.array([0.0, -0.0, 1.0, -1.0, np.inf, -np.inf, np.nan, *ends]).astype(dtype)


def random_array(rng, shape, element):
    """Ordinary values, a few edge values among them, only edge values, or one repeated."""
    edges = edge_values(element)
    if edges.dtype == np.bool_:
        return np.asarray(rng.integers(0, 2, shape)).astype(np.bool_)
    ordinary = rng.integers(-7, 8, shape) if edges.dtype.kind == "i" else rng.normal(0, 2, shape)
    ordinary = np.asarray(ordinary).astype(edges.dtype)
    style = rng.choice(["ordinary", "negative", "some", "all", "one"], p=[0.4, 0.1, 0.3, 0.1, 0.1])
    if style == "one":
        return np.full(shape, rng.choice(edges[[0, 1, 1, 4, 5]]), edges.dtype)
    if style == "negative":
        return np.asarray(-abs(ordinary))
    share = {"ordinary": 0, "some": 0.15, "all": 1}[style]
    return np.where(
        rng.random(shape) < share, edges[rng.integers(len(edges), size=shape)], ordinary
    )
