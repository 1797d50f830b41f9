"""`--verify=strict` and `check` prove the rules for shapes, packs and gathers on their cases."""

import re
import shlex
from pathlib import Path

import pytest
from support import parse_passes

import padfold

FOLDER = Path(__file__).with_name("rewrites")
# The checker does not model these loops in full, and tests them instead.
ONLY_TESTED = {"empty_slices_in_a_forall", "forall", "while_loop"}
PATTERNS = ["shapes/*", "canonicalize/*pack*", "canonicalize/pad_of_pad*", "fold/*flip*"]
CASES = [
    path
    for pattern in PATTERNS
    for path in sorted(FOLDER.glob(pattern))
    if path.stem not in ONLY_TESTED and not path.stem.endswith("_stays")
]


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_case(path):
    flags = re.search("// passes:(.*)", path.read_text(encoding="utf-8"))[1]
    before, after, passes = padfold.load(path), padfold.load(path), parse_passes(shlex.split(flags))
    report = padfold.rewrite(after, passes, verify="strict")
    assert report.verdicts["proved"] == report.applied.total()
    shapes = getattr(passes[0], "shapes", None)
    assert padfold.check(before, padfold.parse(str(after)), input_shapes=shapes).verdict == "proved"
