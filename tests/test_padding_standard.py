"""What is found without Z3 and NumPy is what they would find."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support import parse_passes

import padfold
from padfold.patterns.fold import small
from padfold.patterns.pad import standard

TESTS = Path(__file__).parent
PADDED = sorted((TESTS / "rewrites/pad-to-multiple").glob("*.mlir"))
FOLDED = sorted((TESTS / "rewrites/fold-elementwise").glob("*.mlir"))


def rewritten(path):
    flags = re.search("// passes:(.*)", path.read_text(encoding="utf-8"))[1]
    module = padfold.load(path)
    padfold.rewrite(module, parse_passes(shlex.split(flags)))
    return str(module)


@pytest.mark.parametrize("path", PADDED, ids=lambda path: path.stem)
def test_the_solver_pads_alike(path, monkeypatch):
    quick = rewritten(path)
    for name in ("search", "yielded"):
        monkeypatch.setattr(standard, name, lambda *_: standard.ASK_SOLVER)
    assert rewritten(path) == quick


@pytest.mark.parametrize("path", FOLDED, ids=lambda path: path.stem)
def test_the_interpreter_folds_alike(path, monkeypatch):
    quick = rewritten(path)
    monkeypatch.setattr(small, "computed", lambda _: None)
    assert rewritten(path) == quick


def test_the_usual_models_are_padded_without_either():
    script = """import sys, padfold
for path in sys.argv[1:]:
    report = padfold.rewrite(padfold.load(path), [padfold.passes.PadToMultiple(32)])
    assert report.passes[0].figures["ops aligned"]
print(*sys.modules)"""
    models = [TESTS / f"models/tiny_{name}.mlir" for name in ("cnn", "block", "block_bf16")]
    loaded = subprocess.check_output([sys.executable, "-c", script, *models], text=True).split()
    assert not {"numpy", "z3"} & set(loaded)
