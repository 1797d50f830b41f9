"""Each step against NumPy, for every type of safetensors."""

import contextlib
import inspect
from math import inf, nan, prod

import ml_dtypes
import numpy as np
import pytest
from support.checkpoints import read_raw, write_raw

from padfold import weights
from padfold.errors import ArgumentError
from padfold.weights import Pack, Pad, PadToMultiple, Reshape, Rule, Slice, Transpose, rewrite

WHOLE = {
    "BOOL": np.bool_,
    **{f"{kind}{8 * n}": f"{kind.lower()}{n}" for kind in "IU" for n in (1, 2, 4, 8)},
    **{f"F{8 * n}": f"f{n}" for n in (2, 4, 8)},
    "BF16": ml_dtypes.bfloat16,
    "C64": np.complex64,
    "F8_E5M2": ml_dtypes.float8_e5m2,
    "F8_E4M3": ml_dtypes.float8_e4m3fn,
    "F8_E5M2FNUZ": ml_dtypes.float8_e5m2fnuz,
    "F8_E4M3FNUZ": ml_dtypes.float8_e4m3fnuz,
    "F8_E8M0": ml_dtypes.float8_e8m0fnu,
}
PACKED = {"F4": 4, "F6_E2M3": 6, "F6_E3M2": 6}


@pytest.fixture
def apply(tmp_path):
    def apply(dtype, shape, data, *steps):
        source = write_raw(tmp_path / "in.safetensors", {"w": (dtype, shape, data)})
        rewrite(source, tmp_path / "out.safetensors", [Rule("w", steps)])
        return read_raw(tmp_path / "out.safetensors")["w"]

    return apply


def padded(array, low, high, fill):
    result = np.full([sum(sizes) for sizes in zip(array.shape, low, high, strict=True)], fill)
    result[tuple(slice(a, a + n) for a, n in zip(low, array.shape, strict=True))] = array
    return result


def packed(array, tiles, dims, outer, fill):
    """By the definition of linalg.pack, an element at a time."""
    tile = [tiles[dims.index(dim)] if dim in dims else 1 for dim in range(array.ndim)]
    result = np.full([*(-(-array.shape[dim] // tile[dim]) for dim in outer), *tiles], fill)
    for at in np.ndindex(array.shape):
        result[*(at[d] // tile[d] for d in outer), *(at[d] % tile[d] for d in dims)] = array[at]
    return result


def random_step(rng, array, value, fill):
    """A step that fits `array`, and NumPy's result."""
    rank = array.ndim
    low, high, multiples = rng.choice([0, 0, 1, 2, 4], (3, rank)).tolist()
    order = rng.permutation(rank).tolist()
    match rng.integers(6) if 0 < rank < 5 else -1:
        case 0:
            return Transpose(order), array.transpose(order)
        case 1:
            return Pad(low, high, value), padded(array, low, high, fill)
        case 2:
            multiples = [n or 1 for n in multiples]
            high = [-size % n for size, n in zip(array.shape, multiples, strict=True)]
            return PadToMultiple(multiples, value), padded(array, [0] * rank, high, fill)
        case 3:
            picks = [slice(None), slice(2, None), slice(-2), slice(None, None, 2), slice(1, 1), -1]
            odds = [0.3, 0.2, 0.2, 0.2, 0.02, 0.08]
            index = [picks[rng.choice(6, p=odds) if size > 1 else 0] for size in array.shape]
            return Slice(index), array[*index, ...]
        case 4:
            dims = rng.permutation(rank)[: rng.integers(1, 3)].tolist()
            tiles = rng.choice([1, 2, 3, 4], len(dims)).tolist()
            return Pack(tiles, dims, order, value), packed(array, tiles, dims, order, fill)
    shape = [2, -1] if array.size % 2 == 0 else [-1]
    return Reshape(shape), array.reshape(shape)


@pytest.mark.parametrize("dtype", WHOLE)
def test_chains_of_steps_equal_numpy(apply, dtype):
    rng, kind = np.random.default_rng(list(WHOLE).index(dtype)), np.dtype(WHOLE[dtype])
    bits = f"u{kind.itemsize}"
    for _ in range(25):
        shape = rng.integers(1, 7, rng.integers(4)).tolist()
        data = rng.bytes(prod(shape) * kind.itemsize)
        array, steps = np.frombuffer(data, bits).reshape(shape), []
        for _ in range(rng.integers(1, 5)):
            step, array = random_step(rng, array, 1, np.ones((), kind).view(bits))
            steps.append(step)
        assert apply(dtype, shape, data, *steps) == (dtype, [*array.shape], array.tobytes()), steps


@pytest.mark.parametrize("dtype", PACKED)
def test_a_packed_type_moves_right_or_is_refused(apply, dtype):
    def pack(array):
        spread = np.unpackbits(array.reshape(-1, 1), 1, PACKED[dtype], "little")
        return np.packbits(spread, bitorder="little").tobytes()

    rng, moved = np.random.default_rng(0), set()
    value, fill = (1.5, 0b0011) if dtype == "F4" else (None, 0)
    for _ in range(300):
        shape = [*rng.integers(1, 5, rng.integers(3)).tolist(), 8]
        array = rng.integers(2 ** PACKED[dtype], size=shape, dtype=np.uint8)
        step, expected = random_step(rng, array, value, np.uint8(fill))
        with contextlib.suppress(ArgumentError):
            result = apply(dtype, shape, pack(array), step)
            assert result == (dtype, [*expected.shape], pack(expected)), step
            moved.update([type(step)] if result[2] != pack(array) else [])
    assert moved == {Transpose, Pad, PadToMultiple, Slice, Pack}


@pytest.mark.parametrize(
    "step", [Transpose([1, 0]), Pad([0, 1], [0, 1]), Slice([slice(None), slice(0, 4, 2)])]
)
def test_splitting_a_byte_is_refused(apply, step):
    with pytest.raises(ArgumentError, match="would split bytes: F4 is packed"):
        apply("F4", [2, 4], bytes(4), step)


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("F32", -0.0),
        ("F16", -inf),
        ("BF16", 0.1),
        ("I8", -128),
        ("U64", 2**64 - 1),
        ("C64", 1 - 2j),
    ],
)
def test_padding_values(apply, dtype, value):
    expected = np.array([value], WHOLE[dtype]).tobytes()
    assert apply(dtype, [0], b"", Pad([0], [1], value))[2] == expected


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        *[("I8", 128), ("U8", -1), ("I32", 0.5), ("I64", inf), ("I16", nan), ("BOOL", 2)],
        *[("F16", 1e9), ("F8_E4M3", -inf), ("F8_E4M3", 1e3), ("F8_E8M0", 0), ("F4", 7)],
        *[("F32", 1j), pytest.param("F64", 10**400, id="huge")],
    ],
)
def test_a_value_that_does_not_fit_is_refused(apply, dtype, value):
    with pytest.raises(ArgumentError, match=f"does not fit {dtype}"):
        apply(dtype, [0], b"", Pad([0], [2], value))


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (Transpose([0, 2, 1]), "it is for rank 3, not rank 2"),
        (PadToMultiple([64]), "it is for rank 1, not rank 2"),
        (Pack([2], [2]), "rank 2 has no dimension 2"),
        (Reshape([4, -1]), "does not hold 6 elements"),
        (Reshape([0, -1]), "does not hold 6 elements"),
        (Slice([slice(3), 0]), "3 is outside dimension 0"),
        (Slice([0, 3]), "3 is outside dimension 1"),
    ],
)
def test_a_step_that_does_not_fit_is_named(apply, tmp_path, step, cause):
    with pytest.raises(ArgumentError, match=rf"rule 1 \('w'\).* w, U8 \[2, 3\]: .*{cause}"):
        apply("U8", [2, 3], bytes(6), step)
    assert not (tmp_path / "out.safetensors").exists()


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("Pad", ["low", "high", "value", "axis"]),
        ("Rename", ["name"]),
        ("Stack", ["name", "axis"]),
        ("Drop", []),
        ("Rule", ["match", "steps", "exclude", "optional"]),
    ],
)
def test_help_shows_the_parameters(name, parameters):
    assert list(inspect.signature(getattr(weights, name)).parameters) == parameters
