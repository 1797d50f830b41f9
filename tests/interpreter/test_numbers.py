"""Scalar rules that IREE cannot judge, against Python's unbounded integers and fractions."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from support import assert_same
from support.values import edge_values

import padfold
from padfold.interpreter import TrapError, differences, run
from padfold.ir import Type
from padfold.ir.dtypes import dtype_of


def apply(op, source, *operands, target=None, suffix="", **options):
    """`op` on tensors of one dimension."""
    before, after = f"tensor<?x{source}>", f"tensor<?x{target or source}>"
    names = [f"%x{position}" for position in range(len(operands))]
    module = padfold.parse(f"""
    func.func @main({", ".join(f"{name}: {before}" for name in names)}) -> {after} {{
      %r = {op} {", ".join(names)} {suffix} : {before} {f"to {after}" if target else ""}
      return %r : {after}
    }}""")
    return run(module, *operands, **options)[0]


def truncated(a, b):
    return math.trunc(Fraction(a, b))


SIGNED = {
    "addi": lambda a, b: a + b,
    "subi": lambda a, b: a - b,
    "muli": lambda a, b: a * b,
    "xori": lambda a, b: a ^ b,
    "maxsi": max,
    "divsi": truncated,
    "remsi": lambda a, b: a - b * truncated(a, b),
    "floordivsi": lambda a, b: a // b,
    "ceildivsi": lambda a, b: -(-a // b),
    "shrsi": lambda a, b: a >> b,
}
UNSIGNED = {
    "minui": min,
    "divui": lambda a, b: a // b,
    "remui": lambda a, b: a % b,
    "ceildivui": lambda a, b: -(-a // b),
    "shli": lambda a, b: a << b,
    "shrui": lambda a, b: a >> b,
}


@pytest.mark.parametrize("bits", [1, 3, 4, 13, 16, 24, 33, 64])
def test_integers_wrap_at_any_width(bits):
    half = 2 ** (bits - 1)
    numbers = {n % (2 * half) for n in (0, 1, 2, 3, -1, -2, -5, bits - 1, half, half - 1, half + 1)}
    for name, function in (SIGNED | UNSIGNED).items():
        read = [(n + half) % (2 * half) - half for n in numbers] if name in SIGNED else numbers
        pairs = [
            (a, b)
            for a, b in itertools.product(read, read)
            if (0 <= b < bits or not name.startswith("sh"))
            and ((b != 0 and (a, b) != (-half, -1)) or not ("div" in name or "rem" in name))
        ]
        columns = [[(pair[side] + half) % (2 * half) - half for pair in pairs] for side in (0, 1)]
        got = apply(f"arith.{name}", f"i{bits}", *columns)
        wanted = [(function(a, b) + half) % (2 * half) - half for a, b in pairs]
        assert got.tolist() == ([bool(n) for n in wanted] if bits == 1 else wanted), name


@pytest.mark.parametrize("bits", [8, 32, 64])
def test_extended_results(bits):
    text = """
    func.func @main(%a: T, %b: T) -> (T, T, i1) {
      %low, %signed = arith.mulsi_extended %a, %b : T
      %same, %unsigned = arith.mului_extended %a, %b : T
      %sum, %carry = arith.addui_extended %a, %b : T, i1
      return %signed, %unsigned, %carry : T, T, i1
    }"""
    module, span = padfold.parse(text.replace("T", f"i{bits}")), 2**bits
    for a, b in itertools.product([-span // 2, span // 2 - 1, -3, span // 7], repeat=2):
        signed, unsigned, carry = map(int, run(module, a, b))
        assert (signed, unsigned % span) == (a * b >> bits, (a % span) * (b % span) >> bits)
        assert carry == (a % span + b % span >= span)


@pytest.mark.parametrize("element", ["bf16", "f16", "f8E5M2", "f8E4M3FN"])
def test_narrowing_rounds_once(element):
    """Just off the midpoint of two neighbours, where a detour through f32 lands on it."""
    dtype = dtype_of(Type(element))
    bits = np.array(1, dtype).view(f"u{dtype.itemsize}") + np.arange(8, dtype=f"u{dtype.itemsize}")
    low, high = bits.view(dtype), (bits + 1).view(dtype)
    middle = (low.astype(np.float64) + high.astype(np.float64)) / 2

    def narrowed(x, mode=""):
        return apply("arith.truncf", "f64", x, target=element, suffix=mode)

    assert_same([narrowed(middle + 2**-40), narrowed(middle - 2**-40)], [high, low])
    assert_same([narrowed(middle)], [np.where(bits % 2, high, low)])
    assert_same([narrowed(middle, "to_nearest_away"), narrowed(-middle, "upward")], [high, -low])
    assert_same([narrowed(middle, "toward_zero"), narrowed(-middle, "downward")], [low, -high])


def test_a_large_integer_rounds_once():
    middle = 2**62 + 2**54
    got = apply("arith.sitofp", "i64", [middle + 1, middle, -middle - 1], target="bf16")
    assert got.astype(np.float64).tolist() == [2**62 + 2**55, 2**62, -(2**62) - 2**55]
    assert apply("arith.uitofp", "i64", [-1], target="bf16").astype(np.float64) == 2.0**64


@pytest.mark.parametrize(("element", "digits"), [("f32", 23), ("f64", 52), ("bf16", 7)])
def test_fma_does_not_round_the_product(element, digits):
    step = 2.0**-digits
    got = apply("math.fma", element, [1 + step, np.inf], [1 - step, 2.0], [-1.0, 1.0])
    assert got.astype(np.float64).tolist() == [-step * step, np.inf]


def test_fma_rounds_once():
    # 2^24 + 2^13 + 1 is a tie in f32, which an addend below f64's precision breaks.
    got = apply("math.fma", "f32", [4097.0] * 2, [4097.0] * 2, [2.0**-60, -(2.0**-60)])
    assert got.tolist() == [4097**2 + 1, 4097**2 - 1]


@pytest.mark.parametrize("element", ["f32", "bf16", "f8E5M2"])
def test_extrema_order_zeros_and_treat_nan_by_name(element):
    a, b = [0.0, -0.0, np.nan, 1.0], [-0.0, 0.0, 1.0, np.nan]
    for name, wanted in {
        "maximumf": [0.0, 0.0, np.nan, np.nan],
        "minimumf": [-0.0, -0.0, np.nan, np.nan],
        "maxnumf": [0.0, 0.0, 1.0, 1.0],
        "minnumf": [-0.0, -0.0, 1.0, 1.0],
    }.items():
        wanted = np.array(wanted).astype(dtype_of(Type(element)))
        assert_same([apply(f"arith.{name}", element, a, b)], [wanted])


@pytest.mark.parametrize("element", ["f16", "bf16", "f8E5M2", "f32"])
def test_sign_ops_change_one_bit(element):
    dtype = dtype_of(Type(element))
    word = np.dtype(f"u{dtype.itemsize}")
    sign = word.type(1 << 8 * dtype.itemsize - 1)
    bits = np.append(edge_values(element).view(word), np.array(np.inf, dtype).view(word) + 1)
    assert (apply("arith.negf", element, bits.view(dtype)).view(word) == bits ^ sign).all()
    assert (apply("math.absf", element, bits.view(dtype)).view(word) == bits & ~sign).all()


def test_scaled_conversions_use_the_exponent_of_the_scale():
    module = padfold.parse("""
    func.func @main(%x: f4E2M1FN, %scale: f32) -> (f32, f4E2M1FN) {
      %wide = arith.scaling_extf %x, %scale : f4E2M1FN, f32 to f32
      %back = arith.scaling_truncf %wide, %scale : f32, f32 to f4E2M1FN
      return %wide, %back : f32, f4E2M1FN
    }""")
    assert list(map(float, run(module, -1.5, 15.0))) == [-12.0, -1.5]


def test_integer_powers():
    got = apply("math.ipowi", "i8", [3, 2, -1, -1, 1, 5, 0, -128], [5, 8, -3, -2, -7, -1, 0, -1])
    assert got.tolist() == [243 - 256, 0, -1, 1, 1, 0, 1, 0]


@pytest.mark.parametrize(
    ("op", "source", "operands", "options"),
    [
        ("arith.shli", "i8", ([1, 1], [7, 8]), {}),
        ("arith.shrsi", "i4", ([1, 1], [3, -1]), {}),
        ("arith.addi", "i8", ([-1, 127], [1, 1]), {"suffix": "overflow<nsw>"}),
        ("arith.subi", "i8", ([-128, 0], [1, 1]), {"suffix": "overflow<nuw>"}),
        ("arith.shli", "i8", ([-1, 64], [7, 1]), {"suffix": "overflow<nsw>"}),
        ("arith.divsi", "i8", ([4, 5], [2, 2]), {"suffix": "exact"}),
        ("arith.addf", "f32", ([np.inf, np.nan], [1.0, 1.0]), {"suffix": "fastmath<nnan>"}),
        ("arith.fptosi", "f32", ([-128.9, 128.0],), {"target": "i8"}),
        ("arith.fptoui", "f32", ([255.5, np.nan],), {"target": "i8"}),
    ],
)
def test_only_the_second_element_is_poison(op, source, operands, options):
    runs = [apply(op, source, *operands, **options, undefined=fill) for fill in (0, 1)]
    assert differences(*runs).tolist() == [False, True]


@pytest.mark.parametrize("name", ["divsi", "remsi", "floordivsi", "ceildivsi"])
def test_the_least_integer_over_minus_one_traps(name):
    with pytest.raises(TrapError, match="overflows"):
        apply(f"arith.{name}", "i4", [-8], [-1])
