"""The array functions, against NumPy."""

from __future__ import annotations

import ctypes
import math
import sys

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from padfold import arrays, dlpack
from padfold.errors import ArgumentError

quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)

TYPES = [
    *map(np.dtype, ["?", "i1", "<u2", ">i4", "f2", "f4", "f8", "c8", "c16", "S3", "V10", "V32"]),
    *map(np.dtype, [ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.int4]),
]


def noise(shape, kind, seed=0):
    """Random bits, so that NaN payloads and signed zeros are among the elements."""
    kind = np.dtype(kind)
    raw = np.random.default_rng(seed).bytes(math.prod(shape) * kind.itemsize)
    return np.frombuffer(raw, kind).reshape(shape)


def opaque(array):
    return array.view(f"V{array.itemsize}")


def assert_same(result, expected, kind):
    assert (result.shape, result.dtype) == (expected.shape, kind)
    assert result.flags.c_contiguous
    assert result.flags.writeable
    assert result.tobytes() == expected.tobytes()


def padded(array, low, high, value):
    result = np.full([sum(each) for each in zip(low, array.shape, high, strict=True)], value)
    result[tuple(slice(at, at + n) for at, n in zip(low, array.shape, strict=True))] = array
    return result


def per_dim(array, values):
    return st.lists(values, min_size=array.ndim, max_size=array.ndim)


@st.composite
def views(draw):
    """Arrays of any type and rank, also empty, reversed, strided, permuted and broadcast."""
    shape = draw(st.lists(st.sampled_from([0, 1, 1, 2, 3, 3, 4, 5, 9, 17]), max_size=4))
    array = noise(shape, draw(st.sampled_from(TYPES)), draw(st.integers(0, 9)))
    steps = draw(per_dim(array, st.sampled_from([1, 1, 1, -1, 2, -3])))
    array = array[(*(slice(None, None, step) for step in steps), ...)]
    if draw(st.booleans()):
        array = np.broadcast_to(array, (2, *array.shape))
    return array.transpose(draw(st.permutations(range(array.ndim))))


@quick
@given(views(), st.data())
def test_pad(array, data):
    low, high = (data.draw(per_dim(array, st.integers(0, 3))) for _ in range(2))
    value = noise((), array.dtype, 99)
    expected = padded(opaque(array), low, high, opaque(value))
    assert_same(arrays.pad(array, low, high, value), expected, array.dtype)


@quick
@given(views(), st.data())
def test_transpose(array, data):
    order = data.draw(st.permutations(range(array.ndim)))
    assert_same(arrays.transpose(array, order), opaque(array).transpose(order), array.dtype)


@quick
@given(views(), st.data())
def test_pack_puts_each_element_in_its_tile_and_unpack_undoes_it(array, data):
    dims = data.draw(st.permutations(range(array.ndim)))[: data.draw(st.integers(0, 3))]
    tiles = {dim: data.draw(st.integers(1, 4)) for dim in dims}
    order = data.draw(st.none() | st.permutations(range(array.ndim)))
    outer = [(dim, tiles.get(dim, 1)) for dim in order or range(array.ndim)]
    value = noise((), array.dtype, 99)
    shape = [-(-array.shape[dim] // tile) for dim, tile in outer] + list(tiles.values())
    expected = np.full(shape, opaque(value))
    index = np.indices(array.shape)
    place = [index[dim] // tile for dim, tile in outer] + [index[d] % t for d, t in tiles.items()]
    expected[tuple(place)] = opaque(array)

    packed = arrays.pack(array, dims, list(tiles.values()), order, value)
    assert_same(packed, expected, array.dtype)
    assert_same(arrays.unpack(packed, dims, array.shape, order), opaque(array), array.dtype)


@pytest.mark.parametrize("kind", ["u1", "u2", "V3", "u4", "u8", "V16"])
@pytest.mark.parametrize(
    ("shape", "order"),
    [
        ((1024, 1024), (1, 0)),
        ((1201, 997), (1, 0)),
        ((300_001, 3), (1, 0)),
        ((3, 300_001), (1, 0)),
        ((331, 257, 3, 3), (2, 3, 1, 0)),
        ((3, 3, 257, 331), (3, 2, 0, 1)),
        ((5, 67, 41, 71), (0, 2, 3, 1)),
        ((97, 101, 103), (1, 0, 2)),
    ],
)
def test_transposes_of_many_tiles(shape, order, kind):
    array = noise(shape, kind)
    assert_same(arrays.transpose(array, order), array.transpose(order), array.dtype)


@pytest.mark.parametrize("kind", ["u1", "u2", "V3", "u4", "u8"])
@pytest.mark.parametrize(
    ("shape", "low", "high"),
    [
        ((1_000_003,), (5,), (700_000,)),
        ((1001, 999), (3, 1), (20, 24)),
        ((301, 300, 3, 3), (0, 0, 1, 1), (0, 4, 0, 0)),
        ((7, 224, 224, 3), (0, 3, 3, 0), (0, 3, 3, 1)),
    ],
)
def test_pads_of_many_tiles(shape, low, high, kind):
    array, value = noise(shape, kind), noise((), kind, 99)
    assert_same(arrays.pad(array, low, high, value), padded(array, low, high, value), array.dtype)


def test_a_field_whose_stride_is_not_whole_elements():
    field = noise((4, 5), [("tag", "u1"), ("weight", "u4")])["weight"]
    assert_same(arrays.transpose(field, (1, 0)), field.T, field.dtype)


@pytest.mark.parametrize("kind", ["?", "i1", "f4", "c8", ml_dtypes.bfloat16, ml_dtypes.int4])
def test_the_default_border_is_zero(kind):
    assert arrays.pad(np.ones(1, kind), [1], [0]).tolist() == [0, 1]


def test_a_python_float_is_rounded_to_the_element_type():
    for value in (0.1, -0.0, -math.inf):
        result = arrays.pad(np.empty(0, np.float16), [1], [0], value)
        assert result.tobytes() == np.float16(value).tobytes()


@quick
@given(st.lists(st.integers(1, 9), max_size=6), st.data())
def test_offsets(shape, data):
    offset = data.draw(st.integers(0, math.prod(shape) - 1))
    index = np.unravel_index(offset, shape)
    assert arrays.delinearize(offset, shape) == index
    assert arrays.linearize(index, shape) == offset
    assert arrays.strides(shape) == np.empty(shape, np.uint8).strides


MATRIX = np.zeros((2, 3), np.int8)


@pytest.mark.parametrize(
    ("function", "arguments", "cause"),
    [
        (arrays.pad, (MATRIX, [0], [0, 0]), "takes 2 low amounts"),
        (arrays.pad, (MATRIX, [0, -1], [0, 0]), "not negative"),
        (arrays.pad, (MATRIX, [0, 0.5], [0, 0]), "integers"),
        (arrays.pad, (MATRIX, [0, 2**63], [0, 2**63]), "too large"),
        (arrays.pad, (MATRIX, [2**40, 2**40], [0, 0]), "too large"),
        (arrays.pad, (MATRIX, [0, 0], [0, 0], 300), "not a value of type int8"),
        (arrays.pad, (MATRIX, [0, 0], [0, 0], np.int64(300)), "not a value"),
        (arrays.pad, (MATRIX, [0, 0], [0, 0], 0.5), "not a value"),
        (arrays.pad, (MATRIX, [0, 0], [0, 0], [1, 2]), "not a value"),
        (arrays.pad, (MATRIX.astype("f2"), [0, 0], [0, 0], 1e9), "not a value"),
        (arrays.pad, (MATRIX.astype("f2"), [0, 0], [0, 0], None), "not a value"),
        (arrays.transpose, (MATRIX, [0, 0]), "not an order"),
        (arrays.transpose, (MATRIX.astype(object), [1, 0]), "cannot be moved"),
        (arrays.transpose, ([[1], [2, 3]], [1, 0]), "not an array"),
        (arrays.pack, (MATRIX, [1], [2]), "no padding value"),
        (arrays.pack, (MATRIX, [1], [0]), "positive"),
        (arrays.pack, (MATRIX, [1, 1], [1, 1]), "distinct"),
        (arrays.unpack, (MATRIX, [0], [7]), "packs to"),
        (arrays.linearize, ([2, 0], [2, 3]), "outside"),
        (arrays.delinearize, (0, [2, 0]), "outside"),
        (arrays.strides, ([0, 2**40, 2**40],), "too large"),
    ],
)
def test_a_misfit_is_named(function, arguments, cause):
    with pytest.raises(ArgumentError, match=cause):
        function(*arguments)


class Lender:
    """An array that speaks only DLPack. It lends a NumPy array, perhaps as another type."""

    def __init__(self, array, code=None, device=None):
        self.array, self.code, self.device = array, code, device

    def __dlpack__(self):
        capsule = self.array.__dlpack__()
        get = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        address = get(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        # In dlpack.h, the device type is at byte 8 of a tensor, and the type code at byte 20.
        for offset, value in ((8, self.device), (20, self.code)):
            if value is not None:
                ctypes.c_uint8.from_address(address + offset).value = value
        return capsule


class VersionedLender(Lender):
    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


@pytest.mark.parametrize("lender", [Lender, VersionedLender])
@pytest.mark.parametrize("kind", ["?", "i1", "u2", "f2", "f4", "i8", "c16"])
def test_dlpack_arrays_are_read_in_place_and_released(lender, kind):
    whole = noise((4, 6), kind).copy()
    for array in (whole, whole.T, whole[::-1, 1::2], whole[:0], whole[1, 2, ...]):
        order, before = range(array.ndim)[::-1], sys.getrefcount(array)
        assert_same(arrays.transpose(lender(array), order), array.T, array.dtype)
        assert np.shares_memory(dlpack.view(lender(array)), array) == (array.size > 0)
        assert sys.getrefcount(array) == before


@pytest.mark.parametrize(
    ("code", "kind"),
    [(4, "bfloat16"), (10, "float8_e4m3fn"), (12, "float8_e5m2"), (14, "float8_e8m0fnu")],
)
def test_dlpack_types_that_numpy_lacks(code, kind):
    array = np.float32([1, 2, 4]).astype(getattr(ml_dtypes, kind))
    result = arrays.pad(Lender(array.view(f"u{array.itemsize}"), code), [1], [0], 8)
    assert (result.dtype, result.tolist()) == (array.dtype, [8, 1, 2, 4])


@pytest.mark.parametrize(("wrong", "cause"), [({"device": 2}, "CPU"), ({"code": 17}, "no type")])
def test_dlpack_arrays_that_cannot_be_read_are_refused(wrong, cause):
    with pytest.raises(ArgumentError, match=cause):
        arrays.transpose(Lender(np.zeros(2, np.uint8), **wrong), [0])
