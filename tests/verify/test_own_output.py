"""The checker on what padfold's own passes make of their test cases and of whole models."""

import re
import shlex
from pathlib import Path

import pytest
from support.compare import parse_passes

import padfold
from padfold.verify import check

TESTS = Path(__file__).parent.parent
CASES = [
    "elementwise/casts_dynamic",
    "elementwise/fuse_index_transposed",
    "elementwise/fuse_into_reduction",
    "fuse-pad/boundary_only",
    "pad-ops/conv_strided",
    "pad-ops/divsi",
    "pad-ops/dynamic_multiple",
    "pad-ops/exp_sum",
    "pad-ops/hoist_transposed",
    "pad-ops/zero_points",
    "trivial/unit_both_sides",
]


def assert_proved_both_ways(path, flags):
    before, after = padfold.load(path), padfold.load(path)
    report = padfold.rewrite(after, parse_passes(flags), verify="strict")
    assert report.verdicts["proved"] == report.applied.total() > 0
    result = check(before, padfold.parse(str(after)))
    assert result.verdict == "proved", str(result)


@pytest.mark.parametrize("case", CASES)
def test_case(case):
    path = TESTS / "rewrites" / f"{case}.mlir"
    assert_proved_both_ways(path, shlex.split(re.search("// passes:(.*)", path.read_text())[1]))


def test_model():
    flags = ["--pad-to-multiple=32", "--linalg-fuse-elementwise-ops"]
    assert_proved_both_ways(TESTS / "models" / "tiny_cnn_dyn.mlir", flags)
