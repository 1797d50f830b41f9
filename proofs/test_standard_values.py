"""The padding values that ship as a table, so that padding a matmul needs no solver."""

from itertools import combinations

import pytest
import z3
from obligations import prove

from padfold.analysis.bodies import WIDENINGS
from padfold.ir import Type
from padfold.patterns.pad.standard import FLOAT_TYPES, NEUTRAL_FACTORS

SORTS = {"f16": z3.Float16(), "bf16": z3.FPSort(8, 8), "f32": z3.Float32(), "f64": z3.Float64()}
RNE = z3.RNE()
FLOAT_PAIRS = NEUTRAL_FACTORS["arith.mulf", "arith.addf"]
INTEGER_PAIRS = NEUTRAL_FACTORS["arith.muli", "arith.addi"]
INTEGER_WIDENINGS = {"arith.extsi": z3.SignExt, "arith.extui": z3.ZeroExt}


def stored(number, type):
    """The bits that the pass writes for an entry of the table."""
    bits = z3.BitVecVal(int.from_bytes(type.encode(number), "little"), type.bits)
    return z3.fpBVToFP(bits, SORTS[str(type)]) if type.kind == "float" else bits


def test_the_proofs_below_cover_the_whole_table():
    assert set(NEUTRAL_FACTORS) == {("arith.mulf", "arith.addf"), ("arith.muli", "arith.addi")}
    assert set(WIDENINGS) == {"arith.extf", *INTEGER_WIDENINGS}


@pytest.mark.parametrize("pair", FLOAT_PAIRS, ids=str)
@pytest.mark.parametrize("type", FLOAT_TYPES, ids=str)
def test_the_product_of_a_float_pair_changes_no_sum(type, pair):
    (a, b), total = (stored(number, type) for number in pair), z3.FP("total", SORTS[str(type)])

    def is_neutral(left, right):
        # `==` is SMT equality, which tells the zeros apart.
        term = z3.simplify(z3.fpMul(RNE, left, right))
        return [z3.fpAdd(RNE, total, term) == total, z3.fpAdd(RNE, term, total) == total]

    prove([*is_neutral(a, b), *is_neutral(b, a)], wrong=is_neutral(a, a))


@pytest.mark.parametrize(("narrow", "wide"), list(combinations(FLOAT_TYPES, 2)), ids=str)
def test_widening_keeps_each_float_factor_and_their_product(narrow, wide):
    def factors(type):
        pairs = [[stored(number, type) for number in pair] for pair in FLOAT_PAIRS]
        return [number for a, b in pairs for number in (a, b, z3.fpMul(RNE, a, b))]

    widened = [z3.fpFPToFP(RNE, number, SORTS[str(wide)]) for number in factors(narrow)]
    pairs = list(zip(widened, factors(wide), strict=True))
    prove([a == b for a, b in pairs], wrong=[a == -b for a, b in pairs])


@pytest.mark.parametrize("pair", INTEGER_PAIRS, ids=str)
def test_the_product_of_an_integer_pair_changes_no_sum_of_any_width(pair):
    for bits in range(1, 65):
        a, b = (stored(number, Type(f"i{bits}")) for number in pair)
        total, wide = z3.BitVec("total", bits), [stored(n, Type("i64")) for n in pair]
        kept = [
            widen(64 - bits, narrow) == same
            for widen in INTEGER_WIDENINGS.values()
            for narrow, same in zip((a, b, a * b), (*wide, wide[0] * wide[1]), strict=True)
        ]
        prove([total + a * b == total, *kept], wrong=total + ~a * ~b == total)
